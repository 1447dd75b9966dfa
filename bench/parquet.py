"""Times the Parquet page scan on real text, beside Polars, DuckDB and ClickHouse.

Usage: python bench/parquet.py DIRECTORY [TABLE...] [--megabytes N] [--runs N] [--writers NAME...]

`DIRECTORY` has the samples that `corpus.py` describes, and receives the Parquet files. This needs
`make programs python-package` and `pip install chdb pyspark`.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import pyarrow.parquet as pq
from corpus import PATTERNS, WRITERS, Corpus
from timing import (
    FLETCHGEN,
    Benchmark,
    ResultReader,
    measure_interleaved,
    measure_peak_mebibytes,
    run_command,
)

PEERS = ["Polars", "DuckDB", "ClickHouse"]
PEER_SCRIPT = Path(__file__).with_name("parquet_peer.py")

# Each selects about 1% of its sample.
SPARSE_PATTERNS = {"logs": "Invalid|Unable", "prose": "kernel", "urls": "wiki"}

CLICKBENCH_QUERIES = {
    20: "SELECT COUNT(*) FROM t WHERE URL LIKE '%google%'",
    21: "SELECT SearchPhrase, MIN(URL), COUNT(*) AS c FROM t WHERE URL LIKE '%google%' "
    "AND SearchPhrase <> '' GROUP BY SearchPhrase ORDER BY c DESC, SearchPhrase LIMIT 10",
    22: "SELECT SearchPhrase, MIN(URL), MIN(Title), COUNT(*) AS c, COUNT(DISTINCT UserID) FROM t "
    "WHERE Title LIKE '%Google%' AND URL NOT LIKE '%.google.%' AND SearchPhrase <> '' "
    "GROUP BY SearchPhrase ORDER BY c DESC, SearchPhrase LIMIT 10",
    23: "SELECT * FROM t WHERE URL LIKE '%google%' ORDER BY EventTime LIMIT 10",
}


@dataclass(frozen=True)
class Comparison:
    """The minimum seconds of fletchgen's process, and of the fastest peer."""

    seconds: float
    peer_name: str
    peer_seconds: float
    # The minimum over all peers of the query alone, without starting Python and importing them.
    peer_query_seconds: float

    def get_ratios(self) -> tuple[float, float]:
        return self.peer_seconds / self.seconds, self.peer_query_seconds / self.seconds

    def format_cells(self) -> str:
        ratio, query_ratio = self.get_ratios()
        peer = f"{self.peer_name} {1e3 * self.peer_seconds:.0f}"
        return f"{1e3 * self.seconds:.0f} | {peer} | {ratio:.1f}x | {query_ratio:.1f}x"


COMPARISON_HEADER = "ms | Fastest peer, ms | Speed-up | Without imports"


def run_engine(query_times: list[float], *arguments: str | Path) -> ResultReader:
    words = run_command(sys.executable, PEER_SCRIPT, *arguments)()
    assert isinstance(words, list)
    query_times.append(float(words.pop()))
    return lambda: words


def compare_with_peers(
    native: Benchmark, file: Path, sql: str, run_count: int, output: Path | None = None
) -> Comparison:
    def check_output(benchmark: Benchmark) -> ResultReader:
        read_result = benchmark()
        return (lambda: pq.read_metadata(output).num_rows) if output else read_result

    query_times: list[float] = []
    arguments: list[str | Path] = [file, sql, *([output] if output else [])]
    benchmarks: list[Benchmark] = [
        native,
        *(partial(run_engine, query_times, peer, *arguments) for peer in PEERS),
    ]
    timing, *peer_timings = measure_interleaved(
        [partial(check_output, benchmark) for benchmark in benchmarks], run_count
    )
    for peer, peer_timing in zip(PEERS, peer_timings, strict=True):
        if peer_timing.result != timing.result:
            raise SystemExit(f"{sql}: {timing.result}, but {peer_timing.result} from {peer}")
    peer_seconds, peer_name = min(zip((each.seconds for each in peer_timings), PEERS, strict=True))
    return Comparison(timing.seconds, peer_name, peer_seconds, min(query_times))


