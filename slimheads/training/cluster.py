"""Where training runs: on a machine's cores, on its GPUs, or on the workers that `TF_CONFIG` lists."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from slimheads.core.watcher import Watcher
from slimheads.support.errors import UserError
from slimheads.support.parallel import cores
from slimheads.support.tf import Tensor, tf
from slimheads.training import ports
from slimheads.training.workers import Workers, lost

_NUMBERS, _BYTES = 3, 2**16  # TensorFlow fixes an exchange's shape at its first use.
_LEAST_SLICE, _LEAST_ON_A_GPU = 32, 16  # Examples, for batch norm to work on.
_MEETING_SECONDS = 60
_CUT_OFF = tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError


class Cluster:
    """This process's session and its place among the replicas. Made inside the graph that will be trained."""

    def __init__(
        self, strategy: Any, config: Any, slices: int = 1, workers: Workers | None = None, server: Any = None
    ) -> None:
        self.strategy, self._workers, self._server = strategy, workers, server
        self.slices = slices  # Parts of a batch that run side by side, on a core each.
        self.worker = workers.addresses.index(workers.address) if workers else 0
        self.worker_count = len(workers.addresses) if workers else 1
        self.replica_count = int(strategy.num_replicas_in_sync)
        self.session = tf.Session(server.target if server else "", config=config)
        if workers:
            self._numbers = tf.placeholder(tf.int64, [_NUMBERS])
            self._bytes = tf.placeholder(tf.int32, [_BYTES])
            self._chiefs_numbers, self._chiefs_bytes = self.from_chief([self._numbers, self._bytes])

    @property
    def is_chief(self) -> bool:
        return self.worker == 0

    def from_chief(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """The first replica's values, on every worker: a sum to which the others add zeros."""

        def own() -> list[Tensor]:
            is_first = tf.equal(tf.distribute.get_replica_context().replica_id_in_sync_group, 0)
            return [tf.where_v2(is_first, tensor, tf.zeros_like(tensor)) for tensor in tensors]

        with tf.name_scope("from_chief"):
            return [self.strategy.reduce("SUM", value, axis=None) for value in self.strategy.run(own)]

    def agree(self, *numbers: int, seconds: float = math.inf) -> list[int]:
        """The chief's numbers. Every worker must call it at the same point."""
        if not self._workers:
            return list(numbers)
        padded = [*numbers, *[0] * (_NUMBERS - len(numbers))]
        return self.run_together(self._chiefs_numbers, {self._numbers: padded}, seconds)[: len(numbers)].tolist()

    def broadcast(self, content: bytes) -> bytes:
        """The chief's `content`. Every worker must call it at the same point."""
        if not self._workers:
            return content
        [size] = self.agree(len(content))
        padded = np.zeros((math.ceil(size / _BYTES), _BYTES), np.uint8)
        if self.is_chief:
            padded.flat[:size] = np.frombuffer(content, np.uint8)
        chunks = [self.run_together(self._chiefs_bytes, {self._bytes: chunk}) for chunk in padded]
        return np.array(chunks, np.uint8).tobytes()[:size]

    def run_together(self, fetches: Any, feed: dict[Tensor, Any] | None = None, seconds: float = math.inf) -> Any:
        """`session.run` for what needs the other workers. Raises TimeoutError after `seconds`."""
        if not self._workers:
            return self.session.run(fetches, feed)
        try:
            return self._workers.guarded(partial(self.session.run, fetches, feed), seconds)
        except tf.errors.OpError as error:
            if (absent := self._workers.absent()) or isinstance(error, _CUT_OFF):
                raise lost(list(absent)) from error
            cause = " ".join(error.message.split())[:300]
            raise UserError(
                f"The workers failed to work together. Start them all again. TensorFlow says: {cause}"
            ) from error

    def close(self) -> None:
        if not self._workers:  # Closing would wait for an exchange with a lost worker.
            self.session.close()


def find_cluster(workers: Workers | None, batch_size: int, splits_batch: bool, watcher: Watcher) -> Cluster:
    gpus = [f"/gpu:{number}" for number in range(len(tf.config.get_visible_devices("GPU")))]
    if workers:
        return _join(workers, len(gpus), batch_size, watcher)
    if len(used := gpus[: batch_size // _LEAST_ON_A_GPU]) > 1:
        return mirrored(used, tf.ConfigProto(allow_soft_placement=True))
    if splits_batch and not gpus and batch_size >= _LEAST_SLICE * cores():
        threads = {"intra_op_parallelism_threads": 1, "inter_op_parallelism_threads": cores()}
        return Cluster(tf.distribute.get_strategy(), tf.ConfigProto(use_per_session_threads=True, **threads), cores())
    return Cluster(tf.distribute.get_strategy(), tf.ConfigProto())


def mirrored(devices: list[str], config: Any) -> Cluster:
    strategy = tf.distribute.MirroredStrategy(devices)
    return Cluster(strategy, strategy.update_config_proto(config))


def _join(workers: Workers, gpus: int, batch_size: int, watcher: Watcher) -> Cluster:
    if batch_size < (replicas := len(workers.addresses) * max(gpus, 1)):
        raise UserError(f"`batch_size` is the total, so {replicas} replicas need that many at least.")
    experimental, spec = tf.distribute.experimental, tf.train.ClusterSpec(workers.jobs)
    resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
        spec, task_type=workers.job, task_id=workers.index, num_accelerators={"GPU": gpus}
    )
    strategy = experimental.MultiWorkerMirroredStrategy(experimental.CollectiveCommunication.RING, resolver)
    config = strategy.update_config_proto(tf.ConfigProto(allow_soft_placement=True))
    ports.bypass_proxies(workers)
    interface = ports.interface_for(workers)
    try:
        server = tf.distribute.Server(spec, workers.job, workers.index, protocol="grpc", config=config, start=False)
    except tf.errors.OpError:
        raise UserError(
            f"Cannot listen at {workers.address}, this worker's place in TF_CONFIG. Is it in use?"
        ) from None
    if interface:
        ports.confine(workers, interface)
    server.start()
    reach = f"the interface {interface}" if interface else "any interface"
    watcher.note(f"Joining as {workers.address}. That port runs any graph sent to it over {reach}.")
    workers.wait_for_all(watcher)
    cluster = Cluster(strategy, config, workers=workers, server=server)
    try:
        cluster.agree(seconds=_MEETING_SECONDS)
    except TimeoutError:
        raise UserError(
            "Every address in TF_CONFIG answers, but the workers did not meet. Each needs the same list, an index of "
            "its own, and as many GPUs as the others."
        ) from None
    return cluster
