"""Dispatches an engine's calls to cached filters, or declines them with a reason."""

import logging
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import pyarrow as pa

from ._filter import Column, Dialect, Filter, Mode
from ._native import PatternError
from ._stats import record_accelerated, record_declined

MAX_CACHED_FILTERS = 64
MAX_CACHED_TIMINGS = 1024
# The fraction of the engine's measured time that a filter is assumed to save.
SAVED_TIME_FRACTION = 0.4

TOO_FEW_ROWS_REASON = "there are too few rows"

Result = TypeVar("Result")

log = logging.getLogger("fletchgen")


class DeclinedError(Exception):
    """The engine must run the call itself. The argument is the reason."""


class Regex(NamedTuple):
    text: str
    dialect: Dialect
    mode: Mode = "search"
    ignore_case: bool = False

    def estimate_compile_microseconds(self) -> float:
        """Returns the estimated extra time of the first call with this regex."""
        text = self.text
        needs_unicode_tables = "\\" in text and self.dialect == "python"
        return 170 + 2 * len(text) + 30 * text.count("|") + 200 * needs_unicode_tables


class Call(NamedTuple):
    regex: Regex
    row_count: int
    min_saved_microseconds: float
    overhead_microseconds: float


class Dispatcher:
    def __init__(
        self,
        backend: str,
        kernel: str | os.PathLike[str] | None,
        library: str | os.PathLike[str] | None,
        threads: int | None,
    ) -> None:
        self._backend, self._threads = backend, threads
        self._options: dict[str, Any] = {"kernel": kernel, "library": library, "threads": threads}
        # An LRU cache of filters, or of the reason why a regex has none. The newest is last.
        self._filters: OrderedDict[Regex, Filter | str] = OrderedDict()
        # The row count and the microseconds of the engine's last call with each regex.
        self._timings: dict[Regex, tuple[int, float]] = {}
        self._probe_filters: dict[str, Filter] = {}
        self._lock = threading.Lock()
        self._has_warned = False

    def close(self) -> None:
        with self._lock:
            self._filters.clear()

    def dispatch_call(
        self, call: Call, run_native: Callable[[Filter], Result], run_stock: Callable[[], Result]
    ) -> Result:
        """Returns the result of `run_native`, or of `run_stock` if the call is declined."""
        if self._backend == "auto" and not self._is_profitable(call):
            record_declined(TOO_FEW_ROWS_REASON)
        else:
            try:
                return run_native(self._get_filter(call.regex))
            except DeclinedError as reason:
                record_declined(str(reason))
        start = time.perf_counter()
        result = run_stock()
        if len(self._timings) >= MAX_CACHED_TIMINGS:
            self._timings.clear()
        self._timings[call.regex] = (call.row_count, 1e6 * (time.perf_counter() - start))
        return result

    def _is_profitable(self, call: Call) -> bool:
        regex, row_count, min_saved_microseconds, overhead_microseconds = call
        timed_row_count, microseconds = self._timings.get(regex, (0, 0.0))
        saved_microseconds = (
            SAVED_TIME_FRACTION
            * microseconds
            * min(row_count, timed_row_count)
            / max(timed_row_count, 1)
        )
        net_microseconds = max(saved_microseconds, min_saved_microseconds) - overhead_microseconds
        return net_microseconds > 0 and (
            regex in self._filters or net_microseconds > regex.estimate_compile_microseconds()
        )

    def _get_filter(self, regex: Regex) -> Filter:
        with self._lock:
            entry = self._filters.pop(regex, None) or self._open_filter(regex)
            self._filters[regex] = entry
            if len(self._filters) > MAX_CACHED_FILTERS:
                self._filters.popitem(last=False)
        if isinstance(entry, str):
            raise DeclinedError(entry)
        return entry

    def compute_mask(self, compiled_filter: Filter, column: Column) -> pa.BooleanArray:
        try:
            mask = to_boolean_array(compiled_filter.mask(column))
        except (RuntimeError, ValueError) as error:
            raise DeclinedError(self._report_error(error)) from error
        record_accelerated(compiled_filter.backend)
        return mask

    def probe_column(self, regex: str, column: Column) -> pa.BooleanArray:
        """Matches `regex` on the CPU as one step of a call, without counting it in `stats`."""
        if regex not in self._probe_filters:
            self._probe_filters[regex] = Filter(regex, backend="cpu", threads=self._threads)
        return to_boolean_array(self._probe_filters[regex].mask(column))

    def _open_filter(self, regex: Regex) -> Filter | str:
        text, dialect, mode, ignore_case = regex
        try:
            return Filter(
                text, "regex", dialect, mode, ignore_case, backend=self._backend, **self._options
            )
        except (RuntimeError, ValueError) as error:
            # A card loads one bitstream at a time, and an idle cached filter may be using it.
            if isinstance(error, RuntimeError) and self._filters:
                self._filters.clear()
                return self._open_filter(regex)
            return self._report_error(error)

    def _report_error(self, error: Exception) -> str:
        if not isinstance(error, PatternError | UnicodeError) and not self._has_warned:
            self._has_warned = True
            log.warning(
                "the back end %s failed, so calls fall back to pandas: %s", self._backend, error
            )
        return str(error).partition("\n")[0]


def to_boolean_array(mask: Any) -> pa.BooleanArray:
    return cast(pa.BooleanArray, pa.array(mask))
