"""The options of generating and packing that every kind has."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from slimheads.core import options as rules
from slimheads.core.options import Count, Encoding, FilePath, Options, Switch, Text, Whole, option
from slimheads.core.settings import MOST_CHARACTERS

SplitFraction = Annotated[float, rules.number(float, 0, 0.45, "a fraction from 0 to 0.45")]
Paths = Annotated[tuple[FilePath, ...], rules.repeated(rules.PATH, "paths")]


def _separator(text: str) -> str:
    if not isinstance(text, str) or not text:
        raise ValueError
    return text


def _alphabet(text: str) -> str:
    alphabet = "".join(dict.fromkeys("".join(str(text).split())))
    if len(alphabet) < 2:
        raise ValueError
    return alphabet


Alphabet = Annotated[str, rules.Rule("two or more different characters", _alphabet, metavar="TEXT")]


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
class GenerateOptions(Options):
    title: ClassVar = "generated pictures"
    style: Annotated[str, rules.one_of("captcha", "print")] = option("what to generate", "captcha")
    length: Annotated[tuple[int, int], _LENGTH] | None = option("captchas of so many characters", metavar="N|N-M")
    num_images: Count | None = option("default: 100,000; 40,000 with --length; 5,000 for print")
    alphabet: Alphabet | None = option(
        "to draw from (default: 0-9 A-Z but I and O; for print, 0-9 A-Z :.-/). A model of lines reads no others"
    )
    fonts: Paths = option("font files, or folders of them", ())
    seed: Whole = option("the same seed gives the same result", 0)

    @property
    def count(self) -> int:
        """Training generates more print as it goes, and a string of captchas holds several characters."""
        return self.num_images or (5000 if self.style == "print" else 40_000 if self.length else 100_000)


@dataclass(frozen=True)
class SourceOptions(Options):
    """Where the examples are, and how to read their labels."""

    title: ClassVar = "sources and tables"
    add_path: Paths = option("more labelled examples, as a review page downloads them, oldest first", ())
    validation_path: FilePath | None = option("the same kind of source, for that split")
    test_path: FilePath | None = option("the same kind of source, for that split")
    text_column: Text | None = option("the column that holds the texts (default: text)")
    label_columns: Annotated[tuple[str, ...], rules.listed(rules.TEXT, "column titles")] = option(
        "one head each (default: all others)", ()
    )
    tag_separator: Annotated[str, rules.Rule("a text such as ; or space or none", _separator)] | None = option(
        "what stands between several tags in a cell: a text, space, or none", metavar="TEXT"
    )
    split_column: Text | None = option("the column that says train, validation or test (default: found by its cells)")
    group_column: Text | None = option("rows that share this column's value stay in one split")
    missing: Annotated[tuple[str, ...], rules.repeated(rules.TEXT, "words")] = option("cells that mean no label", ())
    encoding: Encoding = option("of tables and texts", "utf-8")


@dataclass(frozen=True)
class SplitOptions:
    seed: int = 0
    validation_fraction: float | None = None
    test_fraction: float | None = None


@dataclass(frozen=True)
class PackOptions(Options):
    title: ClassVar = "packing and splits"
    seed: Whole = option("chooses the split", 0)
    validation_fraction: SplitFraction | None = option("default: 0.1, and about 5,000 examples at most")
    test_fraction: SplitFraction | None = option("default: 0.1, and about 5,000 examples at most")
    keep_split_of: FilePath | None = option("records whose examples keep their splits (default: those it replaces)")
    corrections_path: Paths = option("corrections that a report downloaded, oldest first", ())
    nogroup_similar: Switch = option("do not look for near-copies", False)
    skip_bad_files: Switch = option("go on when files are unreadable or missing", False)

    @property
    def split(self) -> SplitOptions:
        return SplitOptions(self.seed, self.validation_fraction, self.test_fraction)
