"""The reader that ships with the package. tools/train_base_reader.py writes both files."""

from pathlib import Path

ALPHABET = "".join(map(chr, range(33, 127)))  # Printable ASCII. Readings have no spaces.
MODEL = Path(__file__).with_name("model.onnx")
WEIGHTS = Path(__file__).with_name("weights.npz")  # float16, for training to start from.
