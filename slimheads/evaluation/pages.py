"""HTML pages that are one file each, and fetch nothing. Users' text is escaped, and only the package's script runs."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from slimheads.core.inputs.image_files import encode_png
from slimheads.data.packing.corrections import example_id
from slimheads.support.terminal import percent

_PACKAGE = Path(__file__).parent.parent  # Templates name each other by their paths within it.


def render_page(template: Path, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (_PACKAGE / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = percent
    environment.filters["number"] = "{:,}".format
    environment.filters["picture"] = _data_url
    environment.filters["example_id"] = example_id
    script = Path(__file__).with_name("labelling.js").read_text("utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template(str(template)).render(script=script, script_hash=script_hash, **values)


def _data_url(pixels: np.ndarray) -> str:
    """A photo is shrunk and compressed, or a report of them would run to tens of megabytes."""
    if max(pixels.shape[:2]) <= 64:
        return f"data:image/png;base64,{base64.b64encode(encode_png(pixels)).decode()}"
    scale = min(1, 256 / max(pixels.shape[:2])) if len(pixels) > 64 else 1  # A line keeps its width.
    size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
    small = cv2.resize(np.ascontiguousarray(pixels[..., ::-1]), size, interpolation=cv2.INTER_AREA)
    return f"data:image/jpeg;base64,{base64.b64encode(cv2.imencode('.jpg', small)[1].tobytes()).decode()}"
