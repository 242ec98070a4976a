"""The fonts and the words in which the shipped models' print is generated."""

import sys
from pathlib import Path

_WORD_LISTS = (
    ("wamerican", "american-english", 1),
    ("wfrench", "french", 40),
    ("wngerman", "ngerman", 40),
    ("wspanish", "spanish", 12),
)


def listed_fonts() -> tuple[str, ...]:
    fonts = []
    for line in Path(__file__).with_name("base_fonts.txt").read_text("utf-8").splitlines()[1:]:
        package, pattern = line.split()
        found = [str(file) for file in Path("/usr/share/fonts").glob(pattern) if file.suffix in (".ttf", ".otf")]
        if not found:
            sys.exit(f"Debian's {package} is not installed. tools/base_fonts.txt lists all that are needed.")
        fonts += sorted(found)
    return tuple(fonts)


def listed_words() -> tuple[str, ...]:
    """English, with a sample of three other languages."""
    words = []
    for package, name, step in _WORD_LISTS:
        path = Path("/usr/share/dict") / name
        if not path.exists():
            sys.exit(f"Debian's {package} is not installed.")
        words += [word for word in path.read_text("utf-8").split()[::step] if "'" not in word and len(word) < 14]
    # Short words are few in a dictionary, and many in print.
    return tuple(word for word in words for _ in range(max(8 - len(word), 1)))
