"""The options for pictures. Lines of print share those about files."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from slimheads.core import options as rules
from slimheads.core.options import BitDepth, FilePath, Fraction, ImageSize, Pattern, Switch, Text, option
from slimheads.data.options import PackOptions, SourceOptions
from slimheads.kinds.classes.options import ClassPackOptions, ClassTrainOptions
from slimheads.training.options import Rate

Region = Annotated[
    tuple[int, int, int, int], rules.region(8, 2**16, "LEFT,TOP,WIDTH,HEIGHT in pixels, with sides from 8")
]


@dataclass(frozen=True)
class FileSource(SourceOptions):
    title: ClassVar = "pictures"
    images_path: FilePath | None = option("a folder of named files, of class folders, or of IDX files")
    synthetic_path: FilePath | None = option("more pictures, for the training split only")
    file_column: Text | None = option("the column that names the files (default: found by its title or cells)")
    group_pattern: Pattern | None = option("files whose names share its first group stay in one split")


@dataclass(frozen=True)
class PictureSource(FileSource):
    labels_path: FilePath | None = option("a table or a list that labels the pictures")
    records_path: FilePath | None = option("another tool's TFRecords of pictures: a file, or a folder of them")
    label_pattern: Pattern | None = option("each of its groups, in a file's name, is a label")


@dataclass(frozen=True)
class FilePackOptions(PackOptions):
    title: ClassVar = "pictures"
    image_size: ImageSize | None = option("default: from the data")
    bit_depth: BitDepth | None = option("bits in use in 16-bit files (default: from the data)")


@dataclass(frozen=True)
class PicturePackOptions(FilePackOptions, ClassPackOptions):
    max_side: Annotated[int, rules.number(int, 16, 1024, "from 16 to 1024")] | None = option(
        "scale down to the area of this square (default: 448, and less for large sets)"
    )
    roi: Region | None = option("use only this region of each picture, in training and in every runtime")


@dataclass(frozen=True)
class PictureTrainOptions(ClassTrainOptions):
    title: ClassVar = "pictures"
    shift: Fraction | None = option("the largest random shift, as a fraction of the side; 0 turns it off")
    scale: Rate | None = option("the same for the size")
    rotation: Annotated[float, rules.number(float, 0, 180, "from 0 to 180")] | None = option("the same, in degrees")
    contrast: Fraction | None = option("the same for the contrast")
    flip: Switch = option("mirror left to right at random; never for characters", False)


OPTIONS = PictureSource, PicturePackOptions, PictureTrainOptions
