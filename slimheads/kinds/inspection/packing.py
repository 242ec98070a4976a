"""Packing for inspection: classes, of which one is the good one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from slimheads.data.packing.base import Labelled, Records
from slimheads.data.packing.splits import TRAIN
from slimheads.data.sources.examples import Listing
from slimheads.kinds.classes.packing import ClassPacking
from slimheads.kinds.inspection.options import InspectionPackOptions
from slimheads.kinds.inspection.rates import good_and_defects
from slimheads.kinds.pictures.packing import PicturePacking
from slimheads.kinds.texts.packing import TextPacking
from slimheads.support.errors import UserError, some


class _WithGoodClass(ClassPacking):
    options: Any

    def claims(self) -> bool:
        return self.options.good_class is not None and super().claims()  # type: ignore[safe-super]

    def label(self, listing: Listing) -> Labelled:
        labelled, good_class = super().label(listing), self.options.good_class
        owners = [head.name for head in labelled.heads if good_class in head.classes]
        if not owners:
            classes = [name for head in labelled.heads for name in head.classes]
            raise UserError(f"`good_class` is '{good_class}', but the classes are {some(classes, 12)}.")
        if len(owners) > 1:
            raise UserError(f"Both {some(owners, 2)} have the class '{good_class}'. Choose one with `label_columns`.")
        return replace(labelled, details=labelled.details | {"good_class": good_class})


class PictureInspection(_WithGoodClass, PicturePacking):
    accepts: ClassVar = (*PicturePacking.accepts, InspectionPackOptions)
    takes_one_class: ClassVar = True

    def only_class(self) -> str | None:
        return self.options.good_class


class TextInspection(_WithGoodClass, TextPacking):
    accepts: ClassVar = (*TextPacking.accepts, InspectionPackOptions)

    def gaps(self, records: Records, splits: np.ndarray) -> Iterator[str]:
        if not good_and_defects(records.task, records.labels[splits == TRAIN])[1].any():
            raise UserError("Training has no defect, so the model would pass everything. Give it some defects.")
        return super().gaps(records, splits)


PACKINGS = PictureInspection, TextInspection
