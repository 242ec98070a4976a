import json
import os
import signal
import socket
import threading
import time
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
from helpers import overridden, pack, refused, run, script, seeded_resnet
from hypothesis import given, settings
from hypothesis import strategies as st

from slimheads.core.settings import Recipe
from slimheads.data.records import DataSet
from slimheads.kinds.pictures.networks.catalog import NETWORKS
from slimheads.modeling.network import networks
from slimheads.modeling.runs import Run
from slimheads.support.errors import UserError
from slimheads.support.tf import tf
from slimheads.training import cluster, ports
from slimheads.training.feed import Feed
from slimheads.training.workers import Workers

# Plain descent, since Adam would hide a gradient of the wrong size. An odd batch gives the replicas unequal shares.
STEPS = "--num_steps", 3, "--optimizer", "sgd", "--schedule", "constant", "--batch_size", 7, "--evaluate_every", 3
NO_DROPOUT = "--dropout_keep_prob", 1, "--token_dropout", 0, "--l2_reg_lambda", 0.1


def free_addresses(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    addresses = [f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]
    for listener in listeners:
        listener.close()
    return addresses


def config(addresses, index, **jobs):
    return json.dumps({"cluster": {"worker": addresses, **jobs}, "task": {"type": "worker", "index": index}})


@pytest.fixture
def start_workers(tmp_path):
    """Two real processes, each with a --logdir of its own, as on two machines."""
    started, addresses = [], free_addresses(2)

    def start(*flags, second=()):
        for index in range(2):
            environment = {**os.environ, "TF_CONFIG": config(addresses, index)}
            # Nothing listens at this proxy, so workers that obeyed it would never meet.
            environment |= {"http_proxy": f"http://{free_addresses(1)[0]}", "no_proxy": "", "no_grpc_proxy": ""}
            own = "--logdir", tmp_path / f"worker{index}", *second * index
            started.append(script("train", *flags, *own, env=environment))
        return started[-2:]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def ends(processes):
    return [(process.communicate(timeout=120)[1], process.returncode) for process in processes]


def use_two_cpus(monkeypatch):
    two = tf.ConfigProto(device_count={"CPU": 2})
    monkeypatch.setattr("slimheads.training.train.find_cluster", lambda *_: cluster.mirrored(["/cpu:0", "/cpu:1"], two))


def assert_same_steps(start, one, two):
    before, expected, got = Run.open(start).values(1), Run.open(one).values(3), Run.open(two).values(3)
    assert got.keys() == expected.keys()
    for name in expected:
        assert np.allclose(got[name], expected[name], atol=2e-5), name
    assert max(np.abs(got[name] - before[name]).max() for name in got if name.startswith("heads/")) > 1e-2


def trained_alone(tmp_path, *flags):
    """Trains `start` for a step and `one` on from there. Returns the flags that repeat `one`."""
    run("train", *overridden(*flags, *STEPS, "--num_steps", 1, "--logdir", tmp_path / "start"))
    flags = *flags, *STEPS, "--init_from", tmp_path / "start"
    run("train", *flags, "--logdir", tmp_path / "one")
    return flags


@pytest.mark.parametrize("kind", ["images", "texts"])
def test_two_devices_take_the_step_of_one_on_the_joined_batch(tmp_path, captchas, texts, monkeypatch, kind):
    model = (captchas / "train.record", "--network", "shallow") if kind == "images" else (texts, *NO_DROPOUT)
    flags = trained_alone(tmp_path, "--record_path", *model)
    use_two_cpus(monkeypatch)
    assert "2 replicas" in run("train", *flags, "--logdir", tmp_path / "two").err
    assert_same_steps(tmp_path / "start", tmp_path / "one", tmp_path / "two")


def test_two_workers_train_the_default_text_model_as_one_does(tmp_path, texts, start_workers):
    flags = "--record_path", texts, *STEPS, "--folds", 0
    run("train", *flags, "--logdir", tmp_path / "one")
    assert [status for _, status in ends(start_workers(*flags))] == [0, 0]
    one, two = (Run.open(tmp_path / name).values(3)["ngrams/table"] for name in ("one", "worker0"))
    assert np.abs(one).max() > 0.01
    assert np.allclose(one, two, atol=1e-4)


def test_slices_on_three_cores_take_the_step_of_one(tmp_path, captchas, monkeypatch):
    flags = trained_alone(tmp_path, "--record_path", captchas / "train.record", "--network", "shallow")
    monkeypatch.setitem(NETWORKS, "shallow", replace(networks()["shallow"], splits_batch=True))
    monkeypatch.setattr(cluster, "cores", counted := Mock(return_value=3))
    monkeypatch.setattr(cluster, "_LEAST_SLICE", 2)
    run("train", *flags, "--logdir", tmp_path / "two")
    assert counted.call_count > 1
    assert_same_steps(tmp_path / "start", tmp_path / "one", tmp_path / "two")


@pytest.mark.parametrize("network", ["compact", "resnet18"])
@pytest.mark.slow
def test_a_run_with_batch_norm_moves_between_one_device_and_two(tmp_path, colours, monkeypatch, network):
    flags = ["--record_path", colours, "--logdir", tmp_path / "run", "--network", network, "--evaluate_every", 100]
    if network == "resnet18":
        flags += ["--weights", seeded_resnet(tmp_path / "weights.safetensors", 18)]
    run("train", *flags, "--num_steps", 1)
    use_two_cpus(monkeypatch)
    assert "Resuming from step 1" in run("train", *flags, "--num_steps", 2).err
    first, second = (Run.open(tmp_path / "run").values(step) for step in (1, 2))
    assert first.keys() == second.keys()
    assert any(not np.array_equal(first[name], second[name]) for name in first if name.endswith("moving_mean"))


def test_two_workers_take_the_step_of_one_and_only_the_chief_writes(tmp_path, texts, start_workers):
    flags = trained_alone(tmp_path, "--record_path", texts, *NO_DROPOUT)
    results = ends(start_workers(*flags))
    assert [status for _, status in results] == [0, 0], results
    assert_same_steps(tmp_path / "start", tmp_path / "one", tmp_path / "worker0")
    assert not (tmp_path / "worker1").exists()


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.slow
def test_when_a_worker_dies_the_other_says_so_and_both_resume(tmp_path, colours, start_workers):
    flags = "--record_path", colours, "--num_steps", 100_000, "--checkpoint_every", 5, "--batch_size", 8

    def wait_past(step, processes):
        while not (tmp_path / "worker0/progress.json").exists() or saved() <= step:
            assert all(process.poll() is None for process in processes), ends(processes)
            time.sleep(0.05)

    def saved():
        return Run.open(tmp_path / "worker0").progress().step

    chief, other = start_workers(*flags)
    wait_past(0, [chief, other])
    other.kill()
    [(message, status)] = ends([chief])
    assert status == 2
    assert "error: Lost the worker at 127.0.0.1:" in message
    assert "Traceback" not in message

    step = saved()
    chief, other = start_workers(*flags)
    wait_past(step, [chief, other])
    other.send_signal(signal.SIGTERM)
    for message, status in ends([chief, other]):
        assert f"Resuming from step {step}." in message
        assert f"saved at step {saved():,}." in message
        assert status == 128 + signal.SIGTERM


def test_a_worker_with_other_flags_is_refused_and_none_hangs(colours, start_workers):
    (chiefs, first), (others, second) = ends(start_workers("--record_path", colours, second=("--seed", 1)))
    assert first == second == 2
    assert "options differ from the chief's" in others
    assert "Lost" in chiefs


def test_waiting_ends_only_when_a_worker_stops_answering(monkeypatch):
    monkeypatch.setattr("slimheads.training.workers.SILENCE_SECONDS", 0.1)
    monkeypatch.setattr("slimheads.training.workers._POLL_SECONDS", 0.02)
    with socket.create_server(("127.0.0.1", 0)) as peer:
        address = f"127.0.0.1:{peer.getsockname()[1]}"
        workers = Workers.parse(config([*free_addresses(1), address], 0))
        assert workers.guarded(lambda: time.sleep(0.3) or "slow but alive") == "slow but alive"
        with pytest.raises(TimeoutError):
            workers.guarded(threading.Event().wait, seconds=0.05)
    with pytest.raises(UserError, match=f"Lost the worker at {address}"):
        workers.guarded(threading.Event().wait)
    monkeypatch.setattr(socket, "create_connection", Mock(side_effect=TimeoutError))  # As if it had lost power.
    with pytest.raises(UserError, match=f"Lost the worker at {address}"):
        workers.guarded(threading.Event().wait)


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("{worker: 1}", "malformed"),
        (config(["127.0.0.1", "127.0.0.1:2"], 0), "malformed"),
        (config(["127.0.0.1:1", "127.0.0.1:2"], 2), "worker 2, which its cluster does not list"),
        (config(["127.0.0.1:1", "127.0.0.1:1"], 0), "of its own"),
        (config([f"127.0.0.1:{port}" for port in range(1, 41)], 0), "40 replicas need"),
        (config(["127.0.0.1:1"], 0, ps=["127.0.0.1:2"]), "lists ps"),
    ],
)
def test_a_wrong_tf_config_is_explained(tmp_path, colours, monkeypatch, description, cause):
    monkeypatch.setenv("TF_CONFIG", description)
    assert cause in refused("train", "--record_path", colours, "--logdir", tmp_path)


