"""Users' text without the control characters that would act on a terminal."""

import unicodedata


def printable(text: str) -> str:
    """On one line. Each control character is shown as its escape, such as `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(one if one.isprintable() or one == "\u3000" else repr(one)[1:-1] for one in text)


def printable_lines(text: str) -> str:
    """The same, keeping line feeds."""
    return "\n".join(map(printable, text.split("\n")))


def display_width(text: str) -> int:
    """In a terminal's columns: two for a CJK character, and none for an accent."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(one) in "WF" else 1 for one in text if not unicodedata.combining(one))


def percent(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:.{digits}%}"
