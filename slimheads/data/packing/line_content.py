"""Reading a set's pictures of print, and settling from them how the model takes its lines."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slimheads.core.inputs import LineSpec
from slimheads.core.inputs.line_kind import LEAST_HEIGHT, MOST_WIDTH, STEP, grey_of
from slimheads.core.watcher import Watcher
from slimheads.data.options import PackOptions
from slimheads.data.packing import placing
from slimheads.data.packing.content import Content
from slimheads.data.packing.image_content import Picture, sampled, scan, spooled
from slimheads.data.sources.examples import Example, Listing
from slimheads.inference.reading.candidates import Candidate
from slimheads.inference.reading.finder import pyramid
from slimheads.inference.reading.reader import load_grey
from slimheads.inference.reading.rules import RULES
from slimheads.support.errors import UserError, some

_PITCH, _MOST_HEIGHT = 17, 64  # Lines are scaled to about so many pixels of width a character.
_SURVEYED = 32
_LEAST_TO_DOUBT, _CHANCE_FRACTION, _CONFIDENT = 8, 0.1, 0.8
_LEAST_PRINT_SHARE = 0.25  # Of a crop's area. A plate's print has about 0.4.
_STEEPEST = 0.25  # The sine of a crop's tilt.


@dataclass(frozen=True)
class _WholeFrame(LineSpec):
    """Keeps a picture at its size, until its lines are cut out."""

    def fit(self, pixels: np.ndarray) -> np.ndarray:
        return grey_of(pixels)[..., None]


def read(listing: Listing, options: PackOptions, scratch: Path, watcher: Watcher) -> Content:
    """Like pictures of lines have equal texts, which already stay together, so no near-copies are looked for."""
    if options.max_side or (options.image_size and options.image_size[0] < LEAST_HEIGHT):
        raise UserError(f"Lines keep their proportions. Give only their height, from {LEAST_HEIGHT}, as `image_size`.")
    sample = sampled(listing.examples, options)
    form = _form(listing, sample, options, watcher)
    stored = _WholeFrame(form.height, MOST_WIDTH, 1) if form.needs_finder else form
    seen, digests, spans, sizes = scan(listing, stored, [picture for _, picture in sample], options, scratch, watcher)
    form = replace(form, bit_depth=seen.bit_depth)

    def choose_spec(_: np.ndarray) -> LineSpec:
        if form.needs_finder:
            watcher.note("Input: whole frames, out of which a finder cuts the lines (`print_in`).")
            return form
        widths = [form.own_width(*size) for size in sizes.tolist()]
        span = " to ".join(map(str, sorted({min(widths), max(widths)})))
        watcher.note(f"Input: grey lines, read whole (`print_in`), {form.height} high (`image_size`) and {span} wide.")
        pairs = zip(listing.examples, widths, strict=True)
        if crowded := [one.name for one, width in pairs if 1.5 * STEP * len(one.labels[0] or "") > width]:
            watcher.note(f"Warning: {len(crowded):,} pictures are too narrow for their texts: {some(crowded, 3)}.")
        return replace(form.for_widths(widths), crop_height=max(form.crop_height, int(np.quantile(sizes[:, 0], 0.99))))

    return Content(digests, lambda classes: np.arange(len(classes)), choose_spec, spooled(scratch, spans))


def _form(listing: Listing, sample: list[tuple[Example, Picture]], options: PackOptions, watcher: Watcher) -> LineSpec:
    """The base reader and finder try a few of the pictures, and show what suits them."""
    is_generated = bool(listing.origin.get("lines"))
    surveyed = [] if is_generated else sample[:: max(len(sample) // _SURVEYED, 1)]
    texts = [example.labels[0] or "" for example, _ in surveyed]
    depth = options.bit_depth or max((picture.bits or 8 for _, picture in sample), default=8)
    greys = [load_grey(example.content, depth) for example, _ in surveyed]
    several = next((example for example in listing.examples if "\n" in (example.labels[0] or "")), None)
    if several and options.print_in == "crops":
        raise UserError(f"{several.name}: the text has several lines, and a crop shows one. Leave out `print_in`.")
    if several or options.print_in == "frames" or (greys and not options.print_in and _are_frames(greys, texts)):
        return LineSpec(options.image_size[0] if options.image_size else LEAST_HEIGHT, MOST_WIDTH, 1, needs_finder=True)
    pitches = [picture.size[1] / picture.size[0] / len(example.labels[0] or " ") for example, picture in sample]
    wanted = np.clip(8 * round(_PITCH / np.median(pitches or [1]) / 8), LEAST_HEIGHT, _MOST_HEIGHT)
    form = LineSpec(options.image_size[0] if options.image_size else int(wanted), MOST_WIDTH, 1)
    readings = [placing.base_search().whole(grey) for grey in greys]
    if doubt := _doubt([example for example, _ in surveyed], greys, readings):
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
    share, tilt = np.median(found, axis=0)
    return bool(share < _LEAST_PRINT_SHARE or tilt > _STEEPEST)


def _stretch(form: LineSpec, greys: list[np.ndarray], texts: list[str], readings: list[Candidate]) -> float:
    """From the places of the characters that were read, since a picture's width includes its margins."""
    pitches = []
    for grey, text, one in zip(greys, texts, readings, strict=True):
        if len(text) == len(one.decoded.text) >= 3 and text.isascii():
            pitches.append(one.pitch * form.own_width(*grey.shape) / one.strip.pixels.shape[1])
    is_wide = len(pitches) >= 3 and np.median(pitches) > 1.2 * RULES.usual_pitch
    return round(RULES.usual_pitch / float(np.median(pitches)), 1) if is_wide else 1.0