def test_the_pipeline_refuses_a_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", config(["127.0.0.1:1", "127.0.0.1:2"], 1))
    assert "run train on each worker" in refused("run_pipeline", "--work_dir", tmp_path)
    assert not any(tmp_path.iterdir())


@settings(max_examples=8)
@given(st.integers(1, 4), st.integers(4, 20), st.integers(0, 50))
def test_the_workers_shares_make_up_the_batch(colours, count, size, step):
    def pictures(*place):
        feed = Feed(DataSet.open(colours), Recipe(optimizer="sgd", learning_rate=1, batch_size=size), None, *place)
        return [picture.tobytes() for picture in next(feed.training(step, lambda _: 0))[0]]

    assert sorted(picture for worker in range(count) for picture in pictures(worker, count)) == sorted(pictures())


def test_workers_stream_different_shards(tmp_path, colours, monkeypatch):
    monkeypatch.setattr("slimheads.data.records.SHARD_BYTES", 100_000)
    monkeypatch.setattr("slimheads.training.feed.MEMORY_BYTES", 0)
    data = pack(tmp_path / "x.record", "--images_path", colours.parent / "images").data
    seen = []
    for worker in range(2):
        batches = Feed(data, Recipe(optimizer="sgd", learning_rate=1, batch_size=80), None, worker, 2).training(
            0, lambda _: 0
        )  # A shard a batch.
        seen.append({picture.tobytes() for _ in range(2) for picture in next(batches)[0]})
    assert not seen[0] & seen[1]
    assert len(seen[0] | seen[1]) == data.count("train")


