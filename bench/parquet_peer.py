"""Runs one query on one engine, as a process that imports no other engine.

Usage: python bench/parquet_peer.py ENGINE FILE SQL [OUTPUT]

`SQL` reads `FILE` as the table `t`, and `matches(column, 'pattern')` is a regex search. The rows go
to the Parquet file `OUTPUT` if it is given. The last line printed has the seconds without imports.
"""

import re
import sys
import time
from collections.abc import Callable, Iterable

Rows = Iterable[Iterable[object]]
Runner = Callable[[str, str, str | None], Rows]

CLICKBENCH_COLUMNS = ["EventTime", "UserID", "URL", "Title", "SearchPhrase"]


def translate_matches(sql: str, template: str) -> str:
    return re.sub(r"matches\((\w+), ('[^']*')\)", template, sql)


def load_polars() -> Runner:
    import polars as pl

    def run_query(file: str, sql: str, output: str | None) -> Rows:
        context = pl.SQLContext(t=pl.scan_parquet(file))
        query = context.execute(translate_matches(sql, r"\1 ~ \2"), eager=False)
        if output:
            query.sink_parquet(output, compression="snappy")
            return []
        return query.collect().rows()

    return run_query


def load_duckdb() -> Runner:
    import duckdb

    def run_query(file: str, sql: str, output: str | None) -> Rows:
        sql = translate_matches(sql, r"regexp_matches(\1, \2)")
        duckdb.read_parquet(file).create_view("t")
        relation = duckdb.sql(sql)
        assert relation is not None
        if output:
            relation.write_parquet(output)
            return []
        return relation.fetchall()

    return run_query


def load_clickhouse() -> Runner:
    import chdb  # type: ignore[import-not-found]

    def run_query(file: str, sql: str, output: str | None) -> Rows:
        sql = translate_matches(sql, r"match(\1, \2)").replace("FROM t", f"FROM file('{file}')")
        if output:
            settings = "engine_file_truncate_on_insert = 1, output_format_parquet_compression_method = 'snappy'"
            sql = f"INSERT INTO FUNCTION file('{output}') SETTINGS {settings} {sql}"
        return [line.split("\t") for line in str(chdb.query(sql, "TSVRaw")).splitlines()]

    return run_query


def load_fletchgen() -> Runner:
    """Runs the SQL in DuckDB, on the rows that `scan_files` selects by its first `LIKE`."""
    import duckdb

    import fletchgen

    def run_query(file: str, sql: str, output: str | None) -> Rows:
        column, pattern = re.findall(r"(\w+) LIKE '([^']*)'", sql)[0]
        names = [name for name in CLICKBENCH_COLUMNS if name in sql or "SELECT *" in sql]
        scan = fletchgen.scan_files(file, column, fletchgen.Filter(pattern, "like"), select=names)
        duckdb.register("t", scan)
        return duckdb.execute(sql).fetchall()

    return run_query


ENGINES = {
    "Polars": load_polars,
    "DuckDB": load_duckdb,
    "ClickHouse": load_clickhouse,
    "fletchgen": load_fletchgen,
}


def main() -> None:
    engine, file, sql, *output = sys.argv[1:]
    run_query, start = ENGINES[engine](), time.perf_counter()
    rows = run_query(file, sql, next(iter(output), None))
    seconds = time.perf_counter() - start
    for row in rows:
        print(*row)
    print(seconds)


if __name__ == "__main__":
    main()
