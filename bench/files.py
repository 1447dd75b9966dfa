"""Times `fletchgen filter` beside Polars' lazy scan and grep, on the thesis workload in each format.

Usage: python bench/files.py [--rows N] [--runs N] [--only FORMAT...]

It needs `cargo build --release`, and numpy, polars and pyarrow. fletchgen and grep are timed as
entire processes, and Polars in this process, after it has been imported and has run once.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
from timing import FLETCHGEN, ResultReader, measure_interleaved, run_command

PATTERN = (
    r".*[tT][eE][rR][aA][tT][iI][dD][eE][ \t\n]+[dD][iI][vV][iI][nN][gG][ \t\n]+"
    r"([sS][uU][bB])+[sS][uU][rR][fF][aA][cC][eE].*"
)
ALPHABET = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 \t\n"
MATCHING_TEXTS = [b"teratide diving subsurface", b"TeraTide \tDIVING\nsubSubsurface"]
ROW_BYTES = 100
MATCH_FRACTION = 0.05


@dataclass(frozen=True)
class Format:
    file: str
    write: Callable[[pl.DataFrame, Path], object]
    scan: Callable[[Path], pl.LazyFrame] | None


write_parquet = partial(pl.DataFrame.write_parquet, use_pyarrow=True, row_group_size=1 << 20)


def write_lines(frame: pl.DataFrame, path: Path) -> None:
    lines = frame.select(pl.col("string").str.replace_all("\n", " "))
    lines.write_csv(path, include_header=False, quote_style="never")


FORMATS = {
    "parquet": Format(
        "t.parquet", partial(write_parquet, compression="uncompressed"), pl.scan_parquet
    ),
    "snappy": Format("s.parquet", partial(write_parquet, compression="snappy"), pl.scan_parquet),
    "arrow": Format(
        "t.arrow", partial(pl.DataFrame.write_ipc, record_batch_size=1 << 16), pl.scan_ipc
    ),
    "csv": Format("t.csv", pl.DataFrame.write_csv, pl.scan_csv),
    "jsonl": Format("t.jsonl", pl.DataFrame.write_ndjson, pl.scan_ndjson),
    "text": Format("t.txt", write_lines, None),
}


def generate_workload(row_count: int) -> pl.DataFrame:
    random = np.random.default_rng(1)
    letters = np.frombuffer(ALPHABET, np.uint8)
    text = letters[random.integers(len(letters), size=(row_count, ROW_BYTES), dtype=np.uint8)]
    for row in np.flatnonzero(random.random(row_count) < MATCH_FRACTION):
        matching_text = np.frombuffer(MATCHING_TEXTS[row % len(MATCHING_TEXTS)], np.uint8)
        start = row % (ROW_BYTES - len(matching_text))
        text[row, start : start + len(matching_text)] = matching_text
    strings = pl.Series(text.view(f"S{ROW_BYTES}").ravel()).cast(pl.String)
    return pl.DataFrame({"value": random.integers(1, 101, row_count, np.int32), "string": strings})


def run_polars(scan_table: Callable[[], pl.LazyFrame], emit: str) -> ResultReader:
    matches = pl.col("string").str.contains(PATTERN)
    if emit == "count":
        query = scan_table().filter(matches).select(pl.len())
    else:
        query = scan_table().with_row_index().filter(matches).select("index")
    numbers = query.collect().to_series()
    return lambda: numbers.cast(pl.String).to_list()


def measure_format(name: str, path: Path, emit: str, run_count: int) -> str:
    scan = FORMATS[name].scan
    if scan:
        column, peer_name, peer = "string", "Polars", partial(run_polars, partial(scan, path), emit)
    else:
        column, peer_name, peer = (
            "line",
            "grep -P",
            partial(run_command, "grep", "-cP", PATTERN[2:-2], path),
        )
    native = partial(
        run_command, FLETCHGEN, "filter", path, "-c", column, "--regex", PATTERN, "--emit", emit
    )
    native_timing, peer_timing = measure_interleaved([native, peer], run_count)
    if native_timing.result != peer_timing.result:
        raise SystemExit(f"fletchgen and {peer_name} disagree on {name}, with --emit {emit}")
    cells = [name, f"{path.stat().st_size / 1e6:.0f}", emit]
    cells += [f"{native_timing.seconds:.3f} ({native_timing.cpu_seconds:.3f})", peer_name]
    cells += [
        f"{peer_timing.seconds:.3f} ({peer_timing.cpu_seconds:.3f})",
        f"{peer_timing.seconds / native_timing.seconds:.1f}x",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=4_096_000)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--only", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument(
        "--keep", type=Path, help="a directory that caches the files for later runs"
    )
    arguments = parser.parse_args()

    get_frame = cache(partial(generate_workload, arguments.rows))
    print(f"Polars {pl.__version__}, {os.cpu_count()} cores, best of {arguments.runs}\n")
    print("| File | MB | `--emit` | Seconds (CPU) | Peer | Seconds (CPU) | Speed-up |")
    print("|---|--:|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in arguments.only:
            path = (
                arguments.keep or Path(temporary_directory)
            ) / f"{arguments.rows}-{FORMATS[name].file}"
            if not path.exists():
                FORMATS[name].write(get_frame(), path)
            for emit in ["count", "indices"] if name == "parquet" else ["count"]:
                print(measure_format(name, path, emit, arguments.runs), flush=True)


if __name__ == "__main__":
    main()
