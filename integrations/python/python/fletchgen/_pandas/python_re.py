"""Replaces pandas' per-row calls to Python's `re`.

fletchgen classifies each row as matching, non-matching or missing. pandas then evaluates one row of
each class, so the result has pandas' own dtype, nulls, warnings and errors.
"""

import functools
import importlib
import re
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .._dispatch import TOO_FEW_ROWS_REASON, Call, DeclinedError, Dispatcher, Regex
from .._filter import Filter, Mode
from .._stats import record_declined
from .re2 import NON_ASCII_PATTERN, NOT_TEXT_REASON, TEXT_TYPES

METHODS: dict[str, tuple[Mode, str]] = {
    "_str_contains": ("search", "search"),
    "_str_match": ("prefix", "match"),
    "_str_fullmatch": ("full", "fullmatch"),
}
FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
# The version that the dialect follows. Others differ in their Unicode tables and in \B.
DIALECT_PYTHON_VERSION = (3, 11)

# Lower bounds of the time saved per row, and the fixed cost of an accelerated call.
SAVED_MICROSECONDS_PER_ARROW_ROW = 0.12
SAVED_MICROSECONDS_PER_OBJECT = 0.05
CATEGORY_LOOKUP_MICROSECONDS = 0.02
OVERHEAD_MICROSECONDS = 150

# Python strings are copied to Arrow first. Above this many characters per row, the copy can be
# slower than `re`.
LONG_ROW_THRESHOLD = 200
COPY_SECONDS_PER_BYTE = 0.5e-9
SAMPLE_ROW_COUNT = 16
# pyarrow does not run signal handlers during a conversion, so its row count is limited.
ROWS_PER_CONVERSION = 1 << 18

PatternCompiler = Callable[[Any, Any, bool, int], re.Pattern[str] | None]


def create_patches(dispatcher: Dispatcher) -> Iterator[tuple[Any, str, Any]]:
    mixin = importlib.import_module("pandas.core.strings.object_array").ObjectStringArrayMixin
    for owner, compile_pattern in [
        (mixin, compile_for_objects),
        (pd.arrays.ArrowExtensionArray, compile_for_arrow),
    ]:
        for name in METHODS:
            yield owner, name, wrap_method(dispatcher, getattr(owner, name), compile_pattern)


def compile_for_objects(_: Any, pat: Any, case: bool, flags: int) -> re.Pattern[str]:
    if isinstance(pat, re.Pattern):
        return pat
    return re.compile(pat, flags if case else flags | re.IGNORECASE)


def compile_for_arrow(array: Any, pat: Any, case: bool, flags: int) -> re.Pattern[str] | None:
    """Returns None if pandas passes the pattern to RE2."""
    pat, case, flags = array._unwrap_re_pattern(pat, case, flags)
    return array._compile_re_fallback(pat, case, flags) if flags else None


def wrap_method(
    dispatcher: Dispatcher, stock_method: Callable[..., Any], compile_pattern: PatternCompiler
) -> Callable[..., Any]:
    @functools.wraps(stock_method)
    def dispatch_method(
        array: Any, pat: Any, case: bool = True, flags: int = 0, *args: Any, **kwargs: Any
    ) -> Any:
        def run_stock(rows: Any) -> Any:
            return stock_method(rows, pat, case, flags, *args, **kwargs)

        is_regex = args[1] if len(args) > 1 else kwargs.get("regex", True)
        try:
            regex = compile_pattern(array, pat, case, flags) if is_regex else None
        except (re.error, TypeError, ValueError):
            # pandas may raise a different error first.
            return run_stock(array)
        if regex is not None and isinstance(regex.pattern, str):
            return evaluate_regex(dispatcher, regex, stock_method.__name__, array, run_stock)
        if compile_pattern is compile_for_objects:
            record_declined(
                NOT_TEXT_REASON if is_regex else "Python's substring search is fast enough"
            )
        return run_stock(array)

    return dispatch_method


