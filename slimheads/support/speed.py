"""Settings that make training faster, for commands and for programs that call the library."""

import ctypes
import os
import platform
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


def configure_tensorflow() -> None:
    """TensorFlow reads these when it is first imported or used. What the user has set stays."""
    os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "1")  # Or the first session fixes the threads of all.
    os.environ.setdefault("TF2ONNX_CATCH_ERRORS", "FALSE")  # Or it copies the whole graph before each of its passes.
    if platform.machine().lower() in ("x86_64", "amd64"):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # Twice as fast, yet off by default without AVX-512.


def keep_freed_memory() -> None:
    """Stops glibc from returning each step's tensors to the system, only to fault them in again for the next."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)


def one_blas_thread() -> AbstractContextManager[object]:
    """For work that has its own threads, from which NumPy's spinning ones would take the cores."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def never_alone(run: Callable[[Any], dict[str, Any]], batch: Any) -> dict[str, Any]:
    """`run(batch)` for a graph with variables, in which a single input is run twice over.

    For a batch of one, TensorFlow leaves such weights in a layout that has only oneDNN's reference kernels, which are
    a hundred times slower (github.com/tensorflow/tensorflow/pull/62646).
    """
    return run(batch) if len(batch) != 1 else {name: value[:1] for name, value in run(batch[[0, 0]]).items()}
