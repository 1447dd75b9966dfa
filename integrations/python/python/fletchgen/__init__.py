"""Regex and LIKE filters for Arrow columns, on the CPU or on a fletchgen kernel.

A column is any object with the Arrow PyCapsule interface, such as a pyarrow array or chunked array,
or a pandas or Polars series. It is read in place, with the GIL released.
`scan_files` filters files, `accelerate` makes pandas and Dask use the filters, and `Kernel` runs
your own VHDL.
"""

from ._accelerate import Acceleration, accelerate
from ._filter import Column, Filter, FilterSet
from ._native import (
    Array,
    Batch,
    FileScan,
    Job,
    JobHandle,
    Kernel,
    PatternError,
    Report,
    UnsupportedPatternError,
    __version__,
)
from ._scan import scan_files
from ._stats import stats

__all__ = [
    "Acceleration",
    "Array",
    "Batch",
    "Column",
    "FileScan",
    "Filter",
    "FilterSet",
    "Job",
    "JobHandle",
    "Kernel",
    "PatternError",
    "Report",
    "UnsupportedPatternError",
    "__version__",
    "accelerate",
    "scan_files",
    "stats",
]
