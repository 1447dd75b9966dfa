"""Replaces pandas' calls to RE2, which go through pyarrow's compute functions."""

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._dispatch import Call, DeclinedError, Dispatcher, Regex
from .._filter import Filter
from .._stats import record_declined

# The version whose RE2 has the Unicode tables of the dialect.
DIALECT_PYARROW_PREFIX = "27."
TEXT_TYPES = (pa.string(), pa.large_string())
NOT_TEXT_REASON = "the pattern or the column is not text"
NON_ASCII_PATTERN = r"[^\x00-\x7F]"

# A lower bound of the time saved per row, and the fixed cost of an accelerated call.
SAVED_MICROSECONDS_PER_ROW = 0.03
OVERHEAD_MICROSECONDS = 15
# The minimum row count at which pandas' scans that choose the regex engine are also accelerated.
MIN_PROBE_ROW_COUNT = 50_000


def create_patches(dispatcher: Dispatcher) -> Iterator[tuple[Any, str, Any]]:
    yield (
        importlib.import_module("pandas.core.arrays._arrow_string_mixins"),
        "pc",
        ComputeProxy(dispatcher),
    )


def is_large_text(strings: Any) -> bool:
    return len(strings) >= MIN_PROBE_ROW_COUNT and strings.type in TEXT_TYPES


@functools.lru_cache(256)
def validate_pattern(function: Callable[..., Any], pattern: str, ignore_case: bool) -> None:
    """Raises pyarrow's own error for a pattern that pyarrow rejects."""
    function(pa.array([""]), pattern, ignore_case=ignore_case)


class ComputeProxy:
    """Replaces `pyarrow.compute` in the one module of pandas that matches strings."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(pc, name))

    def match_substring_regex(self, strings: Any, pattern: Any, ignore_case: Any) -> Any:
        return self._match_strings(pc.match_substring_regex, strings, pattern, ignore_case)

    def match_substring(self, strings: Any, pattern: Any, ignore_case: Any = None) -> Any:
        if ignore_case is not None:
            return self._match_strings(pc.match_substring, strings, pattern, ignore_case)
        # pandas scans for newlines and for non-ASCII text before it chooses an engine.
        if pattern == "\n" and is_large_text(strings):
            return pa.chunked_array([self._dispatcher.probe_column("\n", strings)])
        return pc.match_substring(strings, pattern)

    def string_is_ascii(self, strings: Any) -> Any:
        if is_large_text(strings):
            return pa.chunked_array(
                [pc.invert(self._dispatcher.probe_column(NON_ASCII_PATTERN, strings))]
            )
        return pc.string_is_ascii(strings)

    def _match_strings(
        self, function: Callable[..., Any], strings: Any, pattern: Any, ignore_case: bool
    ) -> Any:
        def run_stock() -> Any:
            return function(strings, pattern, ignore_case=ignore_case)

        def run_native(compiled_filter: Filter) -> Any:
            if strings.type not in TEXT_TYPES:
                raise DeclinedError(NOT_TEXT_REASON)
            validate_pattern(function, pattern, ignore_case)
            if not pa.__version__.startswith(DIALECT_PYARROW_PREFIX) and needs_unicode_tables(
                pattern, ignore_case
            ):
                raise DeclinedError(f"pyarrow {pa.__version__} may have other Unicode tables")
            return pa.chunked_array([self._dispatcher.compute_mask(compiled_filter, strings)])

        if not isinstance(pattern, str):
            record_declined(NOT_TEXT_REASON)
            return run_stock()
        text, row_count = (
            escape_literal(pattern) if function is pc.match_substring else pattern,
            len(strings),
        )
        regex = Regex(text, "re2", "search", ignore_case)
        return self._dispatcher.dispatch_call(
            Call(regex, row_count, row_count * SAVED_MICROSECONDS_PER_ROW, OVERHEAD_MICROSECONDS),
            run_native,
            run_stock,
        )


def escape_literal(text: str) -> str:
    return "\\Q" + text.replace("\\E", "\\E\\\\E\\Q") + "\\E"


def needs_unicode_tables(pattern: str, ignore_case: bool) -> bool:
    may_fold = ignore_case or "(?" in pattern
    return r"\p" in pattern.lower() or (may_fold and (not pattern.isascii() or r"\x" in pattern))
