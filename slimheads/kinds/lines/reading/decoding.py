"""A line model's output -> characters with their positions, freely or under a pattern."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slimheads.kinds.lines import ctc
from slimheads.kinds.lines.reading.patterns import START, Pattern

_NEGLIGIBLE = 1e-4
LOOK_ALIKES = "0Oo", "1Il"
_PLAUSIBLE = 0.02  # A text or a twin that is less likely than this fraction of its rival is not there.

_State = tuple[int, int]  # A position in the pattern, and the column of the latest step.


@dataclass(frozen=True)
class Decoded:
    text: str
    confidence: float  # The probability of the whole text.
    confidences: list[float]  # By character.
    middles: list[float]  # By character, in steps from the line's left end.

    @property
    def score(self) -> float:
        """Decides between readings of the same print: how many characters are likely right, plus the confidence."""
        return sum(self.confidences) + self.confidence

    def beats(self, other: "Decoded") -> bool:
        """Clearly, so that a line is not turned upside down for a slight gain."""
        return self.score > other.score + 1


def freely(probabilities: np.ndarray, alphabet: Sequence[str]) -> Decoded:
    path = probabilities.argmax(axis=1)
    return _decoded(path, probabilities[:, path[ctc.starts(path)]], alphabet, ctc.confidence(probabilities))


def under(pattern: Pattern, probabilities: np.ndarray, alphabet: Sequence[str]) -> Decoded | None:
    """The likeliest text that fits; None if that takes inventing a character or passing over a clear one.

    Ruling out other texts adds nothing to a confidence, or a pattern could turn a misprint into a pass. Only where
    the model itself wavers between O and 0, or I and 1, does the allowed one get its twin's probability too.
    """
    twins = [[1 + alphabet.index(name) for name in group if name in alphabet] for group in LOOK_ALIKES]

    def probability(steps: np.ndarray, position: int, column: int) -> np.ndarray:
        group = next((group for group in twins if column in group), [])
        ruled_out = steps[..., [twin for twin in group if not pattern.allowed[position, twin]]].sum(axis=-1)
        return steps[..., column] + ruled_out * (steps[..., column] > _PLAUSIBLE * ruled_out)

    # Viterbi's search: for each state, the likeliest path that reaches it.
    paths: dict[_State, tuple[float, tuple[_State, ...]]] = {(START, 0): (1.0, ())}
    for step in probabilities:
        columns = np.flatnonzero(step > _NEGLIGIBLE).tolist()
        reached: dict[_State, tuple[float, tuple[_State, ...]]] = {}
        for (position, latest), (chance, path) in sorted(paths.items(), key=lambda item: item[1][0]):
            moves = [(position, column) for column in columns if column in (0, latest)]
            moves += [
                (to, column)
                for to in pattern.follows[position]
                for column in columns
                if column != latest and pattern.allowed[to, column]
            ]
            reached |= dict.fromkeys(moves, (chance, path))  # Likelier paths come later, and win.
        paths = {
            state: (chance * float(probability(step, *state)), (*path, state))
            for state, (chance, path) in reached.items()
        }
    finished = [found for (position, _), found in paths.items() if position in pattern.ends]
    if not finished:
        return None
    positions, path_columns = np.array(max(finished)[1]).T
    starts = ctc.starts(path_columns)
    by_character = [probability(probabilities, positions[at], path_columns[at]) for at in starts]
    own = np.reshape(by_character, (-1, len(positions))).T
    confidence = ctc.probability(probabilities, path_columns[starts], own)
    if not len(starts) or confidence < _PLAUSIBLE * ctc.confidence(probabilities):
        return None
    return _decoded(path_columns, own, alphabet, confidence)


def _decoded(path: np.ndarray, own: np.ndarray, alphabet: Sequence[str], confidence: float) -> Decoded:
    starts, columns = ctc.starts(path).tolist(), [*path.tolist(), 0]
    confidences, middles = [], []
    for number, start in enumerate(starts):
        end = next(at for at in range(start, len(columns)) if columns[at] != columns[start])
        confidences.append(min(1.0, float(own[start:end, number].max())))
        middles.append((start + end) / 2)
    return Decoded("".join(alphabet[columns[start] - 1] for start in starts), confidence, confidences, middles)
