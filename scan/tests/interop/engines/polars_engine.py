"""Polars, and the dtypes that it writes to Parquet."""

from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from math import inf, nan
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from .base import TEXT_COLUMN, Column, Engine, generate_indices, generate_labels

FLOATS = [0.1, -0.0, nan, inf, -inf]
TIMESTAMPS = [datetime.min, datetime.max]
LEVEL = pl.Enum(["low", "unused", "high"])

SAMPLES: dict[str, tuple[Any, list[Any]]] = {
    "all_null": (pl.Null, []),
    "boolean": (pl.Boolean, [True, False]),
    "int8": (pl.Int8, [-128, 127]),
    "int64": (pl.Int64, [-(2**63), 2**63 - 1]),
    "int128": (pl.Int128, [-(2**127), 1, 2**127 - 1]),
    "uint32": (pl.UInt32, [0, 2**32 - 1]),
    "uint64": (pl.UInt64, [0, 2**64 - 1]),
    "uint128": (pl.UInt128, [1, 2**128 - 1]),
    "float16": (pl.Float16, FLOATS),
    "float32": (pl.Float32, FLOATS),
    "float64": (pl.Float64, FLOATS),
    "decimal_narrow": (pl.Decimal(9, 2), [Decimal("-1.50")]),
    "decimal": (pl.Decimal(38, 2), [Decimal("9" * 36 + ".99"), Decimal("-0.01")]),
    "string": (pl.String, ["", "caf\u00e9, which is too long for an inline view"]),
    "binary": (pl.Binary, [b"", b"\x00\xff"]),
    "date": (pl.Date, [date.min, date.max]),
    "time": (pl.Time, [time.min, time.max]),
    "datetime_ms": (pl.Datetime("ms"), TIMESTAMPS),
    "datetime_us": (pl.Datetime("us"), TIMESTAMPS),
    "datetime_zone": (pl.Datetime("ns", "Europe/Amsterdam"), [-1, 1_720_000_000_000_000_001]),
    "duration_ms": (pl.Duration("ms"), [-1, 10**12]),
    "duration_ns": (pl.Duration("ns"), [-1, 2**63 - 1]),
    "categorical": (pl.Categorical, ["b", "a"]),
    "enum": (LEVEL, ["high", "low"]),
    "list": (pl.List(pl.String), [[], ["a", None]]),
    "list_of_enums": (pl.List(LEVEL), [["high", None, "low"]]),
    "list_of_categoricals": (pl.List(pl.Categorical), [["b", None, "a"]]),
    "list_of_datetimes": (pl.List(pl.Datetime("us")), [TIMESTAMPS]),
    "array": (pl.Array(pl.Float32, 2), [[1, nan], [None, inf]]),
    "array_2d": (pl.Array(pl.Int16, (2, 2)), [[[1, 2], [3, None]]]),
    "struct": (
        pl.Struct({"level": LEVEL, "days": pl.List(pl.Date), "count": pl.UInt64}),
        [{"level": "high", "days": [date.max], "count": 2**63}, {"level": None}],
    ),
}


class PolarsEngine(Engine):
    name = "polars"
    samples = SAMPLES

    def write_parquet(self, path: Path, column_names: Sequence[str], file_index: int) -> None:
        columns = [pl.Series(TEXT_COLUMN, generate_labels(file_index))]
        for name in column_names:
            dtype, values = SAMPLES[name]
            series = pl.Series(name, [*values, None], dtype)
            columns.append(series.gather(generate_indices(len(series), file_index)))
        pl.DataFrame(columns).write_parquet(path)

    def read_parquet(self, paths: Sequence[Path], regex: str | None = None) -> dict[str, Column]:
        frame = pl.read_parquet(list(paths))
        if regex is not None:
            frame = frame.filter(pl.col(TEXT_COLUMN).str.contains(regex))
        return {series.name: describe_series(series) for series in frame}

    def read_arrow(self, path: Path, column_name: str) -> pa.Table:
        # pyarrow has no 128-bit integers.
        if SAMPLES[column_name][0] in (pl.Int128, pl.UInt128):
            frame = pl.read_parquet(path)
            numbers = pa.array(frame[column_name].to_list(), pa.decimal256(39, 0))
            return pa.table({TEXT_COLUMN: frame[TEXT_COLUMN].to_list(), column_name: numbers})
        return super().read_arrow(path, column_name)


def describe_series(series: pl.Series) -> Column:
    # Python's temporal types have no nanoseconds.
    values = series.to_physical() if series.dtype.is_temporal() else series
    return Column(repr(series.dtype), [repr(value) for value in values.to_list()])
