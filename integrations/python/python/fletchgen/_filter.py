"""`Filter` and `FilterSet`, which wrap the native matcher."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Protocol, TypeAlias

from ._native import Array, Matcher

Syntax: TypeAlias = Literal["regex", "like", "ilike"]
Dialect: TypeAlias = Literal["rust", "re2", "python", "java"]
Mode: TypeAlias = Literal["search", "prefix", "full"]


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Column: TypeAlias = ArrowArray | ArrowStream


def resolve_backend(backend: str | None) -> str:
    return backend or os.environ.get("FLETCHGEN_BACKEND") or "auto"


class FilterSet:
    """Several patterns, compiled once, that are matched in one pass over a column.

    `patterns` is an iterable of patterns, or a mapping from names to patterns. The options are
    those of `Filter`, and apply to every pattern.
    """

    def __init__(
        self,
        patterns: Iterable[str] | Mapping[str, str],
        syntax: Syntax = "regex",
        dialect: Dialect = "rust",
        mode: Mode = "search",
        ignore_case: bool = False,
        escape: str | None = "\\",
        backend: str | None = None,
        kernel: str | os.PathLike[str] | None = None,
        threads: int | None = None,
        library: str | os.PathLike[str] | None = None,
    ) -> None:
        if isinstance(patterns, str):
            raise TypeError("FilterSet takes a list of patterns; for one pattern, use Filter")
        self._patterns = dict(patterns) if isinstance(patterns, Mapping) else list(patterns)
        self._options = (
            syntax,
            dialect,
            mode,
            ignore_case,
            escape or "",
            resolve_backend(backend),
            kernel or os.environ.get("FLETCHGEN_KERNEL") or None,
            threads,
            library,
        )
        texts = self._patterns.values() if isinstance(self._patterns, dict) else self._patterns
        self._matcher = Matcher(list(texts), *self._options)

    @property
    def backend(self) -> str:
        """The back end that runs the patterns, such as "cpu" or "sim"."""
        return self._matcher.backend

    def masks(self, column: Column) -> Any:
        """Returns a mask for each pattern, which is null where the row is null.

        The result is a list of `Array`, or a dict by name if the patterns were a mapping.
        """
        masks = self._matcher.compute_masks(column)
        if isinstance(self._patterns, dict):
            return dict(zip(self._patterns, masks, strict=True))
        return masks

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the patterns and the options. Unpickling compiles them again."""
        return FilterSet, (self._patterns, *self._options)


class Filter:
    """A pattern, compiled once, for any number of columns and threads.

    Args:
        pattern: A regular expression, or a SQL LIKE pattern.
        syntax: The syntax of `pattern`. "ilike" is case-insensitive LIKE.
        dialect: The engine whose regex syntax and semantics apply.
        mode: Where a regex must match: anywhere, at the row's start, or the entire row.
        ignore_case: Whether to fold case.
        escape: LIKE's escape character, or None or "" for none.
        backend: The back end's name. The default is $FLETCHGEN_BACKEND, or else "auto".
        kernel: A directory that `fletchgen generate` wrote. The default is $FLETCHGEN_KERNEL.
        threads: The maximum number of threads. The default is one per core.
        library: The kernel library, used if `kernel` is unset. The default is $FLETCHGEN_LIBRARY.

    Raises:
        PatternError: The pattern is invalid.
        UnsupportedPatternError: The pattern has no exact translation, or exceeds a limit.
    """

    def __init__(
        self,
        pattern: str,
        syntax: Syntax = "regex",
        dialect: Dialect = "rust",
        mode: Mode = "search",
        ignore_case: bool = False,
        escape: str | None = "\\",
        backend: str | None = None,
        kernel: str | os.PathLike[str] | None = None,
        threads: int | None = None,
        library: str | os.PathLike[str] | None = None,
    ) -> None:
        self._filter_set = FilterSet(
            [pattern], syntax, dialect, mode, ignore_case, escape, backend, kernel, threads, library
        )

    @property
    def backend(self) -> str:
        """The back end that runs the pattern, such as "cpu" or "sim"."""
        return self._filter_set.backend

    def mask(self, column: Column) -> Array:
        """Returns whether each row matches. The result is null where the row is null."""
        return self._filter_set._matcher.compute_masks(column)[0]

    def indices(self, column: Column) -> Array:
        """Returns the ascending indices of the matching rows, relative to the first chunk."""
        return self._filter_set._matcher.compute_indices(column)
