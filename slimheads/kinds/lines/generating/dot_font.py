"""Glyphs on a grid of 5 by 7 dots, in several shapes each, since printers' fonts differ."""

from functools import cache

import numpy as np

# Rows from the top, each a digit in base 32 whose bits are the five dots: v is a full row, h the two outer dots.
_SHAPES = {
    "0": "ehhhhhe ehhhhhe ehhhhhe ehjlphe 4ahhha4 ehhlhhe 6999996",
    "1": "4c4444e 4ck444v 4c44444 26a2222 c44444e 4ck4444",
    "2": "eh1248v eh168gv eh1eggv eh124gv u11eggv eh16ogv",
    "3": "v2421he eh161he u11e11u v1261he eh1e1he",
    "4": "26aiv22 26aav22 248iv22 hhhv111 ggiiv22 359hv11",
    "5": "vgu11he vggu11u vgu111u vggu1he vgmp1he",
    "6": "68guhhe ehguhhe egguhhe 78guhhe 248uhhe",
    "7": "v124888 v124444 v1248gg vh12444 v112444 v122448",
    "8": "ehhehhe",
    "9": "ehhf12c ehhf1he ehhf11e ehhf12s ehhf248",
    "A": "ehhhvhh 4ahhvhh ehhvhhh 4ahvhhh 4aahvhh",
    "B": "uhhuhhu u99e99u",
    "C": "ehggghe fgggggf 69ggg96",
    "D": "sihhhis uhhhhhu u99999u",
    "E": "vgguggv vggsggv vggvggv",
    "F": "vgguggg vggsggg",
    "G": "ehgnhhf ehgjhhe ehggjhf fggjhhf ehgnhhe",
    "H": "hhhvhhh",
    "I": "e44444e v44444v",
    "J": "72222ic 11111he 1111hhe f2222ic",
    "K": "hikokih hiksihh",
    "L": "ggggggv",
    "M": "hrllhhh hrlhhhh hrvlhhh",
    "N": "hhpljhh hpljhhh hppljjh",
    "O": "ehhhhhe vhhhhhv",
    "P": "uhhuggg",
    "Q": "ehhhlid ehhhljf",
    "R": "uhhukih uhhuihh uhhuhhh",
    "S": "fgge11u ehge1he",
    "T": "v444444 vl44444",
    "U": "hhhhhhe",
    "V": "hhhhha4 hhhaa44 hhhaaa4",
    "W": "hhhllla hhhllrh hhhhlrh hhlllla",
    "X": "hha4ahh haa4aah",
    "Y": "hhha444 hha4444 hhhe444",
    "Z": "v1248gv v12e8gv",
    ":": "0cc0cc0 0040040 00cc0cc cc000cc 0400040 0cc00cc",
    ".": "00000cc 00000cc 0000cc0 0000004",
    "-": "000v000 000e000 000f000",
    "/": "01248g0 11248gg 122488g",
    ",": "0000c48 0000448",
    "+": "044v440",
    "=": "00v0v00",
    "_": "000000v",
    "#": "aavavaa",
    "%": "op248j3",
    "*": "04lel40",
    "(": "2488842",
    ")": "8422248",
    "<": "248g842",
    ">": "8421248",
}


@cache
def within(alphabet: str) -> str:
    """The characters that the grid font has."""
    return "".join(character for character in alphabet if character in _SHAPES)


@cache
def shapes(character: str) -> list[np.ndarray]:
    """bool `[7, 5]` each; none for a character that the grid font lacks."""
    rows = (np.array([int(digit, 32) for digit in shape]) for shape in _SHAPES.get(character, "").split())
    return [(row[:, None] >> np.arange(4, -1, -1) & 1).astype(bool) for row in rows]
