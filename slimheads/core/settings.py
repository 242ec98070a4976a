"""The two halves of a run's settings: what shapes the graph, and how it is trained."""

from dataclasses import dataclass

OPTIMIZERS = ("muon", "adam", "momentum", "sgd")
POOLINGS = ("global", "grid", "local")
SCHEDULES = ("linear", "cosine", "step", "constant")
MOST_CHARACTERS = 40  # In a line of print.


@dataclass(frozen=True)
class TextSettings:
    embedding_dim: int = 64
    filter_sizes: tuple[int, ...] = (1, 2, 3)
    num_filters: int = 128
    dropout_keep_prob: float = 0.5
    token_dropout: float = 0.3
    l2_reg_lambda: float = 0.0
    ngrams: bool = True
    vocabulary_size: int = 0  # This and the buckets follow from the data.
    ngram_buckets: int = 0
    ngram_rank: int = 0  # With very many classes, the n-gram table has this many columns, which are then projected.
    # For the networks that take characters:
    characters: int = 0  # The input's length.
    ngram_rows: int = 0
    encoder: str = ""
    encoder_taps: int = 1  # How many of its layers the heads see: the last, and others evenly spaced below it.
    piece_count: int = 0


@dataclass(frozen=True)
class Architecture:
    network: str = "compact"
    router: bool = True
    none: bool = False  # Whether the router has the outcome "not an example at all".
    text: TextSettings = TextSettings()
    # How locations become one answer: "global" pools them all, "grid" keeps their places, and "local" scores each.
    pooling: str = "global"
    background: int | None = None  # The class, counted over all heads, that stands for finding nothing.
    working_size: tuple[int, int] | None = None  # To which a frozen network resizes its input, inside the graph.


@dataclass(frozen=True)
class Augmentation:
    """The largest change of each kind, either way."""

    shift: float = 0.0  # Share of the side.
    scale: float = 0.0
    rotation: float = 0.0  # Degrees.
    contrast: float = 0.0
    flip: bool = False


@dataclass(frozen=True, kw_only=True)
class Budget:
    """How long a network trains when the user does not say."""

    epochs: int
    min_steps: int = 300
    max_examples: int = 10**9  # For images, at 28x28; fewer of larger ones.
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
    samples_rare_classes: bool = False  # Whether classes are drawn by the roots of their counts.
    folds: int = 0  # With cross-validation, the model then trains on the validation split too.
    head_weights: tuple[tuple[str, float], ...] = ()
    ngram_rate: float = 0.0  # That of the table of n-grams, as a multiple of `learning_rate`.

    @property
    def most_steps(self) -> int:
        return max(self.num_steps, self.extended_steps)

    def __post_init__(self) -> None:
        if self.optimizer not in OPTIMIZERS or self.schedule not in SCHEDULES:
            raise ValueError(f"unknown optimizer '{self.optimizer}' or schedule '{self.schedule}'")
