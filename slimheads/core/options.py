"""Options that check themselves. Each takes a Python value, or the text that would be typed after its flag."""

import codecs
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, make_dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, cast, get_args, get_type_hints

from slimheads.core.registry import gathered
from slimheads.support.errors import UserError


@dataclass(frozen=True)
class Rule:
    wanted: str  # Completes "... must be".
    parse: Callable[[Any], Any]  # Gives the option's value, or raises ValueError or TypeError.
    spell: Callable[[Any], list[str]] = lambda value: [str(value)]  # The words that `parse` would take for a value.
    metavar: str = "N"
    syntax: Literal["value", "switch", "words", "commas"] = "value"  # On a command line. The last two are lists.

    def check(self, name: str, value: Any) -> Any:
        try:
            return self.parse(value)
        except (ValueError, TypeError, LookupError, re.error) as error:
            detail = f" ({error})" if isinstance(error, re.error) else ""
            raise UserError(f"`{name}` must be {self.wanted}, not {value!r}{detail}.") from None


def option(meaning: str, default: Any = None, metavar: str | None = None) -> Any:
    """A field of an `Options` class. Its flag, its help and its keyword for `fit` all follow from it."""
    return field(default=default, metadata={"help": meaning, "metavar": metavar})


@dataclass(frozen=True)
class Options:
    """A base for frozen dataclasses whose fields are annotated with a Rule.

    Each step has one. A kind adds options to a step by subclassing that, and lists the subclass in its `OPTIONS`.
    """

    title: ClassVar = "options"  # Above its flags, in `--help`.

    def __post_init__(self) -> None:
        for one in fields(self):
            if (value := getattr(self, one.name)) is not one.default:
                object.__setattr__(self, one.name, self.rules()[one.name].check(one.name, value))

    @classmethod
    @cache
    def rules(cls) -> dict[str, Rule]:
        """By field."""
        rules, hints = {}, get_type_hints(cls, include_extras=True)
        for one in fields(cls):
            hint = hints[one.name]
            annotated = hint if hasattr(hint, "__metadata__") else get_args(hint)[0]  # Of `X | None`, the X.
            rules[one.name] = annotated.__metadata__[0]
        return rules

    @classmethod
    def with_kinds(cls) -> type[Self]:
        """A subclass that has every kind's options too, since they are checked before the kind is known."""
        return _joined(
            cast(type, cls), tuple(one for own in gathered("options", "OPTIONS") for one in own if issubclass(one, cls))
        )

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """From those `values` that belong to this step, for any kind. None stands for the default."""
        joined = cls.with_kinds()
        return joined(**{name: values[name] for name in joined.rules() if values.get(name) is not None})

    @classmethod
    def title_of(cls, name: str) -> str:
        """That of the class that declares the option."""
        return next(
            base.title
            for base in cls.__mro__
            if issubclass(base, Options) and name in vars(base).get("__annotations__", ())
        )

    def given(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        values = ((one, getattr(self, one.name)) for one in fields(self))
        return {one.name: value for one, value in values if value != one.default}

    def refuse_all_but(self, accepted: Iterable[type["Options"]], subject: str) -> None:
        known = {name for one in accepted for name in one.rules()}
        if others := [name for name, value in self.given().items() if value and name not in known]:
            name = others[0]
            raise UserError(f"`{name}` is for {self.title_of(name)}, and does not apply to {subject}. Leave it out.")


@cache
def _joined(step: type, subclasses: tuple[type, ...]) -> Any:
    leaves = [one for one in subclasses if sum(issubclass(other, one) for other in subclasses) == 1]
    return make_dataclass(step.__name__, [], bases=tuple(leaves), frozen=True) if leaves else step


def spelled(options: Options) -> dict[str, list[str]]:
    """The options that differ from their defaults, each with its value in words."""
    return {name: options.rules()[name].spell(value) for name, value in options.given().items()}


def number(kind: type, low: float, high: float, wanted: str) -> Rule:
    def parse(value: Any) -> Any:
        parsed = kind(value)
        is_exact = isinstance(value, str) or (parsed == value and not isinstance(value, bool))
        if not (is_exact and low <= parsed <= high and math.isfinite(parsed)):
            raise ValueError
        return parsed

    return Rule(wanted, parse)


def region(least_side: int, most: float, wanted: str) -> Rule:
    """Left, top, width and height: a list, or `a,b,c,d`."""
    offset, side = number(int, 0, most, wanted), number(int, least_side, most, wanted)

    def parse(value: Any) -> tuple[int, ...]:
        left, top, width, height = value.split(",") if isinstance(value, str) else value
        return offset.parse(left), offset.parse(top), side.parse(width), side.parse(height)

    return Rule(wanted, parse, lambda box: [",".join(map(str, box))], "LEFT,TOP,WIDTH,HEIGHT")


def one_of(*choices: Any) -> Rule:
    by_text = {str(choice): choice for choice in choices}
    return Rule(f"one of {', '.join(by_text)}", lambda value: by_text[str(value)], metavar="|".join(by_text))


def listed(item: Rule, wanted: str) -> Rule:
    """Several values, without repeats: a list, or `a,b,c`."""

    def parse(value: Any) -> tuple[Any, ...]:
        items = [part.strip() for part in value.split(",")] if isinstance(value, str) else _several(value)
        return tuple(dict.fromkeys(map(item.parse, items)))

    return Rule(wanted, parse, lambda values: [",".join(map(str, values))], "A,B", "commas")


def repeated(item: Rule, wanted: str) -> Rule:
    """One value or a list of them, each a word of its own on a command line."""

    def parse(value: Any) -> tuple[Any, ...]:
        return tuple(map(item.parse, _several(value)))

    return Rule(wanted, parse, lambda values: list(map(str, values)), item.metavar, "words")


def named(item: Rule, wanted: str) -> Rule:
    """A value for each of some names: a dict, pairs, or words of the form `NAME=VALUE`."""

    def pair(entry: Any) -> tuple[str, Any]:
        if isinstance(entry, str):
            equals = entry.index("=", 1)  # A name may start with the sign.
            entry = entry[:equals], entry[equals + 1 :]
        name, value = entry
        return str(name), item.parse(value)

    def parse(value: Any) -> tuple[tuple[str, Any], ...]:
        return tuple(map(pair, value.items() if isinstance(value, Mapping) else _several(value)))

    return Rule(wanted, parse, lambda pairs: [f"{name}={value}" for name, value in pairs], "NAME=VALUE", "words")


def _several(value: Any) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _of_type(kind: type) -> Callable[[Any], Any]:
    def parse(value: Any) -> Any:
        if not isinstance(value, kind):
            raise TypeError
        return value

    return parse


def _encoding(name: str) -> str:
    "".encode(codecs.lookup(name).name)  # Codecs such as base64 are not for text.
    return name


def _image_size(value: Any) -> tuple[int, int]:
    sides = re.split("[xX,]", value) if isinstance(value, str) else list(_several(value))
    height, width = sides * 2 if len(sides) == 1 else sides
    return _SIDE.parse(height), _SIDE.parse(width)


_SIDE = number(int, 8, 1024, "from 8 to 1024")
TEXT = Rule("a text", _of_type(str), metavar="TEXT")
PATH = Rule("a path", lambda value: Path(os.fspath(value)), metavar="PATH")
COUNT = number(int, 1, math.inf, "a whole number from 1")
NON_NEGATIVE = number(float, 0, math.inf, "a number from 0")
PATTERN = Rule("a regular expression", lambda value: re.compile(value).pattern, metavar="REGEX")

Text = Annotated[str, TEXT]
FilePath = Annotated[Path, PATH]
Switch = Annotated[bool, Rule("True or False", _of_type(bool), lambda _: [], syntax="switch")]
Count = Annotated[int, COUNT]
Whole = Annotated[int, number(int, 0, 2**31 - 1, "a whole number from 0")]
Positive = Annotated[float, number(float, 1e-30, math.inf, "a number above 0")]
NonNegative = Annotated[float, NON_NEGATIVE]
Fraction = Annotated[float, number(float, 0, 1, "a number from 0 to 1")]
ErrorRate = Annotated[float, number(float, 1e-9, 0.99, "a rate such as 0.01")]
Pattern = Annotated[str, PATTERN]
Encoding = Annotated[str, Rule("a known encoding, such as gbk, latin-1 or utf-16", _encoding, metavar="NAME")]
BitDepth = Annotated[int, one_of(8, 10, 12, 14, 16)]
ImageSize = Annotated[
    tuple[int, int],
    Rule("a side or HEIGHTxWIDTH, from 8 to 1024", _image_size, lambda size: [f"{size[0]}x{size[1]}"], "SIDE|HxW"),
]
