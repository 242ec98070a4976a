"""Holding back native code's standard error."""

import os
import threading

import pytest

from slimheads.support.tf import muted


def test_standard_error_returns_after_two_threads_overlap(capfd):
    has_entered, may_leave = threading.Event(), threading.Event()

    def second():
        with muted():
            has_entered.set()
            may_leave.wait()
            os.write(2, b"held back")

    thread = threading.Thread(target=second)
    with muted():
        thread.start()
        has_entered.wait()
    may_leave.set()
    thread.join()
    os.write(2, b"shown")
    assert capfd.readouterr().err == "shown"


def test_only_a_block_that_fails_shows_what_it_held_back(capfd):
    with pytest.raises(ValueError), muted():
        os.write(2, b"the cause")
        raise ValueError
    with muted():
        os.write(2, b"chatter")
    assert capfd.readouterr().err == "the cause"
