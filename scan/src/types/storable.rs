//! Converts columns to the types in which Parquet and Arrow IPC output store them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date64Type, DecimalType};
use arrow_array::{Array, ArrayRef, PrimitiveArray, make_array, types};
use arrow_schema::{DataType, IntervalUnit, TimeUnit};

use super::{
    cast_column, decode_values, get_children, is_byte_array, is_raw_text, map_children,
    validate_raw_text, with_array,
};
use crate::batch::Column;
use crate::{FileFormat, FileResult};

const MILLISECONDS_PER_DAY: i64 = 86_400_000;

/// Converts `column` for the columnar `format`. The resulting type depends only on the given type.
pub(crate) fn to_storable(column: Column, format: FileFormat) -> FileResult<Column> {
    match (format, column.1.data_type()) {
        (FileFormat::Parquet, _) => convert_for_parquet(column),
        // Filtered views still reference the bytes of unselected rows, which IPC would write.
        (_, DataType::Utf8View) => Ok((column.0, Arc::new(column.1.as_string_view().gc()))),
        (_, DataType::BinaryView) => Ok((column.0, Arc::new(column.1.as_binary_view().gc()))),
        _ => convert_for_ipc(column),
    }
}

/// Removes the layouts that reference unselected values. An IPC file also allows only one
/// dictionary for all its batches.
fn convert_for_ipc(column: Column) -> FileResult<Column> {
    match &column.1.data_type().clone() {
        _ if is_raw_text(&column.0) => validate_raw_text(column),
        DataType::Dictionary(..) | DataType::RunEndEncoded(..) => {
            convert_for_ipc(decode_values(column)?)
        }
        DataType::Union(fields, mode) => {
            let union = column.1.as_union();
            let children = fields
                .iter()
                .map(|(id, field)| convert_for_ipc((field.clone(), union.child(id).clone())));
            let (children, arrays): (Vec<_>, Vec<_>) = children
                .map(|child| child.map(|(field, array)| (field, array.to_data())))
                .collect::<FileResult<_>>()?;
            let data_type =
                DataType::Union(fields.iter().map(|(id, _)| id).zip(children).collect(), *mode);
            let builder = union.to_data().into_builder().data_type(data_type).child_data(arrays);
            Ok(with_array(&column.0, make_array(builder.build()?)))
        }
        DataType::Utf8View => cast_column(column, &DataType::LargeUtf8),
        DataType::BinaryView => cast_column(column, &DataType::LargeBinary),
        DataType::ListView(item) | DataType::LargeListView(item) => {
            convert_for_ipc(cast_column(column, &DataType::LargeList(item.clone()))?)
        }
        data_type if get_children(data_type).is_some() => {
            map_children(column, &mut convert_for_ipc)
        }
        _ => Ok(column),
    }
}

/// Converts the types that arrow-rs would write as bare integers, and rejects those that it would
/// truncate or cannot write.
fn convert_for_parquet(column: Column) -> FileResult<Column> {
    let (field, array) = &column;
    match &array.data_type().clone() {
        _ if is_raw_text(field) => validate_raw_text(column),
        DataType::Dictionary(_, values) if is_byte_array(values) => Ok(column),
        DataType::Dictionary(..) | DataType::RunEndEncoded(..) => {
            convert_for_parquet(decode_values(column)?)
        }
        DataType::Timestamp(TimeUnit::Second, zone) => {
            cast_column(column, &DataType::Timestamp(TimeUnit::Millisecond, zone.clone()))
        }
        DataType::Time32(TimeUnit::Second) => {
            cast_column(column, &DataType::Time32(TimeUnit::Millisecond))
        }
        DataType::Date64 => Ok(with_array(field, convert_dates(array.as_primitive())?)),
        DataType::Decimal32(..) => check_precision::<types::Decimal32Type>(array).map(|()| column),
        DataType::Decimal64(..) => check_precision::<types::Decimal64Type>(array).map(|()| column),
        DataType::Decimal128(..) => {
            check_precision::<types::Decimal128Type>(array).map(|()| column)
        }
        DataType::Decimal256(..) => {
            check_precision::<types::Decimal256Type>(array).map(|()| column)
        }
        data_type @ (DataType::Union(..) | DataType::Interval(IntervalUnit::MonthDayNano)) => {
            Err(format!("Parquet has no type for {data_type}; write Arrow").into())
        }
        data_type if get_children(data_type).is_some() => {
            map_children(column, &mut convert_for_parquet)
        }
        _ => Ok(column),
    }
}

fn convert_dates(dates: &PrimitiveArray<Date64Type>) -> FileResult<ArrayRef> {
    let days = dates.try_unary::<_, types::Date32Type, _>(|milliseconds| {
        let days = i32::try_from(milliseconds / MILLISECONDS_PER_DAY).ok();
        days.filter(|_| milliseconds % MILLISECONDS_PER_DAY == 0).ok_or_else(|| {
            format!("Date64 value of {milliseconds} ms is not a Parquet date; write Arrow")
        })
    })?;
    Ok(Arc::new(days))
}

fn check_precision<T: DecimalType>(array: &ArrayRef) -> FileResult<()> {
    let decimals = array.as_primitive::<T>();
    Ok(decimals.validate_decimal_precision(decimals.precision())?)
}
