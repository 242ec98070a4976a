"""The worker processes that `TF_CONFIG` lists, and whether each is still there."""

import json
import math
import os
import socket
import time
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass, replace
from typing import TypeVar

from slimheads.core.watcher import Watcher
from slimheads.support.errors import UserError, some
from slimheads.support.parallel import in_background

T = TypeVar("T")
START_SECONDS, SILENCE_SECONDS = 600, 30
_POLL_SECONDS = 1
_EXAMPLE = '{"cluster": {"worker": ["host1:2222", "host2:2222"]}, "task": {"type": "worker", "index": 0}}'


@dataclass(frozen=True)
class Workers:
    jobs: dict[str, list[str]]  # Addresses, under "chief" and "worker".
    job: str
    index: int
    open_port: bool = False  # Whether the port may listen on every interface.

    @staticmethod
    def from_environment(open_port: bool = False) -> "Workers | None":
        """None unless there are several."""
        description = os.environ.get("TF_CONFIG", "").strip()
        workers = None if description in ("", "{}") else Workers.parse(description)
        return replace(workers, open_port=open_port) if workers and len(workers.addresses) > 1 else None

    @staticmethod
    def parse(description: str) -> "Workers":
        try:
            value = json.loads(description)
            workers = Workers(dict(value["cluster"]), value["task"]["type"], int(value["task"]["index"]))
            ports = [host_and_port(address)[1] for address in workers.addresses]
            is_listed = 0 <= workers.index < len(workers.jobs.get(workers.job, ()))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UserError(f"TF_CONFIG is malformed. It should read like {_EXAMPLE}.") from None
        if others := sorted(workers.jobs.keys() - {"chief", "worker"}):
            raise UserError(f"TF_CONFIG lists {some(others)}. Training takes workers and one chief at most.")
        if not is_listed:
            raise UserError(f"TF_CONFIG's task is {workers.job} {workers.index}, which its cluster does not list.")
        if len(workers.jobs.get("chief", ())) > 1:
            raise UserError("TF_CONFIG lists several chiefs. Keep one, and list the others as workers.")
        if len(set(workers.addresses)) < len(ports) or not all(0 < port < 2**16 for port in ports):
            raise UserError("In TF_CONFIG, each worker needs a host:port of its own, with a port from 1 to 65535.")
        return workers

    @property
    def addresses(self) -> list[str]:
        """The chief's is the first."""
        return [*self.jobs.get("chief", ()), *self.jobs.get("worker", ())]

    @property
    def address(self) -> str:
        return self.jobs[self.job][self.index]

    @property
    def is_chief(self) -> bool:
        return self.address == self.addresses[0]

    def absent(self) -> dict[str, OSError]:
        errors = {address: _connection_error(address) for address in self.addresses if address != self.address}
        return {address: error for address, error in errors.items() if error}

    def wait_for_all(self, watcher: Watcher) -> None:
        missing, deadline = list(self.absent()), time.monotonic() + START_SECONDS
        if missing:
            watcher.note(f"Waiting for {some(missing)}.")
        # One that came and went is not waited for again: the first exchange reports it.
        while missing := [address for address in missing if _connection_error(address)]:
            if time.monotonic() > deadline:
                raise UserError(
                    f"{some(missing)} did not start within {START_SECONDS} s. Check its output, and the firewall."
                )
            time.sleep(0.3)

    def guarded(self, exchange: Callable[[], T], seconds: float = math.inf) -> T:
        """Waits as long as the others answer. TensorFlow alone can wait forever for a worker that is gone."""
        result = in_background(exchange)
        heard, has_exited, deadline = time.monotonic(), False, time.monotonic() + seconds
        missing: dict[str, OSError] = {}
        while not wait([result], _POLL_SECONDS).done:
            if has_exited or (missing and time.monotonic() - heard > SILENCE_SECONDS):
                raise lost(list(missing))
            if time.monotonic() > deadline:
                raise TimeoutError
            missing = self.absent()
            heard = heard if missing else time.monotonic()
            # Silence may be the network, but a refusal means that the process is gone.
            has_exited = any(isinstance(error, ConnectionRefusedError) for error in missing.values())
        return result.result()


def lost(addresses: list[str]) -> UserError:
    who = f"the worker at {some(addresses)}" if addresses else "another worker"
    return UserError(f"Lost {who}; its output may say why. Start all workers again, and they resume.")


def host_and_port(address: str) -> tuple[str, int]:
    host, port = address.rsplit(":", 1)
    return host.strip("[]"), int(port)


def _connection_error(address: str) -> OSError | None:
    try:
        socket.create_connection(host_and_port(address), timeout=3).close()
    except OSError as error:
        return error
    return None
