//! Runs every column layout through one kernel.

use arrow_array::{Array, LargeStringArray, StringArray};
use arrow_buffer::{Buffer, MutableBuffer, OffsetBuffer};
use fastrand::Rng;
use fletchgen::Backend;
use fletchgen_runtime::{Format, Subject};
use fletchgen_sim::Options;
use fletchgen_test_support::columns::Layout;
use fletchgen_test_support::select_test_size;

use crate::support::assert_error_contains;
use crate::support::fixture::{
    KernelFixture, REGEX, SIMULATORS, SampleColumn, create_stall_options,
};

#[test]
fn random_columns_match_regex_crate() {
    let fixture = KernelFixture::from_regex(REGEX);
    for (backend, seed_count) in SIMULATORS.iter().zip([select_test_size(400, 10_000), 4]) {
        for seed in 0..seed_count {
            let rng = &mut Rng::with_seed(seed);
            let filter = fixture.open_filter(backend, create_stall_options(seed));
            // Use several batches, so that state left by one batch affects the next.
            for variant_index in 0..3 {
                let max_row_count = [0, 3, 70, 300, 3000]
                    [rng.usize(..if *backend == Backend::Sim { 5 } else { 4 })];
                let row_count = if rng.u8(..4) == 0 {
                    max_row_count / 64 * 64
                } else {
                    rng.usize(..=max_row_count)
                };
                SampleColumn::new(
                    rng,
                    REGEX,
                    Subject::Text,
                    Layout::ALL[seed as usize % 4],
                    row_count,
                )
                .assert_selection(&filter, variant_index + seed as usize / 4);
            }
        }
    }
}

#[test]
fn rows_ending_on_beat_boundary_match_at_every_alignment() {
    let fixture = KernelFixture::from_regex(REGEX);
    let create_rows = |length: usize| {
        ["", &format!("a{}é", "-".repeat(length - 3)), "", "", &"b".repeat(length), ""]
            .map(str::to_owned)
    };
    for misalignment in 0..64 {
        let filter =
            fixture.open_filter(&Backend::Sim, Options { misalignment, ..Options::default() });
        for length in [64, 128, 128 - usize::from(misalignment), 127 - usize::from(misalignment)] {
            let column = StringArray::from_iter_values(create_rows(length));
            assert_eq!(filter.select(&column, Format::Indices).unwrap().indices(), [0, 1, 2, 3, 5]);
            assert_eq!(
                filter.select(&column.slice(2, 2), Format::Indices).unwrap().indices(),
                [0, 1]
            );
        }
    }
}

#[test]
fn dictionary_is_matched_once_per_value() {
    let filter = KernelFixture::from_regex(REGEX).open_filter(&Backend::Sim, Options::default());
    let rows: Vec<_> =
        [Some("aé".as_bytes()), Some(b"no"), None].into_iter().cycle().take(300_000).collect();
    let column = Layout::Dictionary.build_array(&mut Rng::with_seed(0), Subject::Text, &rows);
    assert_eq!(filter.select(&column, Format::Bitmap).unwrap().selected_count(), 100_000);
    assert!(filter.device_usage().unwrap().cycle_count.unwrap() < 1000);
}

#[test]
fn column_exceeding_device_memory_is_split_into_launches() {
    let fixture = KernelFixture::from_regex(REGEX);
    for (variant_index, layout) in Layout::ALL[..3].iter().cycle().take(12).enumerate() {
        let filter = fixture.open_filter(
            &Backend::Sim,
            Options { memory_bytes: 12_000, ..create_stall_options(variant_index as u64) },
        );
        SampleColumn::new(
            &mut Rng::with_seed(variant_index as u64),
            REGEX,
            Subject::Text,
            *layout,
            5000,
        )
        .assert_selection(&filter, variant_index);
        assert!(filter.device_usage().unwrap().launch_count > 5);

        let error = filter
            .select(&StringArray::from(vec!["a".into(), "a".repeat(12_000)]), Format::Bitmap)
            .unwrap_err();
        assert_error_contains(error, "row 1 exceeds the device's limit");
    }
}

#[test]
fn offsets_above_4_gib_are_supported() {
    // Zeroed pages that are never accessed use no physical memory.
    let first_offset = (1 << 32) - 4;
    let mut values = MutableBuffer::from_len_zeroed(first_offset + 8);
    values[first_offset..].copy_from_slice("aé-a-é".as_bytes());
    let offsets = OffsetBuffer::new(
        [0, 3, 4, 8, 8].iter().map(|offset| (first_offset + offset) as i64).collect(),
    );
    // SAFETY: every offset is within `values` and on a UTF-8 character boundary.
    let column = unsafe { LargeStringArray::new_unchecked(offsets, Buffer::from(values), None) };
    let selection = KernelFixture::from_regex(REGEX)
        .open_filter(&Backend::Sim, Options::default())
        .select(&column, Format::Indices)
        .unwrap();
    assert_eq!(
        (selection.indices().to_vec(), selection.row_count()),
        (vec![0, 2, 3], column.len())
    );
}
