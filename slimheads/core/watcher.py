"""How the library tells its caller what is going on, without printing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol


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
        ignore: Callable[..., None] = lambda *_, **__: None  # noqa: E731
        yield ignore

    def progress_only(self) -> "Watcher":
        """A watcher that passes progress on to this one, and drops the rest."""
        return _ProgressOnly(self)


class _ProgressOnly(Watcher):
    def __init__(self, inner: Watcher) -> None:
        self.progress = inner.progress  # type: ignore[method-assign]


SILENT = Watcher()
