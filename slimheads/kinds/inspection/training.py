"""The reject score: a trained head finds the defects that it was shown, and a memory of good parts all the others."""

import json
from dataclasses import asdict, replace
from functools import reduce
from itertools import chain
from operator import itemgetter
from typing import Any, ClassVar, cast

import numpy as np
from scipy import special

from slimheads.core.task import Task, tensor_names
from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.inference.description import Description
from slimheads.kinds.classes.locations import as_map
from slimheads.kinds.classes.model import HEAT_MAP
from slimheads.kinds.classes.objective import Classes, likeliest
from slimheads.kinds.inspection import memory, thresholds
from slimheads.kinds.inspection.answers import ODDEST_FILE, REJECT_SCORE, UNFAMILIAR_SCORE, GoodClass, Inspection
from slimheads.kinds.inspection.memory import Memory
from slimheads.kinds.inspection.options import InspectionExportOptions
from slimheads.kinds.inspection.rates import Inspected, good_and_defects
from slimheads.kinds.pictures.training import ProbedNetwork
from slimheads.modeling.network import Values
from slimheads.modeling.objective import HeldOut, Tensors
from slimheads.modeling.runs import FOLD_SCOPE, Run
from slimheads.modeling.trunk import Trunk
from slimheads.support import files
from slimheads.support.errors import UserError, some
from slimheads.support.stored import npz_bytes
from slimheads.support.tf import Tensor, tf
from slimheads.training.features import Extractor

_UNFAMILIAR, _BY_FOLDS = "/unfamiliar", "/by_folds"  # Scores in a prediction, `[N, 1]`.
# Among the temperatures: what turns a distance into a score, and how many of the folds' models may reject too.
_LIMIT, _SLOPE, _OFFSET, _FOLDS = "/limit", "/slope", "/offset", "/folds"
# A gentle slope lets the memory rank the parts. A steep one leaves that to the head, except near the limit and past it.
_GENTLE, _STEEP = 0.25, 1.0
_MOST_PARTS, _FEWEST_PARTS, _SHOWN_ODD = 400, 4, 8


