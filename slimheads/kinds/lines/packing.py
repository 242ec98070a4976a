"""Packing print: its lines become the records, and its pictures go whole into an archive beside those."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np

from slimheads.core.inputs import image_files, images
from slimheads.core.task import MISSING, SPLITS, Head
from slimheads.core.watcher import Watcher
from slimheads.data import generated, originals
from slimheads.data import records as stored
from slimheads.data.packing.base import Labelled, Records
from slimheads.data.packing.content import Content
from slimheads.data.packing.groups import numbered
from slimheads.data.packing.splits import LEFT_OUT, TRAIN, Assignment
from slimheads.data.sources.examples import Example, Listing
from slimheads.inference.overlay_files import save_overlay
from slimheads.kinds.classes.packing import MAX_CLASSES
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.generating import print_lines
from slimheads.kinds.lines.geometry import Line
from slimheads.kinds.lines.inputs import LEAST_HEIGHT, STEP, LineSpec, label_rows
from slimheads.kinds.lines.options import LinePackOptions, LineSource
from slimheads.kinds.lines.placing import cut_all
from slimheads.kinds.lines.reading.reader import plain_text
from slimheads.kinds.lines.sources import has_sidecars, read_generated_lines, read_string_table, text_fault
from slimheads.kinds.lines.survey import choose_form
from slimheads.kinds.pictures.content import sampled, scan, spooled
from slimheads.kinds.pictures.inputs import DEFAULT_ALPHABET, ImageSpec
from slimheads.kinds.pictures.packing import FilePacking, checked_folder
from slimheads.kinds.pictures.sources.image_finder import ImageFinder
from slimheads.kinds.pictures.sources.label_tables import WherePathsPoint
from slimheads.support import files
from slimheads.support.errors import UserError, counted, some
from slimheads.support.spreadsheet import csv_line

_LISTED = 5
_COMMON_FRACTION, _COMMON_COUNT = 0.02, 8


@dataclass(frozen=True)
class Frame:
    """An entry of the archive."""

    name: str
    text: str  # Its lines are joined by a newline.
    split: str
    digest: int
    group: int
    lines: tuple[Line, ...]  # Empty for a crop, and for a frame whose print could not be placed.


@dataclass(frozen=True)
class _Whole(ImageSpec):
    keeps_size: ClassVar = True

    def fit(self, pixels: np.ndarray) -> np.ndarray:
        return images.grey_of(pixels)[..., None]


class LinePacking(FilePacking):
    source: LineSource
    options: LinePackOptions
    accepts: ClassVar = (LineSource, LinePackOptions)
    noun: ClassVar = "lines of print"
    has_classes: ClassVar = False

    def claims(self) -> bool:
        folder, given = self.source.images_path, self.source.given()
        if self.source.strings_path or not (folder and folder.is_dir()) or "labels_path" in given:
            return bool(self.source.strings_path)
        origin = generated.read_description(folder)
        return bool(origin.get("lines")) if origin else "label_pattern" not in given and has_sidecars(folder)

    def main_path(self) -> Path:
        if self.source.label_columns:
            raise UserError("`strings_path` gives each picture's text. Leave out `label_columns`.")
        if self.options.image_size and self.options.image_size[0] < LEAST_HEIGHT:
            raise UserError(
                f"Lines keep their proportions. Give only their height, from {LEAST_HEIGHT}, as `image_size`."
            )
        if not self.source.strings_path:
            self.refuse_columns()
        return cast(Path, self.source.strings_path or self.source.images_path)

    def read(self, path: Path) -> Listing:
        if self.source.strings_path:
            return read_string_table(path, self.finder, self.source)
        return self.read_folder(checked_folder(path))

    def read_folder(self, folder: Path) -> Listing:
        if (origin := generated.read_description(folder) or {}).get("lines"):
            return read_generated_lines(folder, origin)
        if not has_sidecars(folder):
            raise UserError(
                f"{folder} holds no lines with their texts, as the training source does. Give the same kind."
            )
        listing = read_string_table(folder, finder := ImageFinder(folder), self.source)
        finder.account_in(listing, "it has no .gt.txt")
        return listing

    def read_added(self, path: Path, plain: Any) -> Listing:
        return read_string_table(path, WherePathsPoint(path), plain)

    def complete(self, listing: Listing) -> None:
        if self.source.strings_path:
            self.finder.account_in(listing)

    def corrected(self, label: str) -> str:
        if fault := text_fault(text := plain_text(label)):
            raise UserError(f"The correction '{text[:50]}' cannot be used: {fault}. Mend its row.")
        return text

    def group(self, listing: Listing) -> None:
        """A model can learn a text by heart. Splits that the user gave stand, and are scored whole."""
        for example in listing.examples:
            if not example.synthetic:
                example.groups += (f"{example.split} text {example.labels[0]}",)

    def label(self, listing: Listing) -> Labelled:
        """Its rows of labels come in `records`, once the lines are cut out."""
        texts = [example.labels[0] or "" for example in listing.examples]
        seen = {character for text in texts for character in text} - {"\n"}
        drawn = listing.origin.get("alphabet")
        chosen = self.options.alphabet or (drawn if drawn not in (DEFAULT_ALPHABET, print_lines.ALPHABET) else None)
        if self.options.alphabet and (outside := sorted(seen - set(self.options.alphabet))):
            raise UserError(f"The texts have {some(outside)}, which `alphabet` lacks.")
        alphabet = sorted(seen.union(chosen or base_reader.ALPHABET))
        if len(alphabet) > MAX_CLASSES:
            raise UserError(f"The texts have {len(alphabet):,} different characters. The limit is {MAX_CLASSES:,}.")
        # A text that fills much of the set stays in training. Held out, it would take all its pictures along.
        counts, common = Counter(texts), max(_COMMON_COUNT, _COMMON_FRACTION * len(texts))
        has_rare = 5 * sum(count for count in counts.values() if count <= common) >= len(texts)
        classes = numbered(text if has_rare and counts[text] > common else None for text in texts)
        details = {"exclusive": False, "origin": listing.origin, "objective": "sequence"}
        return Labelled((Head("text", tuple(alphabet)),), details, np.empty(0), classes[:, None])

    def read_content(self, listing: Listing, scratch: Path, watcher: Watcher) -> Content:
        """Like pictures have equal texts, which already stay together, so no near-copies are looked for."""
        seen = sampled(listing.examples, self.options)
        whole, digests, spans, self._sizes = scan(listing, _Whole(1, 1, 1), seen, self.options, scratch, watcher)
        return Content(digests, lambda classes: np.arange(len(classes)), lambda _: whole, spooled(scratch, spans))

    def records(
        self, listing: Listing, labelled: Labelled, content: Content, assigned: Assignment, path: Path, watcher: Watcher
    ) -> Records:
        rows = np.argsort(content.digests, kind="stable")
        rows = rows[assigned.splits[rows] != LEFT_OUT]
        examples, bit_depth = [listing.examples[row] for row in rows], cast(_Whole, content.choose_spec(rows)).bit_depth
        spec = replace(choose_form(listing, content, self.options, watcher), bit_depth=bit_depth)
        owners, texts, pngs, frames = list[int](), list[str](), list[bytes](), dict[int, Frame]()
        unplaced: list[tuple[str, str, str]] = []
        for row, example, cut in zip(rows, examples, cut_all(examples, content.at(rows), spec, watcher), strict=True):
            text = example.labels[0] or ""
            owners += [row] * len(cut.pngs)
            texts += text.split("\n")[: len(cut.pngs)]
            pngs += cut.pngs
            if not example.synthetic:
                digest, group = int(content.digests[row]), int(assigned.groups[row])
                split = SPLITS[assigned.splits[row]]
                frames[row] = Frame(example.name, text, split, digest, group, cut.placement.lines)
            if cut.overlay is not None:
                save_overlay(stored.beside(path, "unplaced"), len(unplaced), example.name, cut.overlay)
                unplaced.append((example.name, text, cut.placement.reason))
        _report_unplaced(unplaced, len(frames), TRAIN in assigned.splits[owners], path, watcher)
        originals.write(stored.originals_path(path), list(frames.values()), content.at(np.array(list(frames), int)))
        if spec.needs_finder:
            watcher.note("Input: whole frames, out of which a finder cuts the lines (`print_in`).")
            spec = spec.for_widths([image_files.png_size(png)[1] for png in pngs])
        else:
            spec = self._for_crops(spec, listing.examples, watcher)
        labels = label_rows(texts, labelled.heads[0].classes)
        return Records(labelled.task(spec), np.array(owners), labels, lambda chosen: [pngs[index] for index in chosen])

    def gaps(self, records: Records, splits: np.ndarray) -> Iterator[str]:
        unseen = np.setdiff1d(records.labels, np.append(records.labels[splits == TRAIN], MISSING))
        if new := [one for label in unseen if (one := records.task.classes[label]) not in base_reader.ALPHABET]:
            yield f"In 'text', training has no example of {some(new)}. These may be misread."

    def _for_crops(self, spec: LineSpec, examples: list[Example], watcher: Watcher) -> LineSpec:
        widths = [spec.own_width(*size) for size in self._sizes.tolist()]
        span = " to ".join(map(str, sorted({min(widths), max(widths)})))
        watcher.note(f"Input: grey lines, read whole (`print_in`), {spec.height} high (`image_size`) and {span} wide.")
        pairs = zip(examples, widths, strict=True)
        if crowded := [one.name for one, width in pairs if 1.5 * STEP * len(one.labels[0] or "") > width]:
            watcher.note(f"Warning: too narrow for the text in {counted(len(crowded), 'picture')}: {some(crowded, 3)}.")
        tallest = int(np.quantile(self._sizes[:, 0], 0.99))
        return replace(spec.for_widths(widths), crop_height=max(spec.crop_height, tallest))


def _report_unplaced(
    rows: list[tuple[str, str, str]], count: int, can_train: bool, path: Path, watcher: Watcher
) -> None:
    listed = "".join(f"\n  {name}: {reason}" for name, _, reason in rows[:_LISTED])
    folder = stored.beside(path, "unplaced")
    if not can_train:
        raise UserError(f"No training frame has print that reads like its text. Check the texts:{listed}")
    if rows:
        files.write_whole(folder / "frames.csv", "\ufeff" + "".join(map(csv_line, [("file", "text", "reason"), *rows])))
        watcher.note(
            f"The print of {len(rows):,} of {counted(count, 'frame')} could not be placed. They do not train, but they "
            f"count in scores. {path.parent.parent / folder.name} has each one's reason and overlay:{listed}"
        )


PACKINGS = (LinePacking,)
