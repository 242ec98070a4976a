"""Settling how a model takes its lines, from what the base reader and finder make of a few of the pictures."""

import numpy as np
from rapidfuzz.distance import Levenshtein

from slimheads.core.inputs.image_files import decode_png, png_size
from slimheads.core.watcher import Watcher
from slimheads.data.packing.content import Content
from slimheads.data.sources.examples import Example, Listing
from slimheads.kinds.lines import placing
from slimheads.kinds.lines.geometry import Line
from slimheads.kinds.lines.inputs import LEAST_HEIGHT, MOST_WIDTH, FrameSpec, LineSpec
from slimheads.kinds.lines.options import LinePackOptions
from slimheads.kinds.lines.reading.finder import pyramid
from slimheads.kinds.lines.reading.searches import base_search
from slimheads.kinds.pictures.content import sample_rows
from slimheads.support.errors import UserError

_PITCH, _MOST_HEIGHT = 17, 64  # Lines are scaled to about so many pixels of width a character.
_SURVEYED = 32
_LEAST_TO_JUDGE, _CHANCE_FRACTION, _CONFIDENT = 8, 0.1, 0.8
_LEAST_PRINT_FRACTION = 0.25  # Of a crop's area. A plate's print has about 0.4.
_STEEPEST = 0.25  # The sine of a crop's tilt.


def choose_form(listing: Listing, content: Content, options: LinePackOptions, watcher: Watcher) -> LineSpec:
    rows = sample_rows(listing.examples)
    examples, pictures = [listing.examples[row] for row in rows], list(content.at(rows))
    every = slice(0) if listing.origin.get("lines") else slice(None, None, max(len(rows) // _SURVEYED, 1))
    surveyed, greys = examples[every], [decode_png(png)[..., 0] for png in pictures[every]]
    placed = [placing.place(pyramid(grey), _text(one)).lines for grey, one in zip(greys, surveyed, strict=True)]
    direction = 0 if listing.origin.get("style") in ("print", "captcha") else _direction(placed)
    _check_rows(surveyed, greys)
    several = next((example for example in listing.examples if "\n" in _text(example)), None)
    if several and options.print_in == "crops":
        raise UserError(f"{several.name}: the text has several lines, and a crop shows one. Leave out `print_in`.")
    if several or options.print_in == "frames" or (not options.print_in and _are_frames(greys, placed)):
        fewest = min((_text(one).count("\n") + 1 for one in listing.examples if not one.synthetic), default=1)
        height = options.image_size[0] if options.image_size else LEAST_HEIGHT
        return FrameSpec(height, MOST_WIDTH, 1, rows=fewest, direction=direction)
    _check_texts(surveyed, greys, placed, options, watcher)
    sizes = zip(examples, map(png_size, pictures), strict=True)
    pitch = np.median([width / height / len(_text(one)) for one, (height, width) in sizes] or [1])
    height = int(np.clip(8 * round(_PITCH / pitch / 8), LEAST_HEIGHT, _MOST_HEIGHT))
    return LineSpec(options.image_size[0] if options.image_size else height, MOST_WIDTH, 1, direction=direction)


def _text(example: Example) -> str:
    return example.labels[0] or " "


def _direction(placed: list[tuple[Line, ...]]) -> float | None:
    """That in which all lines run, give or take 45 degrees."""
    vectors = np.exp(1j * np.array([line.angle for lines in placed for line in lines]))
    if len(vectors) < _LEAST_TO_JUDGE or (np.abs(np.angle(vectors / vectors.mean())) > np.pi / 4).any():
        return None
    return round(float(np.angle(vectors.mean())), 2)


def _check_rows(examples: list[Example], greys: list[np.ndarray]) -> None:
    """Refuses texts that run over several rows of print without saying so."""
    spread = []
    for example, grey in zip(examples, greys, strict=True):
        rows = [row.decoded.text for row in base_search().read(grey[..., None]).rows]
        errors = [Levenshtein.distance(read, _text(example)) for read in ("".join(rows), *rows)]
        if len(rows) > 1 and "\n" not in _text(example) and errors[0] < min(*errors[1:], len(_text(example)) / 2):
            spread.append((example, "\\n".join(rows)))
    if len(spread) > len(examples) / 2:
        example, rows_read = spread[0]
        raise UserError(
            f"{example.name} has the text '{_text(example)}', but its print has several rows. Write \\n between the "
            f"rows of each text, as in {rows_read}."
        )


def _check_texts(
    examples: list[Example],
    greys: list[np.ndarray],
    placed: list[tuple[Line, ...]],
    options: LinePackOptions,
    watcher: Watcher,
) -> None:
    """Says so if the texts seem to be something else, such as row numbers. A few resemble their print by chance."""
    readings = [base_search().whole(grey) for grey in greys]
    likenesses = np.array([placing.likeness(row, _text(one)) for row, one in zip(readings, examples, strict=True)])
    alike = sum(bool(lines) or one >= placing.LEAST_LIKENESS for lines, one in zip(placed, likenesses, strict=True))
    if len(examples) < _LEAST_TO_JUDGE or alike > _CHANCE_FRACTION * len(examples):
        return
    if np.median([len(grey) / grey.shape[1] for grey in greys]) > 2:
        raise UserError(
            f"{examples[0].name} seems to show characters that stand one below the other. Only characters that stand "
            "side by side can be read, at any angle."
        )
    example, row, _ = max(zip(examples, readings, likenesses, strict=True), key=lambda one: (-one[2], one[1].score))
    doubt = (
        f"{example.name} has the text '{_text(example)}' but reads '{row.decoded.text}', "
        f"and only {alike} of {len(examples)} texts that were tried resemble their print."
    )
    # Hard print is misread too, but not with confidence.
    if not options.print_in and np.median([row.decoded.confidence for row in readings]) > _CONFIDENT:
        raise UserError(f"{doubt} Give what is printed; or, if the texts are right, pass `print_in` crops.")
    watcher.note(f"Warning: {doubt}")


def _are_frames(greys: list[np.ndarray], placed: list[tuple[Line, ...]]) -> bool:
    """Whether the print is usually small or tilted."""
    found = [
        (line.length * line.height / grey.size, abs(np.sin(line.angle)))
        for grey, lines in zip(greys, placed, strict=True)
        for line in lines
    ]
    if len(found) <= len(greys) / 3:
        return False
    fraction, tilt = np.median(found, axis=0)
    return bool(fraction < _LEAST_PRINT_FRACTION or tilt > _STEEPEST)
