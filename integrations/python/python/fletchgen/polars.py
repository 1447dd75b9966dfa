"""A filter as a Polars expression."""

from typing import Any

import polars as pl

from ._filter import Filter


def matches(column: str | pl.Expr, pattern: str, **options: Any) -> pl.Expr:
    """Returns an expression that by default is equivalent to `column.str.contains(pattern)`.

    The options are those of `Filter`.
    """
    compiled_filter = Filter(pattern, **options)
    column = pl.col(column) if isinstance(column, str) else column
    return column.map_batches(
        lambda series: pl.Series(series.name, compiled_filter.mask(series)),
        return_dtype=pl.Boolean,
        is_elementwise=True,
    )
