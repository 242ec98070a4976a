"""Columns that are no labels: ids, times, boxes, and who labelled a row."""

import re

from slimheads.data.sources import label_studio, regions
from slimheads.data.sources.json_tables import list_in
from slimheads.data.sources.rows import key
from slimheads.data.sources.tables import Table

_ALWAYS = re.compile(r"id|kept_copy|uuid|guid|unnamed:_\d+|timestamp|(created|updated|modified)[ _]?(at|on)")
_ID = re.compile(r"(.*[ _.-])?(id|index|idx|no\.?|number|serial)|序号|编号")
_CAMEL_ID = re.compile(r".*[a-z](Id|ID)")
_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2})([T ]+\d\d?:\d\d.*)?")
_LEAST_TO_JUDGE = 20


def has_bookkeeping_title(table: Table, index: int) -> bool:
    title = key(table.header[index]).replace(" ", "_")
    return bool(_ALWAYS.fullmatch(title)) or label_studio.is_own_column(table.header, index)


def is_bookkeeping(table: Table, index: int) -> bool:
    title, cells = key(table.header[index]), [row.cells[index] for row in table.rows if row.cells[index]]
    if has_bookkeeping_title(table, index) or (cells and all(map(_DATE.fullmatch, cells))):
        return True
    if any(regions.is_nested(cell) and list_in(cell) is None for cell in cells):
        return True
    distinct = len(set(cells))
    # `category_id` is a label, and repeats like one.
    if (_ID.fullmatch(title) or _CAMEL_ID.fullmatch(table.header[index])) and 2 * distinct > len(cells):
        return True
    return distinct == len(cells) >= _LEAST_TO_JUDGE and all(
        re.fullmatch(r"[\d.]+|[\da-f-]{16,}", cell) for cell in cells
    )
