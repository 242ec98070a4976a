"""How the library tells its caller what is going on, without printing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol


class Advance(Protocol):
    def __call__(self, done: int, total: int | None = None, detail: str | None = None) -> None: ...


class Watcher:
    """Ignores everything. The commands pass a subclass that prints."""

    def note(self, message: str) -> None:
        """Something the user should know."""

    @contextmanager
    def progress(self, title: str, total: int, done: int = 0) -> Iterator[Advance]:
        """Yields a function that takes how much is done so far."""
        ignore: Callable[..., None] = lambda *_, **__: None  # noqa: E731
        yield ignore


SILENT = Watcher()
