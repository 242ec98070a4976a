import numpy as np

from slimheads.modeling.objective import Measurements, Objective
from slimheads.modeling.trunk import Trunk, shared_scope
from slimheads.support.tf import slim, tf
from toy_kind import SCALE


class Regression(Objective):
    def predict(self, frozen_features, is_training, folded=False):
        trunk = Trunk(self.architecture, is_training, folded)
        features = trunk.pool(trunk.feature_map(frozen_features))
        with shared_scope("number"):
            return {"number": slim.fully_connected(features, 1, activation_fn=None, scope="out")}

    def loss(self, prediction, labels, recipe, counts):
        return tf.reduce_mean(tf.square(self.measures(prediction, labels)["errors"]))

    def outputs(self, prediction):
        return prediction

    def measures(self, prediction, labels):
        return {"errors": prediction["number"] - tf.cast(labels, tf.float32) / SCALE}

    def score(self, batches, recipe, counts):
        errors = np.abs(np.concatenate([batch["errors"] for batch in batches]))
        return Measurements(float(np.mean(errors < 0.1)), 1 / (1 + float(errors.mean())), {"error": errors.mean()})


OBJECTIVE = Regression
