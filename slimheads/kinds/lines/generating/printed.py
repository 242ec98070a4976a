"""A folder of generated lines of print."""

import string
from functools import partial
from pathlib import Path
from random import Random

from slimheads.core.inputs.image_files import encode_png
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data import generated
from slimheads.data.options import GenerateOptions
from slimheads.kinds.lines.generating.print_lines import draw_line
from slimheads.kinds.pictures.generating.fonts import check_glyphs, drawing_fonts, font_files
from slimheads.support.errors import UserError

ALPHABET = string.digits + string.ascii_uppercase + ":.-/"
_HEIGHT = 32


def generate(folder: Path, options: GenerateOptions, watcher: Watcher = SILENT) -> None:
    """Fills `folder` with `image<N>_<text>.png`, in place of an earlier run's images."""
    if options.length:
        raise UserError("`length` is for captchas. Lines of print come in all lengths, so leave it out.")
    alphabet, given = options.alphabet or ALPHABET, font_files(options.fonts)
    check_glyphs(given or drawing_fonts(())[:1], alphabet)
    origin = {"style": "print", "lines": True, "alphabet": alphabet, "fonts": list(given)}
    generated.fill(folder, origin, options.count, partial(_draw, options.seed, alphabet, drawing_fonts(given)), watcher)


def _draw(seed: int, alphabet: str, fonts: tuple[str, ...], number: int) -> tuple[str, bytes]:
    random = Random(f"{seed}/{number}")
    pixels, text = draw_line(_HEIGHT, 8 * random.randint(4, 32), alphabet, fonts, random)
    return generated.line_name(f"image{number}", text), encode_png(pixels[..., None])