class Inspecting(Classes):
    export_options: ClassVar = (InspectionExportOptions,)
    keeps_fold_models: ClassVar = True
    int8_tolerance: ClassVar = 0.01  # Any more, and the threshold would not mean for that file what it says.

    @staticmethod
    def background(task: Task) -> int:
        return GoodClass.of(task).column

    def fit(self, run: Run, data: DataSet, known: Values, watcher: Watcher) -> None:
        path, has_head = run.folder / memory.FILE_NAME, self.architecture.has_head
        path.unlink(missing_ok=True)
        if not self.task.input.comes_in_files:  # Texts have no patches.
            return
        names, digests, groups, is_chosen = _good_parts(run, data)
        if not isinstance(run.network, ProbedNetwork):
            lack = f"{self.architecture.network}, unlike efficientnet, cannot learn what good parts look like"
        elif len(set(groups)) < _FEWEST_PARTS:
            lack = f"there are under {_FEWEST_PARTS} separate good parts to learn from (near-copies count as one)"
        else:
            order = np.argsort(digests)  # So that adding defects, which reorders the records, changes no memory.
            maps = np.stack(itemgetter(*order)(_patches(run, data, is_chosen, known, watcher)))
            learned = Memory.of(maps, groups[order], digests[order], run.recipe.seed, run.network.patch_power)
            files.write_whole(path, npz_bytes(vars(learned)))
            if odd := names[np.isin(digests, learned.left_out)].tolist():
                watcher.note(f"{len(odd)} of the good parts are unlike the rest, and were left out: {some(odd)}.")
            return
        if not has_head:
            raise UserError(f"Training has no defect, and {lack}, so the model would pass everything.")
        watcher.note(f"Warning: {lack}, so a new kind of defect may pass.")

    def infer(self, run: Run, inputs: Tensor, folded: bool) -> Tensors:
        trunk, remembered = Trunk(self.architecture, is_training=False, folded=folded), Memory.in_run(run.folder)
        inputs = trunk.preprocess(inputs)
        features, patches = _features(trunk, inputs) if remembered else (trunk.frozen_features(inputs), None)
        prediction = self.predict(features, False, folded) if self.architecture.has_head else {}
        for fold in range(int(self.temperatures.get(_FOLDS, 0))):
            with tf.variable_scope(FOLD_SCOPE.format(fold)):
                score = self._head_score(self.predict(features, False, folded))
            prediction[_BY_FOLDS] = tf.maximum(prediction[_BY_FOLDS], score) if fold else score
        if not (remembered and _LIMIT in self.temperatures):
            return prediction
        excess, heat = remembered.excess(patches, self.temperatures[_LIMIT])
        heat = as_map(heat)
        if prediction and self.architecture.pooling == "local":
            heat = tf.maximum(heat, prediction[HEAT_MAP])
        unfamiliar = tf.sigmoid(excess * self.temperatures[_SLOPE] + self.temperatures[_OFFSET])
        return prediction | {HEAT_MAP: heat, _UNFAMILIAR: unfamiliar}

    def outputs(self, prediction: Tensors) -> Tensors:
        unfamiliar, own = prediction.get(_UNFAMILIAR), _of_head(prediction)
        if not self.architecture.has_head:
            return self._without_head(unfamiliar, prediction[HEAT_MAP])
        outputs = super().outputs(own)
        with tf.name_scope("answer"):
            others = (prediction[name] for name in (_UNFAMILIAR, _BY_FOLDS) if name in prediction)
            outputs.setdefault(REJECT_SCORE, tf.reshape(reduce(tf.maximum, others, self._head_score(own)), [-1]))
            if unfamiliar is not None:
                outputs.setdefault(UNFAMILIAR_SCORE, tf.reshape(unfamiliar, [-1]))
        return outputs

    @property
    def _is_good(self) -> np.ndarray:
        return (np.arange(len(self.task.classes)) == self.background(self.task)).astype(np.float32)

    def _head_score(self, prediction: Tensors) -> Tensor:
        model = self.model()
        return tf.nn.relu(tf.matmul(model.probabilities(model.postprocess(prediction)), -self._is_good[:, None]) + 1)

    def _without_head(self, unfamiliar: Tensor, heat_map: Tensor) -> Tensors:
        """The usual tensors, so that one program runs any model. The good class gets what is not rejected."""
        is_good = self._is_good
        with tf.name_scope("answer"):
            familiar, score = unfamiliar * -1 + 1, tf.reshape(unfamiliar, [-1])
            probabilities = tf.matmul(familiar, is_good[None])
            heads = zip(tensor_names(self.task.sizes).values(), self.task.columns, strict=True)
            outputs = {name: tf.log(tf.matmul(familiar, is_good[None, span]) + 1e-6) for name, span in heads}
            outputs |= {"probabilities": probabilities, "classes": likeliest(probabilities + 1e-6 * is_good[None])}
        return outputs | {"heat_map": heat_map, UNFAMILIAR_SCORE: score, REJECT_SCORE: score}

    def uncalibrated(self, prediction: Tensors) -> Tensors:
        return super().uncalibrated(_of_head(prediction)) if self.architecture.has_head else {}

    def settle(
        self, run: Run, description: Description, held_out: HeldOut | None, options: Any, watcher: Watcher
    ) -> tuple[Description, dict[str, bytes]]:
        wanted = thresholds.goal(options, description.details.get("inspection") or {})
        description, beside = super().settle(run, description, held_out, options, watcher)
        inspected, remembered, temperatures = None, Memory.in_run(run.folder), dict(description.temperatures)
        if held_out:
            probabilities = replace(self, temperatures=temperatures).probabilities(held_out.uncalibrated)
            scores = (1 - probabilities[:, self.background(self.task)]).clip(0, 1)
            inspected = Inspected.of(self.task, scores, held_out.labels, held_out.groups)
        inspection = thresholds.for_head(wanted, inspected, remembered is not None, watcher)
        if wanted.max_escapes and run.fold_models():
            # The escapes were measured on these models. If any of them can reject, no more pass the exported file.
            temperatures[_FOLDS] = run.recipe.folds
        elif inspection.is_promised and run.recipe.folds:
            watcher.note("Warning: the run has not kept the models that `max_escapes` was measured on. Train it anew.")
            inspection = replace(inspection, is_promised=False)
        if run.recipe.folds and description.checkpoint != run.prefix(run.recipe.num_steps).name:
            watcher.note("Warning: the threshold suits the run's last checkpoint. This one's rates were not measured.")
            inspection = replace(inspection, held_out=None)
        if remembered:
            rate = (wanted.max_false_rejects or 0) / (2 if inspected else 1) or thresholds.FALSE_REJECTS
            temperatures[_LIMIT] = remembered.limit(rate)
            temperatures[_SLOPE] = _STEEP if thresholds.has_enough_defects(inspected) else _GENTLE
            # The limit falls on the head's threshold, so that one comparison serves both.
            temperatures[_OFFSET] = float(special.logit(np.clip(inspection.threshold, 1e-6, 1 - 1e-6)))
            beside[ODDEST_FILE] = json.dumps(remembered.ranked[:_SHOWN_ODD].tolist()).encode()
            rejected = int((remembered.log_distances >= temperatures[_LIMIT]).sum())
            good_parts = {"count": len(remembered.log_distances), "rejected": rejected}
            inspection = replace(inspection, good_parts=good_parts, has_head=self.architecture.has_head)
        if wanted.is_set:
            inspection = replace(inspection, threshold=wanted.threshold, held_out=None)
        details = description.details | {"inspection": asdict(inspection)}
        return replace(description, temperatures=temperatures, details=details), beside

    def remarks(self, description: Description) -> list[str]:
        inspection = Inspection(**description.details["inspection"])
        sentences = [f"The verdict rejects from a score of {inspection.threshold:.4g}."]
        if rates := inspection.held_out:
            sentences.append(
                f"In training, {rates['escapes_count']:,} of {rates['defects']:,} held-out defects were not "
                f"recognised, and {rates['false_rejects_count']:,} of {rates['good']:,} good parts were taken for one."
            )
        if (parts := inspection.good_parts) and not inspection.is_set:
            sentences.append(f"{parts['rejected']:,} of {parts['count']:,} held-out good parts looked unfamiliar.")
        if inspection.is_promised:
            sentences.append(f"Escapes stay under {inspection.max_escapes:.2%} with 95% confidence.")
        return [" ".join(sentences)]


