"""Real clusters of separate processes on loopback, with a stock scheduler and client."""

import os
import subprocess
import sys
import time
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import psutil
import pytest
from distributed import Client, futures_of

import fletchgen.dask

FLETCHGEN = Path(__file__).parents[3] / "target/debug/fletchgen"
LINES = ["a Taxi, a Taxi", None, "Taxi", "né Taxi\tTaxi", ""]
PATTERN = r"Taxi.*\sTaxi"


class Cluster:
    def __init__(self, directory):
        self.directory, self.processes = directory, {}
        (directory / "absent").mkdir()
        (directory / "absent/fletchgen.py").write_text("raise ImportError")
        self.start_process(
            "scheduler", "scheduler", "--port", "0", "--no-dashboard", has_package=False
        )
        self.client = Client(scheduler_file=str(directory / "scheduler.json"), timeout=60)

    def start_process(self, name, *arguments, has_package=True, **variables):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
        environment = os.environ | variables | ({} if has_package else {"PYTHONPATH": "absent"})
        self.processes[name] = subprocess.Popen(command, cwd=self.directory, env=environment)

    def add_workers(self, *arguments, **workers):
        for name, settings in workers.items():
            flags = ["--name", name, "--nthreads", "1", "--no-nanny", "--no-dashboard"]
            self.start_process(name, "worker", *flags, *arguments, **settings)
        self.client.wait_for_workers(len(self.processes) - 1, timeout=120)

    def get_backends(self):
        stats = fletchgen.dask.worker_stats(self.client)
        return {name: counts and list(counts["backends"]) for name, counts in stats.items()}


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    cluster.client.close()
    for process in cluster.processes.values():
        process.kill()
        process.wait()


def create_query(partition_count, partition_row_count, delay_seconds=0.0):
    """Returns a Dask query for the matching rows, and the result of stock pandas."""
    frame = pd.DataFrame(
        {"line": pd.array(LINES * (partition_count * partition_row_count // 5), "string")}
    )
    table = dd.from_pandas(frame, partition_count)
    table = table.map_partitions(
        lambda partition: time.sleep(delay_seconds) or partition, meta=frame[:0]
    )
    return table[table.line.str.contains(PATTERN)], frame[frame.line.str.contains(PATTERN)]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_mixed_worker_pool_matches_stock_pandas(cluster, tmp_path):
    for arguments in ["generate --loadable --banks 2 --bus-width 64 -o any", "library add any"]:
        environment = os.environ | {"FLETCHGEN_LIBRARY": "shared"}
        subprocess.run([FLETCHGEN, *arguments.split()], cwd=tmp_path, env=environment, check=True)
    cluster.client.register_plugin(fletchgen.dask.Accelerate(library="shared"))
    cluster.add_workers(fpga={"FLETCHGEN_BACKEND": "sim"}, cpu={}, plain={"has_package": False})

    query, expected = create_query(12, 10_000, delay_seconds=0.2)
    pd.testing.assert_frame_equal(query.compute(), expected)
    assert cluster.get_backends() == {"fpga": ["sim"], "cpu": ["cpu"], "plain": None}

    cluster.client.unregister_worker_plugin("fletchgen")
    before = fletchgen.dask.worker_stats(cluster.client)
    pd.testing.assert_frame_equal(create_query(3, 10_000)[0].compute(), expected[:12_000])
    assert fletchgen.dask.worker_stats(cluster.client) == before
    assert fletchgen.dask.blocksize(300 << 20, cluster.client) == 50 << 20


def test_killed_worker_does_not_change_result(cluster):
    cluster.add_workers("--preload", "fletchgen.dask", killed={}, other={})
    query, expected = create_query(20, 10_000, delay_seconds=0.2)
    persisted = query.persist()
    wait_until(lambda: cluster.get_backends()["killed"])
    cluster.processes["killed"].kill()
    assert not all(future.done() for future in futures_of(persisted))
    pd.testing.assert_frame_equal(persisted.compute(), expected)
    assert cluster.get_backends() == {"other": ["cpu"]}


def test_device_failure_does_not_change_result(cluster):
    cluster.add_workers("--preload", "fletchgen.dask", fpga={"FLETCHGEN_BACKEND": "ghdl"})
    query, expected = create_query(8, 50, delay_seconds=0.3)
    persisted = query.persist()
    wait_until(lambda: cluster.get_backends()["fpga"])
    for simulator in psutil.Process(cluster.processes["fpga"].pid).children(recursive=True):
        simulator.kill()
    pd.testing.assert_frame_equal(persisted.compute(), expected)
    stats = fletchgen.dask.worker_stats(cluster.client)["fpga"]
    assert stats["accelerated"] >= 1 and stats["declined"] >= 1, stats
