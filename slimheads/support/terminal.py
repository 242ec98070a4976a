"""Users' text without the control characters that would act on a terminal."""


def printable(text: str) -> str:
    """On one line. Each control character is shown as its escape, such as `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(one if one.isprintable() or one == "\u3000" else repr(one)[1:-1] for one in text)


def printable_lines(text: str) -> str:
    """The same, keeping line feeds."""
    return "\n".join(map(printable, text.split("\n")))
