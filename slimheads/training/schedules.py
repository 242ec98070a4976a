"""How the learning rate, the weight decay and the augmentation change over a run."""

import math

import numpy as np

from slimheads.core.settings import Recipe

_WARM_UP = 0.05  # Of the steps.
_STEPS_AT_FULL_DECAY = 1400  # The length of run for which the recipes' weight decay was tuned.
_EPOCHS_AT_FULL_AUGMENTATION = 20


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


def weight_decay(recipe: Recipe, num_steps: int) -> float:
    """A longer run forgets its early steps without as much help."""
    return recipe.weight_decay * float(np.clip(math.sqrt(_STEPS_AT_FULL_DECAY / num_steps), 0.5, 1))


def augmentation_strength(recipe: Recipe, step: int, num_steps: int, steps_per_epoch: float) -> float:
    """From 0 to 1. Only what is seen many times needs varying, and the last steps see the inputs as they are."""
    epochs = num_steps / steps_per_epoch
    wanted = 1 if recipe.always_augments else min(1, epochs / _EPOCHS_AT_FULL_AUGMENTATION)
    return wanted * float(np.interp(step / num_steps, (0.75, 0.95), (1, 0)))
