"""Cutting lines out of frames whose text is known, so that nobody has to draw boxes."""

from dataclasses import dataclass
from pathlib import Path

from slimheads.core.inputs import BadInput
from slimheads.core.inputs.image_files import encode_png
from slimheads.core.inputs.line_kind import LEAST_HEIGHT
from slimheads.core.options import BitDepth, Encoding, Options, Switch
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data import generated
from slimheads.data.packing.placing import place
from slimheads.data.sources.image_finder import ImageFinder
from slimheads.data.sources.strings import read_labels
from slimheads.inference.reading.finder import pyramid
from slimheads.inference.reading.reader import load_grey
from slimheads.inference.reading.strips import cut_strip
from slimheads.support.errors import UserError, counted, some


@dataclass(frozen=True)
class Frame:
    path: str
    text: str


@dataclass(frozen=True)
class FrameOptions(Options):
    encoding: Encoding = "utf-8"
    bit_depth: BitDepth | None = None
    skip_bad_files: Switch = False


def cut_frames(
    frames_path: Path, labels_path: Path, folder: Path, options: FrameOptions, watcher: Watcher = SILENT
) -> tuple[list[Frame], list[tuple[Frame, str]]]:
    """Fills `folder` with crops of lines. Returns the frames whose lines were all found, and the others with why."""
    frames = _labelled_frames(frames_path, labels_path, options, watcher)
    placed, failed = [], []
    with (
        generated.replacing(folder, {"style": "frames", "lines": True}) as (stage, ledger),
        watcher.progress("Finding the lines", len(frames)) as advance,
    ):
        for number, frame in enumerate(frames):
            grey, texts = load_grey(frame.path, options.bit_depth), frame.text.split("\n")
            levels = pyramid(grey)
            placement = place(levels, frame.text)
            for row, line in enumerate(placement.lines):
                name = generated.line_name(f"{Path(frame.path).stem[:60]}@{number}-{row}", texts[row])
                ledger += generated.save(stage, [(name, encode_png(cut_strip(levels, line, LEAST_HEIGHT, 1).pixels))])
            if placement.lines:
                placed.append(frame)
            else:
                failed.append((frame, placement.reason))
            advance(number + 1)
        if not placed:
            raise UserError(f"No frame in {frames_path} has print that reads like its text. Check {labels_path}.")
    return placed, failed


def _labelled_frames(folder: Path, labels_path: Path, options: FrameOptions, watcher: Watcher) -> list[Frame]:
    finder, problems = ImageFinder(folder), []
    frames: list[Frame] = []
    blank: list[Frame] = []
    for row, find, text in read_labels(labels_path, options.encoding):
        try:
            frame = Frame(find(finder), text)
            load_grey(frame.path, options.bit_depth)
            (frames if text else blank).append(frame)
        except (LookupError, BadInput) as error:
            problems.append(f"\n  {labels_path}, {row}: {error}")
    if problems and not (options.skip_bad_files and frames):
        raise UserError(
            f"{counted(len(problems), 'unusable frame')}. Mend them, or pass `skip_bad_files`:{''.join(problems)}"
        )
    if problems:
        watcher.note(f"Skipped {counted(len(problems), 'unusable frame')}:{''.join(problems)}")
    for reason, names in (("no text", [one.path for one in blank]), ("not listed in the table", finder.never_found())):
        if names:
            watcher.note(f"Passed over {len(names):,} ({reason}): {some(names, 3)}.")
    if len({character for frame in frames for character in frame.text} - {"\n"}) < 2:
        raise UserError(f"The texts in {labels_path} need two different characters at least.")
    return frames
