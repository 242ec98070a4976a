"""Made-up texts of the kinds that get printed: codes, amounts, dates and words."""

import string
from functools import cache
from random import Random

_DIGITS, _CAPITALS = string.digits, string.ascii_uppercase
_SMALL = string.ascii_lowercase + "eeeetttaaaoooiiinnnssrrhldcu"  # Common letters come more often.
# Each kind's fraction, and the runs that it repeats: characters, fewest and most.
_KINDS: tuple[tuple[float, tuple[tuple[str, int, int], ...]], ...] = (
    (0.20, ((_CAPITALS, 1, 4), ("   -:./", 0, 1), (_DIGITS, 1, 5), ("   -/.", 0, 1))),
    (0.16, ((_CAPITALS + _DIGITS * 2, 3, 9), ("    --:./_+=#", 1, 1))),
    (0.10, ((_DIGITS, 4, 14), (" ", 0, 1))),
    (0.12, ((_DIGITS, 1, 3), ("....,", 1, 1), (_DIGITS, 2, 3), ("   ,-$%", 1, 1))),
    (0.08, ((_DIGITS, 2, 2), ("-/:.", 1, 1), (_DIGITS, 2, 2), ("-/:.", 1, 1), (_DIGITS, 2, 4), (" ", 1, 1))),
    (0.09, ((_SMALL.upper(), 2, 8), ("    :.,-", 1, 1))),
    (0.12, ((_CAPITALS, 0, 1), (_SMALL, 2, 8), ("      .,:-'()!?", 1, 1), (_DIGITS + " " * 20, 0, 1))),
    (0.05, ((string.ascii_letters + _DIGITS, 2, 6), (string.punctuation, 1, 1))),
    (0.08, ()),  # Any of the alphabet.
)
_DOUBLED = 0.1  # Equal neighbours are the hardest to count.


def make_text(length: int, alphabet: str, random: Random) -> str:
    """At most `length` characters of the alphabet and spaces, with none at either end."""
    kinds = _kinds_within(alphabet)
    [runs] = random.choices([runs for _, runs in kinds], [fraction for fraction, _ in kinds])
    text, turn = "", random.randrange(len(runs)) if random.random() < 0.3 else 0
    while len(text) < length:
        characters, fewest, most = runs[turn % len(runs)]
        for _ in range(random.randint(fewest, most)):
            doubles = text and text[-1] in characters and text[-1] != " " and random.random() < _DOUBLED
            text += text[-1] if doubles else random.choice(characters)
        text, turn = text.lstrip(), turn + 1
    return text[:length].strip()


@cache
def _kinds_within(alphabet: str) -> list[tuple[float, list[tuple[str, int, int]]]]:
    """A kind that the alphabet cannot spell gives way to random characters."""
    allowed, anything, kinds = {*alphabet, " "}, [(alphabet, 2, 8), (" ", 0, 1)], []
    has_others = not alphabet.isascii()
    for fraction, runs in _KINDS:
        kept = [("".join(filter(allowed.__contains__, pool)), fewest, most) for pool, fewest, most in runs]
        kept = [run for run in kept if run[0]]
        is_usable = any(pool.strip(" " + string.punctuation) for pool, _, _ in kept)
        kinds.append((fraction if runs or not has_others else 1.0, kept if is_usable else anything))
    return kinds
