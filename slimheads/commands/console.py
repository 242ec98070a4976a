"""Results to standard output; notes and progress to standard error."""

import csv
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from itertools import chain, islice

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from slimheads.spreadsheet import as_text
from slimheads.watcher import Advance, Watcher

_LOG_SECONDS = 15


class ConsoleWatcher(Watcher):
    def note(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    @contextmanager
    def progress(self, title: str, total: int, done: int = 0) -> Iterator[Advance]:
        """A live bar on a terminal; elsewhere a line now and then."""
        from rich.progress import BarColumn, Progress, TextColumn

        columns = TextColumn(title), BarColumn(20), TextColumn("{task.description}", markup=False)
        is_live = sys.stderr.isatty()
        bar = Progress(*columns, console=Console(stderr=True), disable=not is_live, refresh_per_second=2)
        task, first, goal = bar.add_task("", total=total, completed=done), done, total
        started = shown = time.monotonic()

        def advance(done: int, total: int | None = None, detail: str | None = None) -> None:
            nonlocal shown, goal
            now, goal = time.monotonic(), total or goal
            if now - shown < (0.3 if is_live else _LOG_SECONDS) and not (done == goal and (is_live or detail)):
                return
            shown = now
            left = timedelta(seconds=round((now - started) * (goal - done) / max(done - first, 1)))
            status = f"{done:,}/{goal:,}, {left} left" + (f", {detail}" if detail else "")
            if is_live:
                bar.update(task, completed=done, total=goal, description=status)
            else:
                self.note(f"{title}: {status}")

        if is_live:
            bar.start()
        try:
            yield advance
        finally:
            if is_live:
                bar.stop()


WATCHER = ConsoleWatcher()


def printable(text: str) -> str:
    """Users' text without the control characters that would act on a terminal."""
    return (
        text if text.isprintable() else "".join(c if c.isprintable() or c == "\u3000" else repr(c)[1:-1] for c in text)
    )


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str]], numbers_from: int | None = None) -> None:
    """Columns from `numbers_from` on are aligned right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, title in enumerate(titles):
        is_number = numbers_from is not None and place >= numbers_from
        table.add_column(Text(printable(title)), justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def stream_table(titles: Sequence[str], rows: Iterable[Sequence[str]], as_csv: bool) -> None:
    """A table of any length. Its first rows set the widths, and it never wraps or cuts a cell."""
    if as_csv:
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(as_text, row) for row in chain([titles], rows))
        return
    rest = ([printable(cell) for cell in row] for row in chain([titles], rows))
    first = list(islice(rest, 200))
    widths = [max(map(cell_len, column)) for column in zip(*first, strict=True)]
    for row in chain(first, rest) if len(first) > 1 else ():
        print(
            "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        )
