"""Settling a run's architecture, recipe and budget from the network's defaults, the data and the user's wishes."""

import math
from dataclasses import asdict, replace
from pathlib import Path

from slimheads.core.settings import Architecture, Augmentation, Recipe, TextSettings
from slimheads.data.records import SKETCH_SIZE, DataSet
from slimheads.modeling.networks import network_named
from slimheads.modeling.networks.network import Network
from slimheads.modeling.runs import RUN_FILE, Run, find_checkpoint
from slimheads.support.errors import UserError, some
from slimheads.training import non_examples, text_setup
from slimheads.training.options import TrainOptions

DEFAULT_NETWORKS = {"image": "compact", "text": "textcnn"}
DEFAULT_RATES = {"muon": 0.02, "adam": 3e-3, "momentum": 0.01, "sgd": 0.05}
VALIDATIONS = 10
OTHER_FOLDER = "Choose another `logdir` (for a pipeline, `work_dir`), or delete this one."


def plan_run(data: DataSet, folder: Path, options: TrainOptions) -> Run:
    """A run that has checkpoints goes on with its own settings, whatever today's defaults are."""
    _check_names("class_weights", options.class_weights, data.task.classes)
    _check_names("head_weights", options.head_weights, tuple(data.task.sizes))
    if data.task.input.kind != "text" and (options.given_for(TextSettings) or options.embeddings):
        raise UserError(f"{data.path} holds {data.task.input.kind}s. Leave out the options for textcnn.")
    if (folder / RUN_FILE).exists() and (earlier := Run.open(folder)).progress().steps:
        return _continued(earlier, data, options)
    return _new(data, folder, options)


def _new(data: DataSet, folder: Path, options: TrainOptions) -> Run:
    kind = data.task.input.kind
    parent = find_checkpoint(options.init_from)[0] if options.init_from else None
    name = options.network or (parent.architecture.network if parent else DEFAULT_NETWORKS[kind])
    network = network_named(name)
    if network.input_kind != kind:
        raise UserError(f"{data.path} holds {kind}s, which {name} does not take.")
    if options.weights and not network.pretrained:
        raise UserError(f"`weights` is for pretrained networks. To start {name} from an earlier run, use `init_from`.")
    sketch = data.training_sketch
    if parent:
        if parent.architecture.network != name:
            raise UserError(f"{options.init_from} holds a {parent.architecture.network} network. Leave out `network`.")
        data = data.converted_to(parent.task.input.extended_by(data.task.input))
        sketch = sorted({*sketch, *parent.training_sketch})[:SKETCH_SIZE]
    router = not options.norouter
    none = router and bool(data.none_count("train") or non_examples.kinds_for(data))
    text = text_setup.settings(data, options, parent) if kind == "text" else TextSettings()
    architecture = Architecture(network=name, router=router, none=none, text=text)
    return Run(
        folder, data.task, architecture, _default_recipe(data, network, options), data.path, data.fingerprint, sketch
    )


def _continued(earlier: Run, data: DataSet, options: TrainOptions) -> Run:
    if earlier.fingerprint != data.fingerprint:
        raise UserError(f"{earlier.folder} was trained on other records than those in {data.path}. {OTHER_FOLDER}")
    recipe = _with_options(earlier.recipe, options, data.count("train"))
    old = {**asdict(earlier.recipe), **asdict(earlier.architecture), **asdict(earlier.architecture.text)}
    wanted = {"optimizer": recipe.optimizer, **options.given_for(Architecture), **options.given_for(TextSettings)}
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


def _default_recipe(data: DataSet, network: Network, options: TrainOptions) -> Recipe:
    count, recipe = data.count("train"), network.recipe
    if network.adapts_batch:
        recipe = replace(recipe, batch_size=recipe.batch_size // (4 if count < 1000 else 2 if count < 8000 else 1))
    if options.optimizer and options.optimizer != recipe.optimizer:
        recipe = replace(recipe, learning_rate=DEFAULT_RATES[options.optimizer])
    recipe = _with_options(recipe, options, count)
    if recipe.num_steps:
        return recipe

    budget = network.budget
    affordable = budget.max_examples / data.task.input.relative_cost

    def steps_for(examples: float) -> int:
        return max(budget.min_steps, math.ceil(min(budget.epochs * count, examples) / recipe.batch_size))

    # A decaying rate brings its gain at the very end, and a small validation split is too noisy to stop on.
    can_stop = recipe.schedule in ("constant", "step") and data.count("validation") >= 200
    patience = VALIDATIONS // 2 if can_stop and options.patience is None else recipe.patience
    extended_steps = steps_for(affordable * budget.extension)
    return replace(recipe, num_steps=steps_for(affordable), extended_steps=extended_steps, patience=patience)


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
