"""Settling a run's architecture, recipe and budget from the network's defaults, the data and the user's wishes."""

import math
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from slimheads.core.inputs import ImageSpec
from slimheads.core.settings import Architecture, Augmentation, Budget, Recipe, TextSettings
from slimheads.core.watcher import Watcher
from slimheads.data.records import SKETCH_SIZE, DataSet
from slimheads.inference import base_reader
from slimheads.modeling.networks import network_named
from slimheads.modeling.networks.network import Network, Probe
from slimheads.modeling.runs import RUN_FILE, Run, find_checkpoint
from slimheads.support.errors import UserError, some
from slimheads.training import non_examples, text_forms, text_setup
from slimheads.training.choice import choose_network
from slimheads.training.options import TrainOptions

DEFAULT_RATES = {"muon": 0.02, "adam": 3e-3, "momentum": 0.01, "sgd": 0.05}
VALIDATIONS = 10
_LOCAL_RECIPE = Recipe(optimizer="adam", learning_rate=3e-3, batch_size=24, label_smoothing=0.1)
_LOCAL_BUDGET = Budget(epochs=40, min_steps=400)
_PROBE_STEPS = {"global": 3000, "grid": 1500, "local": 1200}  # At most.
_LEAST_WORKING_SIDE = 160
_MOST_TO_FOLD = 10_000  # With more examples, the validation split is firm enough.
_MOST_TEXTS_TO_FOLD = 20_000
_UNBALANCED = 4  # The ratio of the commonest class to the rarest.
_NOT_FOR_LINES = (
    *("folds", "norouter", "label_smoothing", "class_weights", "balance_classes", "head_weights"),
    *("shift", "scale", "rotation", "contrast", "flip"),
)
OTHER_FOLDER = "Choose another `logdir` (for a pipeline, `work_dir`), or delete this one."


def plan_run(data: DataSet, folder: Path, options: TrainOptions, watcher: Watcher) -> Run:
    """A run that has checkpoints goes on with its own settings, whatever today's defaults are."""
    _check_names("class_weights", options.class_weights, data.task.classes)
    _check_names("head_weights", options.head_weights, tuple(data.task.sizes))
    if data.task.input.kind != "text" and options.are_for_textcnn:
        raise UserError(f"{data.path} holds {data.task.input.kind}s. Leave out the options for textcnn.")
    if data.task.reads_lines and (unfit := [name for name in _NOT_FOR_LINES if options.given().get(name)]):
        raise UserError(f"{data.path} holds lines, to which `{unfit[0]}` does not apply. Leave it out.")
    if (folder / RUN_FILE).exists() and (earlier := Run.open(folder)).progress().steps:
        return _continued(earlier, data, options)
    return _new(data, folder, options, watcher)


def _new(data: DataSet, folder: Path, options: TrainOptions, watcher: Watcher) -> Run:
    kind = data.task.input.kind
    parent = find_checkpoint(options.init_from)[0] if options.init_from else None
    name = options.given_for(Architecture).get("network") or (parent and parent.architecture.network)
    name = name or choose_network(data, options, watcher)
    network = network_named(name)
    if network.input_kind != kind:
        raise UserError(f"{data.path} holds {kind}s, which {name} does not take.")
    if options.weights and not network.pretrained:
        raise UserError(f"`weights` is for pretrained networks. To start {name} from an earlier run, use `init_from`.")
    if parent and parent.architecture.network != name:
        raise UserError(f"{options.init_from} holds a {parent.architecture.network} network. Leave out `network`.")
    if network.takes_characters and options.are_for_textcnn:
        raise UserError(f"The options for textcnn do not apply to {name}. Leave them out, or choose that `network`.")
    if network.pretrained and network.pretrained.caveat:
        watcher.note(network.pretrained.caveat)
    spec = data.task.input
    if network.takes_characters:
        texts = text_forms.sample_texts(data)
        pieces = text_forms.pieces_for(texts, options.weights, watcher) if network.pretrained and not parent else None
        spec = replace(text_forms.by_characters(data, texts), encoder=pieces)
    if parent:
        spec = parent.task.input.extended_by(spec)
    elif isinstance(spec, ImageSpec) and not data.size_is_fixed:
        spec = spec.within(network.max_side)
    data = data.converted_to(spec)

    router = not options.norouter
    architecture = Architecture(
        network=name,
        router=router,
        none=router and bool(data.none_count("train") or non_examples.can_draw(data, network)),
        text=text_setup.settings(data, options, parent) if kind == "text" else TextSettings(),
    )
    run = Run(folder, data.task, architecture, network.recipe, data.path, data.fingerprint, data.training_sketch)
    run = with_pooling(run, data, options, options.pooling or _usual_pooling(run, parent))
    if parent:
        run = replace(run, architecture=replace(run.architecture, working_size=parent.architecture.working_size))
    if parent and parent.recipe.folds and options.folds is None:
        run = replace(run, recipe=replace(run.recipe, folds=parent.recipe.folds))
    elif parent and parent.recipe.folds and not run.recipe.folds:
        watcher.note(
            f"Warning: {parent.folder} also trained on its validation examples. Without `folds`, any of those that "
            "validate this run make its confidences and thresholds too hopeful."
        )
    # Repeats stay, since only a full sketch is taken for a sample of a larger split.
    sketch = [*data.training_sketch, *(parent.training_sketch if parent else ())]
    if run.recipe.folds:
        sketch += [digest for batch in data.listings("validation") for digest in batch.digests.tolist()]
    return replace(run, training_sketch=sorted(sketch)[:SKETCH_SIZE])


