"""The drawing step."""

from pathlib import Path

from slimheads.core.task import DEFAULT_ALPHABET
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.options import DrawOptions
from slimheads.data.synthesis import captchas, printed
from slimheads.data.synthesis.fonts import font_files

_STYLES = {"captcha": (captchas.generate, DEFAULT_ALPHABET), "print": (printed.generate, printed.ALPHABET)}


def draw(folder: Path, options: DrawOptions, watcher: Watcher = SILENT) -> None:
    """Fills `folder` with labelled characters, in place of those that an earlier call drew there."""
    generate, alphabet = _STYLES[options.style]
    generate(folder, options.num_images, options.seed, options.alphabet or alphabet, font_files(options.fonts), watcher)
