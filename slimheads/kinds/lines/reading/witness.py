"""Untuned, the recogniser passes over blots and mends misspelt words. So the shipped reader checks it."""

import unicodedata

import cv2
import numpy as np

from slimheads.kinds.lines import ctc
from slimheads.kinds.lines.reading.decoding import LOOK_ALIKES
from slimheads.kinds.lines.reading.recogniser import Recogniser
from slimheads.kinds.lines.reading.search import Search

_REACH = 3  # Steps by which two networks may differ on where a character lies.
_MOST_DOUBT = 0.25  # Enough to keep a reading from being ok.
_FLOOR = 1e-3  # A network that cannot read a line has no veto.


class Witnessed:
    def __init__(self, model: Recogniser, witness: Search) -> None:
        self._model, self._witness = model, witness
        self._shared = np.array([0, *(1 + model.alphabet.index(character) for character in witness.alphabet)])
        self._twins = [[1 + witness.alphabet.index(character) for character in group] for group in LOOK_ALIKES]
        # The witness takes another script for a misprint.
        self._is_foreign = np.array([False, *map(_is_foreign, model.alphabet)])

    def steps(self, line: np.ndarray) -> np.ndarray:
        """The probabilities of the network whose text both find likelier, less for whatever only the other one sees."""
        read, seen = self._model.steps(line), self._witness.steps(self._witness.spec.fit(line))
        shared, is_foreign = read[:, self._shared], self._is_foreign[read.argmax(axis=1)]
        if not is_foreign.any() and _support(seen, shared) > _support(shared, seen):
            read = np.zeros((len(seen), read.shape[1]), np.float32)
            read[:, self._shared] = seen
            return read * self._trust(seen, shared * (shared > 0.5))  # Its faint guesses mark no misprint.
        return read * self._trust(shared + is_foreign[:, None], seen)

    def _trust(self, chosen: np.ndarray, other: np.ndarray) -> np.ndarray:
        """A factor for each step of `chosen`."""
        chosen = chosen.copy()
        for group in self._twins:
            chosen[:, group] = chosen[:, group].sum(axis=1, keepdims=True)
        is_near = cv2.dilate(chosen, np.ones((2 * _REACH + 1, 1), np.uint8)) > 0.1
        steps = np.arange(len(other)) * len(chosen) // len(other)
        unexplained = np.zeros(len(chosen), np.float32)
        np.maximum.at(unexplained, steps, (other * ~is_near[steps])[:, 1:].sum(axis=1))
        return 1 - _MOST_DOUBT * unexplained[:, None]


def _support(own: np.ndarray, other: np.ndarray) -> float:
    return ctc.confidence(own) * (ctc.probability(other, ctc.best_path(own)) + _FLOOR)


def _is_foreign(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF" or (character.isalpha() and character > "\u024f")
