"""The fonts in which the shipped models' print is generated."""

import sys
from pathlib import Path


def listed_fonts() -> tuple[str, ...]:
    fonts = []
    for line in Path(__file__).with_name("base_fonts.txt").read_text("utf-8").splitlines()[1:]:
        package, pattern = line.split()
        found = [str(file) for file in Path("/usr/share/fonts").glob(pattern) if file.suffix in (".ttf", ".otf")]
        if not found:
            sys.exit(f"Debian's {package} is not installed. tools/base_fonts.txt lists all that are needed.")
        fonts += sorted(found)
    return tuple(fonts)