def create_condition(pattern: str) -> str:
    return f"text LIKE '%{pattern}%'" if pattern.isalnum() else f"matches(text, '{pattern}')"


def get_compression_ratio(file: Path) -> float:
    metadata = pq.read_metadata(file)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(metadata.schema.names.index("text")) for group in groups]
    compressed_bytes = sum(chunk.total_compressed_size for chunk in chunks)
    return sum(chunk.total_uncompressed_size for chunk in chunks) / compressed_bytes


def compare_filters(
    corpus: Corpus, writers: list[str], run_count: int, output: Path | None = None
) -> Iterator[str]:
    """Counts the matching rows, or writes about 1% of the rows to `output`."""
    yield f"| Writer | Text | Compression | Pattern | Selected | MiB | {COMPARISON_HEADER} |"
    yield "|---|---|--:|---|--:|--:|--:|---|--:|--:|"
    for writer in writers:
        ratios = []
        for name, patterns in PATTERNS.items():
            file = corpus.get_file(name, writer)
            for pattern in [SPARSE_PATTERNS[name]] if output else patterns:
                command: list[str | Path] = [
                    FLETCHGEN,
                    "filter",
                    file,
                    "-c",
                    "text",
                    "--regex",
                    pattern,
                ]
                count = int(subprocess.check_output([*command, "--emit", "count"]))
                command += ["--out", output, "--force"] if output else ["--emit", "count"]
                sql = f"SELECT {'*' if output else 'count(*)'} FROM t WHERE {create_condition(pattern)}"
                comparison = compare_with_peers(
                    partial(run_command, *command), file, sql, run_count, output
                )
                ratios.append(comparison.get_ratios())
                cells = [writer, name, f"{get_compression_ratio(file):.1f}"]
                cells += [
                    "`" + pattern.replace("|", r"\|") + "`",
                    f"{count / pq.read_metadata(file).num_rows:.1%}",
                ]
                cells += [str(measure_peak_mebibytes(*command)), comparison.format_cells()]
                yield f"| {' | '.join(cells)} |"
        means = " | ".join(f"**{geometric_mean(each):.2f}x**" for each in zip(*ratios, strict=True))
        yield f"| {writer} | geometric mean | | | | | | | {means} |"


def compare_clickbench(corpus: Corpus, run_count: int) -> Iterator[str]:
    """Counts with the command, and runs the other queries in DuckDB on `scan_files`."""
    yield f"| Query | {COMPARISON_HEADER} |\n|--:|--:|---|--:|--:|"
    file = corpus.get_file("hits", "snappy")
    for number, sql in CLICKBENCH_QUERIES.items():
        flags = ["-c", "URL", "--like", "%google%", "--emit", "count"]
        native: Benchmark = partial(run_engine, [], "fletchgen", file, sql)
        if number == 20:
            native = partial(run_command, FLETCHGEN, "filter", file, *flags)
        yield f"| {number} | {compare_with_peers(native, file, sql, run_count).format_cells()} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("tables", nargs="*", help="count, write or clickbench [default: all]")
    parser.add_argument("--megabytes", type=int, default=256, help="the size of each text column")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--writers", nargs="+", choices=WRITERS, default=list(WRITERS))
    arguments = parser.parse_args()

    corpus, run_count = Corpus(arguments.directory, arguments.megabytes), arguments.runs
    with tempfile.TemporaryDirectory() as directory:
        output = Path(directory) / "output.parquet"
        tables = {
            "count": compare_filters(corpus, arguments.writers, run_count),
            "write": compare_filters(corpus, arguments.writers, run_count, output),
            "clickbench": compare_clickbench(corpus, run_count),
        }
        for name in arguments.tables or tables:
            for line in tables[name]:
                print(line, flush=True)
            print()


if __name__ == "__main__":
    main()
