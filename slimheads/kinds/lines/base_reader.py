"""The reader and the finder that ship with the package. The scripts in tools/ write their files."""

from pathlib import Path

_ACCENTED = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝĀĂĄĆČĎĒĖĘĚĞĪŁŃŇŐŒŘŚŞŠŤȚŪŮŰŹŻŽ"
# Printable ASCII, without the space, which readings never have.
ALPHABET = "".join(sorted({*map(chr, range(33, 127)), *_ACCENTED, *_ACCENTED.lower(), *"İıß€£¥°±µ§"}))
FOLDER = Path(__file__).parents[2] / "inference/base_reader"  # Other programs can take it as an export folder.
MODEL, NOTICE = FOLDER / "model.onnx", FOLDER / "NOTICE"
WEIGHTS, FINDER_WEIGHTS = FOLDER / "weights.npz", FOLDER / "finder.npz"  # float16, for training to start from.
