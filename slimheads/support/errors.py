"""The one exception that stands for a mistake the user can mend."""

from collections.abc import Sequence


class UserError(Exception):
    """Its message names the file, the cause and the remedy. Commands print it and exit with status 2.

    Messages and notes write an option's name in backticks, as in `bit_depth`. A command shows it as its flag.
    """


def some(items: Sequence[str], most: int = 5) -> str:
    """The first few items, for a message that must stay short."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def counted(count: int, noun: str) -> str:
    """Such as `1 frame` or `2,000 frames`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def not_installed(job: str, error: ModuleNotFoundError) -> UserError:
    """For what the light install leaves out."""
    return UserError(
        f"{job} needs the full install, and '{error.name}' is missing. Run 'pip install .' in the slimheads folder. "
        "The light install only predicts and reads, with .onnx files."
    )