@pytest.mark.skipif(not hasattr(socket, "SO_BINDTODEVICE"), reason="only Linux can confine a port")
def test_a_loopback_workers_port_is_bound_to_the_loopback_interface():
    workers = Workers.parse(config(free_addresses(2), 0))
    server = tf.distribute.Server({"worker": [workers.address]}, start=False)
    ports.confine(workers, ports.interface_for(workers))
    server.start()
    port = int(workers.address.rpartition(":")[2])
    listeners = [one for one in psutil.Process().net_connections() if one.laddr.port == port and one.status == "LISTEN"]
    with socket.socket(fileno=os.dup(listeners[0].fd)) as listener:
        assert listener.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16).rstrip(b"\0") == b"lo"
    with tf.Graph().as_default(), tf.Session(server.target) as session:
        assert session.run(tf.constant(7)) == 7


def test_a_port_that_cannot_be_confined_opens_only_on_request(tmp_path, colours, monkeypatch):
    monkeypatch.delattr(socket, "SO_BINDTODEVICE", raising=False)
    monkeypatch.setenv("TF_CONFIG", config(free_addresses(2), 0))
    assert "--open_port" in refused("train", "--record_path", colours, "--logdir", tmp_path)
    assert ports.interface_for(Workers.from_environment(open_port=True)) is None
