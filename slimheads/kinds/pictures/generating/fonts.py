"""Opening fonts, and making sure that they can draw the alphabet."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import captcha.image
from PIL import ImageFont

from slimheads.support.errors import UserError


def font_files(paths: Iterable[Path]) -> tuple[str, ...]:
    """Files as given, and the fonts below each folder."""
    found: list[Path] = []
    for path in paths:
        inside = sorted(file for file in path.rglob("*") if file.suffix.lower() in (".ttf", ".otf", ".ttc"))
        found += inside or [path]
    return tuple(str(path.resolve()) for path in found)


def drawing_fonts(given: Iterable[str]) -> tuple[str, ...]:
    """Those that still exist; or else the ones that come with the dependencies. The empty name is Pillow's own."""
    return tuple(font for font in given if Path(font).is_file()) or (*captcha.image.DEFAULT_FONTS, "")


def check_glyphs(fonts: Sequence[str], alphabet: str) -> None:
    for path in fonts:
        if lacking := lacking_glyphs(path, alphabet):
            raise UserError(f"{path} has no glyph for {' '.join(lacking)}. Choose other `fonts` or another `alphabet`.")


def lacking_glyphs(path: str, alphabet: str) -> list[str]:
    try:
        font = ImageFont.truetype(path, 48)
    except OSError:
        raise UserError(f"{path} is missing or not a TrueType or OpenType font. Check `fonts`.") from None
    # No font maps U+10FFFF, so it shows what this one draws for a glyph that it lacks.
    placeholder = bytes(font.getmask("\U0010ffff"))
    masks = {character: bytes(font.getmask(character)) for character in alphabet}
    return [character for character, mask in masks.items() if mask == placeholder or not any(mask)]
