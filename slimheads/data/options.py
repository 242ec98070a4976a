"""The options of drawing and packing. docs/images.md and docs/texts.md describe each."""

from dataclasses import dataclass
from typing import Annotated, Any

from slimheads.core import options as rules
from slimheads.core.options import BitDepth, Count, Encoding, FilePath, ImageSize, Options, Pattern, Switch, Text, Whole
from slimheads.core.settings import MOST_CHARACTERS

Fraction = Annotated[float, rules.number(float, 0, 0.45, "a share from 0 to 0.45")]
Fonts = Annotated[tuple[FilePath, ...], rules.repeated(rules.PATH, "font files or folders")]
Tables = Annotated[tuple[FilePath, ...], rules.repeated(rules.PATH, "tables")]


def _separator(text: str) -> str:
    if not isinstance(text, str) or not text:
        raise ValueError
    return text


def _alphabet(text: str) -> str:
    alphabet = "".join(dict.fromkeys("".join(str(text).split())))
    if len(alphabet) < 2:
        raise ValueError
    return alphabet


def _length(value: Any) -> tuple[int, int]:
    ends = value if isinstance(value, tuple | list) else str(value).split("-")
    fewest, most = map(int, [*ends, *ends] if len(ends) == 1 else ends)
    if not 1 <= fewest <= most <= MOST_CHARACTERS:
        raise ValueError
    return fewest, most


_LENGTH = rules.Rule(
    f"a number of characters such as 4 or 4-6, at most {MOST_CHARACTERS}", _length, lambda ends: ["{}-{}".format(*ends)]
)


@dataclass(frozen=True)
class DrawOptions(Options):
    style: Annotated[str, rules.one_of("captcha", "print")] = "captcha"
    length: Annotated[tuple[int, int], _LENGTH] | None = None
    num_images: Count | None = None
    alphabet: Annotated[str, rules.Rule("two or more different characters", _alphabet)] | None = None
    fonts: Fonts = ()
    seed: Whole = 0

    @property
    def count(self) -> int:
        """Training draws more print as it goes, and a string of captchas holds several characters."""
        return self.num_images or (5000 if self.style == "print" else 40_000 if self.length else 100_000)


@dataclass(frozen=True)
class SourceOptions(Options):
    """Where the examples are, and how to read their labels."""

    images_path: FilePath | None = None
    labels_path: FilePath | None = None
    strings_path: FilePath | None = None
    text_path: FilePath | None = None
    records_path: FilePath | None = None
    add_path: Tables = ()
    validation_path: FilePath | None = None
    test_path: FilePath | None = None
    synthetic_path: FilePath | None = None
    label_pattern: Pattern | None = None
    file_column: Text | None = None
    text_column: Text | None = None
    label_columns: Annotated[tuple[str, ...], rules.listed(rules.TEXT, "column titles")] = ()
    tag_separator: Annotated[str, rules.Rule("a text such as ; or space or none", _separator)] | None = None
    split_column: Text | None = None
    group_pattern: Pattern | None = None
    group_column: Text | None = None
    missing: Annotated[tuple[str, ...], rules.repeated(rules.TEXT, "words")] = ()
    encoding: Encoding = "utf-8"


@dataclass(frozen=True)
class SplitOptions:
    seed: int = 0
    validation_fraction: float | None = None
    test_fraction: float | None = None


@dataclass(frozen=True)
class PackOptions(Options):
    seed: Whole = 0
    validation_fraction: Fraction | None = None
    test_fraction: Fraction | None = None
    keep_split_of: FilePath | None = None
    corrections_path: Tables = ()
    nogroup_similar: Switch = False
    heads: Annotated[tuple[tuple[str, str], ...], rules.named(rules.PATTERN, "NAME=REGEX for each head")] = ()
    good_class: Text | None = None
    image_size: ImageSize | None = None
    max_side: Annotated[int, rules.number(int, 16, 1024, "from 16 to 1024")] | None = None
    print_in: Annotated[str, rules.one_of("crops", "frames")] | None = None
    bit_depth: BitDepth | None = None
    skip_bad_files: Switch = False
    keep_words: Switch = False
    max_length: Annotated[int, rules.number(int, 2, 4096, "from 2 to 4096")] | None = None

    @property
    def split(self) -> SplitOptions:
        return SplitOptions(self.seed, self.validation_fraction, self.test_fraction)
