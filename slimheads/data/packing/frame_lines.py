"""Packing whole frames: their lines become the records, and the frames go into an archive beside those."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from slimheads.core.inputs import LineSpec
from slimheads.core.inputs.image_files import decode_png, encode_png, png_width
from slimheads.core.task import SPLITS
from slimheads.core.watcher import Watcher
from slimheads.data import frame_archive, records
from slimheads.data.frame_archive import Frame
from slimheads.data.packing import placing
from slimheads.data.packing.content import Content
from slimheads.data.packing.placing import Placement
from slimheads.data.packing.splits import LEFT_OUT, TRAIN, Assignment
from slimheads.data.sources.examples import Example
from slimheads.inference.overlay_files import save_overlay
from slimheads.inference.reading import overlay
from slimheads.inference.reading.finder import pyramid
from slimheads.inference.reading.strips import cut_strip
from slimheads.support import files
from slimheads.support.errors import UserError
from slimheads.support.parallel import chunked, map_on_cores
from slimheads.support.spreadsheet import csv_line

_LISTED = 5


class _Cut(NamedTuple):
    placement: Placement | None  # None for a drawn line.
    pngs: list[bytes]  # Of its lines.
    overlay: np.ndarray | None  # If there are none.


@dataclass(frozen=True)
class CutLines:
    spec: LineSpec
    owners: np.ndarray  # For each line, the row of its example.
    texts: list[str]
    pngs: list[bytes]
    frame_counts: dict[str, int]  # By split.

    def at(self, rows: np.ndarray) -> Iterable[bytes]:
        return [self.pngs[row] for row in rows.tolist()]


def cut_lines(
    examples: list[Example], content: Content, assigned: Assignment, spec: LineSpec, path: Path, watcher: Watcher
) -> CutLines:
    """Also writes the archive, and the frames that could not be placed, beside `path`, which is in a staging folder."""
    rows = np.argsort(content.digests, kind="stable")
    rows = rows[assigned.splits[rows] != LEFT_OUT]
    jobs = chunked(zip((examples[row] for row in rows), content.at(rows), strict=True), 8)
    results = (result for chunk in map_on_cores(partial(_cut_chunk, spec), jobs) for result in chunk)
    owners, texts, pngs, frames, reasons = list[int](), list[str](), list[bytes](), dict[int, Frame](), list[str]()
    folder, table = records.beside(path, "unplaced"), [csv_line(("file", "text", "reason"))]
    with watcher.progress("Finding the lines", len(rows)) as advance:
        for done, (row, (placement, strips, picture)) in enumerate(zip(rows.tolist(), results, strict=True), 1):
            name, text = examples[row].name, examples[row].labels[0] or ""
            owners += [row] * len(strips)
            texts += text.split("\n")[: len(strips)]
            pngs += strips
            if placement:
                digest, group = int(content.digests[row]), int(assigned.groups[row])
                frames[row] = Frame(name, text, SPLITS[assigned.splits[row]], digest, group, placement.lines)
            if placement and picture is not None:
                save_overlay(folder, len(reasons), name, picture)
                table.append(csv_line((name, text, placement.reason)))
                reasons.append(f"\n  {name}: {placement.reason}")
            advance(done)
    listed = "".join(reasons[:_LISTED])
    if TRAIN not in assigned.splits[owners]:
        raise UserError(f"No training frame has print that reads like its text. Check the texts:{listed}")
    if reasons:
        files.write_whole(folder / "frames.csv", "\ufeff" + "".join(table))
        watcher.note(
            f"The print of {len(reasons):,} of {len(frames):,} frames could not be placed. They do not train, but "
            f"they count in scores. {path.parent.parent / folder.name} has each one's reason and overlay:{listed}"
        )
    frame_archive.write(records.frames_path(path), list(frames.values()), content.at(np.array(list(frames), int)))
    counts = Counter(frame.split for frame in frames.values())
    return CutLines(spec.for_widths(list(map(png_width, pngs))), np.array(owners), texts, pngs, dict(counts))


def _cut_chunk(spec: LineSpec, jobs: list[tuple[Example, bytes]]) -> list[_Cut]:
    return [_cut(spec, example, decode_png(png)) for example, png in jobs]


def _cut(spec: LineSpec, example: Example, pixels: np.ndarray) -> _Cut:
    if example.synthetic:
        return _Cut(None, [encode_png(spec.fit(pixels))], None)
    grey = pixels[..., 0]
    levels = pyramid(grey)
    placement = placing.place(levels, example.labels[0] or "")
    strips = [encode_png(spec.fit(cut_strip(levels, line, spec.height, 1).pixels)) for line in placement.lines]
    return _Cut(placement, strips, None if strips else overlay.draw_lines(grey, placement.seen, placement.reason))
