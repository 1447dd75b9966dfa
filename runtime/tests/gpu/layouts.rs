//! Tests every column layout with every transfer mode.

use std::sync::Arc;

use arrow_array::types::{BinaryType, ByteArrayType, LargeBinaryType};
use arrow_array::{ArrayRef, BinaryArray, GenericByteArray};
use arrow_buffer::OffsetBuffer;
use fastrand::Rng;
use fletchgen_runtime::gpu::{Gpu, Options, Place};
use fletchgen_runtime::{Filter, Format, Pattern, Query, Subject};
use fletchgen_test_support::columns::Layout;

use crate::{GPU, assert_matches_cpu, create_chunked_options};

fn create_filter(gpu: &Gpu) -> Filter {
    Filter::on_gpu(Query::each_of(["^a.*b$", "^c*$"].map(Pattern::regex), Subject::Binary), gpu)
        .unwrap()
}

fn generate_rows(rng: &mut Rng, row_count: usize, max_length: usize) -> Vec<Vec<u8>> {
    (0..row_count)
        .map(|_| (0..rng.usize(..=max_length)).map(|_| rng.u8(b'a'..=b'c')).collect())
        .collect()
}

#[test]
fn rows_of_any_length_match_cpu_with_copy_and_zero_copy() {
    let rng = &mut Rng::with_seed(0);
    for location in [Place::Device, Place::Host] {
        let options = Options { inputs: Some(location), ..create_chunked_options(100_000) };
        let gpu = Gpu::open(options).unwrap();
        let filter = create_filter(&gpu);
        for (row_count, max_length) in
            [(0, 0), (1, 5), (5000, 0), (30_000, 3), (9000, 40), (700, 900), (99, 7000)]
        {
            let rows = generate_rows(rng, row_count, max_length);
            for layout in Layout::ALL {
                assert_matches_cpu(
                    &filter,
                    &layout.build_array_with_nulls(rng, Subject::Binary, &rows),
                );
            }
        }
        let (launch_count, sent_bytes) =
            (filter.device_usage().unwrap().launch_count, gpu.sent_bytes());
        assert!(
            (3_000_000..100_000 * launch_count).contains(&sent_bytes),
            "{sent_bytes} bytes were sent in {launch_count} launches"
        );
    }
}

#[test]
fn very_long_rows_among_short_rows_match_cpu() {
    let rng = &mut Rng::with_seed(0);
    let mut rows = generate_rows(rng, 3000, 30);
    for (index, length) in
        [(0, 9000), (1, 70_000), (700, 30_000_001), (701, 8000), (2000, 65_536), (2999, 20_000)]
    {
        rows[index] = [&b"a"[..], &vec![b'c'; length - 2], &[b'a' + rng.u8(1..=2)]].concat();
    }
    for gpu in [GPU.clone(), Gpu::open(create_chunked_options(100_000)).unwrap()] {
        for layout in Layout::ALL {
            let column = layout.build_array_with_nulls(rng, Subject::Binary, &rows);
            assert_matches_cpu(&create_filter(&gpu), &column);
        }
    }
}

#[test]
fn resident_column_is_not_uploaded_again() {
    let (rng, gpu) = (&mut Rng::with_seed(0), Gpu::open(Options::default()).unwrap());
    let rows = generate_rows(rng, 5000, 40);
    for (layout, location) in Layout::ALL.into_iter().zip([Place::Device, Place::Host].repeat(2)) {
        let column = layout.build_array_with_nulls(rng, Subject::Binary, &rows);
        let is_uploaded = |column: &ArrayRef| {
            let initial_bytes = gpu.sent_bytes();
            assert_matches_cpu(&create_filter(&gpu), column);
            gpu.sent_bytes() > initial_bytes
        };
        let resident = gpu.keep_column(&column, location).unwrap();
        assert!(!is_uploaded(&column) && !is_uploaded(&column));
        assert_eq!(is_uploaded(&column.slice(1, 4999)), layout != Layout::Dictionary);
        drop(resident);
        assert!(is_uploaded(&column));
    }
}

fn create_unchecked_array<T: ByteArrayType>(offsets: Vec<T::Offset>) -> ArrayRef {
    // SAFETY: the offsets are deliberately invalid. The array is passed only to the filter, which
    // must validate them before it reads a value.
    Arc::new(unsafe {
        GenericByteArray::<T>::new_unchecked(
            OffsetBuffer::new_unchecked(offsets.into()),
            b"aaaaaaab".into(),
            None,
        )
    })
}

#[test]
fn decreasing_or_out_of_bounds_offsets_are_rejected() {
    let filter = create_filter(&GPU);
    let narrow_offsets = [
        vec![0, 5, 3, 8],
        vec![0, 5, 9],
        vec![-1, 5],
        vec![2, 1, 8],
        vec![0, i32::MAX, 8],
        [vec![0; 9000], vec![5, 4, 8]].concat(),
    ];
    let wide_offsets = (narrow_offsets.iter())
        .map(|offsets| offsets.iter().map(|&offset| offset.into()).collect())
        .chain([vec![0, (1 << 32) + 4, 8]]);
    let wide_columns = Vec::from_iter(wide_offsets.map(create_unchecked_array::<LargeBinaryType>));
    let narrow_columns = narrow_offsets.map(create_unchecked_array::<BinaryType>);
    for column in narrow_columns.into_iter().chain(wide_columns) {
        let error = filter.select(&column, Format::Bitmap).unwrap_err();
        assert!(
            error.is_bad_input() && error.to_string().starts_with("the column is corrupt"),
            "{error}"
        );
        let valid_column = BinaryArray::from_iter_values(["b", "aab"]);
        assert_eq!(filter.select(&valid_column, Format::Indices).unwrap().indices(), [1]);
    }
}

#[test]
fn concurrent_calls_on_one_filter_match_cpu() {
    let filter = &create_filter(&Gpu::open(create_chunked_options(50_000)).unwrap());
    std::thread::scope(|scope| {
        for seed in 0..6 {
            scope.spawn(move || {
                let rng = &mut Rng::with_seed(seed);
                let rows = generate_rows(rng, 20_000, 20);
                assert_matches_cpu(
                    filter,
                    &Layout::Offsets32.build_array_with_nulls(rng, Subject::Binary, &rows),
                );
            });
        }
    });
}
