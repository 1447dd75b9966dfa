"""Times pandas and Dask, stock and accelerated, on the thesis's table.

Usage: python bench/dataframes.py query|calls|pool

`query` is the thesis's query, `calls` single calls of all sizes, and `pool` a cluster with 0 to 3
of 3 workers accelerated. It needs `cargo build --release`, and the Python package's `dask` extra.
"""

import argparse
import itertools
import logging
import re
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import fletchgen.dask
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, Nanny, Scheduler, SpecCluster

WRITE_WORKLOAD = Path(__file__).parent.parent / "target/release/write-workload"
ROW_COUNT = 4_096_000
ROW_GROUP_SIZE = 16_000
WORKER_COUNT = 3

CALLS: list[tuple[str, str, dict[str, Any]]] = [
    ("contains", "Taxi", {"regex": False}),
    ("contains", "a", {}),
    ("match", "[a-f]", {}),
    ("contains", "Taxi.*Taxi", {"case": False}),
    ("contains", r"\d{3}[A-Z]$", {}),
    ("contains", r"\b\w+\s\w{3}\b", {}),
    ("fullmatch", r"\S+\s.*", {"flags": re.DOTALL}),
    ("contains", r"(?:ab|c+d)*y$", {}),
]


def measure_seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def measure_stock_and_accelerated(
    call: Callable[[], object], run_count: int, warm_up: Callable[[], object] = lambda: None
) -> tuple[float, float]:
    """Returns the minimum seconds of alternating runs. Each accelerated run compiles again."""
    times = []
    for _ in range(run_count):
        warm_up()
        stock = measure_seconds(call)
        with fletchgen.accelerate():
            warm_up()
            times.append((stock, measure_seconds(call)))
    return min(pair[0] for pair in times), min(pair[1] for pair in times)


def build_match_query(table: Any, pattern: str) -> Any:
    return table[table.string.str.match(pattern)].value.sum()


def time_query(file: Path, pattern: str) -> None:
    frame = pd.read_parquet(file)
    dd.from_pandas(frame, 16).to_parquet(file.with_name("many"), write_index=False)
    tables = {
        "pandas, in memory": frame,
        "Dask, from one plain Parquet file": dd.read_parquet(file),
        "Dask, from 16 files with Snappy": dd.read_parquet(file.with_name("many")),
    }
    print("| Table | Stock | Accelerated | Speed-up | If matching took no time |")
    for name, table in tables.items():
        call = partial(run_query, build_match_query, table, pattern)
        with fletchgen.accelerate():
            result = call()
        assert result == call()
        stock, accelerated_seconds = measure_stock_and_accelerated(call, run_count=7)
        min_seconds = min(
            measure_seconds(partial(run_query, build_query_without_matching, table))
            for _ in range(7)
        )
        bound = "" if table is frame else f"{stock / min_seconds:.1f}x"
        print(
            f"| {name} | {1e3 * stock:.0f} ms | {1e3 * accelerated_seconds:.0f} ms | {stock / accelerated_seconds:.1f}x | {bound} |"
        )


def build_query_without_matching(table: Any) -> Any:
    return table[table.string.isna()].value.sum()


def run_query(build_query: Callable[..., Any], *arguments: Any) -> Any:
    result = build_query(*arguments)
    return result.compute() if hasattr(result, "compute") else result


def time_calls(file: Path, _: str) -> None:
    warnings.simplefilter("ignore")
    lines = pd.read_parquet(file).string[:100_000]
    shapes = {
        "8 B": lines.str[:8],
        "100 B": lines,
        "100 B, é": lines + "é",
        "4 kB": lines[:3000] * 40,
    }
    dtypes: list[Any] = ["str", object, "category", pd.ArrowDtype(pa.string())]
    sizes, slow_call_count = [2, 100, 1000, 3000, 6000, 10_000, 20_000, 100_000], 0
    ratios: dict[int, list[float]] = {}
    for (shape, rows), dtype, size in itertools.product(shapes.items(), dtypes, sizes):
        if size > len(rows):
            continue
        series, warm_up_series = rows[:size].astype(dtype), rows[:2].astype(dtype)
        for method, pattern, options in CALLS:
            call = partial(getattr(series.str, method), pattern, **options)
            # Patching invalidates Python's method caches for pandas' classes.
            warm_up = partial(getattr(warm_up_series.str, method), pattern + "x", **options)
            stock, accelerated_seconds = measure_stock_and_accelerated(
                call, 15 if size * len(rows[0]) < 500_000 else 3, warm_up
            )
            ratios.setdefault(size, []).append(stock / accelerated_seconds)
            if accelerated_seconds > max(1.1 * stock, stock + 20e-6):
                slow_call_count += 1
                print(
                    f"slower: {size} x {shape} {dtype} {pattern}: {1e6 * stock:.0f} to {1e6 * accelerated_seconds:.0f} µs"
                )
    for size, size_ratios in ratios.items():
        print(f"{size} rows: median {pd.Series(size_ratios).median():.2f}x")
    print(
        f"{slow_call_count} of {sum(map(len, ratios.values()))} calls are slower by over 10% and 20 µs"
    )


def time_pool(file: Path, pattern: str) -> None:
    sizes_mib = [4, 16, 32, 64, 140]
    print("| Accelerated |", " | ".join(f"{size} MiB" for size in sizes_mib), "| `blocksize()` |")
    print("|--:" * (len(sizes_mib) + 2) + "|")
    for accelerated_count in range(WORKER_COUNT + 1):
        options = {"nthreads": 1, "host": "127.0.0.1", "silence_logs": logging.ERROR}
        preloads = [
            ["fletchgen.dask"] if index < accelerated_count else [] for index in range(WORKER_COUNT)
        ]
        workers = {
            index: {"cls": Nanny, "options": options | {"preload": preload}}
            for index, preload in enumerate(preloads)
        }
        scheduler = {"cls": Scheduler, "options": {"host": "127.0.0.1", "dashboard_address": None}}
        with (
            SpecCluster(workers, scheduler, silence_logs=logging.ERROR) as cluster,
            Client(cluster) as client,
        ):
            default_blocksize = fletchgen.dask.blocksize(file.stat().st_size, client)
            cells = []
            for blocksize in [*(size << 20 for size in sizes_mib), default_blocksize]:
                table = dd.read_parquet(file, blocksize=blocksize, split_row_groups="adaptive")
                times = sorted(
                    measure_seconds(build_match_query(table, pattern).compute) for _ in range(5)
                )
                cells.append(f"{times[2]:.2f}")
        print(f"| {accelerated_count} of {WORKER_COUNT} |", " | ".join(cells), "|")


def main() -> None:
    benchmarks = {"query": time_query, "calls": time_calls, "pool": time_pool}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    benchmark = benchmarks[parser.parse_args().benchmark]
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory) / "thesis.parquet"
        pattern = subprocess.check_output([WRITE_WORKLOAD, file, str(ROW_COUNT)], text=True).strip()
        # Small row groups let Dask create partitions of any size.
        table = pq.read_table(file)
        pq.write_table(table, file, ROW_GROUP_SIZE, compression="none", use_dictionary=False)
        benchmark(file, pattern)


if __name__ == "__main__":
    main()
