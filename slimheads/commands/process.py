"""Settings for a command's own process. The library never applies them to a host program."""

import ctypes
import io
import logging
import os
import platform
import shlex
import subprocess
import sys
import warnings
from pathlib import Path

IN_PIPELINE = "SLIMHEADS_IN_PIPELINE"


def prepare() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # Real errors still arrive, as exceptions.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # NumPy's spinning threads would take cores from TensorFlow's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "1")  # Or the first session fixes the threads of all.
    if platform.machine().lower() in ("x86_64", "amd64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # Twice as fast, yet off by default without AVX-512.
    logging.disable(logging.WARNING)
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
        os.environ["PYTHONWARNINGS"] = "ignore"  # For worker processes.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def keep_freed_memory() -> None:
    """Stops glibc from returning each step's tensors to the system, only to fault them in again for the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * 2**20)
        ctypes.CDLL(None).mallopt(trim_threshold, 256 * 2**20)


def print_next(command: str, *arguments: str | Path) -> None:
    if IN_PIPELINE not in os.environ:
        print(f"Next: {spell(command, *arguments)}")


def spell(command: str, *arguments: str | Path) -> str:
    """A command as this user would type it: through its script in a checkout, or through `slimheads`."""
    started = Path(sys.argv[0])
    script = started.with_name(f"{command}.py")
    is_script = started.suffix == ".py" and script.exists()
    words = ["python", str(script)] if is_script else ["slimheads", command]
    return quoted(*words, *arguments)


def quoted(*words: str | Path) -> str:
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([str(word) for word in words])
