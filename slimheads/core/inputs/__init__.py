"""File, array or text -> what the network takes. Training and prediction both come through here.

A new kind of input is one subclass of `InputKind` and one entry in `INPUT_KINDS`.
"""

from slimheads.core.inputs.image_kind import ImageSpec
from slimheads.core.inputs.kind import BadInput, InputKind
from slimheads.core.inputs.line_kind import LineSpec
from slimheads.core.inputs.text_kind import TextSpec

INPUT_KINDS: dict[str, type[InputKind]] = {"image": ImageSpec, "line": LineSpec, "text": TextSpec}

__all__ = ["INPUT_KINDS", "BadInput", "ImageSpec", "InputKind", "LineSpec", "TextSpec"]
