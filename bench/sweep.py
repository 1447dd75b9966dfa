"""Compares each feature of the CLI and of the Python package with the usual alternative.

Usage: python bench/sweep.py [REGEX] [--scales SCALE...] [--keep DIRECTORY]

The table is TPC-H's `orders`, which nothing is tuned to, at a small size, a typical size and ten
times that. It needs `make programs python-package`, ripgrep and GNU time. Commands are timed as
entire processes, and libraries in this one, after they have been imported and have run once.
"""

import argparse
import multiprocessing
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import duckdb
import fletchgen.duckdb
import fletchgen.polars
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from timing import (
    FLETCHGEN,
    Benchmark,
    ResultReader,
    measure_added_mebibytes,
    measure_interleaved,
    measure_peak_mebibytes,
    run_command,
)

# TPC-H's scale factors, each with its run count.
SCALES = {0.001: 20, 0.5: 5, 5.0: 1}
COLUMN = "o_comment"
PATTERNS = {"literal": "ironic pinto", "regex": r"(?i)special.{1,20}(?:requests|deposits)"}
REGEX = PATTERNS["regex"]
ADJECTIVES = ["bold", "busy", "close", "daring", "dogged", "even", "final", "idle", "sly", "thin"]
NOUNS = [
    "courts",
    "dinos",
    "foxes",
    "frays",
    "frets",
    "ideas",
    "orbits",
    "pains",
    "somas",
    "waters",
]
PHRASES = [f"{adjective} {noun}" for adjective in ADJECTIVES for noun in NOUNS]

WRITERS: dict[str, Callable[[pl.LazyFrame, Path], object]] = {
    "parquet": partial(pl.LazyFrame.sink_parquet, compression="snappy"),
    "arrow": partial(pl.LazyFrame.sink_ipc, compression="uncompressed"),
    "arrows": lambda rows, path: rows.collect().write_ipc_stream(path),
    "csv": pl.LazyFrame.sink_csv,
    "tsv": partial(pl.LazyFrame.sink_csv, separator="\t"),
    "jsonl": pl.LazyFrame.sink_ndjson,
    "txt": lambda rows, path: rows.select(COLUMN).sink_csv(
        path, include_header=False, quote_style="never"
    ),
}
READERS: dict[str, Callable[[Path], pl.LazyFrame]] = {
    "parquet": pl.scan_parquet,
    "arrow": pl.scan_ipc,
    "arrows": lambda path: pl.read_ipc_stream(path).lazy(),
    "csv": partial(pl.scan_csv, infer_schema=False),
    "tsv": partial(pl.scan_csv, infer_schema=False, separator="\t"),
    "jsonl": pl.scan_ndjson,
}


@dataclass
class Orders:
    """The table at one scale factor, converted to each format on demand."""

    directory: Path
    scale: float

    def get_file(self, extension: str) -> Path:
        generated, path = self.directory / "orders.parquet", self.directory / f"input.{extension}"
        if not generated.exists():
            tpchgen = Path(sys.executable).with_name("tpchgen-cli")
            flags = f"parquet --scale-factor {self.scale} --tables orders --output-dir".split()
            subprocess.run([tpchgen, *flags, self.directory], check=True, capture_output=True)
        if not path.exists():
            WRITERS[extension](pl.scan_parquet(generated), path)
        return path

    @cached_property
    def frame(self) -> pl.DataFrame:
        return pl.read_parquet(self.get_file("parquet"), columns=[COLUMN]).rechunk()

    @cached_property
    def table(self) -> pa.Table:
        return self.frame.to_arrow()


@dataclass
class Job:
    name: str
    # The arguments of `fletchgen filter`, or a call.
    native: list[str | Path] | Benchmark
    peer_name: str
    peer: Benchmark


def create_benchmark(
    run_job: Callable[[], Any], convert_result: Callable[[Any], object] = lambda value: value
) -> Benchmark:
    return lambda: partial(convert_result, run_job())


