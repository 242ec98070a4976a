"""The options for lines of print."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from slimheads.core import options as rules
from slimheads.core.options import FilePath, option
from slimheads.data.options import Alphabet
from slimheads.kinds.pictures.options import FilePackOptions, FileSource
from slimheads.training.options import TeachingOptions


@dataclass(frozen=True)
class LineSource(FileSource):
    title: ClassVar = "lines of print"
    strings_path: FilePath | None = option("a table with each picture's text (file,text), or a folder of text files")


@dataclass(frozen=True)
class LinePackOptions(FilePackOptions):
    title: ClassVar = "lines of print"
    print_in: Annotated[str, rules.one_of("crops", "frames")] | None = option(
        "whether a finder must cut out the lines (default: by trial)"
    )
    alphabet: Alphabet | None = option("the only characters that may be read; others make a reading uncertain")


@dataclass(frozen=True)
class LineTrainOptions(TeachingOptions):
    title: ClassVar = "lines of print, with `unlabelled_path`"
    pattern: Annotated[tuple[str, ...], rules.repeated(rules.TEXT, "patterns")] | None = option(
        "the format that the teacher's readings must have, one for each line"
    )


OPTIONS = LineSource, LinePackOptions, LineTrainOptions
