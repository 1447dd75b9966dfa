"""Converts Arrow values to Python values that are equal only if the data is equal.

`as_py` is not sufficient: it overflows outside the years 1 to 9999, and NaN differs from itself.
The canonical form does not depend on the array layout or the time unit.
"""

from typing import Any

import pyarrow as pa

NANOSECONDS_PER_UNIT = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
NANOSECONDS_PER_DAY = 86_400 * 10**9
LIST_TYPES = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)


def canonicalize_column(column: Any) -> list[Any]:
    return [canonicalize_scalar(scalar) for scalar in column]


def canonicalize_scalar(scalar: Any) -> Any:
    """Returns temporal values in nanoseconds, floats as their `repr`, and structs as pairs."""
    if scalar is None or not scalar.is_valid:
        return None
    data_type = scalar.type
    if isinstance(data_type, pa.BaseExtensionType | pa.DictionaryType | pa.RunEndEncodedType):
        return canonicalize_scalar(scalar.value)
    if isinstance(data_type, pa.UnionType):
        return canonicalize_scalar(scalar.value)
    if isinstance(data_type, pa.MapType):
        entries = scalar.values
        keys, values = (canonicalize_column(child) for child in entries.flatten())
        return list(zip(keys, values, strict=True))
    if isinstance(data_type, LIST_TYPES):
        return canonicalize_column(scalar.values)
    if isinstance(data_type, pa.StructType):
        return [(field.name, canonicalize_scalar(scalar[i])) for i, field in enumerate(data_type)]
    if pa.types.is_floating(data_type):
        return repr(float(scalar.as_py()))
    if pa.types.is_date32(data_type):
        return scalar.value * NANOSECONDS_PER_DAY
    if pa.types.is_date64(data_type):
        return scalar.value * NANOSECONDS_PER_UNIT["ms"]
    if isinstance(data_type, pa.TimestampType | pa.Time32Type | pa.Time64Type | pa.DurationType):
        return scalar.value * NANOSECONDS_PER_UNIT[data_type.unit]
    if data_type == pa.month_day_nano_interval():
        return tuple(scalar.value)
    return scalar.as_py()