def create_file_jobs(orders: Orders) -> Iterator[Job]:
    matches = pl.col(COLUMN).str.contains(REGEX)

    def create_job(name: str, source: str, flags: list[str | Path], run_query: Any) -> Job:
        path = orders.get_file(source)
        peer = create_benchmark(
            lambda: run_query(READERS[source](path)), partial(read_result, orders)
        )
        return Job(f"{source}, {name}", [path, *flags], "Polars", peer)

    def create_count_query(condition: pl.Expr) -> Callable[[pl.LazyFrame], pl.DataFrame]:
        return lambda rows: rows.filter(condition).select(pl.len()).collect()

    def create_write_job(source: str, target: str, invert: bool) -> Job:
        output_path = orders.directory / f"out.{target}"
        name = f"{'99% of ' * invert}rows to {target}"
        flags: list[str | Path] = [*regex, *["--invert"] * invert, "--force", "--out", output_path]
        condition = ~matches if invert else matches
        return create_job(
            name, source, flags, lambda rows: WRITERS[target](rows.filter(condition), output_path)
        )

    regex: list[str | Path] = ["--column", COLUMN, "--regex", REGEX]
    for source in READERS:
        yield create_job("count", source, [*regex, "--emit", "count"], create_count_query(matches))
    for source in READERS:
        yield create_write_job(source, source, invert=False)
    for target in ["parquet", "arrow", "csv", "jsonl"]:
        yield create_write_job("parquet", target, invert=True)
    for source, target in [("csv", "csv"), ("jsonl", "jsonl"), ("jsonl", "parquet")]:
        yield create_write_job(source, target, invert=True)

    def query_indices(rows: pl.LazyFrame) -> pl.DataFrame:
        return rows.with_row_index().filter(matches).select("index").collect()

    yield create_job("indices", "parquet", [*regex, "--emit", "indices"], query_indices)

    spec = orders.directory / "spec.yaml"
    spec.write_text(
        f"all: [{{column: {COLUMN}, regex: '{REGEX}'}}, {{column: o_clerk, like: '%7'}}]"
    )
    count_both = create_count_query(matches & pl.col("o_clerk").str.ends_with("7"))
    yield create_job("two columns", "parquet", ["--spec", spec, "--emit", "count"], count_both)


def create_text_jobs(orders: Orders) -> Iterator[Job]:
    path, phrase_file = orders.get_file("txt"), orders.directory / "words.txt"
    phrase_file.write_text("\n".join(PHRASES))
    searches: dict[str, tuple[str, str, str | Path]] = {
        **{name: ("--regex", "--regexp", pattern) for name, pattern in PATTERNS.items()},
        "100 phrases": ("--patterns-from", "--file", phrase_file),
    }
    for name, (native_flag, flag, value) in searches.items():
        ripgrep = partial(run_command, "rg", "--count", flag, value, path)
        yield Job(
            f"text, {name}", [path, native_flag, value, "--emit", "count"], "ripgrep", ripgrep
        )


def create_python_jobs(orders: Orders) -> Iterator[Job]:
    frame, table = orders.frame, orders.table
    series, column = frame[COLUMN], table[COLUMN]
    strings = pd.Series(column.cast(pa.string()), dtype="str")
    partitions = dd.read_parquet(orders.get_file("parquet"))
    database = duckdb.connect()
    database.from_arrow(table).create("orders")
    fletchgen.duckdb.register(database)

    def run_accelerated(run_job: Callable[[], object]) -> object:
        with fletchgen.accelerate():
            return run_job()

    def count_true(mask: Any) -> object:
        return pl.Series(mask).sum()

    def create_pattern_jobs(name: str, pattern: str) -> Iterator[Job]:
        def create_mask_benchmark(rows: Any) -> Benchmark:
            return create_benchmark(lambda: fletchgen.Filter(pattern).mask(rows), count_true)

        def run_in_polars(create_mask: Callable[[], pl.Expr]) -> Benchmark:
            return create_benchmark(
                lambda: frame.lazy().select(create_mask().sum()).collect().item()
            )

        def run_in_duckdb(function: str) -> Benchmark:
            query = f"SELECT count(*) FROM orders WHERE {function}({COLUMN}, '{pattern}')"
            return create_benchmark(lambda: database.sql(query).fetchall())

        pyarrow_benchmark = create_benchmark(
            lambda: pc.match_substring_regex(column, pattern), count_true
        )
        yield Job(
            f"`mask` on pyarrow, {name}",
            create_mask_benchmark(column),
            "pyarrow",
            pyarrow_benchmark,
        )
        polars_benchmark = create_benchmark(lambda: series.str.contains(pattern), count_true)
        yield Job(
            f"`mask` on Polars, {name}", create_mask_benchmark(series), "Polars", polars_benchmark
        )
        native = run_in_polars(lambda: fletchgen.polars.matches(COLUMN, pattern))
        stock = run_in_polars(lambda: pl.col(COLUMN).str.contains(pattern))
        yield Job(f"Polars expression, {name}", native, "Polars", stock)
        native, stock = run_in_duckdb("fletchgen_matches"), run_in_duckdb("regexp_matches")
        yield Job(f"DuckDB function, {name}", native, "DuckDB", stock)
        engines = {
            "pandas": lambda: strings.str.contains(pattern).sum(),
            "Dask": lambda: partitions[COLUMN].str.contains(pattern).sum().compute(),
        }
        for engine, run_job in engines.items():
            yield Job(
                f"{engine}, {name}",
                create_benchmark(partial(run_accelerated, run_job)),
                engine,
                create_benchmark(run_job),
            )

    for name, pattern in PATTERNS.items():
        yield from create_pattern_jobs(name, pattern)
    expressions = [pl.col(COLUMN).str.contains(word).alias(word) for word in PHRASES[::10]]
    native = create_benchmark(
        lambda: fletchgen.FilterSet(PHRASES[::10]).masks(series),
        lambda masks: [*map(count_true, masks)],
    )
    stock = create_benchmark(
        lambda: frame.select(expressions), lambda masks: [*map(count_true, masks)]
    )
    yield Job("`masks` of 10 phrases", native, "Polars", stock)


