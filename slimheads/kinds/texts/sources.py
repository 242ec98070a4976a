"""Labelled texts: a table, lines of a text and a label with a tab between, fastText's lines, or a file a class."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from slimheads.core.inputs.folders import entries
from slimheads.core.inputs.text_files import UTF8_ONLY, read_lines
from slimheads.data.options import SourceOptions
from slimheads.data.sources import label_studio, long_tables, tables
from slimheads.data.sources.examples import SPLIT_NAMES, Example, Listing, Tags
from slimheads.data.sources.labelled_rows import clean_label, row_examples
from slimheads.data.sources.rows import HEADER_SEARCH, key, unquoted
from slimheads.support.errors import UserError

_LABEL_TITLES = ("label", "labels", "class", "category", "target", "sentiment", "intent", "topic", "标签", "类别")
_ALL_QUOTED = re.compile(r'".*"\t".*"')
_TABLES = (".csv", *tables.NOT_PLAIN_TEXT)
# fastText's own data sets put a lone comma after the label, and a spreadsheet a separator.
_MARKED_LABEL = re.compile(r"(?<!\S)__label__(\S+?)(?:[,;](?=\D|$)|\s+,(?=\s)|(?=\s|$))")


def read_texts(path: Path, options: SourceOptions) -> Listing:
    if path.is_dir():
        return _read_class_files(path, options)
    if _is_fasttext(path, options):
        return _read_fasttext(path, options)
    names_columns = options.text_column or options.split_column or options.group_column
    if path.suffix.lower() in _TABLES or names_columns or _has_text_column(path, options):
        return read_text_table(path, options)
    return _read_pairs(path, options)


def read_text_table(path: Path, options: SourceOptions) -> Listing:
    title = options.text_column or "text"
    table = long_tables.widened(label_studio.one_row_a_task(tables.read_table(path, options.encoding, (title,))))
    listing = Listing()
    rows = row_examples(table, table.column(title, "text_column"), options, listing)
    listing.examples = [example for _, example in rows]
    return listing


def read_unlabelled(path: Path) -> list[str]:
    """One text a line, or a table's `text` column."""
    if not path.is_file():
        raise UserError(f"{path} is not a file. Give one text a line, or a table with a 'text' column.")
    if path.suffix.lower() in (*_TABLES, ".tsv"):
        table = tables.read_table(path, "utf-8", ("text",), UTF8_ONLY)
        if (index := table.find("text")) is None:
            raise UserError(f"{path} has no column 'text'. Give the texts' column that title.")
        texts = [row.cells[index] for row in table.rows]
    else:
        texts = list(read_lines(path, "utf-8", UTF8_ONLY))
    if not (kept := [text.strip() for text in texts if text.strip()]):
        raise UserError(f"{path} holds no text. Check `unlabelled_path`.")
    return kept


def _lines(path: Path, options: SourceOptions) -> Iterator[tuple[int, str]]:
    lines = enumerate(read_lines(path, options.encoding), 1)
    return ((number, line.removesuffix("\n")) for number, line in lines if line.strip())


def _is_fasttext(path: Path, options: SourceOptions) -> bool:
    if path.suffix.lower() in tables.NOT_PLAIN_TEXT:
        return False
    first = next((line for _, line in _lines(path, options)), "")
    return bool(_MARKED_LABEL.search(unquoted(first.strip())))


def _read_fasttext(path: Path, options: SourceOptions) -> Listing:
    """Each line is a text, with its labels marked as `__label__name` anywhere in it."""
    listing = Listing()
    for number, saved in _lines(path, options):
        line = unquoted(saved.strip())
        labels = [label for name in _MARKED_LABEL.findall(line) if (label := clean_label(name, options))]
        text = unquoted(_MARKED_LABEL.sub("", line).strip())
        listing.examples.append(Example(f"{path}:{number}", text, (Tags.of(labels) if labels else None,)))
    return listing


