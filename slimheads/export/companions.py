"""The files that ship beside a model: its NOTICE, and the finder of lines or an encoder's tokenizer."""

from pathlib import Path

from slimheads.core.inputs import TextSpec
from slimheads.core.inputs.pieces import Pieces
from slimheads.export.finder_files import write_finder
from slimheads.inference.description import FINDER_ONNX, FINDER_PB
from slimheads.modeling import provenance
from slimheads.modeling.networks.network import TOKENIZER_FILE
from slimheads.modeling.runs import Run

_NOTICE = "NOTICE"


def names(run: Run) -> tuple[str, ...]:
    if run.task.reads_lines:
        return _NOTICE, FINDER_PB, FINDER_ONNX
    return (_NOTICE, TOKENIZER_FILE) if _pieces(run) else (_NOTICE,)


def write(run: Run, folder: Path) -> None:
    (folder / _NOTICE).write_bytes(provenance.notice(run).encode())
    if run.task.reads_lines:
        write_finder(run.finder_values(), folder)
    if pieces := _pieces(run):
        (folder / TOKENIZER_FILE).write_bytes(pieces.tokenizer.encode())


def _pieces(run: Run) -> Pieces | None:
    return run.task.input.encoder if isinstance(run.task.input, TextSpec) else None
