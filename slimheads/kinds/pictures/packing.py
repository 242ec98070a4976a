"""Packing pictures."""

import os
from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, cast

from slimheads.core.inputs.folders import image_names
from slimheads.core.inputs.spec import InputSpec
from slimheads.core.options import Options
from slimheads.core.watcher import Watcher
from slimheads.data import generated
from slimheads.data.options import PackOptions
from slimheads.data.packing.base import Packing, join, join_extra
from slimheads.data.packing.content import Content
from slimheads.data.sources.examples import Example, Listing, split_named
from slimheads.data.sources.reviewed import file_id
from slimheads.kinds.classes import tags
from slimheads.kinds.classes.packing import ClassPacking
from slimheads.kinds.pictures import content as pictures
from slimheads.kinds.pictures.inputs import ImageSpec
from slimheads.kinds.pictures.options import FileSource, PicturePackOptions, PictureSource
from slimheads.kinds.pictures.sources import idx, one_hot
from slimheads.kinds.pictures.sources.augmented import group_augmented_copies
from slimheads.kinds.pictures.sources.image_finder import ImageFinder
from slimheads.kinds.pictures.sources.image_folders import first_group, read_folder
from slimheads.kinds.pictures.sources.label_tables import WherePathsPoint, names_pictures, read_image_table
from slimheads.kinds.pictures.sources.tfrecords import read_records
from slimheads.support.errors import UserError


class FilePacking(Packing):
    """What classes of pictures and lines of print share."""

    source: FileSource

    @cached_property
    def finder(self) -> ImageFinder:
        if not self.source.images_path:
            raise UserError("A table needs the folder of its pictures. Give it as `images_path`.")
        return ImageFinder(checked_folder(self.source.images_path))

    @abstractmethod
    def read_folder(self, folder: Path) -> Listing:
        """Pictures whose labels lie in the folder too."""

    def identity(self, example: Example) -> str:
        return file_id(Path(example.content).read_bytes())

    def gather(self) -> Listing:
        listing = super().gather()
        for example in listing.examples if self.source.group_pattern else ():
            try:
                example.groups += (first_group(self.source.group_pattern or "", example.name, "group_pattern"),)
            except LookupError as error:
                # Left ungrouped, it could land beside its own group's training shots.
                raise UserError(f"{example.name}: {error}. Mend the pattern or the name.") from None
        if path := self.source.synthetic_path:
            synthetic = self.read_folder(checked_folder(path))
            for example in synthetic.examples:
                example.split, example.synthetic = "train", True
            join_extra(listing, synthetic, path)
        group_augmented_copies(listing)
        return listing

    def refuse_columns(self) -> None:
        """For a source that has no table."""
        for name in ("group_column", "label_columns", "split_column"):
            if getattr(self.source, name):
                raise UserError(f"`{name}` needs a table. Give it with `labels_path`.")


class PicturePacking(FilePacking, ClassPacking):
    source: PictureSource
    options: PicturePackOptions
    accepts: ClassVar[tuple[type[Options], ...]] = (PictureSource, PicturePackOptions)
    noun: ClassVar = "pictures"

    @staticmethod
    def source_at(path: Path, labels: Any, options: dict[str, Any]) -> dict[str, Any] | None:
        if labels is not None:
            return {"images_path": path, "labels_path": labels}
        if path.is_dir():
            return {"images_path": path} if idx.image_files(path) or any(image_names(path)) else None
        if options.get("images_path") and not options.get("strings_path"):
            return {"labels_path": path}
        is_label_table = not options.get("text_column") and names_pictures(path, options.get("encoding", "utf-8"))
        return {"images_path": path.parent, "labels_path": path} if is_label_table else None

    def claims(self) -> bool:
        return bool(self.in_memory or self.source.images_path or self.source.labels_path or self.source.records_path)

    def options_for(self, max_side: int | None, parent_input: InputSpec | None) -> PackOptions:
        """Packs at the size that will be trained on."""
        options = self.options
        if parent_input and parent_input.kind == ImageSpec.kind:
            height, width, _ = parent_input.shape
            if options.image_size not in (None, (height, width)):
                raise UserError(f"The run in `init_from` takes {height}x{width} pictures. Leave out `image_size`.")
            return replace(options, image_size=(height, width), roi=options.roi or cast(ImageSpec, parent_input).roi)
        is_small = max_side and max_side < 256 and not (options.image_size or options.max_side)
        return replace(options, max_side=max_side) if is_small else options

    def main_path(self) -> Path:
        source = self.source
        if source.records_path and (source.images_path or source.labels_path or source.label_pattern):
            raise UserError("The records at `records_path` hold their own pictures and labels. Give one source.")
        if not source.labels_path:
            self.refuse_columns()
        return cast(Path, source.labels_path or source.images_path or source.records_path)

    def read(self, path: Path) -> Listing:
        if self.source.records_path:
            return read_records(path, self.source)
        if self.source.labels_path:
            return read_image_table(path, self.finder, self.source)
        if self.source.label_pattern and not idx.image_files(checked_folder(path)):
            return read_folder(path, self.source.label_pattern)
        tables = one_hot.tables_in(checked_folder(path))
        return _read_one_hot(tables, path, self.source) if tables else self.read_folder(path)

    def read_folder(self, folder: Path) -> Listing:
        if (generated.read_description(folder) or {}).get("lines"):
            raise UserError(f"{folder} holds lines, and the training source classes. Give the same kind.")
        only_class = self.only_class() if folder == self.source.images_path else None  # Others may hold defects.
        return idx.read_idx(folder) if idx.image_files(folder) else read_folder(folder, None, only_class)

    def only_class(self) -> str | None:
        """That of the pictures in a training folder without class folders."""
        return None

    def read_added(self, path: Path, plain: Any) -> Listing:
        return read_image_table(path, WherePathsPoint(path), plain)

    def complete(self, listing: Listing) -> None:
        if self.source.labels_path:
            self.finder.account_in(listing)
        for example in listing.examples if self.in_memory else ():
            if isinstance(example.content, str | os.PathLike):
                example.name = os.fspath(example.content)
        tags.expand(listing, self.source.tag_separator, has_cells=bool(self.source.labels_path))

    def read_content(self, listing: Listing, scratch: Path, watcher: Watcher) -> Content:
        return pictures.read(listing, self.options, scratch, watcher)


def checked_folder(path: Path) -> Path:
    if not path.is_dir():
        raise UserError(f"{path} is not a folder. Give the folder of pictures; unpack an archive first.")
    return path


def _read_one_hot(tables: list[Path], folder: Path, options: PictureSource) -> Listing:
    listing = Listing()
    for table in tables:
        finder = ImageFinder(table.parent)
        part = read_image_table(table, finder, options)
        for example in part.examples:
            example.split = (table.parent != folder and split_named(table.parent.name)) or "train"
        finder.account_in(part)
        join(listing, part, table)
    return listing


PACKINGS = (PicturePacking,)
