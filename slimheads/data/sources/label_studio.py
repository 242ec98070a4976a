"""Label Studio's exports, which have a row for each annotation -> a row of plain answers for each task."""

import json
from collections import defaultdict
from dataclasses import replace

from slimheads.core.inputs.folders import is_image_name
from slimheads.data.sources import regions
from slimheads.data.sources.json_tables import CONTENT_TITLES
from slimheads.data.sources.rows import Row, key
from slimheads.data.sources.tables import Table
from slimheads.support.errors import UserError, counted, some

_OWN_TITLES = {"annotation_id", "annotator", "lead_time", "agreement", "created_at", "updated_at", "id"}
_KINDS = ("choices", "taxonomy", "text", "rating", "number")
_GEOMETRY = {"x", "points", "start", "rle"}


def _is_export(header: list[str]) -> bool:
    return len({"annotation_id", "annotator", "lead_time"}.intersection(map(_title, header))) > 1


def is_own_column(header: list[str], index: int) -> bool:
    return _is_export(header) and _title(header[index]) in _OWN_TITLES


def _title(title: str) -> str:
    return key(title).replace(" ", "_")


def one_row_a_task(table: Table) -> Table:
    """Of several annotations it takes the commonest, then the latest. Any other table stays as it is."""
    if not _is_export(table.header) or not table.rows:
        return table
    titles = list(map(_title, table.header))
    pictures = (index for index, cell in enumerate(table.rows[0].cells) if is_image_name(cell.partition("?")[0]))
    content = next(pictures, next((titles.index(title) for title in CONTENT_TITLES if title in titles), None))
    answers = [index for index, title in enumerate(titles) if title not in _OWN_TITLES and index != content]

    def cell(row: Row, title: str) -> str:
        return row.cells[titles.index(title)] if title in titles else ""

    def verdict(row: Row) -> list[list[str]]:
        """Without the order of tags and the corners of boxes, in which no two annotations agree."""
        return [sorted(regions.text_of(row.cells[index], ()).split()) for index in answers]

    tasks, passed_over = defaultdict(list), dict(table.passed_over)
    for row in table.rows:
        name = (cell(row, "id") or row.place) if content is None else row.cells[content]
        if cell(row, "annotation_id") or cell(row, "annotator") or cell(row, "lead_time"):
            cells = [_answer(value) if index in answers else value for index, value in enumerate(row.cells)]
            tasks[cell(row, "id"), name].append(row._replace(cells=cells))
        else:
            passed_over[f"{table.path}, {row.place}"] = "a task that nobody submitted"

    if not tasks:
        raise UserError(f"{table.path} has no submitted annotation. Label some tasks, and export them again.")

    rows, disputed = [], []
    for (_, name), annotations in tasks.items():
        annotations = sorted(annotations, key=lambda row: cell(row, "updated_at"))[::-1]
        verdicts = list(map(verdict, annotations))
        chosen = max(verdicts, key=verdicts.count)
        rows.append(annotations[verdicts.index(chosen)])
        if verdicts.count(chosen) < len(verdicts):
            disputed.append(name)

    # The exports leave out a question under which nothing was ticked.
    has_lists = {index for index in answers if any(row.cells[index].startswith("[") for row in rows)}
    for row in rows:
        for index in has_lists if any(row.cells[index] for index in answers) else answers:
            row.cells[index] = row.cells[index] or "[]"
    note = (
        f"In {table.path}, the annotations of {counted(len(disputed), 'task')} disagree. Each takes its commonest "
        f"answer, or else its latest: {some(disputed, 20)}."
    )
    return replace(table, rows=rows, passed_over=passed_over, notes=(note,) if disputed else ())


def _answer(cell: str) -> str:
    """Such as `[{"choices": ["a"]}]` -> `["a"]`. Boxes and plain cells stay as they are."""
    values = regions.items_in(cell)
    if not values or not all(isinstance(value, dict) and _GEOMETRY.isdisjoint(value) for value in values):
        return cell
    names = []
    for value in values:
        answer = next((value[kind] for kind in _KINDS if kind in value), None)
        if answer is None:
            return cell
        for name in answer if isinstance(answer, list) else [answer]:
            names.append("/".join(map(str, name)) if isinstance(name, list) else str(name))
    return json.dumps(names, ensure_ascii=False)
