"""A Ray cluster of our own on loopback: two nodes, of which one dies."""

import os
import socket
from unittest.mock import patch

import polars as pl
import pytest
from logs import FLAGS, course
from polars.testing import assert_frame_equal

from ordinate.model import new_rows

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

pytest.importorskip("ray")

import ray
from ray.cluster_utils import Cluster

import ordinate
from ordinate.cluster import driver, tasks

NODE = {"node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}


@pytest.fixture(scope="module")
def cluster():
    quickly = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 0}  # notice a death
    head = NODE | {"num_cpus": 1, "include_dashboard": False, "_system_config": quickly}
    # Even with usage statistics off, that process asks clouds' metadata addresses where it runs.
    with patch("ray._private.node.Node.start_api_server"):
        # An exit hook would keep its gRPC client, which a later fork would free, and die of.
        made = Cluster(initialize_head=True, head_node_args=head, shutdown_at_exit=False)
    yield made
    made.shutdown()


@pytest.fixture
def doomed(cluster, monkeypatch):
    """A second node, which is killed once a few results have come back."""
    node, result, seen = cluster.add_node(num_cpus=1, **NODE), tasks._result, []

    def watched(task):
        seen.append(result(task))
        if len(seen) == 4:
            cluster.remove_node(node, allow_graceful=False)
        return seen[-1]

    monkeypatch.setattr(tasks, "_result", watched)
    return seen


def test_an_address_with_no_cluster_is_refused_at_once(command, run):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unused.getsockname()[1]}", "local"):
            code, _, message = command("predict", run.path, run.path / "oof.csv", "--ray", address)
            assert (code, "ray start" in message) == (2, True)


def test_shards_come_back_whole_and_in_order(cluster, doomed, run, simulate, tmp_path, monkeypatch):
    monkeypatch.setattr(new_rows, "_BATCH_ROWS", 20)
    (tmp_path / "in").mkdir()
    for shard in range(5):
        simulate(50, seed=shard).write_parquet(tmp_path / f"in/{shard}.parquet")
    ordinate.predict(run, tmp_path / "in", out=tmp_path / "ray", ray=cluster.address, flags=True)
    assert len(doomed) == 15
    assert_frame_equal(
        pl.read_parquet(tmp_path / "ray/*.parquet"),
        run.predict(tmp_path / "in", flags=True),
        abs_tol=1e-4,
    )


def test_a_fit_of_texts_and_events_equals_the_local_one(cluster, doomed, fit, simulate):
    table, log = course(60)
    options = FLAGS | {"events": log, "folds": 2}
    table = table.hstack(simulate(60).select("answer"))
    remote, local = fit(table, ray=cluster.address, **options), fit(table, **options)
    assert len(doomed) > 15
    assert_frame_equal(remote.oof, local.oof, abs_tol=1e-3)


def test_a_gpu_gets_a_new_process_for_each_task_and_heads_get_none(cluster):
    """The GPUs are only Ray's count of them."""

    def whereabouts():
        return os.getpid(), ray.get_gpu_ids()

    node = cluster.add_node(num_cpus=1, num_gpus=2, **NODE)
    with driver.connect(cluster.address, "auto") as executor:
        assert (executor.device, executor.slots) == ("cuda", 2)
        processes, gpus = zip(*executor._network_tasks.map(whereabouts, [()] * 3), strict=True)
        assert (len(set(processes)), set(map(len, gpus))) == (3, {1})
        assert (
            len({process for process, _ in executor._batch_tasks.map(whereabouts, [()] * 3)}) == 1
        )
        assert [gpus for _, gpus in executor._head_tasks.map(whereabouts, [()])] == [[]]
    cluster.remove_node(node)
