"""Parses CSV cells and JSON values into the form that `canonical` produces."""

import json
import re
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from canonical import LIST_TYPES, NANOSECONDS_PER_DAY, NANOSECONDS_PER_UNIT

TIME = re.compile(r"(\d\d):(\d\d):(\d\d(?:\.\d+)?)")
TIMESTAMP = re.compile(r"([+-]?\d+-\d\d-\d\d)(?:T([\d:.]+))?(Z|[+-]\d\d:\d\d)?")
DURATION = re.compile(r"(-?)P(?:(\d+)D)?(?:T([\d.]+)S)?")
SECONDS_PER_UNIT = {"hours": 3600, "mins": 60, "secs": 1}


def load_json(text: str) -> Any:
    """Parses JSON, and returns each number as its text so that none is rounded."""
    return json.loads(text, parse_float=str, parse_int=str, parse_constant=str)


def parse_csv_cell(cell: str, data_type: Any) -> Any:
    """Parses `cell` as `data_type`. An empty cell is null, even for a string or binary type."""
    if not cell:
        return None
    is_nested = pa.types.is_nested(getattr(data_type, "storage_type", data_type))
    return parse_value(load_json(cell) if is_nested else cell, data_type)


def parse_value(value: Any, data_type: Any) -> Any:
    """Parses `value`, a result of `load_json`, as a value of `data_type`."""
    if value is None:
        return None
    if isinstance(data_type, pa.UuidType):
        return bytes.fromhex(value.replace("-", ""))
    if isinstance(data_type, pa.BaseExtensionType):
        return parse_value(value, data_type.storage_type)
    if isinstance(data_type, pa.DictionaryType):
        return parse_value(value, data_type.value_type)
    if isinstance(data_type, pa.MapType):
        is_object = isinstance(value, dict)
        entries = value.items() if is_object else (entry.values() for entry in value)
        return [
            (parse_value(key, data_type.key_type), parse_value(item, data_type.item_type))
            for key, item in entries
        ]
    if isinstance(data_type, LIST_TYPES):
        return [parse_value(element, data_type.value_type) for element in value]
    if isinstance(data_type, pa.StructType):
        return [(field.name, parse_value(value.get(field.name), field.type)) for field in data_type]
    return parse_primitive(value, data_type)


def parse_primitive(value: Any, data_type: Any) -> Any:
    if pa.types.is_boolean(data_type):
        return {"true": True, "false": False}.get(value, value)
    if pa.types.is_integer(data_type):
        return int(value)
    if pa.types.is_floating(data_type):
        return repr(float(np.dtype(f"float{data_type.bit_width}").type(value)))
    if pa.types.is_decimal(data_type):
        return Decimal(value)
    if pa.types.is_timestamp(data_type) or pa.types.is_date(data_type):
        return parse_timestamp(value, has_zone=getattr(data_type, "tz", None) is not None)
    if pa.types.is_time(data_type):
        return parse_time(value)
    if pa.types.is_duration(data_type):
        return parse_duration(value)
    if pa.types.is_interval(data_type):
        return parse_interval(value)
    return bytes.fromhex(value) if "binary" in str(data_type) else value


def match_groups(pattern: re.Pattern[str], text: str) -> tuple[str, ...]:
    match = pattern.fullmatch(text)
    assert match, f"{text!r} does not match {pattern.pattern}"
    return match.groups("")


def parse_seconds(text: str) -> int:
    return int(Decimal(text or 0) * NANOSECONDS_PER_UNIT["s"])


def parse_time(text: str) -> int:
    hours, minutes, seconds = match_groups(TIME, text)
    minute_count = int(hours) * 60 + int(minutes)
    return minute_count * 60 * NANOSECONDS_PER_UNIT["s"] + parse_seconds(seconds)


def parse_timestamp(text: str, has_zone: bool) -> int:
    date, time, offset = match_groups(TIMESTAMP, text)
    assert offset or not has_zone, f"{text!r} has no UTC offset"
    days = int(np.datetime64(date.removeprefix("+"), "D").astype(np.int64))
    nanoseconds = days * NANOSECONDS_PER_DAY + parse_time(time or "00:00:00")
    if offset in ("", "Z"):
        return nanoseconds
    return nanoseconds - int(f"{offset[0]}1") * parse_time(f"{offset[1:]}:00")


def parse_duration(text: str) -> int:
    sign, days, seconds = match_groups(DURATION, text)
    return int(f"{sign}1") * (int(days or 0) * NANOSECONDS_PER_DAY + parse_seconds(seconds))


def parse_interval(text: str) -> tuple[int, int, int]:
    """Parses arrow-rs's format, such as `14 mons 2 days 3.5 secs`."""
    words = text.split()
    counts = dict(zip(words[1::2], words[::2], strict=True))
    nanoseconds = sum(
        parse_seconds(counts.get(unit, "")) * seconds for unit, seconds in SECONDS_PER_UNIT.items()
    )
    return int(counts.get("mons", 0)), int(counts.get("days", 0)), nanoseconds
