"""fastText's lines: a text, with its labels marked as `__label__name` anywhere in it."""

import re
from pathlib import Path

from slimheads.core.inputs.text_files import read_lines
from slimheads.data.options import SourceOptions
from slimheads.data.sources import tables
from slimheads.data.sources.examples import Example, Listing, Tags
from slimheads.data.sources.labelled_rows import clean_label
from slimheads.data.sources.rows import unquoted

# fastText's own data sets put a lone comma after the label, and a spreadsheet a separator.
_LABEL = re.compile(r"(?<!\S)__label__(\S+?)(?:[,;](?=\D|$)|\s+,(?=\s)|(?=\s|$))")


def is_in(path: Path, options: SourceOptions) -> bool:
    if path.suffix.lower() in tables.NOT_PLAIN_TEXT:
        return False
    first = next((line for line in read_lines(path, options.encoding) if line.strip()), "")
    return bool(_LABEL.search(unquoted(first.strip())))


def read(path: Path, options: SourceOptions) -> Listing:
    listing = Listing()
    for number, saved in enumerate(read_lines(path, options.encoding), 1):
        if saved.strip():
            line = unquoted(saved.strip())
            labels = [label for name in _LABEL.findall(line) if (label := clean_label(name, options))]
            text = unquoted(_LABEL.sub("", line).strip())
            listing.examples.append(Example(f"{path}:{number}", text, (Tags.of(labels) if labels else None,)))
    return listing
