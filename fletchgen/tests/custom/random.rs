//! Seeded generators of nested schemas, and of arrays that are sliced at every nesting level.

use std::sync::Arc;

use arrow_array::types::{Int8Type, Int32Type, UInt16Type};
use arrow_array::{
    ArrayRef, DictionaryArray, FixedSizeListArray, GenericListArray, OffsetSizeTrait, StringArray,
    StructArray, UInt8Array, make_array,
};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, FieldRef, IntervalUnit, TimeUnit};
use fastrand::Rng;
use fletchgen_test_support::random::choose_element;

use crate::fixture::add_metadata;

pub fn list_fixed_width_types() -> Vec<DataType> {
    use DataType::*;
    let timestamp = Timestamp(TimeUnit::Nanosecond, Some("Europe/Amsterdam".into()));
    let times =
        [Date32, Date64, Time32(TimeUnit::Second), Time64(TimeUnit::Microsecond), timestamp];
    let durations = [Duration(TimeUnit::Millisecond), Interval(IntervalUnit::MonthDayNano)];
    let integers = [Boolean, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64];
    let non_integers = [
        Float16,
        Float32,
        Float64,
        Decimal32(9, 2),
        Decimal64(18, 0),
        Decimal128(38, -3),
        Decimal256(76, 9),
    ];
    [&integers[..], &non_integers, &times, &durations, &[1, 3, 12, 70].map(FixedSizeBinary)]
        .concat()
}

pub fn generate_field(rng: &mut Rng, name: &str, depth: u32) -> Field {
    let generate_child = |rng: &mut Rng, name: &str| Arc::new(generate_field(rng, name, depth - 1));
    let data_type = match rng.u8(..if depth == 0 { 7 } else { 16 }) {
        0 => DataType::Boolean,
        1..5 => choose_element(rng, &list_fixed_width_types()).clone(),
        5..8 => choose_element(
            rng,
            &[DataType::Utf8, DataType::LargeUtf8, DataType::Binary, DataType::LargeBinary],
        )
        .clone(),
        8 | 9 => DataType::List(generate_child(rng, "item")),
        10 => DataType::LargeList(generate_child(rng, "element")),
        11 => DataType::FixedSizeList(generate_child(rng, "item"), rng.i32(1..6)),
        12 => {
            let keys =
                choose_element(rng, &[DataType::Int8, DataType::UInt16, DataType::Int32]).clone();
            DataType::Dictionary(
                Box::new(keys),
                Box::new(generate_child(rng, "").data_type().clone()),
            )
        }
        _ => DataType::Struct(
            ["x", "y", "z"][..rng.usize(1..4)]
                .iter()
                .map(|name| generate_child(rng, name))
                .collect(),
        ),
    };
    let mut field = Field::new(name, data_type, rng.bool());
    for key in ["fletcher_epc", "fletcher_lepc"] {
        if rng.bool() {
            field = add_metadata(field, key, choose_element(rng, &[1, 2, 4, 16]));
        }
    }
    field
}

/// Generates a sliced array of `length` values for `field`. Null slots also contain random data.
pub fn generate_array(rng: &mut Rng, field: &Field, length: usize) -> ArrayRef {
    let slice_offset = *choose_element(rng, &[0, 0, 1, 13]);
    let total_length = slice_offset + length + rng.usize(..3);
    let null_threshold = if field.is_nullable() { *choose_element(rng, &[0, 40, 200]) } else { 0 };
    let nulls = (null_threshold > 0)
        .then(|| (0..total_length).map(|_| rng.u8(..) >= null_threshold).collect());
    generate_unsliced_array(rng, field, total_length, nulls).slice(slice_offset, length)
}

fn generate_unsliced_array(
    rng: &mut Rng,
    field: &Field,
    length: usize,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    match field.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Binary | DataType::LargeBinary => {
            let generate_text = |rng: &mut Rng| {
                (0..generate_item_count(rng, 150))
                    .map(|_| *choose_element(rng, &['a', 'Z', '7', 'é', '中']))
                    .collect()
            };
            let (offsets, bytes, _) = StringArray::from_iter_values(
                (0..length).map(|_| -> String { generate_text(rng) }),
            )
            .into_parts();
            arrow_cast::cast(&StringArray::new(offsets, bytes, nulls), field.data_type()).unwrap()
        }
        DataType::List(item) => generate_list_array::<i32>(rng, item, length, nulls),
        DataType::LargeList(item) => generate_list_array::<i64>(rng, item, length, nulls),
        DataType::FixedSizeList(item, size) => Arc::new(FixedSizeListArray::new(
            item.clone(),
            *size,
            generate_array(rng, item, length * *size as usize),
            nulls,
        )),
        DataType::Struct(members) => {
            let columns =
                members.iter().map(|member| generate_array(rng, member, length)).collect();
            Arc::new(StructArray::new(members.clone(), columns, nulls))
        }
        DataType::Dictionary(key_type, value_type) => {
            let value_count = rng.u8(1..20);
            let values = generate_array(
                rng,
                &Field::new("", (**value_type).clone(), field.is_nullable()),
                value_count.into(),
            );
            let keys = UInt8Array::new((0..length).map(|_| rng.u8(..value_count)).collect(), nulls);
            let keys = arrow_cast::cast(&keys, key_type).unwrap().to_data();
            match **key_type {
                DataType::Int8 => Arc::new(DictionaryArray::<Int8Type>::new(keys.into(), values)),
                DataType::UInt16 => {
                    Arc::new(DictionaryArray::<UInt16Type>::new(keys.into(), values))
                }
                _ => Arc::new(DictionaryArray::<Int32Type>::new(keys.into(), values)),
            }
        }
        data_type => {
            let width =
                if let DataType::FixedSizeBinary(width) = data_type { *width as usize } else { 32 };
            let bytes: Buffer =
                (0..(length * width).next_multiple_of(32)).map(|_| rng.u8(..)).collect();
            let data =
                ArrayData::builder(data_type.clone()).len(length).nulls(nulls).add_buffer(bytes);
            make_array(data.align_buffers(true).build().unwrap())
        }
    }
}

fn generate_item_count(rng: &mut Rng, max_count: usize) -> usize {
    match rng.u8(..16) {
        0..4 => 0,
        4 => rng.usize(..max_count),
        _ => rng.usize(..6),
    }
}

fn generate_list_array<O: OffsetSizeTrait>(
    rng: &mut Rng,
    item: &FieldRef,
    length: usize,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    let offsets =
        OffsetBuffer::<O>::from_lengths((0..length).map(|_| generate_item_count(rng, 20)));
    let items = generate_array(rng, item, offsets[length].as_usize());
    Arc::new(GenericListArray::new(item.clone(), offsets, items, nulls))
}
