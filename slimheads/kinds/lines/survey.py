"""Settling how a model takes its lines, from what the base reader and finder make of a few of the pictures."""

from dataclasses import replace

import numpy as np

from slimheads.core.inputs.image_files import decode_png, png_size
from slimheads.core.watcher import Watcher
from slimheads.data.packing.content import Content
from slimheads.data.sources.examples import Example, Listing
from slimheads.kinds.lines import placing
from slimheads.kinds.lines.inputs import LEAST_HEIGHT, MOST_WIDTH, FrameSpec, LineSpec
from slimheads.kinds.lines.options import LinePackOptions
from slimheads.kinds.lines.reading.candidates import Candidate
from slimheads.kinds.lines.reading.finder import pyramid
from slimheads.kinds.lines.reading.rules import RULES
from slimheads.kinds.pictures.content import sample_rows
from slimheads.support.errors import UserError

_PITCH, _MOST_HEIGHT = 17, 64  # Lines are scaled to about so many pixels of width a character.
_SURVEYED = 32
_LEAST_TO_DOUBT, _CHANCE_FRACTION, _CONFIDENT = 8, 0.1, 0.8
_LEAST_PRINT_FRACTION = 0.25  # Of a crop's area. A plate's print has about 0.4.
_STEEPEST = 0.25  # The sine of a crop's tilt.


def choose_form(listing: Listing, content: Content, options: LinePackOptions, watcher: Watcher) -> LineSpec:
    rows = sample_rows(listing.examples)
    examples, pictures = [listing.examples[row] for row in rows], list(content.at(rows))
    every = slice(0) if listing.origin.get("lines") else slice(None, None, max(len(rows) // _SURVEYED, 1))
    texts = [example.labels[0] or "" for example in examples[every]]
    greys = [decode_png(png)[..., 0] for png in pictures[every]]
    several = next((example for example in listing.examples if "\n" in (example.labels[0] or "")), None)
    if several and options.print_in == "crops":
        raise UserError(f"{several.name}: the text has several lines, and a crop shows one. Leave out `print_in`.")
    if several or options.print_in == "frames" or (greys and not options.print_in and _are_frames(greys, texts)):
        return FrameSpec(options.image_size[0] if options.image_size else LEAST_HEIGHT, MOST_WIDTH, 1)
    pitches = [
        width / height / len(one.labels[0] or " ")
        for one, (height, width) in zip(examples, map(png_size, pictures), strict=True)
    ]
    wanted = np.clip(8 * round(_PITCH / np.median(pitches or [1]) / 8), LEAST_HEIGHT, _MOST_HEIGHT)
    form = LineSpec(options.image_size[0] if options.image_size else int(wanted), MOST_WIDTH, 1)
    readings = [placing.base_search().whole(grey) for grey in greys]
    if doubt := _doubt(examples[every], greys, readings):
        # Hard print is misread too, but not with confidence.
        if not options.print_in and np.median([one.decoded.confidence for one in readings]) > _CONFIDENT:
            raise UserError(f"{doubt} Give what is printed; or, if the texts are right, pass `print_in` crops.")
        watcher.note(f"Warning: {doubt}")
    return replace(form, stretch=_stretch(form, greys, texts, readings))


def _doubt(examples: list[Example], greys: list[np.ndarray], readings: list[Candidate]) -> str | None:
    """Says so if the texts seem to be something else, such as row numbers. A few resemble their print by chance."""
    if len(examples) < _LEAST_TO_DOUBT:
        return None
    alike = 0
    for example, grey, reading in zip(examples, greys, readings, strict=True):
        text = example.labels[0] or ""
        alike += placing.likeness(reading.decoded.text, text) >= 0.5 or bool(placing.place(pyramid(grey), text).lines)
        if alike > _CHANCE_FRACTION * len(examples):
            return None
    example, reading = min(
        zip(examples, readings, strict=True),
        key=lambda pair: (placing.likeness(pair[1].decoded.text, pair[0].labels[0] or ""), -pair[1].decoded.confidence),
    )
    return (
        f"{example.name} has the text '{example.labels[0]}' but reads '{reading.decoded.text}', and only {alike} of "
        f"{len(examples)} texts that were tried resemble their print."
    )


def _are_frames(greys: list[np.ndarray], texts: list[str]) -> bool:
    """Whether the print is usually small or tilted."""
    found = [
        (line.length * line.height / grey.size, abs(np.sin(line.angle)))
        for grey, text in zip(greys, texts, strict=True)
        for line in placing.place(pyramid(grey), text).lines
    ]
    if len(found) < len(greys) / 3:
        return False
    fraction, tilt = np.median(found, axis=0)
    return bool(fraction < _LEAST_PRINT_FRACTION or tilt > _STEEPEST)


def _stretch(form: LineSpec, greys: list[np.ndarray], texts: list[str], readings: list[Candidate]) -> float:
    """From the positions of the characters that were read, since a picture's width includes its margins."""
    pitches = []
    for grey, text, one in zip(greys, texts, readings, strict=True):
        if len(text) == len(one.decoded.text) >= 3 and text.isascii():
            pitches.append(one.pitch * form.own_width(*grey.shape) / one.strip.pixels.shape[1])
    is_wide = len(pitches) >= 3 and np.median(pitches) > 1.2 * RULES.usual_pitch
    return round(RULES.usual_pitch / float(np.median(pitches)), 1) if is_wide else 1.0
