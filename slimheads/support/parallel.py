"""Spreading chunks of work over all cores, in order and in bounded memory."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice, pairwise
from typing import Any, TypeVar

from slimheads.support.errors import UserError

T = TypeVar("T")
R = TypeVar("R")
_FEWEST_CHUNKS = 5  # Fewer are done sooner than other processes could start.
_MOST_WORKERS = 60  # Windows can wait on 63 handles, and the pool needs three of them.
_is_helper = threading.Event()


def cores() -> int:
    """Those that this process should use. A helper process has one, since the others have helpers of their own."""
    if _is_helper.is_set():
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def chunked(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def ahead(make: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` over endless `items`. Each result is made on a thread while the one before is in use."""
    with ThreadPoolExecutor(1) as maker:
        for current, _ in pairwise(maker.submit(make, item) for item in items):
            yield current.result()


def in_background(work: Callable[[], R]) -> Future[R]:
    """For work that may never end, where an executor's thread would hold up the program's exit."""
    result: Future[R] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result


def map_on_threads(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """A thread a core, for work that releases the interpreter's lock."""
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(function, items))


def map_on_cores(function: Callable[[T], R], chunks: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """Like `map`, in `workers` processes (default: one a core). The caller's script needs no `__main__` guard."""
    workers = min(workers or cores(), _MOST_WORKERS)
    return map(function, chunks) if workers == 1 else _in_processes(function, iter(chunks), workers)


def map_in_chunks(function: Callable[[T], R], items: Iterable[T], size: int, workers: int | None = None) -> Iterator[R]:
    """`map_on_cores` for small items, of which a process takes `size` at a time."""
    return chain.from_iterable(map_on_cores(lambda chunk: list(map(function, chunk)), chunked(items, size), workers))


@contextmanager
def helper() -> Iterator[Executor]:
    """One process, which is killed at the end of the block. Or a thread, in a process that may have no children."""
    if multiprocessing.current_process().daemon:
        with ThreadPoolExecutor(1) as thread:
            yield thread
        return
    process = _processes(1)
    try:
        yield process
    finally:
        process.shutdown(kill_workers=True)


def _processes(count: int) -> Any:
    """Fresh ones, because a fork of one that has loaded TensorFlow can deadlock."""
    from joblib.externals import loky

    return loky.ProcessPoolExecutor(
        count, initializer=_start_worker, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
    )


def _in_processes(function: Callable[[T], R], rest: Iterator[T], workers: int) -> Iterator[R]:
    first = list(islice(rest, _FEWEST_CHUNKS))
    if len(first) < _FEWEST_CHUNKS:
        yield from map(function, first)
        return
    pool = _processes(workers)
    pending: deque[Future[R]] = deque()
    try:
        for chunk in chain(first, rest):
            pending.append(pool.submit(function, chunk))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor:
        raise UserError(
            "A helper process was killed, most likely for lack of memory. Free some, or use fewer cores."
        ) from None
    finally:
        for future in pending:
            future.cancel()
        pool.shutdown()


def _start_worker(parent: int) -> None:
    import cv2

    _is_helper.set()
    sys.modules.setdefault("keras", None)  # type: ignore[arg-type]  # TensorFlow would import it, to no use.
    logging.disable(logging.WARNING)
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl+C.
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    import psutil

    psutil.Process(parent).wait()
    os._exit(1)
