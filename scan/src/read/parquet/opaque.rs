//! Decodes INT96 and INTERVAL values, which are read as 12 bytes. arrow-rs would wrap a timestamp
//! outside the years 1677 to 2262, and drop the months of an interval.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::temporal_conversions::timestamp_s_to_datetime;
use arrow_array::{
    ArrayRef, FixedSizeBinaryArray, Int64Array, IntervalMonthDayNanoArray, LargeStringArray,
};
use arrow_buffer::IntervalMonthDayNano;
use arrow_schema::{DataType, FieldRef, TimeUnit};
use parquet::basic::Type as PhysicalType;
use parquet::schema::types::ColumnDescriptor;

use crate::FileResult;
use crate::parquet_types::is_opaque;
use crate::types::cast_exact;

const UNIX_EPOCH_JULIAN_DAY: i128 = 2_440_588;
const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;
const NANOSECONDS_PER_DAY: i128 = 86_400 * NANOSECONDS_PER_SECOND;

/// Returns the Arrow type of `leaf`. `derived` is the field that arrow-rs derives for it.
pub(super) fn get_leaf_type(
    leaf: &ColumnDescriptor,
    derived: &FieldRef,
    uses_microseconds: bool,
) -> DataType {
    match (leaf.physical_type(), derived.data_type()) {
        (_, data_type) if !is_opaque(leaf.self_type()) => data_type.clone(),
        (PhysicalType::INT96, DataType::Timestamp(_, zone)) if uses_microseconds => {
            DataType::Timestamp(TimeUnit::Microsecond, zone.clone())
        }
        (PhysicalType::INT96, timestamp @ DataType::Timestamp(..)) => timestamp.clone(),
        (PhysicalType::INT96, _) => DataType::Timestamp(TimeUnit::Nanosecond, None),
        _ => DataType::Interval(arrow_schema::IntervalUnit::MonthDayNano),
    }
}

/// Converts 12-byte values to `data_type`. With `as_text`, a timestamp becomes a string instead,
/// which has both the range and the precision of INT96.
pub(super) fn decode_opaque(
    array: &ArrayRef,
    data_type: &DataType,
    as_text: bool,
) -> FileResult<ArrayRef> {
    let array = array.as_fixed_size_binary();
    match data_type {
        DataType::Timestamp(_, zone) if as_text => {
            format_timestamps(array, zone.as_ref().map_or("", |_| "Z"))
        }
        DataType::Timestamp(unit, _) => cast_exact(&decode_timestamps(array, *unit)?, data_type),
        _ => Ok(Arc::new(IntervalMonthDayNanoArray::from_unary(array, |bytes| {
            let [months, days, milliseconds] =
                [0, 1, 2].map(|index| i32::from_le_bytes(bytes.as_chunks().0[index]));
            IntervalMonthDayNano::new(months, days, i64::from(milliseconds) * 1_000_000)
        }))),
    }
}

/// Returns the nanoseconds since the Unix epoch.
fn get_nanoseconds(bytes: &[u8]) -> i128 {
    let nanoseconds = i64::from_le_bytes(bytes.as_chunks().0[0]);
    let julian_day = i32::from_le_bytes(bytes.as_chunks().0[2]);
    (i128::from(julian_day) - UNIX_EPOCH_JULIAN_DAY) * NANOSECONDS_PER_DAY + i128::from(nanoseconds)
}

fn decode_timestamps(array: &FixedSizeBinaryArray, unit: TimeUnit) -> FileResult<ArrayRef> {
    let unit_nanoseconds = match unit {
        TimeUnit::Second => NANOSECONDS_PER_SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    };
    let decode_value = |bytes| {
        let nanoseconds = get_nanoseconds(bytes);
        let value = i64::try_from(nanoseconds / unit_nanoseconds).ok();
        value.filter(|_| nanoseconds % unit_nanoseconds == 0).ok_or_else(|| {
            format!("INT96 value of {nanoseconds} ns since 1970 is not a 64-bit timestamp in {unit}; write Parquet, CSV or JSON Lines")
        })
    };
    let values = array.iter().map(|bytes| bytes.map(decode_value).transpose());
    Ok(Arc::new(values.collect::<Result<Int64Array, _>>()?))
}

fn format_timestamps(array: &FixedSizeBinaryArray, suffix: &str) -> FileResult<ArrayRef> {
    let format_value = |bytes| {
        let nanoseconds = get_nanoseconds(bytes);
        let seconds = nanoseconds.div_euclid(NANOSECONDS_PER_SECOND) as i64;
        let fraction =
            std::time::Duration::from_nanos(nanoseconds.rem_euclid(NANOSECONDS_PER_SECOND) as u64);
        let time =
            timestamp_s_to_datetime(seconds).map(|time| format!("{:?}{suffix}", time + fraction));
        time.ok_or_else(|| {
            format!("INT96 value of {seconds} s since 1970 cannot be printed; write Parquet")
        })
    };
    let values = array.iter().map(|bytes| bytes.map(format_value).transpose());
    Ok(Arc::new(values.collect::<Result<LargeStringArray, _>>()?))
}