def with_pooling(run: Run, data: DataSet, options: TrainOptions, pooling: str) -> Run:
    """`run` under that pooling, with the working size and the recipe that go with it."""
    task, network = run.task, run.network
    if pooling not in network.poolings or (pooling == "local" and len(task.heads) > 1):
        raise UserError(f"{run.architecture.network} has no {pooling} pooling for this task. Leave out `pooling`.")
    background = None
    if task.good_class:
        question, number = task.good_place
        background = task.questions[question][1].start + number
    elif pooling == "local":
        background = int(np.argmax(data.class_counts["train"][0]))
    size = _working_size(task.input.shape, network.probe, pooling) if network.probe else None
    architecture = replace(run.architecture, pooling=pooling, background=background, working_size=size)
    if pooling == "local":
        network = replace(network, recipe=_LOCAL_RECIPE, budget=_LOCAL_BUDGET)
    return replace(run, architecture=architecture, recipe=_default_recipe(data, network, options, pooling))


def _usual_pooling(run: Run, parent: Run | None) -> str:
    if parent:
        return parent.architecture.pooling
    shape = run.task.input.shape[:2]
    # In a squarer picture, the last layer of a small network sees enough of the edges to know where it is.
    is_long = max(shape) >= 1.5 * min(shape)
    return "grid" if is_long and "grid" in run.network.poolings and not run.network.probe else "global"


def _working_size(shape: tuple[int, ...], probe: Probe, pooling: str) -> tuple[int, int]:
    """Small pictures are enlarged only so far, and large ones shrunk only by half, since that skips pixels."""
    side = math.sqrt(shape[0] * shape[1])
    zoom = np.clip(probe.working_sides[pooling] / side, 0.5, max(1.75, _LEAST_WORKING_SIDE / side))
    zoom = 1 if abs(zoom - 1) < 0.15 else zoom  # Resizing by a little only blurs.
    height, width = (max(1, round(length * zoom / probe.side_step)) * probe.side_step for length in shape[:2])
    return height, width


def _continued(earlier: Run, data: DataSet, options: TrainOptions) -> Run:
    if earlier.fingerprint != data.fingerprint:
        raise UserError(f"{earlier.folder} was trained on other records than those in {data.path}. {OTHER_FOLDER}")
    recipe = _with_options(earlier.recipe, options, data.count("train"))
    old = {**asdict(earlier.recipe), **asdict(earlier.architecture), **asdict(earlier.architecture.text)}
    wanted = {
        "optimizer": recipe.optimizer,
        "folds": recipe.folds,
        **options.given_for(Architecture),
        **options.given_for(TextSettings),
    }
    if options.norouter:
        wanted["router"] = False
    progress = earlier.progress()
    if progress.budget(recipe) <= progress.step:
        # No step is left to take, so other settings would be ignored in silence.
        wanted |= asdict(replace(recipe, always_augments=earlier.recipe.always_augments))
    for name, value in wanted.items():
        if old[name] != value:
            raise UserError(f"{earlier.folder} holds a run with {name} {old[name]}, not {value}. {OTHER_FOLDER}")
    is_the_same = replace(recipe, always_augments=earlier.recipe.always_augments) == earlier.recipe
    return replace(earlier, recipe=earlier.recipe if is_the_same and progress.finished else recipe, records=data.path)


