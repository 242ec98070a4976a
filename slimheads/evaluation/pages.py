"""HTML pages that work offline. Users' text is escaped, and only the package's script runs."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2

from slimheads.data.packing.corrections import example_id
from slimheads.support.terminal import percent

_PACKAGE = Path(__file__).parent.parent  # Templates name each other by their paths within it.
_SCRIPTS = "viewer", "table", "work", "labelling"


def render_page(template: Path, scope: str, **values: Any) -> str:
    """Pages with the same `scope` share the labels that the browser stores."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (_PACKAGE / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = percent
    environment.filters["number"] = "{:,}".format
    environment.filters["example_id"] = example_id
    script = "".join(Path(__file__).with_name(f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template(str(template)).render(scope=scope, script=script, script_hash=script_hash, **values)
