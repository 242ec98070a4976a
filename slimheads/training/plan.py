"""Settling a run's architecture, recipe and budget from the network's defaults, the data and the user's wishes."""

import math
from dataclasses import asdict, replace
from pathlib import Path

from slimheads.core.registry import provided
from slimheads.core.settings import Architecture, Augmentation, Recipe
from slimheads.core.watcher import Watcher
from slimheads.data.records import SKETCH_SIZE, DataSet
from slimheads.modeling.network import network_named
from slimheads.modeling.runs import RUN_FILE, Run, find_checkpoint
from slimheads.support.errors import UserError
from slimheads.training.base import Training
from slimheads.training.options import TrainOptions

DEFAULT_RATES = {"muon": 0.02, "adam": 3e-3, "momentum": 0.01, "sgd": 0.05}
VALIDATIONS = 10
OTHER_FOLDER = "Choose another `logdir` (for a pipeline, `work_dir`), or delete this one."


def plan_run(data: DataSet, folder: Path, options: TrainOptions, watcher: Watcher) -> tuple[Run, Training]:
    """A run that has checkpoints goes on with its own settings, whatever today's defaults are."""
    earlier = Run.open(folder) if (folder / RUN_FILE).exists() else None
    if earlier and earlier.progress().steps:
        run = _continued(earlier, data, options)
        return run, _training(run.architecture.network, data.converted_to(run.task.input), options, watcher)

    parent = find_checkpoint(options.init_from)[0] if options.init_from else None
    name = options.settings().get("network") or (parent and parent.architecture.network)
    name = name or provided(data.task, "training", "default_network")(data, options, watcher)
    if parent and parent.architecture.network != name:
        raise UserError(f"{options.init_from} holds a {parent.architecture.network} network. Leave out `network`.")
    training = _training(name, data, options, watcher)
    return _new(training, folder), training


def _training(name: str, data: DataSet, options: TrainOptions, watcher: Watcher) -> Training:
    network = network_named(name)
    if network.input_kind != data.task.input.kind:
        raise UserError(f"{data.path} holds {data.task.input.kind}s, which {name} does not take.")
    if options.weights and not network.pretrained:
        raise UserError(f"`weights` is for pretrained networks. To start {name} from an earlier run, use `init_from`.")
    options.refuse_all_but([network.training.accepts], f"the network {name}")
    training = network.training(name, data, options, watcher)
    training.check()
    return training


def _new(training: Training, folder: Path) -> Run:
    network, parent, options = training.network, training.parent, training.options
    if network.pretrained and network.pretrained.caveat:
        training.watcher.note(network.pretrained.caveat)
    spec = training.input_spec()
    data = training.data = training.data.converted_to(parent.task.input.extended_by(spec) if parent else spec)
    run = Run(folder, training.task(), Architecture(training.name), network.recipe, data.path, data.fingerprint, [])
    run = with_pooling(
        training, run, options.pooling or (parent.architecture.pooling if parent else training.pooling())
    )
    if parent and parent.recipe.folds:
        run = _with_parents_folds(run, parent, training)
    # Repeats stay, since only a full sketch is taken for a sample of a larger split.
    sketch = [*data.training_sketch, *(parent.training_sketch if parent else ())]
    if run.recipe.folds:
        sketch += [digest for batch in data.listings("validation") for digest in batch.digests.tolist()]
    return replace(run, training_sketch=sorted(sketch)[:SKETCH_SIZE])


def _with_parents_folds(run: Run, parent: Run, training: Training) -> Run:
    if training.options.folds is None:
        return replace(run, recipe=replace(run.recipe, folds=parent.recipe.folds))
    if not run.recipe.folds:
        training.watcher.note(
            f"Warning: {parent.folder} also trained on its validation examples. Without `folds`, any of those that "
            "validate this run make its confidences and thresholds too hopeful."
        )
    return run


def with_pooling(training: Training, run: Run, pooling: str) -> Run:
    """`run` with the architecture and the recipe that go with that pooling."""
    if pooling not in training.network.poolings or (pooling == "local" and len(run.task.heads) > 1):
        raise UserError(f"{training.name} has no {pooling} pooling for this task. Leave out `pooling`.")
    return replace(run, architecture=training.architecture(pooling), recipe=_recipe(training, pooling))


def _continued(earlier: Run, data: DataSet, options: TrainOptions) -> Run:
    if earlier.fingerprint != data.fingerprint:
        raise UserError(f"{earlier.folder} was trained on other records than those in {data.path}. {OTHER_FOLDER}")
    recipe = _with_options(earlier.recipe, options, data.count("train"))
    shaping = earlier.architecture.settings()
    old = asdict(earlier.recipe) | shaping
    wanted = {"optimizer": recipe.optimizer, "folds": recipe.folds}
    wanted |= {name: value for name, value in options.settings().items() if name in shaping}
    progress = earlier.progress()
    if progress.budget(recipe) <= progress.step:
        # No step is left to take, so other settings would be ignored in silence.
        wanted |= asdict(replace(recipe, always_augments=earlier.recipe.always_augments))
    for name, value in wanted.items():
        if old[name] != value:
            raise UserError(f"{earlier.folder} holds a run with {name} {old[name]}, not {value}. {OTHER_FOLDER}")
    is_the_same = replace(recipe, always_augments=earlier.recipe.always_augments) == earlier.recipe
    return replace(earlier, recipe=earlier.recipe if is_the_same and progress.finished else recipe, records=data.path)


def _recipe(training: Training, pooling: str) -> Recipe:
    options, data, recipe = training.options, training.data, training.recipe(pooling)
    if options.optimizer and options.optimizer != recipe.optimizer:
        recipe = replace(recipe, learning_rate=DEFAULT_RATES[options.optimizer])
    recipe = _with_options(recipe, options, data.count("train"))
    if recipe.num_steps:
        return recipe
    budget = training.budget(recipe, pooling)

    def steps_for(examples: float) -> int:
        return max(budget.min_steps, math.ceil(min(budget.epochs * data.count("train"), examples) / recipe.batch_size))

    # A decaying rate brings its gain at the very end, and a small validation split is too noisy to stop on.
    can_stop = recipe.schedule in ("constant", "step") and data.count("validation") >= 200
    patience = VALIDATIONS // 2 if can_stop and options.patience is None else recipe.patience
    extended_steps = steps_for(budget.max_examples * budget.extension)
    return replace(recipe, num_steps=steps_for(budget.max_examples), extended_steps=extended_steps, patience=patience)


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
