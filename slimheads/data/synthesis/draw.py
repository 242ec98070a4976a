"""The drawing step."""

from pathlib import Path

from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.options import DrawOptions
from slimheads.data.synthesis import captchas, printed

_STYLES = {"captcha": captchas.generate, "print": printed.generate}


def draw(folder: Path, options: DrawOptions, watcher: Watcher = SILENT) -> None:
    """Fills `folder` with labelled characters or lines, in place of those that an earlier call drew there."""
    _STYLES[options.style](folder, options, watcher)
