"""Every constant of the way from a frame to its string. `model.json` holds them, for programs in other languages."""

from dataclasses import dataclass

from slimheads.kinds.lines.geometry import CELL, CORE


@dataclass(frozen=True)
class Rules:
    # The frame is halved again and again, and searched from the smallest copy up.
    least_side: int = 16
    most_pixels: int = 8_000_000  # Larger copies are not searched.
    side_step: int = 8  # The finder takes sides that are multiples of this.
    # From the finder's map to lines. Heights are in pixels of the copy; other lengths are in line heights.
    cell: int = CELL
    core: float = CORE
    threshold: float = 0.5
    least_height: float = 8
    firm_height: float = 18  # From here up, a larger copy would give no better box.
    alike: float = 0.6  # Pieces of one line differ in height by this factor at most,
    aside: float = 0.4  # and lie no farther from its middle.
    widest_gap: float = 2.5
    most_lines: int = 12  # In each copy.
    # From a line to the reader's input.
    print_height: int = 24
    margin: float = 1
    most_follows: int = 3
    widest_pitch: float = 26  # Pixels a character. Wider print is read again, squeezed to the usual pitch.
    usual_pitch: float = 19
    # Choosing among the readings.
    sure: float = 0.9
    firm_evidence: float = 2.5  # In sure characters.
    trusted_evidence: float = 2
    least_evidence: float = 1.5  # Of a further line.
    least_solid: float = 0.8  # Evidence from characters that are not strokes.
    later_bonus: float = 0.2  # Of two readings that are about as good, that from the larger copy wins.
    overlap: float = 0.6
    smaller_print: float = 0.6  # Once the main line is firm, lines under this fraction of its height are not read.
    same_size: float = 0.72  # Lines shorter than this fraction of the main one are smaller print.
    parallel: float = 0.98  # The cosine between lines that belong together.
    strokes: str = "1Iil|!/\\-_=~.:;,'`\"()[]{}"  # Scratches and edges look like these.
    least_colour: float = 20  # The spread of red minus blue from which those two are tried where grey shows nothing.
    # Patterns.
    look_alikes: tuple[str, ...] = ("0Oo", "1Il")
    plausible: float = 0.02  # A text or a twin that is less likely than this fraction of its rival is not there.


RULES = Rules()
