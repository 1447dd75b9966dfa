"""pandas, and the dtypes that it writes to Parquet."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from math import inf, nan
from pathlib import Path
from typing import Any

import pandas as pd

from .base import TEXT_COLUMN, Column, Engine, generate_indices, generate_labels

TIMESTAMPS = [datetime.min, datetime.max, None]
CATEGORIES = ["low", "unused", "high"]

SAMPLES: dict[str, Any] = {
    "bool": pd.Series([True, False]),
    "int64": pd.Series([-(2**63), 2**63 - 1]),
    "uint8": pd.Series([0, 255], dtype="uint8"),
    "float16": pd.Series([0.1, nan, inf], dtype="float16"),
    "float64": pd.Series([0.1, nan, inf, -inf]),
    "nullable_boolean": pd.Series([True, False, None], dtype="boolean"),
    "nullable_int64": pd.Series([2**53 + 1, None], dtype="Int64"),
    "nullable_uint64": pd.Series([2**64 - 1, None], dtype="UInt64"),
    "nullable_float32": pd.Series([0.1, None], dtype="Float32"),
    "str": pd.Series(["", "caf\u00e9", None], dtype="str"),
    "nullable_string": pd.Series(["", "caf\u00e9", None], dtype="string"),
    "arrow_int32": pd.Series([1, None], dtype="int32[pyarrow]"),
    "datetime_s": pd.Series([datetime.min, datetime(9999, 12, 31), None], dtype="datetime64[s]"),
    "datetime_us": pd.Series(TIMESTAMPS, dtype="datetime64[us]"),
    "datetime_ns": pd.Series([pd.Timestamp.min, pd.Timestamp.max, None], dtype="datetime64[ns]"),
    "datetime_zone": pd.Series([0, 1_720_000_000_000_000_001], dtype="datetime64[ns, Asia/Tokyo]"),
    "timedelta": pd.Series([timedelta(-1, 0, 1), timedelta(100_000), None]),
    "period": pd.Series(["2024-01", "1900-12", None], dtype="period[M]"),
    "interval": pd.Series(pd.interval_range(0, 3)),
    "category": pd.Series(pd.Categorical(["high", "low", None], CATEGORIES)),
    "ordered_category": pd.Series(pd.Categorical(["high", "low", None], CATEGORIES, ordered=True)),
    "integer_category": pd.Series(pd.Categorical([10, 30], [30, 20, 10], ordered=True)),
    "object_none": pd.Series([None]),
    "object_bytes": pd.Series([b"\x00\xff", None]),
    "object_date": pd.Series([date.min, date.max, None]),
    "object_time": pd.Series([time.min, time.max, None]),
    "object_decimal": pd.Series([Decimal("-1.50"), Decimal("12345678901234567890.12"), None]),
    "object_list": pd.Series([["a", None], [], None]),
    "object_dict": pd.Series([{"count": 1, "days": [date.max]}, None]),
}


class PandasEngine(Engine):
    name = "pandas"
    samples = SAMPLES

    def write_parquet(self, path: Path, column_names: Sequence[str], file_index: int) -> None:
        columns: dict[str, Any] = {TEXT_COLUMN: generate_labels(file_index)}
        for name in column_names:
            indices = generate_indices(len(SAMPLES[name]), file_index)
            columns[name] = SAMPLES[name].take(indices).reset_index(drop=True)
        frame = pd.DataFrame(columns)
        frame.attrs["origin"] = "sensor"
        frame.to_parquet(path)

    def read_parquet(self, paths: Sequence[Path], regex: str | None = None) -> dict[str, Column]:
        frame = pd.concat(pd.read_parquet(path) for path in paths)
        if regex is not None:
            frame = frame[frame[TEXT_COLUMN].str.contains(regex)]
        return {str(name): describe_series(series) for name, series in frame.items()}


def describe_series(series: Any) -> Column:
    values = [repr(value) for value in series]
    # Categories are stored in dictionary pages, so a file without rows has none.
    if values and series.dtype == "category":
        values.append(repr((list(series.cat.categories), series.cat.ordered)))
    return Column(str(series.dtype), values)
