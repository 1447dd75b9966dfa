"""The interface of an engine, and the rows of the table that each engine writes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from reference import read_table

ROW_COUNT = 12
TEXT_COLUMN = "t"
SELECTED_REGEX = "^match"


class Column(NamedTuple):
    """A column as one engine reads it."""

    data_type: str
    values: list[Any]


def generate_labels(file_index: int) -> list[str]:
    """Returns the text column. `SELECTED_REGEX` matches every second row."""
    return [f"{'match' if row % 2 else 'other'} {file_index}.{row}" for row in range(ROW_COUNT)]


def generate_indices(value_count: int, file_index: int) -> list[int]:
    """Returns each row's index into a type's sample values.

    Every value is in a selected row, and adjacent rows differ, so that an off-by-one is detected.
    """
    assert value_count <= ROW_COUNT // 2, f"{value_count} values exceed the selected rows"
    return [(row // 2 + 2 * file_index + row % 2) % value_count for row in range(ROW_COUNT)]


def generate_select(samples: Mapping[str, tuple[str, Sequence[str]]], file_index: int) -> str:
    """Returns a SQL query for the table. `samples` maps a column to its type and literals."""
    rows = [[f"'{label}'"] for label in generate_labels(file_index)]
    for sql_type, literals in samples.values():
        values = [*literals, "NULL"]
        for row, index in zip(rows, generate_indices(len(values), file_index), strict=True):
            row.append(f"CAST({values[index]} AS {sql_type})")
    tuples = ", ".join(f"({', '.join(row)})" for row in rows)
    return f"SELECT * FROM (VALUES {tuples}) AS sample({', '.join([TEXT_COLUMN, *samples])})"


class Engine(ABC):
    name: str
    #: Sample values by column name. Each column is named after its type.
    samples: Mapping[str, Any]
    #: Whether all types share one file, because a query is too slow to run once per type.
    shares_one_file = False

    @abstractmethod
    def write_parquet(self, path: Path, column_names: Sequence[str], file_index: int) -> None:
        """Writes the text column and `column_names`, with the engine's default options."""

    @abstractmethod
    def read_parquet(self, paths: Sequence[Path], regex: str | None = None) -> dict[str, Column]:
        """Reads `paths` as one table, with only the rows that match `regex` if one is given."""

    def read_arrow(self, path: Path, column_name: str) -> pa.Table:
        """Returns the reference for `column_name` and the text column, in Arrow types."""
        return read_table(path)

    def close(self) -> None:  # noqa: B027 (most engines have no process to stop)
        """Stops any process that the engine started."""
