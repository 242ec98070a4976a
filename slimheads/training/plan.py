"""Settling a run's architecture, recipe and budget from the network's defaults, the data and the user's wishes."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.errors import UserError, some
from slimheads.networks import Network, network_named
from slimheads.records import DataSet
from slimheads.runs import Run
from slimheads.settings import Architecture, Recipe, TextSettings
from slimheads.task import ImageSpec, Task, TextSpec

DEFAULT_RATES = {"muon": 0.02, "adam": 3e-3, "momentum": 0.01, "sgd": 0.05}
VALIDATIONS = 10
_WARM_UP = 0.05


@dataclass(frozen=True)
class TrainOptions:
    """Whatever is None or left out follows from the network and the data."""

    network: str | None = None
    router: bool = True
    epochs: float | None = None
    recipe: dict[str, Any] = field(default_factory=dict)  # Fields of Recipe
    augmentation: dict[str, Any] = field(default_factory=dict)  # Fields of Augmentation
    text: dict[str, Any] = field(default_factory=dict)  # Fields of TextSettings
    init_from: Path | None = None
    weights: Path | None = None
    embeddings: Path | None = None
    evaluate_every: int | None = None
    checkpoint_every: int | None = None
    num_checkpoints: int = 5


def plan_run(data: DataSet, folder: Path, options: TrainOptions, teaches_junk: bool) -> Run:
    task, is_text = data.task, isinstance(data.task.input, TextSpec)
    name = options.network or ("textcnn" if is_text else "compact")
    network = network_named(name)
    if network.takes_text != is_text:
        raise UserError(f"{data.path} holds {'texts' if is_text else 'images'}, which {name} does not take.")
    if (options.text or options.embeddings) and not is_text:
        raise UserError(f"{data.path} holds images. Leave out the flags for textcnn.")
    if options.weights and not network.weights:
        raise UserError(
            f"--weights is for resnet18 and resnet50. To start {name} from an earlier run, use --init_from."
        )
    none = options.router and (teaches_junk or data.none_count("train") > 0)
    architecture = Architecture(name, options.router, none, _text_settings(data, options))
    recipe = _recipe(data, network, options)
    return Run(folder, task, architecture, recipe, data.path, data.fingerprint, data.training_sketch)


def learning_rate(recipe: Recipe, step: int, num_steps: int, steps_per_epoch: float) -> float:
    """The rate for the update that follows `step` finished ones."""
    if recipe.schedule == "constant":
        return recipe.learning_rate
    if recipe.schedule == "step":
        # A small set's two epochs are over before anything is learned.
        drops = step // max(2 * steps_per_epoch, 200)
        return max(recipe.learning_rate * 0.1**drops, min(1e-6, recipe.learning_rate))
    done = (step + 0.5) / num_steps
    if done < _WARM_UP:
        return recipe.learning_rate * done / _WARM_UP
    left = (1 - done) / (1 - _WARM_UP)
    return recipe.learning_rate * (left if recipe.schedule == "linear" else (1 - math.cos(math.pi * left)) / 2)


def loss_weights(run: Run, data: DataSet) -> dict[str, Any]:
    """The keywords for `Model.loss`."""
    task, recipe = run.task, run.recipe
    counts = {head.name: np.array(row) for head, row in zip(task.heads, data.class_counts["train"], strict=True)}
    heads = dict.fromkeys(counts, 1.0)
    if task.exclusive and run.architecture.router:
        # Weighted by their shares, the heads' and the router's losses add up to the final answer's cross-entropy.
        heads = {name: float(row.sum() / data.count("train")) for name, row in counts.items()}
    for name, weight in recipe.head_weights:
        heads[name] *= weight
    classes = {}
    if recipe.balance_classes or recipe.class_weights:
        given = dict(recipe.class_weights)
        for head in task.heads:
            rivals = np.concatenate(list(counts.values())) if task.exclusive else counts[head.name]
            balance = rivals.sum() / max(np.count_nonzero(rivals), 1) / counts[head.name].clip(1)
            chosen = np.array([given.get(name, 1.0) for name in head.classes])
            classes[head.name] = chosen * balance if recipe.balance_classes else chosen
    return {"head_weights": heads, "class_weights": classes, "label_smoothing": recipe.label_smoothing}


def _recipe(data: DataSet, network: Network, options: TrainOptions) -> Recipe:
    count, recipe = data.count("train"), network.recipe
    if network.adapts_batch:
        recipe = replace(recipe, batch_size=recipe.batch_size // (4 if count < 1000 else 2 if count < 8000 else 1))
    if options.recipe.get("optimizer", recipe.optimizer) != recipe.optimizer:
        recipe = replace(recipe, learning_rate=DEFAULT_RATES[options.recipe["optimizer"]])
    recipe = replace(recipe, **options.recipe, augmentation=replace(recipe.augmentation, **options.augmentation))
    _check_names("--class_weights", recipe.class_weights, data.task.classes)
    _check_names("--head_weights", recipe.head_weights, tuple(data.task.sizes))
    if options.epochs:
        recipe = replace(recipe, num_steps=math.ceil(options.epochs * count / recipe.batch_size))
    if recipe.num_steps:
        return replace(recipe, extended_steps=recipe.num_steps)

    budget = network.budget
    affordable = budget.max_examples / _relative_cost(data.task)
    usual, extended = (
        max(budget.min_steps, math.ceil(min(budget.epochs * count, examples) / recipe.batch_size))
        for examples in (affordable, affordable * budget.extension)
    )
    # A decaying rate brings its gain at the very end, and a small validation part is too noisy to stop on.
    can_stop = recipe.schedule in ("constant", "step") and data.count("validation") >= 200
    patience = options.recipe.get("patience", VALIDATIONS // 2 if can_stop else 0)
    return replace(recipe, num_steps=usual, extended_steps=extended, patience=patience)


def _relative_cost(task: Task) -> float:
    if isinstance(task.input, ImageSpec):
        return max(1, (task.input.height * task.input.width / 28**2) ** 0.9)
    return max(1, task.input.length / 100)


def _text_settings(data: DataSet, options: TrainOptions) -> TextSettings:
    spec = data.task.input
    if not isinstance(spec, TextSpec):
        return TextSettings()
    # Room for most pairs, within a table of about 32 MB. Odd, so that the multiplier mixes the low bits too.
    buckets = int(np.clip(min(data.count("train") * spec.length, 8e6 / len(data.task.classes)), 1000, 1e6)) | 1
    return TextSettings(**options.text, vocabulary_size=len(spec.vocabulary), ngram_buckets=buckets)


def _check_names(flag: str, weights: tuple[tuple[str, float], ...], known: tuple[str, ...]) -> None:
    if unknown := [name for name, _ in weights if name not in known]:
        raise UserError(f"{flag} names '{unknown[0]}', but the records have only {some(known, 12)}.")