def _default_recipe(data: DataSet, network: Network, options: TrainOptions, pooling: str) -> Recipe:
    count, recipe = data.count("train"), network.recipe
    if network.adapts_batch:
        recipe = replace(recipe, batch_size=recipe.batch_size // (4 if count < 1000 else 2 if count < 8000 else 1))
    if data.task.reads_lines:
        recipe = replace(recipe, learning_rate=recipe.learning_rate * _line_rate_factor(data))
    if options.optimizer and options.optimizer != recipe.optimizer and not network.takes_characters:
        recipe = replace(recipe, learning_rate=DEFAULT_RATES[options.optimizer])
    if network.probe and not options.given_for(Augmentation).keys() - {"flip"} and count <= _MOST_TO_FOLD:
        recipe = replace(recipe, folds=3 if pooling == "local" else 5)
    if network.takes_characters:
        # A softmax over more classes needs larger logits. A few classes, such as sentiments, tend to overlap.
        classes = max(2, *data.task.sizes.values())
        rate = math.sqrt(classes * np.clip(classes / 10, 0.4, 1)) / network.recipe.learning_rate
        recipe = replace(recipe, ngram_rate=round(rate), folds=3 * (count <= _MOST_TEXTS_TO_FOLD))
    counts = [number for row in data.class_counts["train"] for number in row if number]
    is_unbalanced = data.task.exclusive and data.task.input.kind == "image" and max(counts) >= _UNBALANCED * min(counts)
    recipe = replace(recipe, samples_rare_classes=is_unbalanced and not options.balance_classes)
    recipe = _with_options(recipe, options, count)
    if recipe.num_steps:
        return recipe

    budget = network.budget
    affordable = budget.max_examples / data.task.input.relative_cost
    if network.probe:  # Its steps cost the same at any input size.
        affordable = _PROBE_STEPS[pooling] * recipe.batch_size

    def steps_for(examples: float) -> int:
        return max(budget.min_steps, math.ceil(min(budget.epochs * count, examples) / recipe.batch_size))

    # A decaying rate brings its gain at the very end, and a small validation split is too noisy to stop on.
    can_stop = recipe.schedule in ("constant", "step") and data.count("validation") >= 200
    patience = VALIDATIONS // 2 if can_stop and options.patience is None else recipe.patience
    extended_steps = steps_for(affordable * budget.extension)
    return replace(recipe, num_steps=steps_for(affordable), extended_steps=extended_steps, patience=patience)


def _line_rate_factor(data: DataSet) -> float:
    """A high rate on a few hundred lines makes the base reader forget. Many lines, or a new script, need one."""
    counts = dict(zip(data.task.classes, data.class_counts["train"][0], strict=True))
    new = sum(count for character, count in counts.items() if character not in base_reader.ALPHABET)
    least = 4 if new > 0.02 * sum(counts.values()) else 1
    return round(float(np.clip(math.sqrt(data.count("train") / 400), least, 5)), 1)


def _with_options(recipe: Recipe, options: TrainOptions, count: int) -> Recipe:
    """`recipe` with what the user gave. `count` is the number of training examples."""
    changes = options.given_for(Augmentation)
    recipe = replace(
        recipe,
        **options.given_for(Recipe),
        augmentation=replace(recipe.augmentation, **changes),
        always_augments=recipe.always_augments or bool(changes.keys() - {"flip"}),
    )
    steps = math.ceil(options.epochs * count / recipe.batch_size) if options.epochs else options.num_steps
    return replace(recipe, num_steps=steps, extended_steps=steps) if steps else recipe


def _check_names(option: str, weights: tuple[tuple[str, float], ...], known: tuple[str, ...]) -> None:
    if unknown := [name for name, _ in weights if name not in known]:
        raise UserError(f"`{option}` names '{unknown[0]}', but the records have only {some(known, 12)}.")
