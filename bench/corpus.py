"""Builds Parquet files from samples of real text, with each writer's default settings."""

import shutil
import string
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import polars as pl
import pyarrow.parquet as pq

Writer = Callable[[pl.DataFrame, Path], object]

# A literal and a regex for each sample. Every engine gives them the same meaning.
PATTERNS = {
    "logs": ["Exception", "(?i)fail(ed|ure).* [0-9]+[.][0-9]+[.][0-9]+[.][0-9]+"],
    "prose": ["kernel", "[A-Z][a-z]+ of [A-Z][a-z]+"],
    "urls": ["google", "^https?://[^/]+[.](org|net)/.*[.]html?$"],
}


def write_with_pyarrow(frame: pl.DataFrame, path: Path, codec: str) -> None:
    table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
    pq.write_table(table, path, compression=codec, store_schema=False)  # type: ignore[arg-type]


def write_with_duckdb(frame: pl.DataFrame, path: Path) -> None:
    duckdb.from_arrow(frame.to_arrow()).write_parquet(str(path))


def write_with_spark(frame: pl.DataFrame, path: Path) -> None:
    from pyspark.sql import SparkSession  # type: ignore[import-not-found]

    builder = SparkSession.builder.config("spark.driver.host", "127.0.0.1")
    with (
        builder.config("spark.ui.enabled", False).getOrCreate() as session,
        TemporaryDirectory() as directory,
    ):
        source, output = Path(directory) / "source.parquet", Path(directory) / "output"
        frame.write_parquet(source)
        session.read.parquet(str(source)).coalesce(1).write.parquet(str(output))
        shutil.move(next(output.glob("part-*.parquet")), path)


WRITERS: dict[str, Writer] = {
    "snappy": partial(write_with_pyarrow, codec="snappy"),
    "uncompressed": partial(write_with_pyarrow, codec="none"),
    "zstd": partial(write_with_pyarrow, codec="zstd"),
    "spark": write_with_spark,
    "duckdb": write_with_duckdb,
    "polars": pl.DataFrame.write_parquet,
}


@dataclass(frozen=True)
class Corpus:
    """A directory with the samples `logs.txt`, `prose.txt` and `urls.txt`, one row per line."""

    directory: Path
    megabytes: int

    @cache  # noqa: B019 - a benchmark has one corpus.
    def read_rows(self, name: str) -> pl.Series:
        """Repeats a sample, with its digits permuted so that the repeats are distinct rows."""
        sample, random = (self.directory / f"{name}.txt").read_text(), np.random.default_rng(1)
        repeats = []
        for _ in range(max(1, round(self.megabytes * 1e6 / len(sample)))):
            digits = "".join(random.permutation(list(string.digits)))
            text = sample.encode().translate(bytes.maketrans(b"0123456789", digits.encode()))
            repeats.append(pl.Series(text.decode().removesuffix("\n").split("\n")))
        return pl.concat(repeats)

    def create_table(self, name: str) -> pl.DataFrame:
        text = self.read_rows(name)
        values = np.random.default_rng(1).integers(1, 101, len(text))
        return pl.DataFrame({"id": np.arange(len(text)), "value": values, "text": text})

    def create_hits(self) -> pl.DataFrame:
        """Returns the columns of ClickBench's table that its queries 20 to 23 read."""
        urls, prose, random = (
            self.read_rows("urls"),
            self.read_rows("prose"),
            np.random.default_rng(1),
        )
        row_count = min(len(urls), len(prose))
        phrases = pl.col("Title").str.extract(r"(\w+ \w+)").fill_null("")
        has_phrase = pl.Series(random.random(row_count) < 0.13)
        columns = {
            "EventTime": random.permutation(row_count),
            "UserID": random.integers(row_count // 6, size=row_count),
            "URL": urls.head(row_count),
            "Title": prose.head(row_count),
        }
        return pl.DataFrame(columns).with_columns(
            SearchPhrase=pl.when(has_phrase).then(phrases).otherwise(pl.lit(""))
        )

    def get_file(self, name: str, writer: str) -> Path:
        """Returns the table `name` as `writer` writes it, and keeps the file for later runs."""
        path = self.directory / f"{name}-{self.megabytes}-{writer}.parquet"
        if not path.exists():
            WRITERS[writer](self.create_hits() if name == "hits" else self.create_table(name), path)
        return path
