"""Made-up texts of the kinds that get printed: words, codes, amounts and dates."""

import string
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from random import Random

_DIGITS, _CAPITALS = string.digits, string.ascii_uppercase
_CODE_LETTERS = "ABCDEFGHJKLMNPRSTUVWXYZ" * 3 + "IOQ"  # Most codes do without the letters that look like digits.
_SMALL = string.ascii_lowercase + "eeeetttaaaoooiiinnnssrrhldcu"  # Common letters come more often.
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()  # noqa: SIM905
_CAPTIONS = (  # noqa: SIM905
    "LOT Lot LOT EXP Exp EXP BB BBE MFG MFD PROD REF Ref SN S/N P/N PN No NO ID BATCH Batch DATE USE BY BEST BEFORE "
    "QTY NET WT TOTAL CODE MODEL TYPE REV SKU ISO DOT VIN PO LINE BOX L P E MHD LOTE LOTTO CAD SCAD"
).split()
_UNITS = "g kg mg ml L mm cm m V A W kWh Hz % °C ° µm µF € oz lb pcs".split()  # noqa: SIM905
# A reader that never saw a misspelt word would correct a misprint.
_MISSPELT, _ACCENTED, _DOUBLED = 0.25, 0.07, 0.1
_LOOK_ALIKES = str.maketrans("OISBZ01582", "01582OISBZ")

_Token = Callable[[Random], str]


def make_text(length: int, alphabet: str, words: Sequence[str], random: Random) -> str:
    """About `length` characters of the alphabet and spaces, with none at either end."""

    def word(random: Random) -> str:
        choices = random.choices(words, k=12) if words else [_run(_SMALL, 2, 8, random)]
        chosen = min(choices, key=lambda one: abs(len(one) - (length - len(text))))
        return _misspelt(case(chosen), alphabet, random) + random.choice(".,:!?'-" + " " * 40).strip()

    def anything(random: Random) -> str:
        return _run(alphabet if random.random() < 0.5 else _usual(alphabet), 1, 8, random)

    def caption(random: Random) -> str:
        return _misspelt(random.choice(_CAPTIONS), alphabet, random) + random.choice(("", "", "", ":", ".", "#", ".:"))

    kinds: tuple[tuple[float, tuple[_Token, ...]], ...] = (
        (0.30, (word,)),
        (0.04, (word, word, _number, _code)),
        (0.18, (_code,)),
        (0.16, (caption, random.choice((_code, _code, _number, _date, _date, _amount)))),
        (0.09, (_number,)),
        (0.13 if any(map(str.isalpha, alphabet)) else 0.9, (_amount,)),
        (0.05, (_date, random.choice((_time, _code)))),
        (1 if _has_other_script(alphabet) else 0.07, (anything,)),
    )
    [tokens] = random.choices([tokens for _, tokens in kinds], [weight for weight, _ in kinds])
    case = random.choice((str.upper, str.upper, str.upper, str.capitalize, str.capitalize, str, str))
    text, turn = "", 0
    while len(text) < max(length - 1, 1):
        token = tokens[turn % len(tokens)](random)
        token = _accented(token, alphabet, random) if random.random() < _ACCENTED else token
        token = "".join(
            one if one in alphabet else one.upper() * (one.upper() in alphabet and len(one.upper()) == 1)
            for one in token
        )
        text, turn = text + (token or anything(random)) + " " * (random.random() < 0.85), turn + 1
    return text[: length + (length > 3)].strip()


def _run(characters: str, fewest: int, most: int, random: Random) -> str:
    """Equal neighbours are the hardest to count, so they come more often than by chance."""
    run = random.choices(characters, k=random.randint(fewest, most))
    for index in range(1, len(run)):
        run[index] = run[index - 1] if random.random() < _DOUBLED else run[index]
    return "".join(run)


def _code(random: Random) -> str:
    pools = random.choice(((_CODE_LETTERS, _DIGITS), (_DIGITS, _CODE_LETTERS), (_CODE_LETTERS + _DIGITS * 7,) * 2))
    code = random.choice("-----+=#*/." + " " * 55).strip()
    for turn in range(random.randint(2, 4)):
        pool = _CAPITALS if pools[turn % 2] == _CODE_LETTERS and random.random() < 0.3 else pools[turn % 2]
        code += random.choice("---//..::_+=#" + " " * 25).strip() * bool(turn) + _run(pool, 1, 4, random)
    return code


def _number(random: Random) -> str:
    return (
        "0" * random.choice((0, 0, 0, 1, 2, 3))
        + _run(_DIGITS, 2, 10, random)
        + random.choice(("", "", "." + random.choice(_DIGITS)))
    )


def _amount(random: Random) -> str:
    decimals = random.choice("....,") + random.choice(("00", _run(_DIGITS, 1, 3, random), _run(_DIGITS, 1, 2, random)))
    before = random.choice("-" * 11 + "+$$€£¥±Ø(" + " " * 25).strip()
    after = random.choice(_UNITS) if random.random() < 0.2 else ")" * (before == "(")
    return before + _run(_DIGITS, 1, 4, random) + decimals * (random.random() < 0.85) + after


def _date(random: Random) -> str:
    day, month, year = f"{random.randint(1, 31):02}", f"{random.randint(1, 12):02}", str(random.randint(1990, 2049))
    month, year = random.choice((month, month, month, random.choice(_MONTHS))), year[random.choice((0, 2)) :]
    parts = random.choice(((day, month, year), (year, month, day), (month, year)))
    return _misspelt(random.choice(("/", "/", "-", ".", "")).join(parts), _DIGITS + "./-:", random)


def _time(random: Random) -> str:
    return ":".join(f"{random.randrange(60):02}" for _ in range(random.randint(2, 3)))


def _misspelt(word: str, alphabet: str, random: Random) -> str:
    """Sometimes with a character changed, dropped or added."""
    if not word or random.random() >= _MISSPELT:
        return word
    index = random.randrange(len(word))
    alike = _DIGITS if word[index].isdigit() else _CAPITALS if word[index].isupper() else string.ascii_lowercase
    other = random.choice(alike if random.random() < 0.75 else _usual(alphabet))
    other = word[index].translate(_LOOK_ALIKES) if random.random() < 0.25 else other
    return word[:index] + random.choice((other, other, other, "", other + word[index])) + word[index + 1 :]


def _accented(token: str, alphabet: str, random: Random) -> str:
    forms = _accented_forms(alphabet)
    return "".join(random.choice(forms.get(one, one)) if random.random() < 0.5 else one for one in token)


@cache
def _accented_forms(alphabet: str) -> dict[str, str]:
    forms: dict[str, str] = {}
    for character in alphabet:
        if not character.isascii() and character.isalpha():
            plain = unicodedata.normalize("NFD", character)[0].translate(str.maketrans("ØøŁłÆæŒœßı", "OoLlAaOosi"))
            forms[plain] = forms.get(plain, "") + character
    return forms


@cache
def _usual(alphabet: str) -> str:
    """Without the accented letters, which would outnumber the plain ones."""
    return "".join(filter(str.isascii, alphabet)) or alphabet


@cache
def _has_other_script(alphabet: str) -> bool:
    return any(one.isalpha() and one > "\u024f" for one in alphabet)
