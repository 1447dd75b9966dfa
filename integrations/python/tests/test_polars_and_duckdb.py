"""The Polars expression and the DuckDB function match the engines' built-in functions."""

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from test_pandas import ROWS

import fletchgen.duckdb
import fletchgen.polars

LINES = [*ROWS["unicode"], *ROWS["newlines"]] * 300
PATTERNS = [r"after \d+ ms", r"^\w+$", "(?i)taxi.*taxi|k", "b$", ""]


@pytest.fixture
def filtered_lengths(monkeypatch):
    """Records the length of each column that is passed to `Filter.mask`."""
    lengths, original_mask = [], fletchgen.Filter.mask
    monkeypatch.setattr(
        fletchgen.Filter,
        "mask",
        lambda self, column: lengths.append(len(column)) or original_mask(self, column),
    )
    return lengths


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_polars_expression_matches_str_contains(pattern, engine, filtered_lengths):
    frame = pl.LazyFrame({"line": LINES})
    stock = frame.select(pl.col("line").str.contains(pattern)).collect()
    accelerated = frame.select(fletchgen.polars.matches("line", pattern)).collect(engine=engine)
    assert (
        accelerated.equals(stock)
        and accelerated.schema == stock.schema
        and sum(filtered_lengths) == len(LINES)
    )


def test_polars_filters_by_an_expression_with_options():
    upper = fletchgen.polars.matches(pl.col("line").str.to_uppercase(), "%TAXI", syntax="like")
    assert pl.DataFrame({"line": ["a taxi", None, "taxis"]}).filter(upper).rows() == [("a taxi",)]


def test_duckdb_function_matches_builtins(filtered_lengths):
    connection = duckdb.connect()
    patterns = [[*PATTERNS, None][index % 6] for index in range(len(LINES))]
    connection.register("lines", pa.table({"line": LINES, "pattern": patterns}))
    fletchgen.duckdb.register(connection)
    fletchgen.duckdb.register(connection, "is_like", syntax="like", escape=None)
    pairs = [("is_like(line, '%a_b%')", "line LIKE '%a_b%'"), ("is_like(NULL, 'a')", "NULL")]
    pairs.append(("is_like(nullif(line, line), 'a')", "NULL"))
    for pattern in ["pattern", "NULL", *(f"'{pattern}'" for pattern in PATTERNS)]:
        pairs.append((f"fletchgen_matches(line, {pattern})", f"regexp_matches(line, {pattern})"))
    for accelerated, stock in pairs:
        rows = [
            connection.sql(f"SELECT {call} FROM lines").fetchall() for call in (accelerated, stock)
        ]
        assert rows[0] == rows[1], accelerated
    assert sum(filtered_lengths) > 5 * len(LINES)
    with pytest.raises(duckdb.Error, match="missing closing|unclosed|never closed"):
        connection.sql("SELECT fletchgen_matches(line, 'a(') FROM lines").fetchall()


@pytest.mark.parametrize("other_rows", ["", ", ('ab', 'a.'), ('ab', NULL)"])
def test_duckdb_ignores_the_pattern_of_a_null_row(other_rows):
    connection = duckdb.connect()
    connection.sql(
        f"CREATE TABLE t AS FROM (VALUES (NULL::TEXT, 'a('){other_rows}) v(line, pattern)"
    )
    fletchgen.duckdb.register(connection)
    accelerated = connection.sql("SELECT fletchgen_matches(line, pattern) FROM t").fetchall()
    assert accelerated == connection.sql("SELECT regexp_matches(line, pattern) FROM t").fetchall()


def test_duckdb_matches_literal_patterns_natively(filtered_lengths):
    connection = duckdb.connect()
    connection.register("lines", pa.table({"line": LINES}))
    fletchgen.duckdb.register(connection, 'an "odd" name')
    query = "SELECT count(*) FROM lines WHERE {}(line, 'after')"
    accelerated = connection.sql(query.format('"an ""odd"" name"')).fetchall()
    assert accelerated == connection.sql(query.format("regexp_matches")).fetchall() != [(0,)]
    assert not filtered_lengths