def _of_head(prediction: Tensors) -> Tensors:
    return {name: tensor for name, tensor in prediction.items() if name not in (_UNFAMILIAR, _BY_FOLDS)}


def _features(trunk: Trunk, preprocessed: Tensor) -> tuple[Tensor, Tensor]:
    """From one pass: what the head takes, and the patches."""
    with trunk.scope():
        return cast(ProbedNetwork, trunk.network).with_patches(preprocessed, trunk.architecture)


def _patches(run: Run, data: DataSet, is_chosen: np.ndarray, known: Values, watcher: Watcher) -> list[np.ndarray]:
    """`[locations, features]` for each chosen example."""
    extract = Extractor(run, known, lambda trunk, inputs: _features(trunk, inputs)[1])
    maps: list[np.ndarray] = []
    with watcher.progress("Learning what good parts look like", int(is_chosen.sum())) as advance:
        for batch in chain.from_iterable(data.batches(split, 128) for split in _splits(run)):
            wanted, is_chosen = np.split(is_chosen, [len(batch.names)])
            if wanted.any():
                maps += [one.reshape(-1, one.shape[2]) for one in extract(batch.inputs[wanted])]
                advance(len(maps))
    return maps


def _good_parts(run: Run, data: DataSet) -> tuple[np.ndarray, ...]:
    """A sample of the good parts that the run trains on: names, digests, groups, and which examples they are."""
    listed = [batch for split in _splits(run) for batch in data.listings(split)]
    names, digests, labels, groups = (
        np.concatenate([getattr(batch, field) for batch in listed])
        for field in ("names", "digests", "labels", "groups")
    )
    good = np.flatnonzero(good_and_defects(data.task, labels)[0])
    is_chosen = np.isin(np.arange(len(names)), good[np.argsort(digests[good])[-_MOST_PARTS:]])
    return names[is_chosen], digests[is_chosen], groups[is_chosen], is_chosen


def _splits(run: Run) -> tuple[str, ...]:
    return ("train", "validation") if run.recipe.folds else ("train",)


OBJECTIVE = Inspecting