def read_result(orders: Orders, result: pl.DataFrame | None) -> object:
    """Returns the values of `result` or, if it is None, a hash of the output file's rows."""
    if result is not None:
        return result.to_series().cast(pl.String).to_list()
    [output_path] = orders.directory.glob("out.*")
    rows = READERS[output_path.suffix[1:]](output_path)
    rows = rows.select(pl.col("o_orderkey", COLUMN).cast(pl.String))
    hashes = rows.collect().with_row_index().hash_rows().sum()
    output_path.unlink()
    return hashes


def run_filter(orders: Orders, arguments: list[str | Path]) -> ResultReader:
    read_output = run_command(FLETCHGEN, "filter", *arguments)
    return partial(read_result, orders, None) if "--out" in arguments else read_output


def measure_first_call_mebibytes(directory: Path, scale: float, name: str) -> int:
    [native] = [
        job.native for job in create_python_jobs(Orders(directory, scale)) if job.name == name
    ]
    assert not isinstance(native, list)
    return measure_added_mebibytes(native)


def measure_mebibytes(orders: Orders, job: Job) -> int:
    """Returns a process's peak memory, or a call's increase in a new process with no free heap."""
    if isinstance(job.native, list):
        return measure_peak_mebibytes(FLETCHGEN, "filter", *job.native)
    with multiprocessing.get_context("spawn").Pool(1) as process:
        return process.apply(
            measure_first_call_mebibytes, (orders.directory, orders.scale, job.name)
        )


def measure_job(orders: Orders, job: Job) -> tuple[float, float, int]:
    """Returns fletchgen's seconds, the peer's seconds, and fletchgen's memory in MiB."""
    native = partial(run_filter, orders, job.native) if isinstance(job.native, list) else job.native
    native_timing, peer_timing = measure_interleaved([native, job.peer], SCALES[orders.scale])
    if native_timing.result != peer_timing.result:
        raise SystemExit(f"fletchgen and {job.peer_name} disagree on {job.name}")
    peak_mebibytes = measure_mebibytes(orders, job)
    for output_path in orders.directory.glob("out.*"):
        output_path.unlink()
    return native_timing.seconds, peer_timing.seconds, peak_mebibytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regex for the names of the jobs")
    parser.add_argument("--scales", nargs="+", type=float, choices=SCALES, default=list(SCALES))
    parser.add_argument(
        "--keep", type=Path, help="a directory that caches the files for later runs"
    )
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary_directory:
        sizes = [
            Orders((arguments.keep or Path(temporary_directory)) / str(scale), scale)
            for scale in arguments.scales
        ]
        print(
            "| Job | Peer |", " | ".join(f"{len(size.frame):,} rows" for size in sizes), "| MiB |"
        )
        print("|---|---" + "|--:" * (len(sizes) + 1) + "|")
        for create_jobs in [create_file_jobs, create_text_jobs, create_python_jobs]:
            for jobs in zip(*map(create_jobs, sizes), strict=True):
                if not re.search(arguments.only, jobs[0].name):
                    continue
                results = list(map(measure_job, sizes, jobs))
                times = [
                    f"{1e3 * seconds:,.1f} ms, {peer / seconds:.1f}x"
                    for seconds, peer, _ in results
                ]
                peaks = ", ".join(str(peak) for *_, peak in results)
                cells = [jobs[0].name, jobs[0].peer_name, *times, peaks]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
