"""A row for each example and attribute, as FashionAI writes `path,attribute,nnyn` -> a column for each attribute."""

import re
from dataclasses import replace

from slimheads.core.inputs.folders import is_image_name
from slimheads.data.sources.rows import Row, key
from slimheads.data.sources.tables import Table
from slimheads.support.errors import UserError

_MARKS = re.compile("[ynm]{2,}", re.IGNORECASE)  # Yes, no or maybe for each of the attribute's values.
_ATTRIBUTE_TITLES = ("attribute", "attr", "attr_key", "attrkey", "attribute_name")


def widened(table: Table) -> Table:
    """Any other table stays as it is. Marks become the number of their `y`, from 0; a maybe is no label."""
    if not table.rows:
        return table
    columns = list(zip(*(row.cells for row in table.rows), strict=True))
    titles = list(map(key, table.header))
    marks = next((index for index, cells in enumerate(columns) if _are_marks(cells)), None)
    value = next((index for index, title in enumerate(titles) if title == "value"), None) if marks is None else marks
    attribute = next((index for index, title in enumerate(titles) if title in _ATTRIBUTE_TITLES), None)
    full = [index for index, cells in enumerate(columns) if index != marks and any(cells)]
    # `NY` and `MN` are also states, so without a title to go by the marks must look like FashionAI's.
    if attribute is None and marks is not None and len(full) > 1 and max(map(len, columns[marks])) > 2:
        attribute = min(reversed(full), key=lambda index: (not all(columns[index]), len(set(columns[index]))))
    if attribute is None or value is None or len(columns) < 3:
        return table

    others = [index for index in range(len(columns)) if index not in (attribute, value)]
    example = max(others, key=lambda index: (_names_examples(titles[index], columns[index][0]), -index))
    examples: dict[str, tuple[Row, dict[str, str]]] = {}
    spellings: dict[str, str] = {}
    classes: dict[str, tuple[str, ...]] = {}
    for row in table.rows:
        where, label = f"{table.path}, {row.place}", row.cells[value]
        if not (head := spellings.setdefault(key(row.cells[attribute]), row.cells[attribute])):
            raise UserError(f"{where}: the attribute's cell is empty. Fill it in.")
        if marks is not None and label:
            label = _marked(label, len(classes.setdefault(head, tuple(map(str, range(len(label)))))), where)
        labels = examples.setdefault(row.cells[example], (row, {}))[1]
        if label and labels.setdefault(head, label) != label:
            raise UserError(f"{where}: {row.cells[example]} already has another '{head}'. Keep one row.")
    heads = list(spellings.values())
    rows = [
        row._replace(cells=[*(row.cells[index] for index in others), *(labels.get(head, "") for head in heads)])
        for row, labels in examples.values()
    ]
    return replace(table, header=[*(table.header[index] for index in others), *heads], rows=rows, classes=classes)


def _are_marks(cells: tuple[str, ...]) -> bool:
    first = [cell.lower() for cell in cells[:200]]
    return 2 * sum(bool(_MARKS.fullmatch(cell)) and "n" in cell for cell in first) > len(first)


def _names_examples(title: str, first_cell: str) -> bool:
    return is_image_name(first_cell) or title in ("file", "text")


def _marked(marks: str, count: int, where: str) -> str:
    if not _MARKS.fullmatch(marks) or len(marks) != count or marks.lower().count("y") > 1:
        raise UserError(
            f"{where}: '{marks}' is not {count} marks of y, n or m with one y at most, as its attribute has above. "
            "Mend the row."
        )
    return str(marks.lower().index("y")) if "y" in marks.lower() else ""
