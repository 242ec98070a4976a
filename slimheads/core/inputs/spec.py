"""The form of a model's input. Training and prediction both come through here."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import msgspec
import numpy as np

from slimheads.core.settings import Augmentation
from slimheads.support.errors import UserError

Features = dict[str, list[bytes] | list[int]]  # The values of a `tf.train.Example`, by key.
Outputs = dict[str, np.ndarray]
Graph = Callable[[np.ndarray], Outputs]


class BadInput(UserError):
    """An input that cannot be used. The message gives the cause; the caller knows the name."""


class InputSpec(ABC):
    """A subclass is a frozen dataclass, whose fields are stored with the Task."""

    kind: ClassVar[str]  # Its name in stored files.
    tensor: ClassVar[str]  # The exported graph's input.
    dtype: ClassVar[type[np.integer]]
    rule: ClassVar[dict[str, Any]]  # For `model.json`: how other programs must prepare an input.
    preparation: ClassVar[tuple[str, ...]]  # The fields, beside the size, that such programs must follow.
    sample_name: ClassVar[str]
    # Whether inputs are files to be decoded. If not, they are given directly, or as the lines of a file.
    comes_in_files: ClassVar[bool]
    keeps_size: ClassVar = False  # If so, inputs cannot be stacked, and each is answered alone.
    label_width: ClassVar[int | None] = None  # Of a row of labels, if it does not have one for each head.

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "InputSpec":
        return msgspec.convert(value, cls)

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, **msgspec.to_builtins(self)}

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """Of one prepared input."""

    @property
    @abstractmethod
    def relative_cost(self) -> float:
        """The time of a training step, where 1 stands for a small input. Default budgets are divided by it."""

    @property
    @abstractmethod
    def batch_size(self) -> int:
        """How many inputs to predict at once, so that their activations stay in the processor's cache."""

    @property
    def training_shape(self) -> tuple[int | None, ...]:
        """`shape`, with None where `trim` may shorten a batch."""
        return self.shape

    @property
    def graph_shape(self) -> tuple[int | None, ...]:
        """`shape`, with None where an exported graph takes any length."""
        return self.shape

    @property
    def steps(self) -> int:
        """How many rows of logits an input gives."""
        return 1

    @abstractmethod
    def enumerate(self, inputs: Any) -> Iterator[tuple[str, Any]]:
        """One input or many, as a caller gives them -> each one's name, and what `prepare` takes."""

    @abstractmethod
    def prepare(self, source: Any) -> np.ndarray:
        """One input -> an array of `graph_shape` and `dtype`. Raises BadInput."""

    def load(self, source: Any) -> np.ndarray:
        """One input -> what a kind's `Answers` take. Raises BadInput."""
        return self.prepare(source)

    def as_loaded(self, inputs: np.ndarray) -> Any:
        """The same from a batch of records."""
        return inputs

    @abstractmethod
    def shown(self, source: Any) -> np.ndarray | str:
        """One input as people see it."""

    def companions(self) -> dict[str, bytes]:
        """By name, the files that other programs need to prepare an input."""
        return {}

    @abstractmethod
    def convert(self, inputs: np.ndarray, texts: Sequence[str] | None) -> np.ndarray:
        """A batch from records that were packed for another form of this kind -> `[N, *shape]`."""

    @abstractmethod
    def to_features(self, content: Any) -> Features:
        """What a record stores of one input. `content` is what packing made of it."""

    @abstractmethod
    def from_features(self, stored: Sequence[bytes]) -> tuple[np.ndarray, list[str] | None]:
        """The values under `content_key` -> `[N, *shape]`, and the texts to show for them if there are any."""

    @property
    @abstractmethod
    def content_key(self) -> str:
        """The feature from which an input can be restored."""

    @abstractmethod
    def sample(self) -> tuple[bytes, Any]:
        """A made-up input that tests a caller's preprocessing: its file's bytes, and what `prepare` takes."""

    @abstractmethod
    def extended_by(self, newer: Any) -> "InputSpec":
        """The form for a run that starts from a model of this form, on records of the form `newer`."""

    def differences(self, stored: Any) -> list[str]:
        """Warnings on scoring a model of this form with records of the form `stored`."""
        return []

    def with_bit_depth(self, bit_depth: int | None) -> "InputSpec":
        """The same form, reading 16-bit files at another depth where that applies."""
        return self

    def augment(self, inputs: np.ndarray, limits: Augmentation, strength: float, rng: np.random.Generator) -> None:
        """Varies a training batch in place. `strength`, from 0 to 1, scales how many inputs are changed."""
        return

    def pieces(self, inputs: np.ndarray) -> list[np.ndarray]:
        """A batch as an exported graph takes it."""
        return [inputs]

    def run(self, graph: Graph, inputs: np.ndarray) -> Outputs:
        """The graph's outputs for all of the batch's `pieces`."""
        return graph(inputs)

    def lengths(self, inputs: np.ndarray) -> np.ndarray:
        """How much of each input is not padding, where a network's time depends on that."""
        return np.zeros(len(inputs))

    def trim(self, inputs: np.ndarray) -> np.ndarray:
        """A training batch without what cannot change its outputs."""
        return inputs
