"""Where a run's weights came from, and under which licences: the paragraphs of an export's NOTICE."""

from pathlib import Path

from slimheads.inference import base_reader
from slimheads.modeling.runs import Run
from slimheads.support.terminal import printable

_UNRECORDED = (
    "An earlier version of slimheads trained this model, or one that it started from. It kept no record of a teacher "
    "model, or of files given as --weights or --embeddings. If any were used, their licences apply too."
)


def trace(
    run: Run, weights: Path | None, embeddings: Path | None, parent: Run | None, teacher: Run | None
) -> tuple[str, ...]:
    """For a new run to store, since the files and runs that it starts from may be gone when it is exported."""
    sources = [*(_sources(parent) if parent else _network_sources(run, weights))]
    if embeddings:
        sources.append(
            f"Word vectors from the file {printable(embeddings.name)}, whose licence slimheads does not know."
        )
    if teacher:
        lead = "Only in a teacher model, which labelled some of the training texts:"
        sources += [f"{lead} {source}" for source in _sources(teacher)]
    return tuple(dict.fromkeys(sources))


def notice(run: Run) -> str:
    if not (sources := _sources(run)):
        return "This model was trained from scratch with slimheads. It holds no outside weights.\n"
    lead = "This model was trained with slimheads from the sources below, which it converted and may have changed."
    return "\n\n".join([lead, *sources]) + "\n"


def _sources(run: Run) -> tuple[str, ...]:
    return (*_network_sources(run, None), _UNRECORDED) if run.sources is None else run.sources


def _network_sources(run: Run, weights: Path | None) -> tuple[str, ...]:
    if run.task.reads_lines:
        return (" ".join(base_reader.NOTICE.read_text("utf-8").split()),)
    return (run.pretrained.notice(weights),) if run.pretrained else ()
