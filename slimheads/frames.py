"""Cutting lines out of frames whose text is known, so that nobody has to draw boxes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from slimheads.core.inputs import BadInput
from slimheads.core.inputs.image_files import encode_png
from slimheads.core.options import BitDepth, Encoding, Options, Switch
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data import generated
from slimheads.data.sources.image_finder import ImageFinder
from slimheads.data.sources.strings import read_labels
from slimheads.inference.reading.candidates import Candidate, Finder
from slimheads.inference.reading.lines import search
from slimheads.inference.reading.reader import Reader, load_grey
from slimheads.inference.reading.strips import cut_strip
from slimheads.support.errors import UserError, some

_ALIKE = str.maketrans("OIL", "011")
_LEAST_LIKENESS = 0.55
_HEIGHT, _BEYOND = 32, 0.8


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
) -> tuple[list[Frame], list[Frame]]:
    """Fills `folder` with crops of lines. Returns the frames whose lines were all found, and the others."""
    frames, finder = _labelled_frames(frames_path, labels_path, options, watcher), Reader().finder
    placed: list[Frame] = []
    failed: list[Frame] = []
    with (
        generated.replacing(folder, {"style": "frames", "lines": True}) as (stage, ledger),
        watcher.progress("Finding the lines", len(frames)) as advance,
    ):
        for number, frame in enumerate(frames):
            grey, texts = load_grey(frame.path, options.bit_depth), frame.text.split("\n")
            lines = _lines_that_read_as(texts, grey, finder)
            for place, line in enumerate(lines):
                name = generated.line_name(f"{Path(frame.path).stem[:60]}@{number}-{place}", texts[place])
                ledger += generated.save(stage, [(name, encode_png(_crop(grey, line, len(texts[place]))))])
            (placed if lines else failed).append(frame)
            advance(number + 1)
        if not placed:
            raise UserError(f"No frame in {frames_path} has print that reads like its text. Check {labels_path}.")
    return placed, failed


def _labelled_frames(folder: Path, labels_path: Path, options: FrameOptions, watcher: Watcher) -> list[Frame]:
    finder, problems = ImageFinder(folder), []
    frames: list[Frame] = []
    blank: list[Frame] = []
    for place, cell, text in read_labels(labels_path, options.encoding):
        try:
            frame = Frame(finder.find(cell), text)
            load_grey(frame.path, options.bit_depth)
            (frames if text else blank).append(frame)
        except (LookupError, BadInput) as error:
            problems.append(f"\n  {labels_path}, {place}, {cell}: {error}")
    if problems and not (options.skip_bad_files and frames):
        raise UserError(f"{len(problems):,} unusable frames. Mend them, or pass `skip_bad_files`:{''.join(problems)}")
    if problems:
        watcher.note(f"Skipped {len(problems):,} unusable frames:{''.join(problems)}")
    for reason, names in (("no text", [one.path for one in blank]), ("not listed in the table", finder.never_found())):
        if names:
            watcher.note(f"Passed over {len(names):,} ({reason}): {some(names, 3)}.")
    if len({character for frame in frames for character in frame.text} - {"\n"}) < 2:
        raise UserError(f"The texts in {labels_path} need two different characters at least.")
    return frames


def _lines_that_read_as(texts: list[str], grey: np.ndarray, finder: Finder) -> list[Candidate]:
    """One for each text, or none at all. The base reader need only come near."""
    best: dict[int, tuple[float, Candidate]] = {}
    for candidates in _ever_finer(grey, finder, len(texts)):
        for one in candidates:
            likenesses = [_likeness(one.decoded.text, text) for text in texts]
            for place in np.flatnonzero(np.array(likenesses) == max(likenesses)).tolist():
                if likenesses[place] > best.get(place, (_LEAST_LIKENESS,))[0]:
                    best[place] = likenesses[place], one
        if len(best) == len(texts) and min(likeness for likeness, _ in best.values()) > 0.8:
            break
    return [best[place][1] for place in range(len(texts))] if len(best) == len(texts) else []


def _ever_finer(grey: np.ndarray, finder: Finder, count: int) -> Iterator[list[Candidate]]:
    for lines, _ in search(grey):
        yield [finder.along(grey, line) for line in islice(lines, 1 + 3 * count)]
    yield [finder.whole(grey)]


def _likeness(read: str, text: str) -> float:
    """Characters that the base reader lacks match anything, so a line in another script goes by its length."""
    read, text = (one.upper().translate(_ALIKE) for one in (read, text))
    unknown = sum(not character.isascii() for character in text)
    return 1 - max(Levenshtein.distance(read, text) - unknown, 0) / max(len(text) - unknown / 2, 1)


def _crop(grey: np.ndarray, one: Candidate, length: int) -> np.ndarray:
    if one.strip.band is None:
        return one.strip.pixels
    unread = max(length - len(one.decoded.text), 0)  # They may lie at either end.
    strip = cut_strip(grey, one.line, _HEIGHT, _BEYOND + unread)
    return (strip.turned() if one.is_turned else strip).pixels
