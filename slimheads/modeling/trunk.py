"""A network's layers under its variable scope, as every objective uses them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from slimheads.core.settings import Architecture
from slimheads.modeling.layers import conv_bn
from slimheads.modeling.network import network_named
from slimheads.support.tf import Tensor, slim, tf


class Trunk:
    """Trunks built in one graph share their variables. `folded` builds the layers for `layers.fold`'s values."""

    def __init__(self, architecture: Architecture, is_training: bool, folded: bool = False) -> None:
        self.architecture = architecture
        self.network = network_named(architecture.network)
        self.is_training = is_training
        self.folded = folded

    def preprocess(self, inputs: Tensor) -> Tensor:
        with tf.name_scope("preprocess"):
            return self.network.preprocess(tf.convert_to_tensor(inputs))

    def frozen_features(self, preprocessed: Tensor) -> Tensor:
        """The output of the stages that are never trained; the input itself where there are none."""
        if self.network.frozen is None:
            return preprocessed
        with self.scope():
            return self.network.frozen(preprocessed, self.architecture)

    def feature_map(self, frozen_features: Tensor) -> Tensor:
        """`[N, height, width, channels]`."""
        with self.scope():
            return self.network.trunk(frozen_features, self.is_training, self.architecture)

    def pool(self, feature_map: Tensor) -> Tensor:
        """`[N, features]`."""
        with self.scope():
            return self.network.pool(feature_map, self.is_training, self.architecture)

    def locate(self, feature_map: Tensor) -> Tensor | None:
        """`[N, height, width, features]`, or None if the heads cannot be applied at each location."""
        if self.network.locate is None:
            return None
        with self.scope():
            return self.network.locate(feature_map, self.is_training, self.architecture)

    @contextmanager
    def scope(self) -> Iterator[None]:
        with shared_scope(self.architecture.network), slim.arg_scope([conv_bn], folded=self.folded):
            yield


def shared_scope(name: str) -> Any:
    """A variable scope that the training and the validation model may both enter."""
    return tf.variable_scope(name, reuse=tf.AUTO_REUSE, use_resource=True)
