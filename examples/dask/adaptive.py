"""Compares a fixed-size pool with accelerated workers that add CPU workers during a burst.

Usage: python examples/dask/adaptive.py FILE.parquet --accelerated-price 1.65 --cpu-price 0.10

The file has a column `string`, as written by `write-workload`. Prices are per worker per
hour. The baseline workers use the back end that FLETCHGEN_BACKEND names.
"""

import argparse
import itertools
import logging
import time
from typing import Any

import dask.dataframe as dd
from distributed import Adaptive, Client, Nanny, Scheduler, SpecCluster

BASELINE_WORKERS = ["baseline-0"]
MAX_ADDED_WORKERS = 2
LOW_LOAD_SECONDS = 5
POLL_INTERVAL_SECONDS = 0.1
TIMEOUT_SECONDS = 120


class BaselinePreservingAdaptive(Adaptive):
    """Dask's adaptive scaling, except that it never closes a baseline worker."""

    async def workers_to_close(self, target: int) -> list[str]:
        idle = await super().workers_to_close(target=0)
        return [name for name in idle if name not in BASELINE_WORKERS][: len(self.plan) - target]


class LoadGenerator:
    """Runs queries, and accumulates the running time of the CPU workers."""

    def __init__(self, client: Client, file: str) -> None:
        self.client, self.table = client, dd.read_parquet(file)
        self.query_counter = itertools.count(1)
        self.start = self.last_sample_time = time.monotonic()
        self.cpu_seconds, self.peak_added_count = 0.0, 0

    def build_query(self) -> Any:
        # Each pattern is unique, since Dask deduplicates identical queries.
        pattern = f"(?i)teratide\\s+diving|x{next(self.query_counter)}y"
        return self.table.string.str.contains(pattern).sum()

    def count_added_workers(self) -> int:
        return len(self.client.nthreads()) - len(BASELINE_WORKERS)

    def wait_until(self, condition: Any) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert time.monotonic() < deadline, "timed out waiting for the cluster"
            time.sleep(POLL_INTERVAL_SECONDS)
            now, added_count = time.monotonic(), self.count_added_workers()
            self.cpu_seconds += added_count * (now - self.last_sample_time)
            self.last_sample_time = now
            self.peak_added_count = max(self.peak_added_count, added_count)

    def run_low_load(self) -> None:
        """Runs one query per second."""
        for _ in range(LOW_LOAD_SECONDS):
            end = time.monotonic() + 1
            self.build_query().compute()
            self.wait_until(lambda end=end: time.monotonic() > end)

    def run_burst(self, query_count: int) -> float:
        start, futures = (
            time.monotonic(),
            self.client.compute([self.build_query() for _ in range(query_count)]),
        )
        self.wait_until(lambda: all(future.done() for future in futures))
        self.client.gather(futures)
        return time.monotonic() - start


def run_scenario(is_adaptive: bool, arguments: argparse.Namespace) -> None:
    options = {"nthreads": 1, "host": "127.0.0.1", "silence_logs": logging.ERROR}
    worker = {"cls": Nanny, "options": options}
    baseline = {"cls": Nanny, "options": options | {"preload": ["fletchgen.dask"]}}
    scheduler = {"cls": Scheduler, "options": {"host": "127.0.0.1", "dashboard_address": None}}
    cluster = SpecCluster(
        dict.fromkeys(BASELINE_WORKERS, baseline), scheduler, worker, silence_logs=logging.ERROR
    )
    with cluster, Client(cluster) as client:
        max_worker_count = len(BASELINE_WORKERS) + MAX_ADDED_WORKERS
        if is_adaptive:
            cluster.adapt(
                BaselinePreservingAdaptive,
                minimum=len(BASELINE_WORKERS),
                maximum=max_worker_count,
                interval="250ms",
                target_duration="500ms",
            )
        else:
            cluster.scale(max_worker_count)
        client.wait_for_workers(len(BASELINE_WORKERS) if is_adaptive else max_worker_count)

        load = LoadGenerator(client, arguments.file)
        load.run_low_load()
        burst_seconds = load.run_burst(arguments.burst)
        load.run_low_load()
        load.wait_until(lambda: not is_adaptive or load.count_added_workers() == 0)
        names = client.run(lambda dask_worker: dask_worker.name).values()
        assert set(BASELINE_WORKERS) <= set(names), "a baseline worker was closed"

    baseline_seconds = len(BASELINE_WORKERS) * (load.last_sample_time - load.start)
    cost = (
        baseline_seconds * arguments.accelerated_price + load.cpu_seconds * arguments.cpu_price
    ) / 3600
    name = "Adaptive" if is_adaptive else "Sized for the peak"
    query_count = next(load.query_counter) - 1
    print(
        f"| {name} | {load.peak_added_count} | {burst_seconds:.1f} | {baseline_seconds:.0f} | {load.cpu_seconds:.0f} | {1000 * cost / query_count:.4f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--accelerated-price", type=float, required=True)
    parser.add_argument("--cpu-price", type=float, required=True)
    parser.add_argument("--burst", type=int, default=200, help="the number of queries in the burst")
    arguments = parser.parse_args()
    print("| Pool | CPU workers | Burst, s | Accelerated, s | CPU, s | Cost of 1,000 queries |")
    print("|---|--:|--:|--:|--:|--:|")
    for is_adaptive in [True, False]:
        run_scenario(is_adaptive, arguments)


if __name__ == "__main__":
    main()
