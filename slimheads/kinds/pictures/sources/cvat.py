"""The `annotations.xml` of "CVAT for images": each picture's tags, their attributes, and its boxes."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from slimheads.data.sources.examples import Tags, split_named
from slimheads.data.sources.rows import Row, key, tidy
from slimheads.data.sources.tables import Table
from slimheads.support.errors import UserError, counted

_ADVICE = 'Export it as "CVAT for images", or give a CSV table.'


def read(path: Path) -> Table:
    """A row's line is its picture's number."""
    try:
        images = ElementTree.parse(path).findall("image[@name]")
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UserError(f"{path} is not valid XML ({error}). {_ADVICE}") from None
    objects = list(map(_cells, images))
    titles = list(dict.fromkeys(title for cells in objects for title, cell in cells.items() if cell))
    if set(titles) <= {"file", "split"}:
        raise UserError(f"{path} lists no picture with a tag or a box. {_ADVICE}")
    rows = tidy(Row(line, [cells.get(title, "") for title in titles]) for line, cells in enumerate(objects, 1))
    # The export does not say whether anybody looked at a picture.
    untagged = sum(not cells["label"] for cells in objects) if "label" in titles else 0
    note = (
        f"{path} has {counted(untagged, 'picture')} with no tag. Such a picture is unlabelled, unless "
        '`tag_separator` ";" says that no tag applies to it.'
    )
    return Table(path, titles, rows, notes=(note,) if untagged else ())


def _cells(image: ElementTree.Element) -> dict[str, str]:
    tags, subset = image.findall("tag"), image.get("subset", "")
    shapes = [_shape(shape) for shape in image if shape.tag != "tag"]
    cells = {
        "file": f"{subset}/{image.get('name')}".removeprefix("/"),  # A project has a folder for each subset.
        "split": split_named(subset) or "",
        "label": Tags.of(tag.get("label", "") for tag in tags) if tags else "",
        "boxes": json.dumps(shapes, ensure_ascii=False) if shapes else "",
    }
    values: dict[str, list[str]] = {}
    for attribute in image.findall("tag/attribute"):
        title = attribute.get("name", "")
        values.setdefault(f"{title} attribute" if key(title) in cells else title, []).append(attribute.text or "")
    return cells | {title: texts[0] if len(texts) == 1 else Tags.of(texts) for title, texts in values.items()}


def _shape(shape: ElementTree.Element) -> dict[str, Any]:
    points = shape.get("points") or f"{shape.get('xtl')},{shape.get('ytl')};{shape.get('xbr')},{shape.get('ybr')}"
    attributes = {key(one.get("name", "")): one.text for one in shape.findall("attribute")}
    text = next(iter(attributes.values())) if len(attributes) == 1 else None
    return {"points": [point.split(",") for point in points.split(";")], "text": text} | attributes
