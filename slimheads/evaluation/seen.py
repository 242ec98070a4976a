"""Which examples of a data set a model was trained on."""

from dataclasses import dataclass

import numpy as np

from slimheads.core.task import SPLITS
from slimheads.data.packing.earlier import former_digests
from slimheads.data.records import SKETCH_SIZE, DataSet
from slimheads.evaluation.examples import training_records
from slimheads.inference.predictor import Predictor


@dataclass(frozen=True)
class Seen:
    digests: set[int]
    reach: float = np.inf  # Of larger digests there is no telling.
    is_sketch: bool = False

    @staticmethod
    def of(predictor: Predictor, data: DataSet) -> "Seen":
        """Without its records, a model knows only the smallest of its training digests, and no picture's look."""
        model, own_records = predictor.description, training_records(predictor)
        digests = set(model.training_sketch)
        if own_records is None:
            return Seen(digests, max(digests) if len(model.training_sketch) == SKETCH_SIZE else np.inf, is_sketch=True)
        digests |= own_records.digests(*SPLITS[: 2 if model.cross_validation else 1])
        if own_records.fingerprint != data.fingerprint:
            former = former_digests(own_records, data.digests(*SPLITS), data.contents)
            digests |= {digest for digest, before in former.items() if before in digests}
        return Seen(digests)

    def fraction_of(self, digests: set[int]) -> float:
        return len(self.digests & digests) / max(sum(digest <= self.reach for digest in digests), 1)

    def cleared(self, data: DataSet) -> set[int]:
        """The digests of the examples that it surely did not see, nor a member of their group."""
        members = [
            member
            for split in SPLITS
            for batch in data.listings(split)
            for member in zip(batch.digests.tolist(), batch.groups.tolist(), batch.near_copy_of, strict=True)
        ]
        tainted = {group for digest, group, twin in members if digest in self.digests or twin}
        return {digest for digest, group, _ in members if group not in tainted and digest <= self.reach}