def _has_text_column(path: Path, options: SourceOptions) -> bool:
    """Whether the first lines name a `text` column. Below one-cell titles only: further down it is a text or label."""
    for _, line in islice(_lines(path, options), HEADER_SEARCH):
        cells = [key(cell).strip('"') for cell in re.split("\t" if "\t" in line else "[,;|]", line) if cell.strip()]
        if len(cells) > 1 and ("text" in cells or "\t" in line):
            return "text" in cells
    return False


def _read_pairs(path: Path, options: SourceOptions) -> Listing:
    lines = {}
    for number, line in _lines(path, options):
        if "\t" not in line:
            raise UserError(f"{path}, line {number}: no tab. Write text<TAB>label, or a table with a 'text' column.")
        # Trailing tabs are dropped, unless the only tab marks a missing cell.
        lines[number] = line.rstrip() if "\t" in line.rstrip() else line
    if lines and all(line.count("\t") > 1 for line in lines.values()):
        raise UserError(f"{path} has more than two columns. Give it a header row, with 'text' above the texts.")

    if all(_ALL_QUOTED.fullmatch(line) for line in lines.values()):
        lines = {number: line[1:-1].replace('"\t"', "\t").replace('""', '"') for number, line in lines.items()}

    listing = Listing()
    label_is_first = _label_is_first(list(lines.values()))
    if label_is_first:
        listing.notes.append(f"In {path}, the label comes first on each line.")
    for number, line in lines.items():
        text, _, label = line.partition("\t")[::-1] if label_is_first else line.rpartition("\t")
        listing.examples.append(Example(f"{path}:{number}", text.strip(), (clean_label(label, options),)))
    if _starts_with_header(listing.examples):
        header = listing.examples[0]
        repeats = [(one.content, one.labels) == (header.content, header.labels) for one in listing.examples]
        listing.leave_out(repeats, f"a header: {header.content}, {header.labels[0]}")
    return listing


def _label_is_first(lines: list[str]) -> bool:
    """Labels repeat, and texts hardly do."""
    firsts = {line.partition("\t")[0].strip() for line in lines}
    lasts = {line.rpartition("\t")[2].strip() for line in lines}
    return len(firsts) < len(lasts)


def _starts_with_header(examples: list[Example]) -> bool:
    """A header's label is a usual title; or its text is short, and its label alone is rare among common ones."""
    if not examples or not examples[0].labels[0]:
        return False
    first = examples[0]
    counts = Counter(example.labels[0] for example in examples if example.content != first.content)
    if first.labels[0] in counts:
        return False
    is_alone = len(counts) > 1 and min(counts.values()) > 1
    return key(first.labels[0] or "") in _LABEL_TITLES or (is_alone and len(first.content.split()) <= 2)


def _read_class_files(folder: Path, options: SourceOptions) -> Listing:
    listing, paths = Listing(), []
    for path in entries(folder, listing.pass_over):
        if path.is_dir():
            listing.pass_over(str(path), "a folder, where each class is a file")
        elif path.stem.lower() in ("readme", "license"):
            listing.pass_over(str(path), "not a class")
        else:
            paths.append(path)
    if len(paths) < 2:
        raise UserError(f"{folder} needs a text file for each class, two at least. Or point `text_path` at a table.")
    for path in paths:
        if path.stem.lower() in SPLIT_NAMES or path.suffix.lower() in _TABLES:
            raise UserError(f"{path} looks like a table or a split, not a class. Point `text_path` at one file.")
    # Files such as reviews.pos and reviews.neg differ in their extension only.
    by_suffix = len({path.stem for path in paths}) == 1
    for path in paths:
        labels = (clean_label(path.suffix[1:] if by_suffix else path.stem, options),)
        lines = enumerate(read_lines(path, options.encoding), 1)
        listing.examples += [Example(f"{path}:{number}", line.strip(), labels) for number, line in lines]
    return listing
