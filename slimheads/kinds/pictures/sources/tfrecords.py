"""Other tools' TFRecords of pictures, as tf-slim's converters write them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from slimheads.core.inputs.folders import entries, is_own_record
from slimheads.core.inputs.text_files import read_lines
from slimheads.data.options import SourceOptions
from slimheads.data.sources.examples import Example, Listing, Tags, split_named
from slimheads.data.sources.labelled_rows import clean_label
from slimheads.support.errors import UserError, some

_RECORDS = re.compile(r".*(\.(tf)?records?|\.tfrec|-\d+-of-\d+)(\.gz)?", re.IGNORECASE)
_NAMES_FILE = "labels.txt"  # Beside the records: lines of `number:name`.


def read_records(path: Path, options: SourceOptions) -> Listing:
    """`path` is a file or a folder. A file's name may give its split, as in `flowers_validation_00000-of-00005`."""
    listing, files = Listing(), [path]
    if path.is_dir():
        files = []
        for file in entries(path):
            if file.is_file() and _RECORDS.fullmatch(file.name):
                files.append(file)
            elif file.name != _NAMES_FILE:
                listing.pass_over(str(file), "not named like a TFRecord")
    elif is_own_record(path):
        raise UserError(f"slimheads packed {path} already. Give it to train as `record_path`.")
    if not files:
        raise UserError(f"{path} holds no file named like another tool's TFRecord. Give one as `records_path`.")
    names = _class_names(files[0].with_name(_NAMES_FILE), options)
    for file in files:
        split = split_named(file.name) if path.is_dir() else None
        for number, features in enumerate(_examples(file)):
            pictures = features["image/encoded"].bytes_list.value if "image/encoded" in features else None
            if not pictures or not {"image/class/text", "image/class/label"} & set(features):
                raise UserError(
                    f"{file} needs the features image/encoded and image/class/label or image/class/text, and has "
                    f"{some(sorted(features), 12)}."
                )
            texts = [text.decode(errors="backslashreplace") for text in features["image/class/text"].bytes_list.value]
            numbered = [names.get(str(one), str(one)) for one in features["image/class/label"].int64_list.value]
            labels = [label for name in (texts if any(texts) else numbered) if (label := clean_label(name, options))]
            name = b"".join(features["image/filename"].bytes_list.value).decode(errors="backslashreplace")
            name = f"{file}#{number}/{name}" if name else f"{file}#{number}"
            listing.examples.append(Example(name, pictures[0], (Tags.of(labels),), split or "train"))
    return listing


def _examples(file: Path) -> Iterator[Any]:
    from google.protobuf.message import DecodeError

    from slimheads.support.tf import tf

    with file.open("rb") as opened:
        is_gzip = opened.read(3) == b"\x1f\x8b\x08"
    try:
        for record in tf.io.tf_record_iterator(str(file), tf.io.TFRecordOptions("GZIP" if is_gzip else "")):
            yield tf.train.Example.FromString(record).features.feature
    except (tf.errors.OpError, DecodeError, UnicodeDecodeError):
        raise UserError(f"{file} is cut off, or is not a TFRecord of examples. Write it again.") from None


def _class_names(path: Path, options: SourceOptions) -> dict[str, str]:
    lines = read_lines(path, options.encoding) if path.is_file() else ()
    return {found[1]: found[2] for line in lines if (found := re.fullmatch(r"(\d+):(.+)", line.strip()))}
