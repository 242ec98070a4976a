from dataclasses import dataclass

from slimheads.core.options import Switch, option
from slimheads.kinds.pictures.options import PicturePackOptions


@dataclass(frozen=True)
class NumberOptions(PicturePackOptions):
    title = "numbers"
    numbers: Switch = option("the labels are numbers from 0 up", False)


OPTIONS = (NumberOptions,)
