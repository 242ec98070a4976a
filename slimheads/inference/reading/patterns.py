"""The subset of regular expressions that states a line's format: a row of places, each with its allowed characters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slimheads.support.errors import UserError

_PIECE = re.compile(
    r"(?P<atom>\[\^?\]?(?:\\.|[^\]\\])*\]|\\[dwsDWS]|\\[^A-Za-z0-9]|[^\\()\[|*+?{])"
    r"(?:(?P<sign>[?*+])|\{(?P<least>\d+)(?P<comma>,(?P<most>\d*))?\})?"
)
_MOST_PLACES = 200
_SUBSET = r"characters, ., \d, \w and [sets], each with ?, *, +, {n} or {n,m}; no groups or |"


@dataclass(frozen=True)
class Pattern:
    allowed: np.ndarray  # bool [places, classes]
    follows: np.ndarray  # bool [places + 1, places + 1]: may place j follow place i? The last stands for both ends.

    @staticmethod
    def parse(text: str, classes: Sequence[str]) -> "Pattern":
        places: list[tuple[list[bool], bool, bool]] = []  # Allowed classes, may be skipped, may repeat.
        rest = re.sub(r"^\^|(?<!\\)\$$", "", text)
        while rest:
            if not (piece := _PIECE.match(rest)):
                raise UserError(f"The pattern {text} cannot be used from '{rest}' on. It may hold {_SUBSET}.")
            rest = rest[piece.end() :]
            if piece["atom"] in (" ", r"\ ", r"\s"):  # Readings have no spaces.
                continue
            try:
                allowed = [bool(re.fullmatch(piece["atom"], name)) for name in classes]
            except re.error as error:
                raise UserError(f"The pattern {text} is not a regular expression ({error}).") from None
            if not any(allowed):
                raise UserError(f"The model has no class for {piece['atom']} in {text}. It knows {''.join(classes)}.")
            least, most = _repeats(piece)
            count = max(least, 1) if most is None else most
            if count < least or len(places) + count > _MOST_PLACES:
                raise UserError(f"In the pattern {text}, a range is reversed or passes {_MOST_PLACES} characters.")
            places += [(allowed, place >= least, most is None and place == count - 1) for place in range(count)]
        if not places:
            raise UserError("A pattern is empty. Give one for each line of print.")
        follows = np.zeros((len(places) + 1,) * 2, bool)
        for place in range(-1, len(places)):
            follows[place, place] = place >= 0 and places[place][2]
            for later in range(place + 1, len(places) + 1):
                follows[place, later] = True
                if later == len(places) or not places[later][1]:
                    break
        return Pattern(np.array([allowed for allowed, _, _ in places]), follows)


def _repeats(piece: re.Match[str]) -> tuple[int, int | None]:
    if piece["least"] is None:
        return {None: (1, 1), "?": (0, 1), "*": (0, None), "+": (1, None)}[piece["sign"]]
    least = int(piece["least"])
    return least, least if not piece["comma"] else int(piece["most"]) if piece["most"] else None
