"""Where training runs: one device, several local GPUs, or the workers that `TF_CONFIG` lists."""

import json
import os
from dataclasses import dataclass, field
from typing import Any

from slimheads.errors import UserError
from slimheads.tf import tf

PEER_TIMEOUT_SECONDS = 600  # For a worker that hangs. One that dies is noticed at once.


@dataclass(frozen=True)
class Cluster:
    strategy: Any = field(default_factory=tf.distribute.get_strategy)
    config: Any = field(default_factory=tf.ConfigProto)
    worker: int = 0
    workers: int = 1
    server: Any = None

    @property
    def is_chief(self) -> bool:
        return self.worker == 0

    @property
    def replicas(self) -> int:
        return int(self.strategy.num_replicas_in_sync)

    def session(self) -> Any:
        return tf.Session(self.server.target if self.server else "", config=self.config)


def find_cluster() -> Cluster:
    """Call it inside the graph that will be trained."""
    if description := os.environ.get("TF_CONFIG"):
        return _join_workers(description)
    gpus = len(tf.config.list_physical_devices("GPU"))
    if gpus > 1:
        return mirrored([f"/gpu:{number}" for number in range(gpus)], tf.ConfigProto(allow_soft_placement=True))
    return Cluster()


def mirrored(devices: list[str], config: Any) -> Cluster:
    strategy = tf.distribute.MirroredStrategy(devices)
    return Cluster(strategy, strategy.update_config_proto(config))


def _join_workers(description: str) -> Cluster:
    try:
        value = json.loads(description)
        jobs, job, index = value["cluster"], value["task"]["type"], int(value["task"]["index"])
        addresses = [*jobs.get("chief", []), *jobs.get("worker", [])]
        worker = addresses.index(jobs[job][index])
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UserError(
            'TF_CONFIG is malformed. It should read {"cluster": {"worker": ["host:port", ...]}, '
            '"task": {"type": "worker", "index": 0}}.'
        ) from None
    experimental = tf.distribute.experimental
    strategy = experimental.MultiWorkerMirroredStrategy(experimental.CollectiveCommunication.RING)
    config = strategy.update_config_proto(tf.ConfigProto(allow_soft_placement=True))
    try:
        server = tf.distribute.Server(tf.train.ClusterSpec(jobs), job, index, protocol="grpc", config=config)
    except tf.errors.OpError:
        raise UserError(f"Cannot listen at {addresses[worker]} from TF_CONFIG. Is the port in use?") from None
    return Cluster(strategy, config, worker, len(addresses), server)