def evaluate_regex(
    dispatcher: Dispatcher,
    compiled: re.Pattern[str],
    method: str,
    array: Any,
    run_stock: Callable[[Any], Any],
) -> Any:
    mode, function_name = METHODS[method]
    regex = Regex(format_inline_flags(compiled.flags) + compiled.pattern, "python", mode)
    is_categorical = isinstance(array, pd.Categorical)

    def run_native(compiled_filter: Filter) -> Any:
        if not len(array) or (is_categorical and array.codes.max() < 0):
            raise DeclinedError(TOO_FEW_ROWS_REASON)
        column = convert_to_arrow(array, getattr(compiled, function_name))
        if sys.version_info[:2] != DIALECT_PYTHON_VERSION and (
            r"\B" in regex.text or dispatcher.probe_column(NON_ASCII_PATTERN, column).true_count
        ):
            raise DeclinedError(
                r"this Python version is supported only on ASCII text, and without \B"
            )
        return expand_stock_results(
            run_stock, array, dispatcher.compute_mask(compiled_filter, column)
        )

    # The time of a categorical call does not scale with its row count, so it is not extrapolated.
    call = Call(
        regex,
        0 if is_categorical else len(array),
        estimate_saved_microseconds(array),
        OVERHEAD_MICROSECONDS,
    )
    return dispatcher.dispatch_call(call, run_native, lambda: run_stock(array))


@functools.cache
def format_inline_flags(flags: int) -> str:
    letters = "".join(letter for letter, flag in FLAGS.items() if flags & flag)
    return f"(?{letters})" if letters else ""


def estimate_saved_microseconds(array: Any) -> float:
    if isinstance(array, pd.Categorical):
        # pandas matches each category once.
        return (
            estimate_saved_microseconds(array.categories.array)
            - len(array) * CATEGORY_LOOKUP_MICROSECONDS
        )
    is_arrow = isinstance(array, pd.arrays.ArrowExtensionArray)
    return len(array) * (
        SAVED_MICROSECONDS_PER_ARROW_ROW if is_arrow else SAVED_MICROSECONDS_PER_OBJECT
    )


def convert_to_arrow(array: Any, match_row: Callable[[str], object]) -> Any:
    if isinstance(array, pd.Categorical):
        values, codes = convert_to_arrow(array.categories.array, match_row), array.codes
        values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), values)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        column = array.__arrow_array__()
        if column.type not in TEXT_TYPES:
            raise DeclinedError(NOT_TEXT_REASON)
        return column

    objects = np.asarray(array)
    if pd.api.types.infer_dtype(objects, skipna=True) != "string":
        raise DeclinedError("the column contains objects that are not strings")
    if is_re_faster_than_copy(objects, match_row):
        raise DeclinedError("`re` matches these long rows faster than they can be copied")
    starts = range(0, len(objects), ROWS_PER_CONVERSION)
    slices = (objects[start : start + ROWS_PER_CONVERSION] for start in starts)
    try:
        chunks = [pa.array(rows, pa.large_string(), from_pandas=True) for rows in slices]
        return chunks[0] if len(chunks) == 1 else pa.chunked_array(chunks, pa.large_string())
    except (UnicodeError, pa.ArrowException) as error:
        raise DeclinedError("the column contains strings that are not Unicode text") from error


def is_re_faster_than_copy(objects: Any, match_row: Callable[[str], object]) -> bool:
    rows = [row for row in objects[:: len(objects) // SAMPLE_ROW_COUNT + 1] if isinstance(row, str)]
    char_count = sum(map(len, rows))
    if char_count <= LONG_ROW_THRESHOLD * len(rows):
        return False
    start = time.perf_counter()
    for row in rows:
        match_row(row)
    return time.perf_counter() - start < 2 * COPY_SECONDS_PER_BYTE * char_count


def expand_stock_results(run_stock: Callable[[Any], Any], array: Any, mask: pa.BooleanArray) -> Any:
    """Evaluates one example of each class of rows in pandas, and copies its result to the class."""
    matches = mask.fill_null(False).to_numpy(zero_copy_only=False)
    is_missing = mask.is_null().to_numpy(zero_copy_only=False)
    missing_indices = np.flatnonzero(is_missing)
    example_indices = [(~(matches | is_missing)).argmax(), matches.argmax(), *missing_indices[:1]]
    example_by_row = matches.astype(np.intp)
    if isinstance(array, pd.arrays.ArrowExtensionArray):
        example_by_row[missing_indices] = 2
        examples = array._concat_same_type([array[index : index + 1] for index in example_indices])  # type: ignore[attr-defined]
    else:
        # An object column has several missing values (None, NaN, NA), which pandas preserves.
        example_by_row[missing_indices] = 2 + np.arange(len(missing_indices))
        examples = array.take(np.concatenate([example_indices[:2], missing_indices]))
    if isinstance(examples, pd.Categorical):
        examples = examples.remove_unused_categories()
    return run_stock(examples).take(example_by_row)
