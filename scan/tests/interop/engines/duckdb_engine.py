"""DuckDB, and the SQL types that it writes to Parquet."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import duckdb
import pyarrow as pa

from .base import TEXT_COLUMN, Column, Engine, generate_select

FLOATS = ["0.1", "'-0.0'", "'nan'", "'inf'", "'-inf'"]
DATES = ["'0001-01-01'", "'9999-12-31'"]
TIMESTAMPS = ["'0001-01-01 00:00:00'", "'9999-12-31 23:59:59.999999'"]
NANOSECOND_TIMESTAMPS = ["'1677-09-22 00:00:00.000000001'", "'2262-04-11 01:02:03.123456789'"]
UUID = "'00010203-0405-0607-0809-0a0b0c0d0eff'"

SQL_SAMPLES = {
    "boolean": ("BOOLEAN", ["true", "false"]),
    "tinyint": ("TINYINT", ["-128", "127"]),
    "smallint": ("SMALLINT", ["-32768", "32767"]),
    "integer": ("INTEGER", [f"{-(2**31)}", f"{2**31 - 1}"]),
    "bigint": ("BIGINT", [f"{-(2**63)}", f"{2**63 - 1}"]),
    "hugeint": ("HUGEINT", [f"'{-(2**127)}'", "1", f"{2**127 - 1}"]),
    "utinyint": ("UTINYINT", ["255"]),
    "usmallint": ("USMALLINT", ["65535"]),
    "uinteger": ("UINTEGER", [f"{2**32 - 1}"]),
    "ubigint": ("UBIGINT", [f"{2**64 - 1}"]),
    "uhugeint": ("UHUGEINT", ["1", f"'{2**128 - 1}'"]),
    "bignum": ("BIGNUM", [f"'{-(10**50)}'"]),
    "float": ("FLOAT", FLOATS),
    "double": ("DOUBLE", FLOATS),
    "decimal_4": ("DECIMAL(4, 1)", ["-999.9", "0.1"]),
    "decimal_18": ("DECIMAL(18, 3)", ["-999999999999999.999", "0.001"]),
    "decimal_20": ("DECIMAL(20, 0)", ["-1", "9" * 20]),
    "decimal_38": ("DECIMAL(38, 10)", [f"'-{'9' * 28}.{'9' * 10}'", "1"]),
    "varchar": ("VARCHAR", ["''", "'caf\u00e9'"]),
    "blob": ("BLOB", ["''", r"'\x00\xFF'"]),
    "bit": ("BIT", ["'0101'"]),
    "date": ("DATE", DATES),
    "date_infinity": ("DATE", ["'infinity'", "'-infinity'"]),
    "time": ("TIME", ["'00:00:00'", "'23:59:59.999999'"]),
    "time_end_of_day": ("TIME", ["'24:00:00'"]),
    "time_ns": ("TIME_NS", ["'23:59:59.999999999'"]),
    "timetz": ("TIMETZ", ["'12:34:56.789+05:30'"]),
    "timestamp": ("TIMESTAMP", TIMESTAMPS),
    "timestamp_infinity": ("TIMESTAMP", ["'infinity'", "'-infinity'"]),
    "timestamp_s": ("TIMESTAMP_S", DATES),
    "timestamp_ms": ("TIMESTAMP_MS", DATES),
    "timestamp_ns": ("TIMESTAMP_NS", NANOSECOND_TIMESTAMPS),
    "timestamptz": ("TIMESTAMPTZ", TIMESTAMPS),
    "timestamptz_ns": ("TIMESTAMPTZ_NS", NANOSECOND_TIMESTAMPS),
    "interval": ("INTERVAL", ["'14 months 2 days'", "'1 month 25 hours 1.5 seconds'", "'0 days'"]),
    "uuid": ("UUID", [UUID]),
    "json": ("JSON", ["""'{"a": [1, 2.50]}'""", "'null'"]),
    "enum": ("ENUM('low', 'unused', 'high')", ["'high'", "'low'"]),
    "geometry": ("GEOMETRY", ["'POINT (1 2)'", "'LINESTRING (0 0, 1 1)'", "'POINT EMPTY'"]),
    "variant": ("VARIANT", ["42", "'text'", "{'a': [1, 2]}", "DATE '9999-12-31'"]),
    "shredded_variant": ("VARIANT", ["{'a': 1, 'b': 'x'}", "{'a': 2, 'b': 'y'}"]),
    "list": ("VARCHAR[]", ["[]", "['a', NULL]"]),
    "list_of_timestamps": ("TIMESTAMPTZ[][]", [f"[[{', '.join(TIMESTAMPS)}], NULL]"]),
    "list_of_uuids": ("UUID[]", [f"[{UUID}, NULL]"]),
    "list_of_intervals": ("INTERVAL[]", ["['14 months 2 days', NULL]"]),
    "array": ("DOUBLE[2]", ["['nan', 'inf']", "[1, NULL]"]),
    "struct": (
        "STRUCT(id UUID, document JSON, term INTERVAL, price DECIMAL(9, 2))",
        [f"({UUID}, '[1]', '14 months', 1.5)", "(NULL, NULL, NULL, NULL)"],
    ),
    "map": ("MAP(VARCHAR, DATE)", ["MAP {}", "MAP {'b': '9999-12-31', 'a': NULL}"]),
    "map_of_lists": ("MAP(INTEGER, DOUBLE[])", ["MAP {2: ['nan'], 1: []}"]),
    "union": ("UNION(number INTEGER, word VARCHAR)", ["1", "'a'::VARCHAR"]),
}
# Column names have a suffix because type names are reserved words in SQL.
SAMPLES = {f"{name}_value": sample for name, sample in SQL_SAMPLES.items()}


class DuckDbEngine(Engine):
    name = "duckdb"
    samples = SAMPLES

    @cached_property
    def connection(self) -> duckdb.DuckDBPyConnection:
        connection = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
        return connection.execute("SET TimeZone = 'UTC'; SET arrow_lossless_conversion = true")

    def write_parquet(self, path: Path, column_names: Sequence[str], file_index: int) -> None:
        query = generate_select({name: SAMPLES[name] for name in column_names}, file_index)
        self.connection.sql(query).write_parquet(str(path))

    def read_parquet(self, paths: Sequence[Path], regex: str | None = None) -> dict[str, Column]:
        relation = self.connection.read_parquet([str(path) for path in paths])
        if regex is not None:
            relation = relation.filter(f"regexp_matches({TEXT_COLUMN}, '{regex}')")
        rows = relation.project("COLUMNS(*)::VARCHAR").fetchall()
        return {
            name: Column(str(relation.types[index]), [row[index] for row in rows])
            for index, name in enumerate(relation.columns)
        }

    def read_arrow(self, path: Path, column_name: str) -> pa.Table:
        # pyarrow reads INTERVAL as bytes, and rejects the levels of DuckDB's null ARRAY.
        if column_name == "array_value" or "INTERVAL" in SAMPLES[column_name][0]:
            return pa.table(self.connection.read_parquet(str(path)))
        return super().read_arrow(path, column_name)
