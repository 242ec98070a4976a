"""The one exception that stands for a mistake the user can mend."""

from collections.abc import Sequence


class UserError(Exception):
    """Its message names the file, the cause and the remedy. Commands print it and exit with status 2."""


def some(items: Sequence[str], most: int = 5) -> str:
    """The first few items, for a message that must stay short."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
