"""Reads files with pyarrow, as the reference for the values in them."""

from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq


def read_table(path: Path) -> pa.Table:
    """Reads a Parquet, Arrow IPC or CSV file, according to the suffix of `path`."""
    if path.suffix == ".parquet":
        # The default unit, nanoseconds, overflows outside the years 1677 to 2262.
        return pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
    if path.suffix in (".arrow", ".arrow_file"):
        return pa.ipc.open_file(str(path)).read_all()
    if path.suffix in (".arrows", ".stream"):
        return pa.ipc.open_stream(str(path)).read_all()
    # Every CSV cell is text.
    column_types = dict.fromkeys(pyarrow.csv.open_csv(path).schema.names, pa.string())
    options = pyarrow.csv.ConvertOptions(column_types=column_types)
    return pyarrow.csv.read_csv(path, convert_options=options)
