"""The tuned recogniser reads unlabelled pictures, and the small reader trains on those that it is sure of."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from slimheads.core.inputs.folders import image_names
from slimheads.core.inputs.image_files import encode_png
from slimheads.core.inputs.images import grey_of
from slimheads.core.inputs.spec import BadInput
from slimheads.core.settings import MOST_CHARACTERS
from slimheads.core.task import SPLITS, Head
from slimheads.core.watcher import Watcher
from slimheads.data.packing.splits import digest
from slimheads.data.records import DataSet
from slimheads.export.exporter import export
from slimheads.export.options import ExportOptions
from slimheads.kinds.lines.inputs import LineSpec, label_rows, spelled_text
from slimheads.kinds.lines.options import LineTrainOptions
from slimheads.kinds.lines.reading.finder import pyramid
from slimheads.kinds.lines.reading.reader import Reader, parse_patterns
from slimheads.kinds.lines.reading.recogniser import Recogniser
from slimheads.kinds.lines.reading.strips import cut_strip
from slimheads.support.errors import UserError, counted, some
from slimheads.training.teaching import Taught, teach
from slimheads.training.train import Outcome
from slimheads.training.workers import Workers


def distil(
    data: DataSet, logdir: Path, options: LineTrainOptions, watcher: Watcher, workers: Workers | None
) -> Outcome | None:
    if not (folder := options.unlabelled_path):
        return None
    if not (paths := [folder / name for name in image_names(folder)] if folder.is_dir() else []):
        raise UserError(f"{folder} is no folder of pictures. Give one of lines or frames as `unlabelled_path`.")
    if options.pattern:  # A mistake in one should not wait for the teacher's training.
        parse_patterns(options.pattern, (*data.task.classes, *Recogniser(options.weights, watcher).alphabet))
    label = partial(_label, data, paths, options.pattern, watcher)
    return teach(data, logdir, replace(options, pattern=None), watcher, workers, ("ppocr", "reader"), label)


def _label(data: DataSet, paths: list[Path], pattern: tuple[str, ...] | None, watcher: Watcher, run: Path) -> Taught:
    exported = export(run, options=ExportOptions.pick({"formats": "onnx"}), watcher=watcher.progress_only())
    spec = cast(LineSpec, data.task.input)
    # A model that has learned a held-out text by heart would score too well on it.
    batches = (batch for split in SPLITS if split != "train" for batch in data.listings(split))
    held_out = {spelled_text(row, data.task.classes) for batch in batches for row in batch.labels}
    for split in ("validation", "test") if data.has_originals else ():  # A frame that was not placed has no record.
        held_out.update(
            line for entry, _ in data.originals(split, with_pixels=False) for line in entry["text"].split("\n")
        )
    lines = {
        png: text
        for png, text in _sure_lines(Reader(exported.folder, pattern=pattern), data, paths, watcher)
        if text not in held_out and len(text) <= MOST_CHARACTERS
    }
    watcher.note(f"The teacher labelled {counted(len(lines), 'new line')}, from {counted(len(paths), 'picture')}.")
    alphabet = tuple(dict.fromkeys([*data.task.classes, *"".join(lines.values())]))
    return Taught(
        replace(data.task, heads=(Head("text", alphabet),)),
        list(lines),
        label_rows(list(lines.values()), alphabet),
        [digest(png) for png in lines],
        lambda batch: [encode_png(spec.cut(line)) for line in batch.inputs],
    )


def _sure_lines(teacher: Reader, data: DataSet, paths: list[Path], watcher: Watcher) -> Iterator[tuple[bytes, str]]:
    """Each as a record holds it, with its text. Pictures that the data set has are passed over."""
    spec, unreadable = cast(LineSpec, data.task.input), []
    packed = {digest(pixels.tobytes()) for split in SPLITS if data.has_originals for _, pixels in data.originals(split)}
    with watcher.progress("Labelling", len(paths)) as advance:
        for done, path in enumerate(paths):
            advance(done)
            try:
                grey = grey_of(teacher.region(path))
            except BadInput:
                unreadable.append(path.name)
                continue
            if digest(grey.tobytes()) in packed:
                continue
            found = teacher.find(grey[..., None])
            if (reading := teacher.judge(found)).status != "ok":
                continue
            for row, text in zip(found.rows, reading.text.split("\n"), strict=True):
                if row.strip.band and (spec.needs_finder or len(found.rows) > 1 or len(grey) > spec.crop_height):
                    yield encode_png(spec.fit(cut_strip(pyramid(grey), row.line, spec).pixels)), text
                else:
                    upright = grey if np.cos(row.line.angle) > 0 else np.ascontiguousarray(grey[::-1, ::-1])
                    yield encode_png(spec.fit(upright[..., None])), text
    if unreadable:
        watcher.note(
            f"Warning: {counted(len(unreadable), 'unlabelled picture')} could not be read: {some(unreadable)}."
        )
