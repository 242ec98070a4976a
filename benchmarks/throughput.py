"""Images a second in training, beside the peers and the machine's matrix-multiply rate. Part of speed.py."""

import sys
from pathlib import Path

import common
import floors
import numpy as np
from common import Row

BATCH, STEPS = 128, 300
# train.py adds 4% of drawn non-examples, which makes 128. The peers do not augment.
_LIKE_THE_PEERS = "--batch_size", 123, "--shift", 0, "--scale", 0, "--rotation", 0, "--contrast", 0
# The peers keep their own thread settings, and get the allocator's and oneDNN's that train.py makes for itself.
_FAIR = (
    *("-u", "OPENBLAS_NUM_THREADS", "-u", "TF_OVERRIDE_GLOBAL_THREADPOOL", "TF_ENABLE_ONEDNN_OPTS=1"),
    *("MALLOC_MMAP_THRESHOLD_=33554432", "MALLOC_TRIM_THRESHOLD_=268435456"),
)


def size_of(network: str) -> tuple[int, float]:
    """Trained weights, and the gigaflops in convolutions and dense layers that training on one image needs."""
    from slimheads import Model
    from slimheads.support.tf import tf

    with tf.Graph().as_default() as graph:
        model = Model(False, {"digits": 10, "letters": 24}, network=network, router=network == "compact", none=True)
        model.predict(model.preprocess(tf.placeholder(tf.uint8, [1, 28, 28, 3])))
        weights = sum(variable.shape.num_elements() for variable in tf.trainable_variables())
    products = floors.multiply_adds(graph)
    return weights, 2 * (3 * sum(products) - products[0]) / 1e9  # The first layer passes no gradient on.


def own_rate(records: Path, batch: int, steps: int, *flags: object) -> float:
    logdir = records.parent / "throughput"
    common.train(records, logdir, "--num_steps", steps, "--evaluate_every", steps, "--checkpoint_every", steps, *flags)
    times = common.step_times(logdir)
    (first, started), (last, ended) = times[len(times) // 10], times[-1]  # Past the warm-up, as for the peers.
    return batch * (last - first) / (ended - started)


def peer_rate(python: str, name: str, weights: int, *mode: str) -> float:
    script = Path(__file__).with_name(f"peer_{name}.py")
    rate, count = common.measure("env", *_FAIR, python, script, BATCH, STEPS, *mode).output.split()
    if int(count) != weights:
        sys.exit(f"{script} has {count} weights and compact has {weights}. Make them the same network again.")
    return float(rate)


def rows(records: Path, torch_python: str, runs: int) -> list[Row]:
    """The contenders take turns, so that a slow minute on the machine hits them all."""
    sizes = {network: size_of(network) for network in ("compact", "vgg6")}
    rounds = [
        (
            own_rate(records, BATCH, STEPS + 30, "--optimizer", "adam", *_LIKE_THE_PEERS),
            *(peer_rate(torch_python, "torch", sizes["compact"][0], mode) for mode in ("eager", "compiled")),
            peer_rate(sys.executable, "keras", sizes["compact"][0]),
            own_rate(records, 64, 50, "--network", "vgg6", "--norouter"),
            floors.matmul_gigaflops(),
        )
        for _ in range(runs)
    ]
    print("Rounds:", np.round(rounds).tolist(), file=sys.stderr)
    compact, eager, compiled, keras, vgg6, machine = np.median(rounds, axis=0)
    peers = f"PyTorch {eager:,.0f}, compiled {compiled:,.0f}, Keras {keras:,.0f}"
    ratio = f"{compact / max(eager, compiled, keras):.2f} times the fastest"
    result = [Row(f"Images a second: `compact`, Adam, batch {BATCH}", f"{compact:,.0f}", runs, peers, ratio)]
    for network, rate in (("compact", compact), ("vgg6", vgg6)):
        used = rate * sizes[network][1]
        against = f"matrix multiply, {machine:.0f} GFLOP/s"
        result.append(
            Row(f"Arithmetic rate, `{network}`", f"{used:.0f} GFLOP/s", runs, against, f"{used / machine:.0%}")
        )
    return result
