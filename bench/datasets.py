"""Times `fletchgen filter` on directories of gzip logs, and on tables of growing width.

Usage: python bench/datasets.py [--runs N]

It needs `make programs python-package`, ripgrep and gzip. Every time is that of an entire process.
"""

import argparse
import gzip
import json
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars as pl
from sweep import COLUMN, PATTERNS, Orders
from timing import FLETCHGEN, ResultReader, measure_interleaved, run_command

GZIP_DEFAULT_LEVEL = 6
TABLE_ROW_COUNT = 1000
WIDTHS = [1000, 3000, 10_000]


def write_logs(lines: list[str], directory: Path, file_count: int) -> None:
    directory.mkdir()
    for index in range(file_count):
        text = "".join(f"{line}\n" for line in lines[index::file_count])
        compressed = gzip.compress(text.encode(), GZIP_DEFAULT_LEVEL)
        (directory / f"app.log.{index}.gz").write_bytes(compressed)


def count_with_ripgrep(pattern: str, directory: Path) -> ResultReader:
    read_counts = run_command("rg", "--search-zip", "--count", "--no-filename", pattern, directory)

    def sum_counts() -> list[str]:
        words = read_counts()
        assert isinstance(words, list)
        return [str(sum(map(int, words)))]

    return sum_counts


def compare_logs(orders: Orders, run_count: int) -> Iterator[str]:
    log_line = pl.format("{} {} order={} {}", "o_orderdate", "o_clerk", "o_orderkey", COLUMN)
    lines = pl.read_parquet(orders.get_file("parquet")).select(log_line).to_series().to_list()
    for file_count in [1, 30, 1000]:
        directory = orders.directory / f"logs-{file_count}"
        write_logs(lines, directory, file_count)
        cells = [f"{file_count:,}"]
        for pattern in PATTERNS.values():
            flags = ["--regex", pattern, "--emit", "count"]
            run_filter = partial(run_command, FLETCHGEN, "filter", directory, *flags)
            native_timing, peer_timing = measure_interleaved(
                [run_filter, partial(count_with_ripgrep, pattern, directory)], run_count
            )
            if native_timing.result != peer_timing.result:
                raise SystemExit(
                    f"fletchgen counts {native_timing.result}, and ripgrep {peer_timing.result}"
                )
            cells.append(
                f"{1e3 * native_timing.seconds:.0f} ms, {peer_timing.seconds / native_timing.seconds:.1f}x"
            )
        yield f"| {' | '.join(cells)} |"


def generate_csv(words: list[str], width: int) -> Iterator[str]:
    yield ",".join(["t", *(f"column_{index}" for index in range(1, width))])
    for row in range(TABLE_ROW_COUNT):
        yield ",".join(words[row : row + width])


def generate_dense_json(words: list[str], width: int) -> Iterator[str]:
    keys = ["t", *(f"key_{index}" for index in range(1, width))]
    for row in range(TABLE_ROW_COUNT):
        yield json.dumps(dict(zip(keys, words[row : row + width], strict=True)))


def generate_sparse_json(words: list[str], width: int) -> Iterator[str]:
    """Each of 20,000 rows has one of the keys."""
    for row in range(20_000):
        yield json.dumps({"t": words[row], f"key_{row % (width - 1)}": words[row + 1]})


TABLES: dict[str, tuple[str, Callable[[list[str], int], Iterator[str]]]] = {
    "CSV": ("csv", generate_csv),
    "JSON Lines, every key in each row": ("jsonl", generate_dense_json),
    "JSON Lines, one key in each row": ("jsonl", generate_sparse_json),
}


def compare_widths(orders: Orders, run_count: int) -> Iterator[str]:
    words = orders.frame[COLUMN].head(10_000).str.extract_all(r"\w+").explode().to_list()
    for name, (extension, generate_lines) in TABLES.items():
        paths = [orders.directory / f"{width}.{extension}" for width in WIDTHS]
        for path, width in zip(paths, WIDTHS, strict=True):
            path.write_text("\n".join(generate_lines(words, width)))
        for output_extension in ["csv", "parquet"]:
            output = orders.directory / f"output.{output_extension}"
            flags: list[str | Path] = ["--column", "t", "--regex", ".", "--out", output]
            runs = [partial(run_command, FLETCHGEN, "filter", path, *flags) for path in paths]
            times = [
                f"{1e3 * timing.seconds:,.0f} ms"
                for timing in measure_interleaved([*runs], run_count)
            ]
            yield f"| {name} | {output_extension} | {' | '.join(times)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    run_count = parser.parse_args().runs

    with tempfile.TemporaryDirectory() as directory:
        orders = Orders(Path(directory), scale=1)
        print(f"| Files | {' | '.join(PATTERNS)} |\n|--:|--:|--:|")
        for line in compare_logs(orders, run_count):
            print(line, flush=True)
        print(f"\n| Input | Output | {' | '.join(f'{width:,}' for width in WIDTHS)} |")
        print("|---|---" + "|--:" * len(WIDTHS) + "|")
        for line in compare_widths(orders, run_count):
            print(line, flush=True)


if __name__ == "__main__":
    main()
