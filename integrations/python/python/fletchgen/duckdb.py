"""Filters as a DuckDB function."""

import functools
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from ._dispatch import to_boolean_array
from ._filter import Filter

MAX_CACHED_FILTERS = 64
# For a literal pattern, DuckDB's own search is faster than passing the rows to Python.
MACRO = r"""
    CREATE TEMPORARY MACRO {name}(text, pattern) AS CASE
        WHEN regexp_full_match(pattern, '[^\\.*+?()|\[\]{{}}^$]*') THEN contains(text, pattern)
        ELSE {function}(text, pattern)
    END
"""


def register(
    connection: duckdb.DuckDBPyConnection, name: str = "fletchgen_matches", **options: Any
) -> None:
    """Adds the function `name(text, pattern)`, which by default is equivalent to `regexp_matches`.

    The options are those of `Filter`. For DuckDB's LIKE they are `syntax="like", escape=None`.
    """
    get_filter = functools.lru_cache(MAX_CACHED_FILTERS)(
        functools.partial(Filter, **{"dialect": "re2", "threads": 1, **options})
    )

    def compute_mask(text: Any, pattern: Any) -> Any:
        return to_boolean_array(get_filter(pattern.as_py()).mask(text))

    def match_rows(text: Any, patterns: Any) -> Any:
        # DuckDB repeats a constant argument for each row.
        is_constant = patterns.slice(1).equals(patterns.slice(0, len(patterns) - 1))
        if is_constant and patterns.null_count == 0 and text.null_count < len(text):
            return compute_mask(text, patterns[0])
        result: Any = pa.nulls(len(text), pa.bool_())
        # The pattern of a null row need not be valid.
        for pattern in pc.unique(patterns.filter(text.is_valid())).drop_null():
            result = pc.if_else(pc.equal(patterns, pattern), compute_mask(text, pattern), result)
        return result

    function_name = name if options else f"{name}_by_filter"
    # DuckDB's default null handling copies the non-null rows, which is slower.
    udf_options: Any = {"type": "arrow", "null_handling": "special"}
    connection.create_function(
        function_name, match_rows, ["VARCHAR", "VARCHAR"], "BOOLEAN", **udf_options
    )
    if not options:
        connection.execute(
            MACRO.format(name=_quote_identifier(name), function=_quote_identifier(function_name))
        )


def _quote_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
