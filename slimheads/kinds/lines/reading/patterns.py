"""The regular expressions that state a line's format, as positions with their characters and their successors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slimheads.support.errors import UserError, some

_ATOM = re.compile(r"\[\^?\]?(?:\\.|[^\]\\])*\]|\\[dwsDWS]|\\[^A-Za-z0-9]|[^\\()\[|*+?{]")
_GROUP = re.compile(r"\((?:\?:|\?P<\w+>|(?!\?))")
_REPEAT = re.compile(r"(?P<sign>[?*+])|\{(?P<least>\d+)(?P<comma>,(?P<most>\d*))?\}")
_MOST_POSITIONS, _DEEPEST = 200, 20
_SUBSET = r"characters, ., \d, \w, [sets] and (groups) with |, each with ?, *, +, {n} or {n,m}"
START = 0  # The position before the first character.


@dataclass(frozen=True)
class Pattern:
    allowed: np.ndarray  # bool [positions, 1 + alphabet], by the model's columns.
    follows: list[set[int]]
    ends: set[int]

    @staticmethod
    def parse(text: str, alphabet: Sequence[str]) -> "Pattern":
        parser = _Parser(text, alphabet)
        ends = parser.choice({START}, depth=0)
        if parser.at < len(text):
            raise parser.unusable()
        if len(parser.allowed) == 1:
            raise UserError("A pattern is empty. Give one for each line of print.")
        return Pattern(np.array(parser.allowed), parser.follows, ends)


class _Parser:
    """Each method takes the positions that may come before what it reads, and returns those at which that may end."""

    def __init__(self, text: str, alphabet: Sequence[str]) -> None:
        self._text, self._alphabet, self.at = text, alphabet, 0
        self.allowed = [[False] * (1 + len(alphabet))]
        self.follows: list[set[int]] = [set()]
        self._readings = 0

    def unusable(self) -> UserError:
        rest = self._text[self.at :] or "its end"
        return UserError(f"The pattern {self._text} cannot be used from '{rest}' on. It may hold {_SUBSET}.")

    def choice(self, before: set[int], depth: int) -> set[int]:
        ends: set[int] = set()
        current = before
        while self.at < len(self._text) and self._text[self.at] != ")":
            if self._text[self.at] == "|":
                ends, current, self.at = ends | current, before, self.at + 1
            else:
                current = self._repeated(current, depth)
        return ends | current

    def _repeated(self, before: set[int], depth: int) -> set[int]:
        """A repeated part is read again for each of its copies."""
        start, first_position = self.at, len(self.allowed)
        current = self._part(before, depth)
        if not (repeat := _REPEAT.match(self._text, self.at)):
            return current
        least, most = _bounds(repeat)
        if most is not None and not max(least, 1) <= most <= _MOST_POSITIONS:
            raise self._too_long()
        ends = before if least == 0 else set()
        for copies in range(1, max(least, 1) if most is None else most):
            ends = ends | current if copies >= least else ends
            self.at, before, first_position = start, current, len(self.allowed)
            current = self._part(current, depth)
        if most is None:  # The last copy may follow itself.
            entries = {after for earlier in before for after in self.follows[earlier] if after >= first_position}
            for position in current:
                self.follows[position] |= entries
        self.at = repeat.end()
        return ends | current

    def _part(self, before: set[int], depth: int) -> set[int]:
        self._readings += 1
        if len(self.allowed) > _MOST_POSITIONS or self._readings > 20 * _MOST_POSITIONS or depth > _DEEPEST:
            raise self._too_long()
        if group := _GROUP.match(self._text, self.at):
            self.at = group.end()
            ends = self.choice(before, depth + 1)
            if self.at == len(self._text):
                raise self.unusable()
            self.at += 1
            return ends
        if not (atom := _ATOM.match(self._text, self.at)):
            raise self.unusable()
        self.at = atom.end()
        if atom[0] in (" ", r"\ ", r"\s", "^", "$"):  # Readings have no spaces, and a pattern covers the whole line.
            return before
        try:
            allowed = [bool(re.fullmatch(atom[0], name)) for name in self._alphabet]
        except re.error as error:
            raise UserError(f"The pattern {self._text} is not a regular expression ({error}).") from None
        if (lacking := _named(atom[0]) - set(self._alphabet)) or not any(allowed):
            known, names = "".join(self._alphabet[:220]), some(sorted(lacking)) or atom[0]
            raise UserError(f"The model has no character for {names} in {self._text}. It knows {known}")
        for position in before:
            self.follows[position].add(len(self.allowed))
        self.allowed.append([False, *allowed])
        self.follows.append(set())
        return {len(self.allowed) - 1}

    def _too_long(self) -> UserError:
        return UserError(f"In the pattern {self._text}, a range is reversed or passes {_MOST_POSITIONS} characters.")


def _named(atom: str) -> set[str]:
    """The characters that it asks for. A model that lacks one would read another in its place, which might fit."""
    if re.match(r"\.|\[\^|.*\\[wDWS]", atom):  # These stand for whatever the model has.
        return set()
    candidates = map(chr, range(ord("!"), max(ord("~"), *map(ord, atom)) + 1))
    return set(filter(re.compile(atom, re.ASCII).fullmatch, candidates))


def _bounds(repeat: re.Match[str]) -> tuple[int, int | None]:
    if repeat["sign"]:
        return {"?": (0, 1), "*": (0, None), "+": (1, None)}[repeat["sign"]]
    least = int(repeat["least"])
    return least, least if not repeat["comma"] else int(repeat["most"]) if repeat["most"] else None
