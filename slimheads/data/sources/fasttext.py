"""fastText's lines: a text, with its labels marked as `__label__name` anywhere in it."""

import re
from itertools import islice
from pathlib import Path

from slimheads.core.inputs.text_files import read_lines
from slimheads.data.options import SourceOptions
from slimheads.data.sources import tables
from slimheads.data.sources.examples import Example, Listing, Tags
from slimheads.data.sources.labelled_rows import clean_label

# fastText's own data sets put a lone comma after the label, and a spreadsheet a separator.
_LABEL = re.compile(r"(?<!\S)__label__(\S+?)(?:[,;](?=\D|$)|\s+,(?=\s)|(?=\s|$))")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def is_in(path: Path, options: SourceOptions) -> bool:
    if path.suffix.lower() in (*tables.WORKBOOKS, *tables.JSON_LINES, *tables.UNREADABLE):
        return False
    first = next(islice((line for line in read_lines(path, options.encoding) if line.strip()), 1), "")
    return bool(_LABEL.search(_unquoted(first)))


def read(path: Path, options: SourceOptions) -> Listing:
    listing = Listing("text")
    for number, saved in enumerate(read_lines(path, options.encoding), 1):
        if saved.strip():
            line = _unquoted(saved)
            labels = [label for name in _LABEL.findall(line) if (label := clean_label(name, options))]
            text = _unquoted(_LABEL.sub("", line))
            listing.examples.append(Example(f"{path}:{number}", text, (Tags.of(labels) if labels else None,)))
    return listing


def _unquoted(line: str) -> str:
    """A spreadsheet quotes a line, or a text, that holds a comma or a quotation mark."""
    quoted = _QUOTED.fullmatch(line.strip())
    return quoted[1].replace('""', '"') if quoted else line.strip()
