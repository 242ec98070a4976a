"""The reader and the finder that ship with the package. The scripts in tools/ write their files."""

import re
from pathlib import Path
from typing import Any

_ACCENTED = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝĀĂĄĆČĎĒĖĘĚĞĪŁŃŇŐŒŘŚŞŠŤȚŪŮŰŹŻŽ"
# Printable ASCII, without the space, which readings never have.
ALPHABET = "".join(sorted({*map(chr, range(33, 127)), *_ACCENTED, *_ACCENTED.lower(), *"İıß€£¥°±µ§"}))
FOLDER = Path(__file__).parents[2] / "inference/base_reader"  # Other programs can take it as an export folder.
MODEL, NOTICE = FOLDER / "model.onnx", FOLDER / "NOTICE"
FINDER_WEIGHTS = FOLDER / "finder.npz"  # float16, for training to start from.


def notice() -> str:
    return " ".join(NOTICE.read_text("utf-8").split())


def weights() -> dict[str, Any]:
    """The reader's variables, out of its ONNX file. A copy beside it would only weigh on the light install."""
    import onnx

    values = {}
    for tensor in onnx.load(MODEL).graph.initializer:
        if found := re.match(r"((?:reader|heads)/.+)/(Conv2D|Reshape|BiasAdd)\b", tensor.name):
            value = onnx.numpy_helper.to_array(tensor)
            if found[2] == "BiasAdd":
                values[f"{found[1]}/biases"] = value
            else:
                kernel = value.transpose(2, 3, 1, 0)
                values[f"{found[1]}/weights"] = (
                    kernel if found[2] == "Conv2D" else kernel[0, 0]
                )  # The head's is a matrix.
    return values
