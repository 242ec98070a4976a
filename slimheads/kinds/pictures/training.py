"""How the networks for pictures train."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from slimheads.core.inputs.spec import InputSpec
from slimheads.core.settings import Architecture, Augmentation, Budget, Recipe
from slimheads.core.task import Task
from slimheads.data.pool import NonExamples, Pool
from slimheads.data.records import example_bytes
from slimheads.kinds.classes.objective import Classes
from slimheads.kinds.classes.training import EXAMPLE_HEADS, ClassTraining, head_statistics
from slimheads.kinds.pictures.choice import choose_network
from slimheads.kinds.pictures.generating import captchas, junk
from slimheads.kinds.pictures.generating.fonts import drawing_fonts
from slimheads.kinds.pictures.inputs import ImageSpec
from slimheads.kinds.pictures.networks import probe
from slimheads.kinds.pictures.options import PictureTrainOptions
from slimheads.kinds.pictures.trial import choose_pooling
from slimheads.modeling.network import Network, Values
from slimheads.modeling.runs import Run
from slimheads.support.tf import Tensor
from slimheads.training.features import Extractor

OBJECTIVE, default_network = Classes, choose_network
_UNBALANCED = 4  # The ratio of the commonest class to the rarest.
_FEWEST_JUNK, _MOST_JUNK, _JUNK_BYTES = 48, 3000, 8 * 2**20
_STRANGERS_A_JUNK, _FRACTION_WITH_STRANGERS = 2, 0.1
_LOCAL_RECIPE = Recipe(optimizer="adam", learning_rate=3e-3, batch_size=24, label_smoothing=0.1)
_LOCAL_BUDGET = Budget(epochs=40, min_steps=400)
_PROBE_STEPS = {"global": 3000, "grid": 1500, "local": 1200}  # At most.
_LEAST_WORKING_SIDE = 160
_MOST_TO_FOLD = 10_000  # With more examples, the validation split is firm enough.


class PictureTraining(ClassTraining):
    accepts: ClassVar = PictureTrainOptions

    @staticmethod
    def example(name: str, height: int, width: int, channels: int) -> tuple[Task, Architecture]:
        return Task(ImageSpec(height, width, channels), EXAMPLE_HEADS, exclusive=True), Architecture(name)

    def input_spec(self) -> InputSpec:
        spec = cast(ImageSpec, self.data.task.input)
        return spec if self.data.size_is_fixed else spec.within(self.network.max_side)

    def pooling(self) -> str:
        """In a squarer picture, the last layer of a small network sees enough of the edges to know where it is."""
        sides = self.data.task.input.shape[:2]
        return "grid" if max(sides) >= 1.5 * min(sides) and "grid" in self.network.poolings else "global"

    def recipe(self, pooling: str) -> Recipe:
        counts = [count for row in self.data.class_counts["train"] for count in row if count]
        is_unbalanced = self.data.task.exclusive and max(counts) >= _UNBALANCED * min(counts)
        recipe = _LOCAL_RECIPE if pooling == "local" else self.network.recipe
        return replace(recipe, samples_rare_classes=is_unbalanced and not self.options.balance_classes)

    def has_non_examples(self) -> bool:
        return bool(self._junk[0])

    def non_examples(self, run: Run) -> NonExamples | None:
        """Pictures of nothing; and for captchas, signs from other scripts."""
        if not (run.architecture.none and self.has_non_examples()):
            return None
        (kinds, pictures), task, seed = self._junk, run.task, run.recipe.seed
        strangers = _STRANGERS_A_JUNK if task.origin.get("style") == "captcha" else 0
        fraction = _FRACTION_WITH_STRANGERS if strangers else NonExamples.fraction
        count = min(2 * len(pictures), int(np.clip(_JUNK_BYTES // example_bytes(task), _FEWEST_JUNK, _MOST_JUNK)))
        if not self.network.frozen:  # A short run would never see the rest. Features are cached whatever the budget.
            shown = run.recipe.most_steps * math.ceil(fraction * run.recipe.batch_size)
            count = min(count, max(shown // (1 + strangers), _FEWEST_JUNK))
        with self.watcher.progress("Generating non-examples", count * (1 + strangers)) as advance:
            inputs = list(junk.draw_junk(kinds, pictures, count, np.random.default_rng(seed)))
            advance(count)
            if strangers:
                fonts = tuple(filter(None, drawing_fonts(task.origin.get("fonts", ()))))
                for picture in captchas.strangers(strangers * count, seed, task.origin["alphabet"], fonts):
                    inputs.append(task.input.prepare(picture))
                    advance(len(inputs))
        return NonExamples(np.stack(inputs), fraction)

    @cached_property
    def _junk(self) -> tuple[list[str], np.ndarray]:
        """The kinds of junk that no class of the set resembles, and some of its pictures."""
        task = self.data.task
        if not (task.exclusive and self.has_head):
            return [], np.empty(0)
        pictures, labels = self.data.head("train", int(np.clip(_JUNK_BYTES // example_bytes(task), 200, _MOST_JUNK)))
        return junk.kinds_to_teach(pictures, task.truths(labels)[:, 0]), pictures


class SmallBatchTraining(PictureTraining):
    """A small set gets smaller batches."""

    def recipe(self, pooling: str) -> Recipe:
        recipe, count = super().recipe(pooling), self.data.count("train")
        return replace(recipe, batch_size=recipe.batch_size // (4 if count < 1000 else 2 if count < 8000 else 1))


@dataclass(frozen=True, kw_only=True)
class ProbedNetwork(Network):
    working_sides: Mapping[str, int]  # By pooling: the side of the square whose area a picture is resized to.
    side_step: int  # The working size's sides are multiples of this.
    # What `frozen` gives, and from the same pass a map of features that describe small patches.
    with_patches: Callable[[Tensor, Architecture], tuple[Tensor, Tensor]]
    patch_side: int  # As `working_sides`, where patches are used.
    # Of the mean that lets about the worst hundredth of the patches decide. Where all lie about equally far from the
    # usual, that takes a higher one.
    patch_power: int = 16

    def working_size(self, shape: tuple[int, ...], working_side: int) -> tuple[int, int]:
        """Small pictures are enlarged only so far, and large ones shrunk only by half, since that skips pixels."""
        side = math.sqrt(shape[0] * shape[1])
        zoom = np.clip(working_side / side, 0.5, max(1.75, _LEAST_WORKING_SIDE / side))
        zoom = 1 if abs(zoom - 1) < 0.15 else zoom  # Resizing by a little only blurs.
        height, width = (max(1, round(length * zoom / self.side_step)) * self.side_step for length in shape[:2])
        return height, width


class ProbeTraining(PictureTraining):
    """For a network that is frozen whole. Its small head trains in seconds, so it can be cross-validated."""

    is_quick: ClassVar = True

    def pooling(self) -> str:
        """Until `try_out`. With no head yet, it is the one that a later run will want for defects."""
        is_local = not self.has_head and "local" in self.network.poolings and len(self.data.task.heads) == 1
        return "local" if is_local else "global"

    def architecture(self, pooling: str) -> Architecture:
        network = cast(ProbedNetwork, self.network)
        side = network.working_sides[pooling] if self.background is None else network.patch_side
        size = network.working_size(self.data.task.input.shape, side)
        return replace(
            super().architecture(pooling), working_size=self.parent.architecture.working_size if self.parent else size
        )

    def recipe(self, pooling: str) -> Recipe:
        if not self.has_head:  # One token step, so that the run has a checkpoint like any other.
            return replace(super().recipe(pooling), num_steps=1, batch_size=2)
        is_cached = not self.options.given_for(Augmentation).keys() - {"flip"}
        folds = (3 if pooling == "local" else 5) if is_cached and self.data.count("train") <= _MOST_TO_FOLD else 0
        return replace(super().recipe(pooling), folds=folds)

    def budget(self, recipe: Recipe, pooling: str) -> Budget:
        """Its steps cost the same at any input size."""
        budget = _LOCAL_BUDGET if pooling == "local" else self.network.budget
        return replace(budget, max_examples=_PROBE_STEPS[pooling] * recipe.batch_size)

    def pool(self, run: Run, features: Pool) -> Pool:
        return features.averaged() if run.architecture.pooling == "global" else features

    def try_out(self, run: Run, pool_for: Callable[[Run], Pool]) -> Run:
        return choose_pooling(run, self, pool_for)

    def fit_statistics(self, run: Run, pool: Pool | None, known: Values, is_new: bool) -> tuple[Run, Values]:
        is_cached = pool and pool.holds_features
        sample = (
            pool.inputs[:256]
            if pool and is_cached
            else Extractor(run, known)(self.data.head("train", 128 if self.has_head else 2)[0])
        )
        return run, known | probe.standardisation(self.name, sample)

    def fold_start(self, run: Run, pool: Pool, known: Values) -> Values:
        return head_statistics(known) | ({} if pool.holds_features else super().fold_start(run, pool, known))
