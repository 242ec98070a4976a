"""What the training of any classifier shares."""

import string
from functools import cached_property

import numpy as np

from slimheads.core.settings import Architecture
from slimheads.core.task import Head
from slimheads.modeling.network import Values
from slimheads.modeling.objective import objective_type
from slimheads.support.errors import UserError, some
from slimheads.training.base import Training

EXAMPLE_HEADS = (Head("digits", tuple(string.digits)), Head("letters", tuple("ABCDEFGHJKLMNPQRSTUVWXYZ")))


class ClassTraining(Training):
    @cached_property
    def background(self) -> int | None:
        return objective_type(self.data.task).background(self.data.task)

    @cached_property
    def has_head(self) -> bool:
        counts = np.concatenate(self.data.class_counts["train"])
        return self.background is None or bool(np.delete(counts, self.background).any())

    def check(self) -> None:
        task = self.data.task
        for option, known in (("class_weights", task.classes), ("head_weights", tuple(task.sizes))):
            if unknown := [name for name, _ in getattr(self.options, option) if name not in known]:
                raise UserError(f"`{option}` names '{unknown[0]}', but the records have only {some(known, 12)}.")

    def architecture(self, pooling: str) -> Architecture:
        router = not self.options.norouter
        background = self.background
        if background is None and pooling == "local":
            background = int(np.argmax(self.data.class_counts["train"][0]))
        none = router and bool(self.data.none_count("train") or self.has_non_examples())
        return self.network.architecture(self.name, router, none, pooling, background, has_head=self.has_head)

    def has_non_examples(self) -> bool:
        """Whether inputs that belong to no class can be made up."""
        return False


def head_statistics(known: Values) -> Values:
    """The mean and the scale by which a head on frozen features standardises them."""
    return {name: value for name, value in known.items() if name.endswith(("/head/mean", "/head/scale"))}
