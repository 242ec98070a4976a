"""Pictures whose label is their folder or a part of their name."""

import re
import unicodedata
from functools import cache
from pathlib import Path

from slimheads import generated
from slimheads.errors import UserError
from slimheads.inputs.folders import entries, image_names
from slimheads.sources.examples import PART_NAMES, Example, Listing
from slimheads.task import DEFAULT_ALPHABET, NONE_CLASS

_NUMBERED = re.compile(r"image\d+_(-?\d+)", re.IGNORECASE)


def read_folder(folder: Path, label_pattern: str | None) -> Listing:
    folder = _past_wrappers(folder)
    names = list(image_names(folder))
    if not names:
        raise UserError(f"{folder} holds no images. Point --images_path at your pictures, or run generate_train_data.")
    tops = {name.partition("/")[0] for name in names if "/" in name}
    parts = {top for top in tops if top.lower() in PART_NAMES}
    # One such folder with pictures straight inside may be a class: `train`, beside `car` and `ship`.
    is_split = len(parts) > 1 or any(name.count("/") > 1 and name.partition("/")[0] in parts for name in names)
    if strays := is_split and sorted(tops - parts):
        raise UserError(f"{folder / strays[0]} lies beside the part folders. Move it into one, or away.")
    has_class_folders = any(name.count("/") > is_split and not _is_none(name, is_split) for name in names)

    listing = Listing([], origin=generated.read_description(folder) or {})
    if not (label_pattern or has_class_folders or listing.origin):
        if not any(_NUMBERED.fullmatch(stem(name)) for name in names):
            raise UserError(
                f"{folder} has no class folders, and {names[0]} is not named image<N>_<label>. "
                "Say where the labels are with --label_pattern or --labels_path."
            )
        listing.origin = {"alphabet": DEFAULT_ALPHABET}

    for name in names:
        top, _, rest = name.partition("/") if is_split else ("train", "", name)
        try:
            if not rest:
                raise LookupError("it lies outside the part folders")
            if _is_none(name, is_split) or (has_class_folders and not label_pattern):
                label = _folder_label(rest)
            elif label_pattern:
                label = first_group(label_pattern, name, "--label_pattern")
            else:
                label = _numbered_label(name, listing.origin["alphabet"])
        except LookupError as error:
            listing.problems.append(f"{folder / name}: {error}")
            continue
        path = f"{folder}/{name}"
        # Crops cut from a frame are named <frame>@<place>.
        group = stem(name).rpartition("@")[0] or None if listing.origin.get("style") == "frames" else None
        listing.examples.append(Example(path, path, _labels(label), PART_NAMES[top.lower()], group))
    return listing


def stem(name: str) -> str:
    base = name.replace("\\", "/").rpartition("/")[2]
    return base.rpartition(".")[0] or base


def first_group(pattern: str, name: str, flag: str) -> str:
    """The pattern's first group (or its whole match) in a file's name without the extension."""
    match = re.search(pattern, stem(name))
    if not match or not (found := match[1 if match.re.groups else 0]):
        raise LookupError(f"its name does not match {flag}")
    return found


@cache
def _labels(label: str) -> tuple[str]:
    return (unicodedata.normalize("NFC", label),)  # macOS stores names decomposed.


def _past_wrappers(folder: Path) -> Path:
    """Unpacking an archive often adds one folder around the data."""
    inside = entries(folder)
    if len(inside) == 1 and inside[0].is_dir() and any(entry.is_dir() for entry in entries(inside[0])):
        return _past_wrappers(inside[0])
    return folder


def _is_none(name: str, is_split: bool) -> bool:
    return name.split("/")[:-1][is_split : is_split + 1] == [NONE_CLASS]


def _folder_label(name: str) -> str:
    if "/" not in name:
        raise LookupError("it lies outside the class folders")
    return generated.class_name(name.partition("/")[0])


def _numbered_label(name: str, alphabet: str) -> str:
    match = _NUMBERED.fullmatch(stem(name))
    if not match:
        raise LookupError("it is not named image<N>_<label>")
    if not 0 <= int(match[1]) < len(alphabet):
        raise LookupError(
            f"label {match[1]} is out of range 0 to {len(alphabet) - 1}; other labels need --label_pattern"
        )
    return alphabet[int(match[1])]
