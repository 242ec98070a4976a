"""Options that check themselves. Each takes a Python value, or the text that would be typed after its flag."""

import codecs
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self, get_args, get_type_hints

from slimheads.support.errors import UserError


@dataclass(frozen=True)
class Rule:
    wanted: str  # Completes "... must be".
    parse: Callable[[Any], Any]  # Gives the option's value, or raises ValueError or TypeError.
    spell: Callable[[Any], list[str]] = lambda value: [str(value)]  # The words that `parse` would take for a value.

    def check(self, name: str, value: Any) -> Any:
        try:
            return self.parse(value)
        except (ValueError, TypeError, LookupError, re.error) as error:
            detail = f" ({error})" if isinstance(error, re.error) else ""
            raise UserError(f"`{name}` must be {self.wanted}, not {value!r}{detail}.") from None


@dataclass(frozen=True)
class Options:
    """A base for frozen dataclasses whose fields are annotated with a Rule."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not field.default:
                object.__setattr__(self, field.name, self.rules()[field.name].check(field.name, value))

    @classmethod
    @cache
    def rules(cls) -> dict[str, Rule]:
        """By field."""
        rules = {}
        for name, hint in get_type_hints(cls, include_extras=True).items():
            annotated = hint if hasattr(hint, "__metadata__") else get_args(hint)[0]  # Of `X | None`, the X.
            rules[name] = annotated.__metadata__[0]
        return rules

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """From those `values` that are its fields. None stands for the default."""
        return cls(**{name: values[name] for name in cls.rules() if values.get(name) is not None})

    def given(self) -> dict[str, Any]:
        """The fields that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}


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


def one_of(*choices: Any) -> Rule:
    by_text = {str(choice): choice for choice in choices}
    return Rule(f"one of {', '.join(by_text)}", lambda value: by_text[str(value)])


def listed(item: Rule, wanted: str) -> Rule:
    """Several values, without repeats: a list, or `a,b,c`."""

    def parse(value: Any) -> tuple[Any, ...]:
        items = [part.strip() for part in value.split(",")] if isinstance(value, str) else _several(value)
        return tuple(dict.fromkeys(map(item.parse, items)))

    return Rule(wanted, parse, lambda values: [",".join(map(str, values))])


def repeated(item: Rule, wanted: str) -> Rule:
    """One value or a list of them, each a word of its own on a command line."""
    return Rule(wanted, lambda value: tuple(map(item.parse, _several(value))), lambda values: list(map(str, values)))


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

    return Rule(wanted, parse, lambda pairs: [f"{name}={value}" for name, value in pairs])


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
TEXT = Rule("a text", _of_type(str))
PATH = Rule("a path", lambda value: Path(os.fspath(value)))
COUNT = number(int, 1, math.inf, "a whole number from 1")
NON_NEGATIVE = number(float, 0, math.inf, "a number from 0")
PATTERN = Rule("a regular expression", lambda value: re.compile(value).pattern)

Text = Annotated[str, TEXT]
FilePath = Annotated[Path, PATH]
Switch = Annotated[bool, Rule("True or False", _of_type(bool), lambda _: [])]
Count = Annotated[int, COUNT]
Whole = Annotated[int, number(int, 0, 2**31 - 1, "a whole number from 0")]
Positive = Annotated[float, number(float, 1e-30, math.inf, "a number above 0")]
NonNegative = Annotated[float, NON_NEGATIVE]
Share = Annotated[float, number(float, 0, 1, "a number from 0 to 1")]
Pattern = Annotated[str, PATTERN]
Encoding = Annotated[str, Rule("a known encoding, such as gbk, latin-1 or utf-16", _encoding)]
BitDepth = Annotated[int, one_of(8, 10, 12, 14, 16)]
ImageSize = Annotated[
    tuple[int, int], Rule("a side or HEIGHTxWIDTH, from 8 to 1024", _image_size, lambda size: [f"{size[0]}x{size[1]}"])
]
