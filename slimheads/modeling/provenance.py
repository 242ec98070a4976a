"""Where a run's weights came from, and under which licences: the paragraphs of an export's NOTICE."""

from slimheads.modeling.runs import RUN_FILE, TAUGHT_RECORDS, Run

_UNRECORDED = (
    "An earlier version of slimheads trained this model, or one that it started from. It kept no record of a teacher "
    "model, or of files given as --weights or --embeddings. If any were used, their licences apply too."
)


def notice(run: Run) -> str:
    if not (own := sources(run)):
        return "This model was trained from scratch with slimheads. It holds no outside weights.\n"
    lead = "This model was trained with slimheads from the sources below, which it converted and may have changed."
    return "\n\n".join([lead, *own]) + "\n"


def sources(run: Run) -> tuple[str, ...]:
    return (*run.network.sources(run.task, None), _UNRECORDED) if run.sources is None else run.sources


def teachers_sources(run: Run) -> tuple[str, ...]:
    if not (run.records.match(TAUGHT_RECORDS) and run.records.with_name(RUN_FILE).exists()):
        return ()
    lead = "Only in a teacher model, which labelled some of the training examples:"
    return tuple(f"{lead} {source}" for source in sources(Run.open(run.records.parent)))
