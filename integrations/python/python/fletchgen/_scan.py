"""`scan_files`, which filters files without building arrays for the rows that it drops."""

import os
from collections.abc import Iterable
from typing import TypeAlias

from ._filter import Filter, FilterSet
from ._native import FileScan, Matcher, list_files

StrPath: TypeAlias = str | os.PathLike[str]


def scan_files(
    paths: StrPath | Iterable[StrPath],
    column: str,
    filter: Filter | FilterSet | str,
    *,
    select: Iterable[str] | str | None = None,
    limit: int | None = None,
) -> FileScan:
    """Returns the rows of files in which `column` matches, as an Arrow stream in file order.

    Args:
        paths: Files or directories in any format that `fletchgen filter` reads.
        column: The column to match, or a path such as "request.url".
        filter: A filter, a set of which any pattern must match, or a regex with default options.
        select: The columns to return, in order. The default is all columns.
        limit: The maximum number of rows.

    Raises:
        ValueError: A file is missing or corrupt, or lacks a column.
    """
    if limit is not None and limit < 0:
        raise ValueError(f"limit must be 0 or more, not {limit}")
    files = list_files(to_path_list(paths))
    return FileScan(files, column, get_matcher(filter), to_name_list(select), limit, None)


def to_path_list(paths: StrPath | Iterable[StrPath]) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def to_name_list(select: Iterable[str] | str | None) -> list[str]:
    """Returns the names for the native scan, in which an empty list means all columns."""
    if select is None:
        return []
    names = [select] if isinstance(select, str) else list(select)
    if not names:
        raise ValueError("select must name at least one column, or be None for all columns")
    return names


def get_matcher(filter: Filter | FilterSet | str) -> Matcher:
    match filter:
        case str():
            return FilterSet([filter])._matcher
        case Filter():
            return filter._filter_set._matcher
        case FilterSet():
            return filter._matcher
    raise TypeError(f"filter must be a Filter, a FilterSet or a str, not {type(filter).__name__}")
