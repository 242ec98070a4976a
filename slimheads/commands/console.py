"""Results to standard output; notes, progress and errors to standard error. Users' text never acts on a terminal."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

from slimheads.commands.flags import as_flags
from slimheads.core.watcher import ConsoleWatcher
from slimheads.support.spreadsheet import csv_line
from slimheads.support.terminal import display_width, printable, printable_lines

T = TypeVar("T")
_encode_json = json.JSONEncoder(ensure_ascii=False).encode
_UNESCAPED_CONTROLS = re.compile("[\x7f-\x9f]")


class CommandWatcher(ConsoleWatcher):
    def note(self, message: str) -> None:
        super().note(as_flags(message))


WATCHER = CommandWatcher()


def say(line: str = "") -> None:
    print(printable_lines(line), flush=True)


def print_error(message: object) -> None:
    WATCHER.note(f"error: {message}")


def print_json_line(value: Any) -> None:
    sys.stdout.write(_UNESCAPED_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", _encode_json(value)) + "\n")


def flushed(rows: Iterable[T]) -> Iterator[T]:
    """For a reader at the other end of a pipe, who must not wait for the next row to get this one."""
    for row in rows:
        yield row
        sys.stdout.flush()


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str]], numbers_from: int | None = None) -> None:
    """Columns from `numbers_from` on are aligned right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(titles):
        is_number = numbers_from is not None and index >= numbers_from
        table.add_column(Text(printable(title)), justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def stream_table(named: Iterator[dict[str, str]], as_csv: bool, is_live: bool = False) -> None:
    """A table of any length. Its first rows set the widths, or if it `is_live` only one. It never cuts a cell."""
    if (head := next(named, None)) is None:
        return
    rows: Iterator[Iterable[str]] = chain([head.keys(), head.values()], map(dict.values, named))
    if as_csv:
        is_terminal = sys.stdout.isatty()
        for row in rows:
            sys.stdout.write(csv_line(map(printable, row) if is_terminal else row))
        return
    rest = ([printable(cell) for cell in row] for row in rows)
    first = list(islice(rest, 2 if is_live else 200))
    widths = [max(map(display_width, column)) for column in zip(*first, strict=True)]
    for row in chain(first, rest):
        padded = (cell + " " * (width - display_width(cell)) for cell, width in zip(row, widths, strict=True))
        print("  ".join(padded).rstrip())
