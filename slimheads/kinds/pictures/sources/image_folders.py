"""Pictures whose label is their folder or a piece of their name."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from slimheads.core.inputs.folders import image_names
from slimheads.core.task import NONE_CLASS
from slimheads.data import generated
from slimheads.data.sources.examples import SPLIT_NAMES, Example, Listing, class_name, split_named
from slimheads.kinds.pictures.inputs import DEFAULT_ALPHABET
from slimheads.kinds.pictures.sources.masks import masks_among
from slimheads.support.errors import UserError, some

_NUMBERED = re.compile(r"image\d+_(-?\d+)", re.IGNORECASE)


class _Place(NamedTuple):
    """What a picture's folders say."""

    split: str | None  # None if it lies outside the split folders.
    folders: list[str]  # The others. The first is the class.

    @property
    def class_folder(self) -> str | None:
        return self.folders[0] if self.folders else None


def read_folder(folder: Path, label_pattern: str | None, only_class: str | None = None) -> Listing:
    """`only_class` is that of all pictures, should nothing else give them one."""
    listing = Listing()
    names = _without_generated(folder, list(image_names(folder, listing.pass_over)), listing)
    if not names:
        raise UserError(f"{folder} holds no images. Point `images_path` at your pictures, or run generate_train_data.")
    folder, names = _without_masks(*_past_wrappers(folder, names), listing)
    places = _places(folder, {_parent(name) for name in names})
    has_class_folders = any(place.class_folder not in (None, NONE_CLASS) for place in places.values())

    listing.origin = generated.read_description(folder) or {}
    is_unlabelled = not (label_pattern or has_class_folders or listing.origin)
    if is_unlabelled and only_class:
        listing.notes.append(f"{folder} has no class folders, so all of its pictures count as '{only_class}'.")
        places = {name: place._replace(folders=place.folders or [only_class]) for name, place in places.items()}
    elif is_unlabelled:
        if not any(_NUMBERED.fullmatch(stem(name)) for name in names):
            raise UserError(
                f"{folder} has no class folders, and {names[0]} is not named image<N>_<label>. "
                "Give labels with `label_pattern` or `labels_path`, or texts (a table or a folder) with `strings_path`."
            )
        listing.origin = {"alphabet": DEFAULT_ALPHABET}
    if not label_pattern:
        _note_merged_folders(places.values(), listing)

    if label_pattern and (pattern := re.compile(label_pattern)).groups > 1:
        titles = {number: title for title, number in pattern.groupindex.items()}
        listing.columns = tuple(titles.get(number, f"label{number}") for number in range(1, pattern.groups + 1))

    alphabet = None if has_class_folders else listing.origin.get("alphabet")
    is_cut_from_frames = listing.origin.get("style") == "frames"
    for name in names:
        path, place = f"{folder}/{name}", places[_parent(name)]
        try:
            if place.split is None:
                raise LookupError("it lies outside the split folders")
            example = Example(path, path, _labels_of(name, place.class_folder, label_pattern, alphabet), place.split)
        except LookupError as error:
            listing.problems.append(f"{folder / name}: {error}")
            continue
        if is_cut_from_frames and "@" in name:  # Such crops are named <frame>@<place>.
            example.groups = (stem(name).rpartition("@")[0],)
        listing.examples.append(example)
    return listing


def _without_masks(folder: Path, names: list[str], listing: Listing) -> tuple[Path, list[str]]:
    if generated.read_description(folder):
        return folder, names
    masks = masks_among(folder, names)
    for name in sorted(masks):
        listing.pass_over(f"{folder}/{name}", "a mask, which is no class")
    return _past_wrappers(folder, [name for name in names if name not in masks])


def _labels_of(
    name: str, class_folder: str | None, label_pattern: str | None, alphabet: str | None
) -> tuple[str | None, ...]:
    if label_pattern and re.compile(label_pattern).groups > 1:
        return _labels(*_every_group(label_pattern, name))
    if class_folder == NONE_CLASS:
        return _labels(NONE_CLASS)
    if label_pattern:
        return _labels(first_group(label_pattern, name, "label_pattern"))
    if alphabet:
        return _labels(_numbered_label(name, alphabet))
    if class_folder is None:
        raise LookupError("it lies outside the class folders")
    return _labels(generated.character_of(class_folder))


def stem(name: str) -> str:
    base = name.replace("\\", "/").rpartition("/")[2]
    return base.rpartition(".")[0] or base


def first_group(pattern: str, name: str, option: str) -> str:
    """The pattern's first group (or its whole match) in a file's name without the extension."""
    match = re.search(pattern, stem(name))
    if not match or not (found := match[1 if match.re.groups else 0]):
        raise LookupError(f"its name does not match `{option}`")
    return found


def _parent(name: str) -> str:
    return name.rpartition("/")[0]


