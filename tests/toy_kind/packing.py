import numpy as np

from slimheads.core.task import MISSING, Head
from slimheads.data.packing.base import Labelled
from slimheads.kinds.pictures.packing import PicturePacking
from toy_kind import SCALE
from toy_kind.options import NumberOptions


class NumberPacking(PicturePacking):
    accepts = (*PicturePacking.accepts, NumberOptions)

    def claims(self):
        return self.options.numbers

    def label(self, listing):
        labels = np.array([[round(float(example.labels[0]) * SCALE)] for example in listing.examples], np.int32)
        details = {"exclusive": False, "objective": "number"}
        return Labelled((Head("number", ()),), details, labels, np.full(labels.shape, MISSING))

    def gaps(self, records, splits):
        return iter(())


PACKINGS = (NumberPacking,)
