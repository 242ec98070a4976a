"""Batches of lines: of like widths, turned the right way up, varied, and with generated print among them."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import cast

import cv2
import numpy as np

from slimheads.data.records import DataSet, example_bytes
from slimheads.kinds.lines import augment, base_reader, ctc
from slimheads.kinds.lines.generating import pens
from slimheads.kinds.lines.generating.print_lines import draw_batch
from slimheads.kinds.lines.inputs import PRINT_HEIGHT, STEP, LineSpec, spelled_text
from slimheads.kinds.lines.objective import Sequence
from slimheads.kinds.lines.reading import decoding
from slimheads.kinds.lines.reading.searches import base_search
from slimheads.kinds.pictures.generating.fonts import drawing_fonts
from slimheads.modeling.runs import Run
from slimheads.support.parallel import ahead
from slimheads.training.feed import MEMORY_BYTES, Arrays

Read = Callable[[np.ndarray], np.ndarray]  # One line -> the model's present `[steps, columns]`.
_MOST_TO_VALIDATE, _SURVEYED = 400, 100
_WIDTH_STEP = 16  # TensorFlow prepares its kernels anew for each shape.
_SURE = 0.3  # A label's probability from which its line is known to be the right way up.
_LEAST_BATCHES = 8  # That are sorted by width together.


@dataclass
class _Line:
    pixels: np.ndarray
    labels: np.ndarray
    visits: int = 0
    is_settled: bool = False


def _left_out(data: DataSet, texts: set[str]) -> set[str]:
    """Signs that are often printed and never in the texts, such as a plate's dash. Generated lines go without them."""
    lines = data.task.input.as_loaded(data.head("train", _SURVEYED)[0])
    counts = Counter(one for line in lines for one in set(base_search().whole(line).decoded.text) if not one.isalnum())
    return {sign for sign, count in counts.items() if count > 0.1 * len(lines)} - set("".join(texts))


