"""What shapes the graph of a text network. It is stored with the run."""

from dataclasses import dataclass

from slimheads.core.settings import Architecture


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
class TextArchitecture(Architecture):
    text: TextSettings = TextSettings()

    @property
    def head_decay(self) -> float:
        return self.text.l2_reg_lambda
