"""Times a filter-and-sum on Snappy files of real text in Dask and DataFusion, stock and accelerated.

Usage: python bench/parquet_engines.py DIRECTORY [--megabytes N] [--runs N]

`DIRECTORY` is as for `parquet.py`. This builds DataFusion in the release profile.
"""

import argparse
import subprocess
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import dask.dataframe as dd
import fletchgen.dask
from corpus import PATTERNS, Corpus
from timing import ResultReader, measure_interleaved

DATAFUSION_BENCH = [
    "cargo",
    "bench",
    "-q",
    "-p",
    "fletchgen-datafusion",
    "--bench",
    "parquet",
    "--",
]


def sum_values(read_matching_rows: Callable[[], Any]) -> ResultReader:
    total = int(read_matching_rows()["value"].sum().compute())
    return lambda: total


def measure_dask(file: Path, pattern: str, run_count: int) -> list[float]:
    def filter_in_stock_dask() -> Any:
        frame = dd.read_parquet(file, blocksize="32MiB")
        return frame[frame["text"].str.contains(pattern, regex=not pattern.isalnum())]

    readers: list[Callable[[], Any]] = [
        filter_in_stock_dask,
        partial(fletchgen.dask.read_parquet, file, "text", pattern),
    ]
    stock, accelerated = measure_interleaved(
        [partial(sum_values, each) for each in readers], run_count
    )
    if stock.result != accelerated.result:
        raise SystemExit(f"{pattern}: {accelerated.result}, but {stock.result} from stock Dask")
    return [stock.seconds, accelerated.seconds]


def measure_datafusion(file: Path, pattern: str) -> list[float]:
    sql = f"SELECT sum(value) FROM '{file}' WHERE text ~ '{pattern}'"
    return [float(word) for word in subprocess.check_output([*DATAFUSION_BENCH, sql]).split()]


def compare_engines(corpus: Corpus, run_count: int) -> Iterator[str]:
    yield "| Text | Pattern | Dask, stock | Reader | Speed-up | DataFusion, stock | Accelerated | Speed-up |"
    yield "|---|---|--:|--:|--:|--:|--:|--:|"
    speedups = []
    for name, patterns in PATTERNS.items():
        file = corpus.get_file(name, "snappy")
        for kind, pattern in zip(["literal", "regex"], patterns, strict=True):
            times = [measure_dask(file, pattern, run_count), measure_datafusion(file, pattern)]
            speedups.append([stock / accelerated for stock, accelerated in times])
            cells = [
                f"{1e3 * stock:.0f} | {1e3 * accelerated:.0f} | {stock / accelerated:.1f}x"
                for stock, accelerated in times
            ]
            yield f"| {name} | {kind} | {' | '.join(cells)} |"
    means = [f"| | **{geometric_mean(each):.1f}x**" for each in zip(*speedups, strict=True)]
    yield f"| Geometric mean | | {' | '.join(means)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--megabytes", type=int, default=256, help="the size of each text column")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "This pattern .* has match groups")
    for line in compare_engines(Corpus(arguments.directory, arguments.megabytes), arguments.runs):
        print(line, flush=True)


if __name__ == "__main__":
    main()
