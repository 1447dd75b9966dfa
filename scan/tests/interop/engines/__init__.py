"""The engines that write the input files and read the output files, each with its column types."""

from .base import Engine
from .duckdb_engine import DuckDbEngine
from .pandas_engine import PandasEngine
from .polars_engine import PolarsEngine
from .pyarrow_engine import PyArrowEngine
from .spark_engine import SparkEngine

ENGINES: list[Engine] = [
    PyArrowEngine(),
    PandasEngine(),
    PolarsEngine(),
    DuckDbEngine(),
    SparkEngine(),
]
