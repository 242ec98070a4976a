"""The two halves of a run's settings: what shapes the graph, and how it is trained."""

from dataclasses import asdict, dataclass
from typing import Any

OPTIMIZERS = ("muon", "adam", "momentum", "sgd")
POOLINGS = ("global", "grid", "local")
SCHEDULES = ("linear", "cosine", "step", "constant")
MOST_CHARACTERS = 40  # In a line of print.


@dataclass(frozen=True)
class Architecture:
    network: str = "compact"
    router: bool = True
    none: bool = False  # Whether the router has the outcome "not an example at all".
    # How locations become one answer: "global" pools them all, "grid" keeps their places, and "local" scores each.
    pooling: str = "global"
    background: int | None = None  # The class, counted over all heads, that stands for finding nothing.
    working_size: tuple[int, int] | None = None  # To which a frozen network resizes its input, inside the graph.
    revision: int = 1  # Of a network whose layers have changed. A run keeps the one that it began with.
    has_head: bool = True  # False where training has the background alone, so that no classes can be told apart.

    @property
    def head_decay(self) -> float:
        """The weight of the L2 loss on the heads."""
        return 0.0

    def settings(self) -> dict[str, Any]:
        """Every field, with those of a nested dataclass in its place."""
        flat: dict[str, Any] = {}
        for name, value in asdict(self).items():
            flat |= value if isinstance(value, dict) else {name: value}
        return flat


@dataclass(frozen=True)
class Augmentation:
    """The largest change of each kind, either way."""

    shift: float = 0.0  # Fraction of the side.
    scale: float = 0.0
    rotation: float = 0.0  # Degrees.
    contrast: float = 0.0
    flip: bool = False


@dataclass(frozen=True, kw_only=True)
class Budget:
    """How long a network trains when the user does not say."""

    epochs: int
    min_steps: int = 300
    max_examples: float = 10**9  # For images, at 28x28; fewer of larger ones.
    extension: float = 1  # Multiplies `max_examples` for a task that proves hard,
    hard_below: float = 0  # which is one still below this accuracy after a fifth of its steps.


@dataclass(frozen=True, kw_only=True)
class Recipe:
    optimizer: str
    learning_rate: float
    batch_size: int
    schedule: str = "linear"
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    augmentation: Augmentation = Augmentation()
    always_augments: bool = False  # If not, a run of few epochs augments few of its examples.
    num_steps: int = 0
    extended_steps: int = 0  # What `num_steps` becomes if the task proves hard.
    patience: int = 0  # Stop after this many validations below the best; 0 for never.
    seed: int = 0
    class_weights: tuple[tuple[str, float], ...] = ()
    balance_classes: bool = False
    samples_rare_classes: bool = False  # Whether classes are sampled by the roots of their counts.
    folds: int = 0  # With cross-validation, the model then trains on the validation split too.
    head_weights: tuple[tuple[str, float], ...] = ()
    ngram_rate: float = 0.0  # That of the table of n-grams, as a multiple of `learning_rate`.

    @property
    def most_steps(self) -> int:
        return max(self.num_steps, self.extended_steps)

    def __post_init__(self) -> None:
        if self.optimizer not in OPTIMIZERS or self.schedule not in SCHEDULES:
            raise ValueError(f"unknown optimizer '{self.optimizer}' or schedule '{self.schedule}'")
