"""Notes and progress on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from slimheads.core.watcher import Advance, Watcher
from slimheads.support.terminal import printable_lines

_LOG_SECONDS = 15


class ConsoleWatcher(Watcher):
    def note(self, message: str) -> None:
        print(printable_lines(message), file=sys.stderr, flush=True)

    @contextmanager
    def progress(self, title: str, total: int, done: int = 0) -> Iterator[Advance]:
        """A live bar on a terminal; elsewhere a line now and then."""
        from rich.console import Console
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
