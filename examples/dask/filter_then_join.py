"""Measures the network traffic of TPC-H Q9's filter on `part`, and its join with `lineitem`.

Usage: python examples/dask/filter_then_join.py [--scale 0.1]

Three worker processes each have one partition of both tables and a simulated FPGA, whose loadable
kernel comes from a shared library. `fletchgen` and `tpchgen-cli` must be on the PATH.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import fletchgen.dask
from distributed import Client, LocalCluster, wait

WORKER_COUNT = 3
PART_COLUMNS = ["p_partkey", "p_name"]
LINEITEM_COLUMNS = ["l_partkey", "l_quantity"]


def generate_inputs(directory: Path, scale: float) -> None:
    for command in [
        f"tpchgen-cli parquet --scale-factor {scale} --tables part,lineitem --parts {WORKER_COUNT}",
        "fletchgen generate --loadable --out kernel",
        "fletchgen library add kernel --library library",
    ]:
        subprocess.run(command.split(), cwd=directory, check=True, stdout=subprocess.DEVNULL)


def distribute_table(client: Client, directory: Path, columns: list[str]) -> Any:
    """Loads one file of the table on each worker."""
    files = zip(sorted(directory.iterdir()), client.nthreads(), strict=True)
    partitions = [
        dd.read_parquet(file, columns).persist(workers=[worker]) for file, worker in files
    ]
    wait(partitions)
    return dd.concat(partitions)


def get_sent_bytes(client: Client) -> int:
    return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())


def print_transfer_row(
    client: Client, name: str, part: Any, lineitem: Any, filter_worker: str | None
) -> None:
    initial_bytes = get_sent_bytes(client)
    if filter_worker:
        part = part.repartition(npartitions=1).persist(workers=[filter_worker])
    green = part[part.p_name.str.contains("green")][["p_partkey"]].persist()
    wait(green)
    bytes_after_filter = get_sent_bytes(client)
    joined = lineitem.merge(
        green.repartition(npartitions=1), left_on="l_partkey", right_on="p_partkey"
    )
    row_count = joined.l_quantity.count().compute()
    filter_bytes = bytes_after_filter - initial_bytes
    join_bytes = get_sent_bytes(client) - bytes_after_filter
    print(f"| {name} | {filter_bytes:,} | {join_bytes:,} | {row_count:,} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=0.1, help="TPC-H's scale factor")
    scale = parser.parse_args().scale

    # A simulator is slow, so idle workers would steal its tasks, and fetch their data to do so.
    dask.config.set({"distributed.scheduler.work-stealing": False})
    cluster = LocalCluster(n_workers=WORKER_COUNT, threads_per_worker=1, dashboard_address=None)
    with tempfile.TemporaryDirectory() as temporary_directory, cluster, Client(cluster) as client:
        directory = Path(temporary_directory)
        generate_inputs(directory, scale)
        tables = (
            distribute_table(client, directory / "part", PART_COLUMNS),
            distribute_table(client, directory / "lineitem", LINEITEM_COLUMNS),
        )

        print("| Where the filter runs | Bytes moved to filter | Bytes moved to join | Rows |")
        print("|---|--:|--:|--:|")
        print_transfer_row(client, "Stock Dask", *tables, filter_worker=None)
        client.register_plugin(fletchgen.dask.Accelerate("sim", library=str(directory / "library")))
        print_transfer_row(client, "On each worker's device", *tables, filter_worker=None)
        for name, stats in fletchgen.dask.worker_stats(client).items():
            assert stats and stats["backends"]["sim"], f"worker {name} did not use its device"
        print_transfer_row(
            client,
            "On one device, with the column moved there",
            *tables,
            filter_worker=next(iter(client.nthreads())),
        )


if __name__ == "__main__":
    main()
