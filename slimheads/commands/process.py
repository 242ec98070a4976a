"""Settings for a command's own process. The library never applies them to a host program."""

import gc
import io
import logging
import os
import shlex
import subprocess
import sys
import warnings
from pathlib import Path

from slimheads.commands.console import say

_OBJECTS_A_COLLECTION = 100_000  # At Python's 700, a tenth of a short command goes on looking for garbage.


def prepare() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # Real errors still arrive, as exceptions.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # NumPy's spinning threads would take cores from TensorFlow's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # TensorFlow goes on without Keras, which slimheads never uses and which takes a quarter of its import.
    sys.modules.setdefault("keras", None)  # type: ignore[arg-type]
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    logging.disable(logging.WARNING)
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
        os.environ["PYTHONWARNINGS"] = "ignore"  # For worker processes.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_next(command: str, *arguments: str | Path) -> None:
    say(f"Next: {spell(command, *arguments)}")


def spell(command: str, *arguments: str | Path) -> str:
    """A command as this user would type it: through its script in a checkout, or through `slimheads`."""
    started = Path(sys.argv[0])
    script = started.with_name(f"{command}.py")
    is_script = started.suffix == ".py" and script.exists()
    words = ["python", str(script)] if is_script else ["slimheads", command]
    return quoted(*words, *arguments)


def quoted(*words: str | Path) -> str:
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([str(word) for word in words])
