"""A text file's lines, with errors that name the line."""

import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from slimheads.support.errors import UserError

STANDARD_INPUT = Path("-")
MAX_LINE = 1_000_000
# Bytes that did not decode, and the NULs by which UTF-16 passes for UTF-8.
_MISREAD = re.compile("[\0\udc00-\udcff]")
UTF8_ONLY = "Save it as UTF-8 (in Excel, as CSV UTF-8)."  # For a file that `encoding` does not cover.
ADVICE = "Save it as UTF-8, or name its encoding with `encoding` (such as gbk, latin-1 or utf-16)."


def read_lines(path: Path, encoding: str, advice: str = ADVICE, longest: int = MAX_LINE) -> Iterator[str]:
    """Streams lines with `\\n` endings. Unlike `str.splitlines`, it does not cut at U+0085 or U+2028."""
    number = 0
    with open(sys.stdin.fileno(), "rb", closefd=False) if path == STANDARD_INPUT else path.open("rb") as file:
        try:
            text = io.TextIOWrapper(file, encoding, "surrogateescape")
            while line := text.readline(longest + 1):
                number += 1
                if len(line) > longest:
                    raise UserError(f"{path}, line {number}: over {longest:,} characters. Put one example on a line.")
                if _MISREAD.search(line):
                    raise UserError(f"{path}, line {number}: not {encoding} text. {advice}")
                yield line.removeprefix("\ufeff")  # On any line, since files with a BOM get joined.
        except UnicodeError:
            raise UserError(f"{path}, line {number + 1}: not {encoding} text. {advice}") from None