def _without_generated(folder: Path, names: list[str], listing: Listing) -> list[str]:
    """Leaves out the pictures that a pipeline drew into a working folder inside the user's."""
    suffix = "datasets/images"
    working = {name[: name.index(f"{suffix}/")] + suffix for name in names if f"{suffix}/" in name}
    own = [inner for inner in working if (folder / inner / generated.DESCRIPTION).exists()]
    for inner in own:
        listing.pass_over(str(folder / inner), "written by slimheads")
    return [name for name in names if not name.startswith(tuple(f"{inner}/" for inner in own))] if own else names


def _past_wrappers(folder: Path, names: list[str]) -> tuple[Path, list[str]]:
    """Unpacking an archive often adds a folder around the data."""
    while True:
        top, _, rest = names[0].partition("/")
        is_only_folder = bool(rest) and all(name.startswith(f"{top}/") for name in names)
        if not (is_only_folder and any(name.count("/") > 1 for name in names)):
            return folder, names
        folder, names = folder / top, [name.removeprefix(f"{top}/") for name in names]


def _places(folder: Path, parents: set[str]) -> dict[str, _Place]:
    """For each folder that holds pictures. The layout is SPLIT/CLASS, CLASS/SPLIT or CLASS."""
    paths = {parent: parent.split("/") if parent else [] for parent in parents}
    tops = {path[0] for path in paths.values() if path}
    splits = _split_folders(tops, has_subfolders={path[0] for path in paths.values() if len(path) > 1})
    if splits:
        if strays := sorted(tops - set(splits)):
            raise UserError(f"{folder / strays[0]} lies beside the split folders. Move it into one, or away.")
        return _past_inner_wrappers(
            {parent: _Place(splits[path[0]] if path else None, path[1:]) for parent, path in paths.items()}
        )
    inner = {parent: split_named(path[1]) if len(path) > 1 else None for parent, path in paths.items() if path}
    has_inner_splits = all(inner.values()) and len(set(inner.values())) > 1
    if has_inner_splits:
        return {parent: _Place(inner.get(parent), path[:1] + path[2:]) for parent, path in paths.items()}
    return {parent: _Place("train", path) for parent, path in paths.items()}


def _past_inner_wrappers(places: dict[str, _Place]) -> dict[str, _Place]:
    """SPLIT/images/CLASS -> SPLIT/CLASS. A split's only folder is a wrapper if other splits share what lies in it."""
    paths = defaultdict(list)
    for place in places.values():
        if place.split and place.folders:
            paths[place.split].append(place.folders)
    tops = {split: {path[0] for path in own} for split, own in paths.items()}
    # In a split of good parts alone, `good` is still a class.
    classes = {path[0] for split, own in paths.items() for path in own if len(path) == 1 or len(tops[split]) > 1}
    for split, own in paths.items():
        elsewhere = {name for other in paths if other != split for path in paths[other] for name in path}
        if classes.isdisjoint(tops[split]) and any(elsewhere.intersection(path[1:]) for path in own):
            inner = {parent: _Place(split, one.folders[1:]) for parent, one in places.items() if one.split == split}
            return _past_inner_wrappers(places | inner)
    return places


def _note_merged_folders(places: Iterable[_Place], listing: Listing) -> None:
    subfolders = defaultdict(set)
    for place in places:
        if len(place.folders) > 1:
            subfolders[place.folders[0]].add("/".join(place.folders[1:]))
    if merged := [f"{name} ({some(sorted(inner), 3)})" for name, inner in sorted(subfolders.items()) if len(inner) > 1]:
        listing.notes.append(f"Subfolders are merged into their class: {some(merged, 3)}. Move them up to be classes.")


def _split_folders(tops: set[str], has_subfolders: set[str]) -> dict[str, str]:
    """Which of the top folders are splits, and which. A class may be called `train`, or `test_tube`."""
    exact = {top: SPLIT_NAMES[top.lower()] for top in tops if top.lower() in SPLIT_NAMES}
    loose = {top: split for top in tops if (split := split_named(top))}
    if len(set(loose.values())) > 1 and (len(loose) == len(tops) or set(loose) <= has_subfolders):
        return loose
    return exact if len(exact) > 1 or set(exact) & has_subfolders else {}


@cache
def _labels(*labels: str | None) -> tuple[str | None, ...]:
    return tuple(class_name(label) if label else None for label in labels)


def _every_group(pattern: str, name: str) -> tuple[str | None, ...]:
    if not (match := re.search(pattern, stem(name))):
        raise LookupError("its name does not match `label_pattern`")
    return match.groups()


def _numbered_label(name: str, alphabet: str) -> str:
    match = _NUMBERED.fullmatch(stem(name))
    if not match:
        raise LookupError("it is not named image<N>_<label>")
    if not 0 <= int(match[1]) < len(alphabet):
        last = len(alphabet) - 1
        raise LookupError(f"label {match[1]} is out of range 0 to {last}; other labels need `label_pattern`")
    return alphabet[int(match[1])]
