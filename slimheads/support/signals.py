"""Holding Ctrl+C and SIGTERM back until the work in hand is safe."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_ECHO_SECONDS = 3  # A terminal and a parent process may each pass on the same signal.


@contextmanager
def stop_requests(can_insist: bool = False) -> Iterator[list[int]]:
    """Collects the signals' numbers in a list instead of acting on them. With `can_insist`, a later one interrupts.

    Off the main thread, where Python allows no handlers, the list stays empty.
    """
    received: list[int] = []
    first_time = math.inf

    def collect(number: int, _: object) -> None:
        nonlocal first_time
        received.append(number)
        first_time = min(first_time, time.monotonic())
        if can_insist and time.monotonic() - first_time > _ECHO_SECONDS:
            raise KeyboardInterrupt

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, collect) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """A signal that arrives within the block takes effect when the block is done."""
    with stop_requests() as received:
        yield
    if received:
        pass_on(received[0])


def pass_on(number: int) -> None:
    """Gives a signal that was held back to the program's own handler."""
    signal.raise_signal(number)
