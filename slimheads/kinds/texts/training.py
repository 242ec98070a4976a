"""How the networks for texts train."""

import math
import string
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, ClassVar, cast

import numpy as np

from slimheads.core.settings import Architecture, Recipe
from slimheads.core.task import Task
from slimheads.core.watcher import Watcher
from slimheads.data.pool import NonExamples, Pool
from slimheads.data.records import DataSet
from slimheads.kinds.classes.objective import Classes
from slimheads.kinds.classes.training import EXAMPLE_HEADS, ClassTraining, head_statistics
from slimheads.kinds.texts.distil import distil
from slimheads.kinds.texts.encoders import by_characters, encoder_values, pieces_for, sample_texts
from slimheads.kinds.texts.inputs import Pieces, TextSpec
from slimheads.kinds.texts.networks import minilm, ngrams, textcnn
from slimheads.kinds.texts.ngram_counts import Counts, letters
from slimheads.kinds.texts.options import TextCnnOptions, TextTrainOptions
from slimheads.kinds.texts.settings import TextArchitecture, TextSettings
from slimheads.kinds.texts.tokens import MIXED_PATTERN, RESERVED
from slimheads.kinds.texts.word_vectors import read_word_vectors, vector_width
from slimheads.modeling.network import Values
from slimheads.modeling.pretrained import Pretrained
from slimheads.modeling.runs import Run
from slimheads.support import files, terminal

OBJECTIVE, train_in_stages = Classes, distil
TOKENS_FILE, PROJECTOR_FILE = "tokens.tsv", "projector_config.pbtxt"
_BUCKET_VALUES = 8e6  # The pairs' part of TextCNN's n-gram table, about 32 MB.
_MOST_TABLE_VALUES = 32e6
_RANK = 256
_MOST_TO_FOLD = 20_000
_FEW_TEXTS = 500  # In a class.
_NONSENSE = 200


def default_network(data: DataSet, options: TextCnnOptions, watcher: Watcher) -> str:
    return "textcnn" if options.given_for(TextSettings) or options.embeddings else "ngrams"


class _TextTraining(ClassTraining):
    @staticmethod
    def example(name: str, height: int, width: int, channels: int) -> tuple[Task, Architecture]:
        sizes = {"vocabulary_size": 10_000, "ngram_buckets": 100_001, "ngram_rows": 30_000, "piece_count": 30_522}
        settings = replace(TextSettings(characters=16, encoder="english"), **cast(Any, sizes))
        task = Task(TextSpec(32, MIXED_PATTERN, RESERVED), EXAMPLE_HEADS, exclusive=True)
        return task, TextArchitecture(name, text=settings)

    @property
    def spec(self) -> TextSpec:
        return cast(TextSpec, self.data.task.input)

    def architecture(self, pooling: str) -> Architecture:
        """A run that starts from another keeps its layers' widths and its buckets."""
        given = self.options.given_for(TextSettings)
        if self.options.embeddings:
            given.setdefault("embedding_dim", vector_width(self.options.embeddings))
        usual = cast(TextArchitecture, self.parent.architecture).text if self.parent else self.settings()
        text = replace(usual, **given, vocabulary_size=len(self.spec.vocabulary))
        return replace(cast(TextArchitecture, super().architecture(pooling)), text=text)

    def settings(self) -> TextSettings:
        """The sizes that follow from the data."""
        raise NotImplementedError


class TextCnnTraining(_TextTraining):
    accepts: ClassVar = TextCnnOptions
    own_files: ClassVar = (TOKENS_FILE, PROJECTOR_FILE)

    def settings(self) -> TextSettings:
        classes = len(self.data.task.classes)
        is_too_large = classes > _RANK and (len(self.spec.vocabulary) + 1000) * classes > _MOST_TABLE_VALUES
        rank = _RANK if is_too_large or classes > 4 * _RANK else 0
        # Room for most pairs. Odd, so that the multiplier mixes the low bits too.
        pairs = min(self.data.count("train") * self.spec.length, _BUCKET_VALUES / (rank or classes))
        return TextSettings(ngram_buckets=int(np.clip(pairs, 1000, 1e6)) | 1, ngram_rank=rank)

    def starting_values(self, run: Run, fresh: Values, known: Values) -> Values:
        values = fresh | super().starting_values(run, fresh, known)
        if path := self.options.embeddings:
            values[textcnn.EMBEDDING] = read_word_vectors(path, self.spec, values[textcnn.EMBEDDING], self.watcher)
        if textcnn.IDF in values:
            own = _inverse_document_frequencies(cast(TextArchitecture, run.architecture).text, self.data)
            values[textcnn.IDF] = np.where(own > 0, own, values[textcnn.IDF])  # An earlier run's n-grams still count.
        return {name: value for name, value in values.items() if value is not fresh[name]}

    def sources(self, run: Run) -> tuple[str, ...]:
        if not (path := self.options.embeddings):
            return super().sources(run)
        vectors = f"Word vectors from the file {terminal.printable(path.name)}, whose licence slimheads does not know."
        return *super().sources(run), vectors

    def begin(self, run: Run, is_new: bool) -> None:
        files.write_whole(run.folder / TOKENS_FILE, "\n".join(self.spec.vocabulary) + "\n")
        projector = f'embeddings {{ tensor_name: "{textcnn.EMBEDDING}" metadata_path: "{TOKENS_FILE}" }}\n'
        files.write_whole(run.folder / PROJECTOR_FILE, projector)


