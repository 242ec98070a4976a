"""Cutting training characters out of frames whose text is known, so that nobody has to draw boxes.

Geometry aligns the easy frames. A first model, trained on those and on drawn print, then aligns them all.
"""

import math
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from slimheads.core.inputs import BadInput
from slimheads.core.options import BitDepth, Encoding, Options, Switch, Whole
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data import generated
from slimheads.data.options import Fonts, PackOptions, SourceOptions
from slimheads.data.packing.pack import pack
from slimheads.data.sources.image_finder import ImageFinder
from slimheads.data.sources.strings import read_labels
from slimheads.data.synthesis import printed
from slimheads.data.synthesis.fonts import font_files
from slimheads.export.exporter import export
from slimheads.export.options import ExportOptions
from slimheads.inference.reading import cuts, harvest
from slimheads.inference.reading.lines import Line, search
from slimheads.inference.reading.patterns import Pattern
from slimheads.inference.reading.reader import Reader, load_grey
from slimheads.inference.reading.strips import HEIGHT, Span, Strip, cut_strip
from slimheads.support.errors import UserError, some
from slimheads.training.options import TrainOptions
from slimheads.training.train import train_to_the_end

_DRAWN, _FIRST_STEPS = 16_000, 900
_WANTED_CROPS = 15_000  # Few frames give several varied crops of each character.


@dataclass(frozen=True)
class Frame:
    path: str
    text: str


@dataclass(frozen=True)
class AlignedLine:
    line: Line
    strip: Strip
    spans: list[Span]  # Every proposed cut.
    truths: list[tuple[str, Span]]
    beliefs: np.ndarray | None = None  # The first model's confidence in each of `spans`.


Aligner = Callable[[np.ndarray, list[str]], list[AlignedLine]]  # Empty where it cannot align every line.


@dataclass(frozen=True)
class FrameOptions(Options):
    fonts: Fonts = ()
    seed: Whole = 0
    encoding: Encoding = "utf-8"
    bit_depth: BitDepth | None = None
    skip_bad_files: Switch = False


def cut_frames(
    frames_path: Path, labels_path: Path, folder: Path, options: FrameOptions, watcher: Watcher = SILENT
) -> tuple[list[Frame], list[Frame]]:
    """Fills `folder` with class folders. Returns the frames that were aligned, and those that were not."""
    frames = _labelled_frames(frames_path, labels_path, options, watcher)
    alphabet = "".join(sorted({character for frame in frames for character in frame.text} - {"\n"}))
    origin = {"style": "frames", "alphabet": alphabet}
    with (
        generated.replacing(folder, origin) as (stage, ledger),
        tempfile.TemporaryDirectory(prefix="slimheads") as scratch,
    ):
        work = Path(scratch)
        printed.generate(work / "drawn", _DRAWN, options.seed, alphabet, font_files(options.fonts), watcher)
        with generated.replacing(work / "cut", origin) as first:
            easy = _save_crops(frames, _by_geometry, *first, options, watcher)
        watcher.note(f"Geometry aligned {len(easy):,} of {len(frames):,} frames. Training a first model to do better.")
        source = SourceOptions(work / "cut", synthetic_path=work / "drawn") if easy else SourceOptions(work / "drawn")
        pack(
            source,
            work / "train.record",
            PackOptions(seed=options.seed, validation_fraction=0, test_fraction=0, nogroup_similar=True),
        )
        recipe = TrainOptions(num_steps=_FIRST_STEPS, seed=options.seed)
        train_to_the_end(work / "train.record", work / "run", recipe, watcher.progress_only())
        export(work / "run", work / "export", ExportOptions(formats=("onnx",)))
        aligned = _save_crops(frames, _by_model(Reader(work / "export")), stage, ledger, options, watcher)
        if not aligned:
            raise UserError(f"No frame in {frames_path} could be aligned with its text. Check {labels_path}.")
    return aligned, sorted(set(frames) - set(aligned), key=frames.index)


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


def _save_crops(
    frames: Sequence[Frame], align: Aligner, stage: Path, ledger: list[str], options: FrameOptions, watcher: Watcher
) -> list[Frame]:
    copies = int(np.clip(_WANTED_CROPS / sum(len(frame.text) for frame in frames), 1, 8))
    aligned = []
    with watcher.progress("Aligning frames", len(frames)) as advance:
        for number, frame in enumerate(frames):
            grey, rng = load_grey(frame.path, options.bit_depth), np.random.default_rng([options.seed, number])
            lines = align(grey, frame.text.split("\n"))
            # The packer keeps files with the same name before the @ in one split. The number keeps like names apart.
            names = (
                (f"{generated.folder_name(label)}/{Path(frame.path).stem}@{number}-{place}.png", harvest.encode(crop))
                for place, (label, crop) in enumerate(
                    crop for line in lines for crop in _crops(grey, line, copies, rng)
                )
            )
            ledger += generated.save(stage, names)
            aligned += [frame] if lines else []
            advance(number + 1)
    return aligned


def _crops(grey: np.ndarray, one: AlignedLine, copies: int, rng: np.random.Generator) -> Iterator[harvest.Crop]:
    yield from harvest.harvest(one.strip, one.spans, one.truths, copies, rng, one.beliefs)
    astray = replace(one.line, y=one.line.y + one.line.height * rng.choice([-0.5, 0.5]))
    too_tall = replace(astray, y=(astray.y + one.line.y) / 2, height=1.55 * one.line.height)
    for line in (replace(one.line, is_dark=not one.line.is_dark), astray, too_tall):
        strip = cut_strip(grey, line)
        yield from harvest.none_crops(strip, cuts.propose(strip), math.ceil(copies / 2), rng)


def _by_geometry(grey: np.ndarray, texts: list[str]) -> list[AlignedLine]:
    """Trusts only a one-line text whose most prominent line has as many shapes under most thresholds."""
    if len(texts) > 1 or (line := next(next(search(grey))[0], None)) is None:
        return []
    strip = cut_strip(grey, line)
    reach = line.length / line.height * HEIGHT / 2 + 4
    middle = strip.pixels.shape[1] / 2
    rows = [
        [span for span in cuts.blobs(mask, 0.8) if middle - reach <= span[0] and span[1] <= middle + reach]
        for mask in cuts.masks(strip)
    ]
    fitting = [row for row in rows if len(row) == len(texts[0]) and all(right - left < HEIGHT for left, right in row)]
    if len(fitting) < 3:
        return []
    return [AlignedLine(line, strip, cuts.propose(strip), list(zip(texts[0], fitting[0], strict=True)))]


def _by_model(reader: Reader) -> Aligner:
    def align(grey: np.ndarray, texts: list[str]) -> list[AlignedLine]:
        best: dict[int, tuple[float, AlignedLine]] = {}
        patterns = [Pattern.parse(re.escape(text), reader.classes) for text in texts]
        for lines, _ in search(grey):
            for candidate in (reader.candidate(grey, line) for line in islice(lines, 1 + 3 * len(texts))):
                for place, text in enumerate(texts):
                    chain = reader.fit(candidate, patterns[place], hopeless=0.002)
                    belief = float(np.mean([link.confidence for link in chain])) if chain else 0
                    if belief > best.get(place, (0.55,))[0]:
                        truths = [(character, link.span) for character, link in zip(text, chain, strict=True)]
                        beliefs = candidate.probabilities.max(axis=1)
                        best[place] = (
                            belief,
                            AlignedLine(candidate.line, candidate.strip, candidate.spans, truths, beliefs),
                        )
            if len(best) == len(texts):
                return [line for _, line in best.values()]
        return []

    return align
