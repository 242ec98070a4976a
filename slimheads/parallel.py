"""Spreading chunks of work over all cores, in order and in bounded memory."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from slimheads.errors import UserError

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def chunked(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def map_on_cores(function: Callable[[T], R], chunks: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """Like `map`. A few chunks are done in this process, since starting others would take longer."""
    workers = workers or cores()
    rest = iter(chunks)
    first = list(islice(rest, 5))
    if workers == 1 or len(first) < 5:
        yield from map(function, chain(first, rest))
        return
    # Spawned, because a fork of a process that has loaded TensorFlow can deadlock.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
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
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    import cv2

    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl+C.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
