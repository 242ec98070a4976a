"""The options for texts."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from slimheads.core import options as rules
from slimheads.core.options import Count, FilePath, NonNegative, Switch, option
from slimheads.data.options import SourceOptions
from slimheads.kinds.classes.options import ClassPackOptions, ClassTrainOptions
from slimheads.kinds.texts.settings import TextSettings
from slimheads.training.options import Rate, TeachingOptions


@dataclass(frozen=True)
class TextSource(SourceOptions):
    title: ClassVar = "texts"
    text_path: FilePath | None = option("a table, text<TAB>label or fastText lines, or a folder with a file a class")


@dataclass(frozen=True)
class TextPackOptions(ClassPackOptions):
    title: ClassVar = "texts"
    keep_words: Switch = option("the texts are already split into tokens by spaces", False)
    max_length: Annotated[int, rules.number(int, 2, 4096, "from 2 to 4096")] | None = option("tokens kept of each text")


@dataclass(frozen=True)
class TextTrainOptions(ClassTrainOptions, TeachingOptions):
    title: ClassVar = "texts"


@dataclass(frozen=True)
class TextCnnOptions(TextTrainOptions):
    title: ClassVar = "texts, with `network` textcnn"
    embedding_dim: Count | None = option(f"default: {TextSettings.embedding_dim}")
    filter_sizes: Annotated[tuple[int, ...], rules.listed(rules.COUNT, "whole numbers from 1")] | None = option(
        f"default: {','.join(map(str, TextSettings.filter_sizes))}"
    )
    num_filters: Count | None = option(f"of each size (default: {TextSettings.num_filters})")
    dropout_keep_prob: Annotated[float, rules.number(float, 0.01, 1, "a fraction from 0.01 to 1")] | None = option(
        f"default: {TextSettings.dropout_keep_prob}"
    )
    token_dropout: Rate | None = option(f"of tokens and their vectors (default: {TextSettings.token_dropout})")
    l2_reg_lambda: NonNegative | None = option(f"on the heads (default: {TextSettings.l2_reg_lambda})")
    nongrams: Switch = option("leave out the n-gram path", False)
    embeddings: FilePath | None = option("start from vectors in word2vec text format")

    def settings(self) -> dict[str, Any]:
        return super().settings() | ({"ngrams": False} if self.nongrams else {})


OPTIONS = TextSource, TextPackOptions, TextCnnOptions
