"""Noisy characters and strings from the `captcha` library, made repeatable."""

import io
import random
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import captcha.image
import numpy as np
from PIL import Image, ImageFont

from slimheads.core.inputs.image_files import decode, encode_png
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data import generated
from slimheads.data.options import GenerateOptions
from slimheads.kinds.pictures.generating.fonts import check_glyphs, font_files, lacking_glyphs
from slimheads.kinds.pictures.inputs import DEFAULT_ALPHABET

SIZE, FONT_SIZE = 28, 24
_STRING_FONT_SIZES = 42, 50, 56
# None of these is ASCII, or becomes a digit or a Latin capital when it is mirrored or turned.
_STRANGERS = "ΔΞΠΦΨΩαγδζηλμξπςσφψωДЖЛЦШЩЪЫЮЉЊЂЋбджлфцшщъыюђљњ£¥§¶±÷¤«¿¢©®æðþßŋœƒ†‡‰€™∞≈≠≤∂"


class _SeededSecrets(random.Random):
    """Stands in for the `secrets` module, which the library draws from and no seed can reach."""

    def randbelow(self, bound: int) -> int:
        return int(self.random() * bound)

    def randbits(self, count: int) -> int:
        return self.getrandbits(count)


class _CachedFont(ImageFont.FreeTypeFont):
    """Rasterising the same few glyphs again for every image is a large part of the library's time."""

    def __init__(self, path: str, size: int) -> None:
        super().__init__(path, size)
        self._boxes: dict[str, Any] = {}
        self._masks: dict[str, Any] = {}

    def getbbox(self, text: Any, *args: Any, **options: Any) -> Any:
        if text not in self._boxes:
            self._boxes[text] = super().getbbox(text, *args, **options)
        return self._boxes[text]

    def getmask2(self, text: Any, *args: Any, **options: Any) -> Any:
        if text not in self._masks:
            self._masks[text] = super().getmask2(text, *args, **options)
        return self._masks[text]


@cache
def _painter(fonts: tuple[str, ...], most_characters: int | None) -> captcha.image.ImageCaptcha:
    """For single characters, or else for strings at the library's own height and sizes."""
    painter = captcha.image.ImageCaptcha(*(40 * max(most_characters, 2), 60) if most_characters else (SIZE, SIZE))
    sizes = _STRING_FONT_SIZES if most_characters else (FONT_SIZE,)
    painter._truefonts = [_CachedFont(path, size) for path in fonts or captcha.image.DEFAULT_FONTS for size in sizes]
    return painter


def draw(
    number: int, seed: int | str, alphabet: str, fonts: tuple[str, ...] = (), length: Sequence[int] | None = None
) -> tuple[Image.Image, str]:
    """An RGB image and its text, which depend on the seed and the number alone. `length` is the fewest and most."""
    module: Any = captcha.image
    source = _SeededSecrets(f"{seed}/{number}")
    text = "".join(alphabet[source.randbelow(len(alphabet))] for _ in range(source.randint(*length) if length else 1))
    original, module.secrets = module.secrets, source
    try:
        return _painter(fonts, length[1] if length else None).generate_image(text), text
    finally:
        module.secrets = original


def strangers(count: int, seed: int, alphabet: str, fonts: tuple[str, ...]) -> Iterator[np.ndarray]:
    """Captchas of signs from other scripts, some mirrored or turned, which show a model what it does not know."""
    unusable = {*alphabet, *(sign for font in fonts for sign in lacking_glyphs(font, _STRANGERS))}
    signs = "".join(sign for sign in _STRANGERS if sign not in unusable)
    for number in range(count if signs and alphabet.isascii() else 0):
        pixels = decode(_jpeg(draw(number, f"strangers {seed}", signs, fonts)[0]))
        yield pixels[:: 1 - 2 * (number % 2), :: 1 - 2 * (number // 2 % 2)]


def generate(folder: Path, options: GenerateOptions, watcher: Watcher = SILENT, workers: int | None = None) -> None:
    """Fills `folder` with `image<N>_<label>.jpg`, or `image<N>_<text>.png`, in place of an earlier run's images."""
    alphabet, fonts = options.alphabet or DEFAULT_ALPHABET, font_files(options.fonts)
    check_glyphs(fonts or captcha.image.DEFAULT_FONTS, alphabet)
    origin: dict[str, Any] = {"style": "captcha", "alphabet": alphabet, "fonts": list(fonts)}
    if options.length:
        origin |= {"lines": True, "length": list(options.length)}
    make = partial(_file, options.seed, alphabet, fonts, options.length)
    generated.fill(folder, origin, options.count, make, watcher, workers)


def _file(
    seed: int, alphabet: str, fonts: tuple[str, ...], length: Sequence[int] | None, number: int
) -> tuple[str, bytes]:
    image, text = draw(number, seed, alphabet, fonts, length)
    if length:
        return generated.line_name(f"image{number}", text), encode_png(np.asarray(image))
    return f"image{number}_{alphabet.index(text)}.jpg", _jpeg(image)


def _jpeg(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=95, subsampling=0)  # Halved chroma would smear colours at this size.
    return content.getvalue()
