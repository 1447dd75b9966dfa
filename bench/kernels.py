"""Times `generate`, `explain` and a cached simulation, each at three sizes, with their peak memory.

Usage: python bench/kernels.py

It needs `make programs tools`, GNU time, and `pip install vhdre` for the peer.
"""

import random
import string
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from timing import FLETCHGEN, measure_interleaved, measure_peak_mebibytes, run_command

RUN_COUNT = 3
KEYWORD_COUNTS = [1, 10, 100]
ROW_COUNTS = [1000, 100_000, 1_000_000]

Arguments = list[str | Path]


def generate_pattern(keyword_count: int) -> str:
    choose_letters = partial(random.Random(keyword_count).choices, string.ascii_lowercase, k=7)
    return "|".join("".join(choose_letters()) for _ in range(keyword_count))


def print_row(name: str, sizes: list[int], get_arguments: Callable[[int], Arguments]) -> None:
    cells = [name]
    for arguments in map(get_arguments, sizes):
        [timing] = measure_interleaved([partial(run_command, *arguments)], RUN_COUNT)
        cells.append(f"{1e3 * timing.seconds:,.0f} ms, {measure_peak_mebibytes(*arguments)} MiB")
    print(f"| {' | '.join(cells)} |", flush=True)


def main(directory: Path) -> None:
    def write_table(row_count: int) -> Path:
        path = directory / f"{row_count}.parquet"
        writer = FLETCHGEN.with_name("write-workload")
        subprocess.run([writer, path, str(row_count)], check=True, capture_output=True)
        return path

    schema = write_table(1)

    def get_generate_arguments(keyword_count: int) -> Arguments:
        source: Arguments = [
            "--schema",
            schema,
            "--column",
            "string",
            "--regex",
            generate_pattern(keyword_count),
        ]
        return [FLETCHGEN, "generate", *source, "--out", directory / "kernel"]

    def get_vhdre_arguments(keyword_count: int) -> Arguments:
        module = [
            sys.executable,
            "-m",
            "vhdre",
            "matcher",
            f".*({generate_pattern(keyword_count)}).*",
        ]
        return ["env", "--chdir", directory, *module]

    def get_simulation_arguments(row_count: int) -> Arguments:
        flags = ["--column", "string", "--regex", generate_pattern(10), "--emit", "count"]
        return [FLETCHGEN, "filter", write_table(row_count), *flags, "--backend", "sim"]

    print("| Keywords |", " | ".join(map(str, KEYWORD_COUNTS)), "|\n|---|--:|--:|--:|")
    print_row("`generate`", KEYWORD_COUNTS, get_generate_arguments)
    print_row("vhdre, for a matcher alone", KEYWORD_COUNTS, get_vhdre_arguments)
    print_row(
        "`explain`",
        KEYWORD_COUNTS,
        lambda keyword_count: [FLETCHGEN, "explain", "--regex", generate_pattern(keyword_count)],
    )
    print(
        "\n| Rows |",
        " | ".join(f"{row_count:,}" for row_count in ROW_COUNTS),
        "|\n|---|--:|--:|--:|",
    )
    print_row("A cached simulation", ROW_COUNTS, get_simulation_arguments)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(temporary_directory))
