"""The files that other programs need beside a model: the finder of lines, or an encoder's tokenizer."""

from pathlib import Path

from slimheads.core.inputs import TextSpec
from slimheads.core.inputs.pieces import Pieces
from slimheads.export.finder_files import write_finder
from slimheads.inference.description import FINDER_ONNX, FINDER_PB
from slimheads.modeling.runs import Run

_TOKENIZER = "tokenizer.json"


def names(run: Run) -> tuple[str, ...]:
    return (FINDER_PB, FINDER_ONNX) if run.task.reads_lines else (_TOKENIZER,) if _pieces(run) else ()


def write(run: Run, folder: Path) -> None:
    if run.task.reads_lines:
        write_finder(run.finder_values(), folder)
    if pieces := _pieces(run):
        (folder / _TOKENIZER).write_bytes(pieces.tokenizer.encode())


def _pieces(run: Run) -> Pieces | None:
    return run.task.input.encoder if isinstance(run.task.input, TextSpec) else None