class NgramTraining(_TextTraining):
    """Its tokens are characters, of which the frozen stage makes n-grams."""

    accepts: ClassVar = TextTrainOptions
    is_quick: ClassVar = True

    def input_spec(self) -> TextSpec:
        return by_characters(self.data, self._texts)

    def settings(self) -> TextSettings:
        rank = _RANK if len(self.data.task.classes) > 2 * _RANK else 0
        return TextSettings(characters=self.spec.length, ngram_rank=rank)

    def recipe(self, pooling: str) -> Recipe:
        # A softmax over more classes needs larger logits. A few classes, such as sentiments, tend to overlap.
        recipe, classes = self.network.recipe, max(2, *self.data.task.sizes.values())
        rate = math.sqrt(classes * np.clip(classes / 10, 0.4, 1)) / recipe.learning_rate
        folds = 3 if self.data.count("train") <= _MOST_TO_FOLD else 0
        # The table has an optimiser of its own, so naming another must not change the rate.
        optimizer = self.options.optimizer or recipe.optimizer
        return replace(recipe, ngram_rate=round(rate), folds=folds, optimizer=optimizer)

    def has_non_examples(self) -> bool:
        return self.data.task.exclusive

    def non_examples(self, run: Run) -> NonExamples | None:
        rng = np.random.default_rng(run.recipe.seed)
        return NonExamples(_nonsense(self.spec, rng)) if run.architecture.none else None

    def frozen_values(self, run: Run) -> Values:
        return super().frozen_values(run) | letters(run)

    def fit_statistics(self, run: Run, pool: Pool | None, known: Values, is_new: bool) -> tuple[Run, Values]:
        self._counts = cache(partial(Counts.of, run, cast(Pool, pool)))  # A resumed run may never need them.
        if not (is_new and pool):
            return run, known
        known = known | self._counts().values(pool.is_validation & (not run.recipe.folds), known)
        architecture = cast(TextArchitecture, run.architecture)
        text = replace(architecture.text, ngram_rows=len(known[ngrams.WEIGHTS]))
        return replace(run, architecture=replace(architecture, text=text)), known

    def starting_values(self, run: Run, fresh: Values, known: Values) -> Values:
        grown = (ngrams.ROWS, ngrams.WEIGHTS, *letters(run)) if self.options.init_from else ()  # By the new texts.
        return super().starting_values(run, fresh, known) | {name: known[name] for name in grown}

    def fold_start(self, run: Run, pool: Pool, known: Values) -> Values:
        return head_statistics(known)

    def fold_values(self, run: Run, is_held_out: np.ndarray) -> Values:
        return self._counts().values(is_held_out, {}, cast(TextArchitecture, run.architecture).text.ngram_rows)

    def fold_steps(self, recipe: Recipe) -> int:
        """It is as sure of itself as its epochs make it, so a fold gets as many as the whole set."""
        return math.ceil((1 - 1 / recipe.folds) * recipe.num_steps)

    def advice(self, run: Run) -> str:
        usual = np.median([count for row in self.data.class_counts["train"] for count in row] or [0])
        if self.network.pretrained or self.options.settings().get("network") or usual > _FEW_TEXTS:
            return ""
        return f"With about {usual:.0f} texts a class, `network` minilm is likely to do better, in a far larger file."

    @cached_property
    def _texts(self) -> list[str]:
        return sample_texts(self.data)


class EncoderTraining(NgramTraining):
    """A frozen sentence encoder beside the n-grams."""

    def input_spec(self) -> TextSpec:
        pieces = None if self.parent else pieces_for(self._texts, self.options.weights, self.watcher)
        return replace(super().input_spec(), encoder=pieces)

    def settings(self) -> TextSettings:
        pieces = cast(Pieces, self.spec.encoder)
        taps = minilm.ENCODERS[pieces.name].taps
        return replace(super().settings(), encoder=pieces.name, encoder_taps=taps, piece_count=pieces.count)

    def pretrained_values(self, run: Run, source: Pretrained) -> Values:
        return encoder_values(cast(Pieces, self.spec.encoder), self.options.weights, self.watcher) | letters(run)

    def fit_statistics(self, run: Run, pool: Pool | None, known: Values, is_new: bool) -> tuple[Run, Values]:
        run, known = super().fit_statistics(run, pool, known, is_new)
        if pool and minilm.MEAN not in known:
            known = known | minilm.standardisation(pool.inputs[:2000], cast(TextArchitecture, run.architecture))
        return run, known


def _nonsense(spec: TextSpec, rng: np.random.Generator) -> np.ndarray:
    """Random strings of the texts' own characters, of letters, and of a script that they lack; and the empty text."""
    unknown = [one for one in "жщэюяθλξψωאבגדה山川田木" if one not in spec.ids]
    own = [*spec.vocabulary[len(RESERVED) :]]
    texts = []
    for number in range(_NONSENSE):
        letters = (own, own, [*string.ascii_lowercase], unknown)[number % 4] or ["?"]
        length = int(rng.uniform(0, 1) ** 2 * min(spec.length, 80)) + 6
        texts.append("".join(rng.choice([*letters, *" " * (len(letters) // 6)], length)) if number % 25 else "")
    return np.stack([spec.prepare(text) for text in texts])


def _inverse_document_frequencies(settings: TextSettings, data: DataSet) -> np.ndarray:
    texts = np.zeros(settings.vocabulary_size + settings.ngram_buckets, np.int64)
    for batch in data.batches("train", 2048):
        ids = np.sort(textcnn.ngram_ids(batch.inputs, settings), axis=1)
        texts += np.bincount(ids[np.diff(ids, axis=1, prepend=-1) > 0], minlength=len(texts))
    idf = np.where(texts > 0, np.log((1 + data.count("train")) / (1 + texts)) + 1, 0)
    idf[: len(RESERVED)] = idf[settings.vocabulary_size] = 0  # Padding and unknown tokens say nothing.
    return idf.astype(np.float32)
