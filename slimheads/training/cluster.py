"""Where training runs: on one device, on several local GPUs, or on the workers that `TF_CONFIG` lists."""

import os
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from slimheads.errors import UserError
from slimheads.parallel import cores
from slimheads.tf import Tensor, tf
from slimheads.training.workers import Workers, lost
from slimheads.watcher import Watcher

_NUMBERS = 4  # TensorFlow fixes an exchange's shape at its first use.
_LEAST_SLICE = 32  # Batch norm needs as many examples.
_CUT_OFF = tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError


class Cluster:
    """This process's session and its place among the replicas. Made inside the graph that will be trained."""

    def __init__(self, strategy: Any, config: Any, workers: Workers | None = None, server: Any = None) -> None:
        self.strategy, self._config, self._workers, self._server = strategy, config, workers, server
        self.worker = workers.addresses.index(workers.address) if workers else 0
        self.worker_count = len(workers.addresses) if workers else 1
        self.replica_count = int(strategy.num_replicas_in_sync)
        if workers:
            self._numbers = tf.placeholder(tf.int64, [_NUMBERS])
            self._chiefs_numbers = self.from_chief([self._numbers])[0]

    @property
    def is_chief(self) -> bool:
        return self.worker == 0

    @cached_property
    def session(self) -> Any:
        return tf.Session(self._server.target if self._server else "", config=self._config)

    def split_among_cores(self, batch_size: int) -> int:
        """How many slices of a batch to run side by side, on a core each. Call it before the session is used."""
        if self.replica_count > 1 or _gpus() or batch_size < _LEAST_SLICE * cores():
            return 1
        self._config.intra_op_parallelism_threads, self._config.inter_op_parallelism_threads = 1, cores()
        self._config.use_per_session_threads = True
        return cores()

    def from_chief(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """The first replica's values, on every worker: a sum to which the others add zeros."""

        def own() -> list[Tensor]:
            is_first = tf.equal(tf.distribute.get_replica_context().replica_id_in_sync_group, 0)
            return [tf.where_v2(is_first, tensor, tf.zeros_like(tensor)) for tensor in tensors]

        with tf.name_scope("from_chief"):
            return [self.strategy.reduce("SUM", value, axis=None) for value in self.strategy.run(own)]

    def agree(self, *numbers: int) -> list[int]:
        """The chief's numbers. Every worker must call it at the same point."""
        if not self._workers:
            return list(numbers)
        padded = [*numbers, *[0] * (_NUMBERS - len(numbers))]
        return self.run_together(self._chiefs_numbers, {self._numbers: padded})[: len(numbers)].tolist()

    def run_together(self, fetches: Any, feed: dict[Tensor, Any] | None = None) -> Any:
        """`session.run` for what needs the other workers."""
        if not self._workers:
            return self.session.run(fetches, feed)
        try:
            return self._workers.guarded(partial(self.session.run, fetches, feed))
        except tf.errors.OpError as error:
            if (absent := self._workers.absent()) or isinstance(error, _CUT_OFF):
                raise lost(list(absent)) from error
            raise

    def close(self) -> None:
        if not self._workers:  # Closing would wait for an exchange with a lost worker.
            self.session.close()


def find_cluster(watcher: Watcher) -> Cluster:
    if description := os.environ.get("TF_CONFIG"):
        workers = Workers.parse(description)
        if len(workers.addresses) > 1:
            return _join(workers, watcher)
    if len(gpus := _gpus()) > 1:
        return mirrored(gpus, tf.ConfigProto(allow_soft_placement=True))
    return Cluster(tf.distribute.get_strategy(), tf.ConfigProto())


def mirrored(devices: list[str], config: Any) -> Cluster:
    strategy = tf.distribute.MirroredStrategy(devices)
    return Cluster(strategy, strategy.update_config_proto(config))


def _gpus() -> list[str]:
    return [f"/gpu:{number}" for number in range(len(tf.config.get_visible_devices("GPU")))]


def _join(workers: Workers, watcher: Watcher) -> Cluster:
    experimental, spec = tf.distribute.experimental, tf.train.ClusterSpec(workers.jobs)
    resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
        spec, task_type=workers.job, task_id=workers.index, num_accelerators={"GPU": len(_gpus())}
    )
    strategy = experimental.MultiWorkerMirroredStrategy(experimental.CollectiveCommunication.RING, resolver)
    config = strategy.update_config_proto(tf.ConfigProto(allow_soft_placement=True))
    try:
        server = tf.distribute.Server(spec, workers.job, workers.index, protocol="grpc", config=config)
    except tf.errors.OpError:
        raise UserError(
            f"Cannot listen at {workers.address}, this worker's place in TF_CONFIG. Is it in use?"
        ) from None
    workers.wait_for_all(watcher)
    return Cluster(strategy, config, workers, server)
