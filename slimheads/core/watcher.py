"""How the library tells its caller what is going on."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from typing import Any, Protocol

from slimheads.support.terminal import printable_lines

_LOG_SECONDS = 15


class Advance(Protocol):
    def __call__(self, done: int, total: int | None = None, detail: str | None = None) -> None: ...


class Watcher:
    """Ignores everything. ConsoleWatcher prints."""

    def note(self, message: str) -> None:
        """Something the user should know."""

    def begin_step(self, step: str, options: dict[str, list[str]]) -> None:
        """A pipeline starts a step. `options` are what would repeat it alone, each with its value in words."""

    def end_step(self, step: str, result: Any) -> None:
        """`result` is what the step's function returned."""

    @contextmanager
    def progress(self, title: str, total: int, done: int = 0) -> Iterator[Advance]:
        """Yields a function that takes how much is done so far."""
        yield lambda *_, **__: None

    def progress_only(self) -> "Watcher":
        """A watcher that passes progress on to this one, and drops the rest."""
        quiet = Watcher()
        quiet.progress = self.progress  # type: ignore[method-assign]
        return quiet


class ConsoleWatcher(Watcher):
    """Notes and progress on standard error."""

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

        with bar if is_live else nullcontext():
            yield advance


SILENT = Watcher()
