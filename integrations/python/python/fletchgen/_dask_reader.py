"""A Dask reader that runs the Parquet page scan on the workers."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from dask.dataframe.utils import clear_known_categories

from ._filter import Filter, FilterSet
from ._native import FileScan, list_files
from ._scan import StrPath, get_matcher, to_name_list, to_path_list

DEFAULT_BLOCK_BYTES = 32 << 20


# NumPy's types would turn a column with nulls into floats, which round large integers.
NULLABLE_DTYPES: dict[pa.DataType, Any] = {pa.bool_(): pd.BooleanDtype()} | {
    pa.type_for_alias(f"{kind}{bits}".lower()): pd.api.types.pandas_dtype(f"{kind}{bits}")
    for kind in ["Int", "UInt"]
    for bits in [8, 16, 32, 64]
}

FileEntry = tuple[Path, list[tuple[str, str | None]]]


@dataclass(frozen=True)
class Block:
    """The row groups of a file that start in `byte_range`."""

    file: FileEntry
    byte_range: tuple[int, int]
    # Gives a modified file new task keys, so that no worker reuses an earlier result.
    modification_time: int


def read_parquet(
    paths: StrPath | Iterable[StrPath],
    column: str,
    filter: Filter | FilterSet | str,
    *,
    select: Iterable[str] | str | None = None,
    blocksize: int = DEFAULT_BLOCK_BYTES,
) -> Any:
    """Returns a Dask data frame of the rows of Parquet files in which `column` matches.

    The arguments are those of `fletchgen.scan_files`. Every worker needs fletchgen, and the files
    at the same paths. A partition has the row groups that start in `blocksize` bytes of one file.
    """
    if blocksize < 1:
        raise ValueError(f"blocksize must be 1 or more, not {blocksize}")
    files = [(path.absolute(), keys) for path, keys in list_files(to_path_list(paths))]
    scan = FileScan(files, column, get_matcher(filter), to_name_list(select), None, (0, 0))
    schema = pa.table(scan).schema
    blocks = [
        Block(file, (start, start + blocksize), status.st_mtime_ns)
        for file in files
        for status in [file[0].stat()]
        for start in range(0, status.st_size, blocksize)
    ]
    meta = clear_known_categories(to_frame(schema.empty_table()))
    arguments = [find_schema_files(files), column, filter, schema]
    return dd.from_map(read_block, blocks, args=arguments, meta=meta)


def find_schema_files(files: list[FileEntry]) -> list[FileEntry]:
    """Returns one file for each distinct set of columns, or none if all have the same columns."""
    files_by_columns = {
        (tuple(pq.read_schema(path)), tuple(key for key, _ in partitions)): (path, partitions)
        for path, partitions in files
    }
    return list(files_by_columns.values()) if len(files_by_columns) > 1 else []


def read_block(
    block: Block,
    schema_files: list[FileEntry],
    column: str,
    filter: Filter | FilterSet | str,
    schema: pa.Schema,
    columns: list[str] | None = None,
) -> pd.DataFrame:
    """Returns the matching rows of `block`. Dask passes the `columns` that the query uses."""
    names = schema.names if columns is None else columns
    # A scan returns at least one column, and this one needs no decoding.
    select = names or ["_row_index"]
    files = [block.file, *schema_files]
    table = pa.table(FileScan(files, column, get_matcher(filter), select, None, block.byte_range))
    return to_frame(table.cast(pa.schema(map(schema.field, names))) if names else table)[names]


def to_frame(table: pa.Table) -> pd.DataFrame:
    """A stored index becomes a column, since the optimizer may drop any column."""
    return table.to_pandas(ignore_metadata=True, types_mapper=NULLABLE_DTYPES.get)
