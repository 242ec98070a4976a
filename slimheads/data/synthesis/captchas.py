"""Single noisy characters from the `captcha` library, made repeatable."""

import io
import random
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import captcha.image
from PIL import Image, ImageFont

from slimheads.core.watcher import SILENT, Watcher
from slimheads.data import generated
from slimheads.data.synthesis.fonts import check_glyphs
from slimheads.support.parallel import chunked, map_on_cores

SIZE, FONT_SIZE = 28, 24


class _SeededSecrets(random.Random):
    """Stands in for the `secrets` module, which the library draws from and no seed can reach."""

    def randbelow(self, bound: int) -> int:
        return int(self.random() * bound)

    def randbits(self, count: int) -> int:
        return self.getrandbits(count)


class _CachedFont(ImageFont.FreeTypeFont):
    """Rasterising the same few glyphs again for every image is a large part of the library's time."""

    def __init__(self, path: str) -> None:
        super().__init__(path, FONT_SIZE)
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
def _painter(fonts: tuple[str, ...]) -> captcha.image.ImageCaptcha:
    painter = captcha.image.ImageCaptcha(SIZE, SIZE)
    painter._truefonts = [_CachedFont(path) for path in fonts or captcha.image.DEFAULT_FONTS]
    return painter


def draw(
    numbers: Iterable[int], seed: int | str, alphabet: str, fonts: tuple[str, ...] = ()
) -> Iterator[tuple[Image.Image, int]]:
    """Yields an RGB image and its place in the alphabet. Each depends on the seed and its own number alone."""
    module: Any = captcha.image
    for number in numbers:
        source = _SeededSecrets(f"{seed}/{number}")
        label = source.randbelow(len(alphabet))
        original, module.secrets = module.secrets, source
        try:
            image = _painter(fonts).generate_image(alphabet[label])
        finally:
            module.secrets = original
        yield image, label


def generate(
    folder: Path,
    count: int,
    seed: int,
    alphabet: str,
    fonts: tuple[str, ...] = (),
    watcher: Watcher = SILENT,
    workers: int | None = None,
) -> None:
    """Fills `folder` with `image<N>_<label>.jpg`, in place of an earlier run's images."""
    check_glyphs(fonts or captcha.image.DEFAULT_FONTS, alphabet)
    origin = {"style": "captcha", "alphabet": alphabet, "fonts": list(fonts)}
    with generated.replacing(folder, origin) as (stage, ledger), watcher.progress("Drawing", count) as advance:
        work = partial(_write_chunk, stage, seed, alphabet, fonts)
        for lines in map_on_cores(work, chunked(range(count), 250), workers):
            ledger += lines
            advance(len(ledger))


def _write_chunk(stage: Path, seed: int, alphabet: str, fonts: tuple[str, ...], numbers: list[int]) -> list[str]:
    images = []
    for number, (image, label) in zip(numbers, draw(numbers, seed, alphabet, fonts), strict=True):
        content = io.BytesIO()
        image.save(content, "JPEG", quality=95, subsampling=0)  # Halved chroma would smear colours at this size.
        images.append((f"image{number}_{label}.jpg", content.getvalue()))
    return generated.save(stage, images)