class LineFeed:
    """Stands in for `Feed`. A line is turned when the model, as it is by then, finds its label likelier that way."""

    def __init__(
        self, data: DataSet, run: Run, read: Read, worker: int, worker_count: int, most_generated: float = 0.7
    ) -> None:
        self._data, self._recipe, self._read = data, run.recipe, read
        self._own_rows = slice(worker, None, worker_count)
        self.count, self.can_validate = data.count("train"), data.count("validation") > 0
        origin, task = data.task.origin, data.task
        self._is_generated = task.is_generated
        is_print = origin.get("style") == "print"
        fonts = drawing_fonts(origin.get("fonts", ()) if is_print else ())
        # Generated lines keep what the base knows: every character, and that a misprint must not pass. Their words
        # are the user's texts, often misspelt, so that no text is learned as the only one.
        self._columns = cast(Sequence, run.objective).columns
        texts = {spelled_text(row, task.classes) for row in next(data.listings("train")).labels}
        alphabet = "".join(
            sorted({*task.classes, *base_reader.ALPHABET}.intersection(self._columns) - _left_out(data, texts))
        )
        self._scripts = [pens.Script(alphabet, fonts, words) for words in (tuple(sorted(texts)), ())]
        self._scripts += [pens.Script(origin["alphabet"], fonts)] * 4 if is_print else []
        fraction = min(1 if is_print else np.interp(np.log10(self.count), (2, 3, 4), (0.5, 0.3, 0.1)), most_generated)
        can_write = all(pens.writable(font, self._scripts[0].alphabet) for font in fonts)
        self._generated_count = int(fraction * run.recipe.batch_size) if can_write else 0
        self._validation = self._lines(*data.head("validation", _MOST_TO_VALIDATE))

    def training(self, first_step: int, strength_at: Callable[[int], float]) -> Iterator[Arrays]:
        """Endless batches, each made on a thread while the one before it trains."""
        rng = np.random.default_rng([self._recipe.seed, first_step])
        # Turning asks the model, so it happens between steps and not on that thread.
        upright = ([self._upright(line) for line in lines] for lines in self._of_like_widths(rng))
        return ahead(lambda job: self._batch(*job), enumerate(upright, first_step))

    def validation(self) -> Iterator[Arrays]:
        """Each line at its own width, and turned with no help from its label."""
        by_width = defaultdict(list)
        for line in self._validation:
            turned = np.ascontiguousarray(line.pixels[::-1, ::-1])
            is_turned = not self._is_generated and self._decoded(turned).beats(self._decoded(line.pixels))
            by_width[line.pixels.shape[1]].append((turned if is_turned else line.pixels, line.labels))
        for pairs in by_width.values():
            inputs, labels = zip(*pairs * 2, strict=True)  # All twice, for the reason that `never_alone` gives.
            yield np.stack(inputs), np.stack(labels)

    def _decoded(self, pixels: np.ndarray) -> decoding.Decoded:
        return decoding.freely(self._read(pixels)[:, :-1], self._columns)  # Without the mark for what is unreadable.

    def _lines(self, inputs: np.ndarray, labels: np.ndarray) -> list[_Line]:
        pieces = self._data.task.input.pieces(inputs)
        return [_Line(piece[0].copy(), row, 0, self._is_generated) for piece, row in zip(pieces, labels, strict=True)]

    def _parts(self, rng: np.random.Generator) -> Iterator[list[_Line]]:
        """The whole set again and again, or, if it is large, its shards in turn."""
        data = self._data
        if self.count * example_bytes(data.task) <= MEMORY_BYTES:
            yield from itertools.repeat(self._lines(*data.head("train", self.count)))
        while True:
            for number in rng.permutation(len(data.shards["train"])):
                yield self._lines(*data.shard("train", number))

    def _of_like_widths(self, rng: np.random.Generator) -> Iterator[list[_Line]]:
        size = self._recipe.batch_size - self._generated_count
        for lines in self._parts(rng):
            chosen = np.resize(rng.permutation(len(lines)), max(-(-len(lines) // size), _LEAST_BATCHES) * size)
            widths = np.array([line.pixels.shape[1] for line in lines])[chosen] * rng.lognormal(0, 0.12, len(chosen))
            for rows in rng.permutation(chosen[np.argsort(widths)].reshape(-1, size)):
                yield [lines[row] for row in rows[self._own_rows]]

    def _upright(self, line: _Line) -> Arrays:
        line.visits += 1
        # A line that stays in doubt, as those in a new script do at first, is looked at ever more rarely.
        if line.is_settled or line.visits.bit_count() > 1:
            return line.pixels, line.labels
        columns, turned = ctc.columns_of(line.labels), np.ascontiguousarray(line.pixels[::-1, ::-1])
        upright = ctc.probability(self._read(line.pixels), columns)
        rival = 0.0 if upright >= _SURE else ctc.probability(self._read(turned), columns)
        # Most lines are upright, and a model that cannot read one yet has only a faint preference.
        if rival > 20 * upright and rival > 0.03 ** len(columns):
            line.pixels = turned
        line.is_settled = max(upright, rival) >= _SURE
        return line.pixels, line.labels

    def _batch(self, step: int, lines: list[Arrays]) -> Arrays:
        spec, random = (
            cast(LineSpec, self._data.task.input),
            Random(f"{self._recipe.seed} {step} {self._own_rows.start}"),
        )
        widths = [pixels.shape[1] for pixels, _ in lines] or [spec.width]
        wanted = max(np.median(widths) * random.uniform(0.92, 1.3), 0.8 * max(widths))
        size = spec.height, max(round(wanted / _WIDTH_STEP), 1) * _WIDTH_STEP
        count = len(range(self._generated_count)[self._own_rows])
        # Generated at the reader's scale, which gives each character enough steps.
        drawn_size = round(size[0] * PRINT_HEIGHT / spec.print_height), size[1] * STEP // spec.step
        generated, own_labels = draw_batch(count, drawn_size, self._columns, random.choice(self._scripts), random)
        inputs, labels = [cv2.resize(line, size[::-1])[..., None] for line in generated], [*own_labels]
        for pixels, row in lines:
            inputs.append(augment.varied(pixels[..., 0], size[1], random)[..., None])
            labels.append(row)
        return np.stack(inputs), np.stack(labels)
