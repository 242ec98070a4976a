"""Flag types that refuse a bad value with a plain message."""

import argparse
import codecs
import math
import re
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

Number = TypeVar("Number", int, float)


def bounded(kind: type[Number], low: float, high: float, wanted: str) -> Callable[[str], Number]:
    def parse(text: str) -> Number:
        try:
            if low <= (value := kind(text)) <= high and math.isfinite(value):
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"expected {wanted}, got '{text}'")

    return parse


count = bounded(int, 1, math.inf, "a whole number from 1")
whole = bounded(int, 0, 2**31 - 1, "a whole number from 0")
positive = bounded(float, 1e-30, math.inf, "a number above 0")
non_negative = bounded(float, 0, math.inf, "a number from 0")
share = bounded(float, 0, 1, "a number from 0 to 1")
_side = bounded(int, 8, 1024, "a side from 8 to 1024")


def image_size(text: str) -> tuple[int, int]:
    height, _, width = text.lower().replace(",", "x").partition("x")
    return _side(height), _side(width or height)


def bit_depth(text: str) -> int:
    if text not in ("8", "10", "12", "14", "16"):
        raise argparse.ArgumentTypeError(f"expected 8, 10, 12, 14 or 16, got '{text}'")
    return int(text)


def pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is not a regular expression ({error})") from None
    return text


def encoding(text: str) -> str:
    try:
        "".encode(codecs.lookup(text).name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"'{text}' is not a known encoding; try gbk, latin-1 or utf-16") from None
    return text


def listed(item: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    """`a,b,c`, without repeats."""
    return lambda text: tuple(dict.fromkeys(item(part.strip()) for part in text.split(",")))


def named(value: Callable[[str], Any]) -> Callable[[str], tuple[str, Any]]:
    """`NAME=VALUE`."""

    def parse(text: str) -> tuple[str, Any]:
        equals = text.find("=", 1)
        if equals < 0:
            raise argparse.ArgumentTypeError(f"expected NAME=VALUE, got '{text}'")
        return text[:equals], value(text[equals + 1 :])

    return parse


def given(flags: argparse.Namespace, settings: Any) -> dict[str, Any]:
    """The flags that the user set and that are fields of the dataclass `settings`."""
    values = {field.name: getattr(flags, field.name, None) for field in fields(settings)}
    return {
        name: tuple(value) if isinstance(value, list) else value for name, value in values.items() if value is not None
    }
