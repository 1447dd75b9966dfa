//! Each fault returns an error, and the next batch succeeds. The memory model rejects any
//! out-of-bounds write.

use arrow_array::types::{ByteArrayType, LargeUtf8Type, Utf8Type};
use arrow_array::{GenericByteArray, StringArray};
use arrow_buffer::{ArrowNativeType, OffsetBuffer};
use fastrand::Rng;
use fletchgen::Backend;
use fletchgen_runtime::device::{Access, Argument, Platform, Timeout};
use fletchgen_runtime::kernel::{Fault, Role, Status, StatusWord};
use fletchgen_runtime::{Filter, Format, Subject};
use fletchgen_sim::{InjectedFault, Options};
use fletchgen_test_support::columns::Layout;
use strum::EnumCount;

use crate::support::assert_error_contains;
use crate::support::fixture::{KernelFixture, REGEX, SampleColumn, create_stall_options};

fn generate_sample(row_count: usize) -> SampleColumn {
    SampleColumn::new(&mut Rng::with_seed(3), REGEX, Subject::Text, Layout::Offsets32, row_count)
}

fn check_injected_faults(
    backend: &Backend,
    sample: &SampleColumn,
    faults: &[(InjectedFault, &str)],
) {
    let fault_schedule = faults.iter().flat_map(|&(fault, _)| [Some(fault), None]).collect();
    let filter = KernelFixture::from_regex(REGEX).open_filter(
        backend,
        Options { injected_faults: fault_schedule, latency: 100, ..create_stall_options(1) },
    );
    for (variant_index, (fault, fragment)) in faults.iter().enumerate() {
        let error = filter.select(&sample.column, Format::Indices).expect_err(fragment);
        assert!(!error.is_bad_input(), "{fault:?} returned: {error}");
        assert_error_contains(error, fragment);
        sample.assert_selection(&filter, variant_index);
    }
}

#[test]
fn bus_errors_hangs_and_resets_are_reported() {
    let mut faults = Vec::new();
    faults.extend(
        (0..1500)
            .step_by(37)
            .map(|beat_index| (InjectedFault::ReadError(beat_index), "error response to a read")),
    );
    faults.extend(
        (0..3).map(|burst_index| {
            (InjectedFault::WriteError(burst_index), "error response to a write")
        }),
    );
    faults.extend([0, 50, 700].map(|cycle| (InjectedFault::Hang(cycle), "timed out")));
    faults
        .extend((0..1500).step_by(41).map(|cycle| (InjectedFault::Reset(cycle), "has been reset")));
    faults.extend(
        (0..1500)
            .step_by(13)
            .map(|cycle| (InjectedFault::Stop(cycle), "the host stopped the kernel")),
    );
    check_injected_faults(&Backend::Sim, &generate_sample(8000), &faults);
}

#[test]
fn bus_errors_and_reset_are_reported_in_ghdl() {
    let faults = [
        (InjectedFault::ReadError(2), "a read"),
        (InjectedFault::WriteError(0), "a write"),
        (InjectedFault::Reset(150), "reset"),
    ];
    check_injected_faults(&Backend::Ghdl, &generate_sample(60), &faults);
}

#[test]
fn unwritten_status_is_reported() {
    let filter = KernelFixture::from_regex(REGEX).open_filter(
        &Backend::Sim,
        Options { injected_faults: vec![Some(InjectedFault::WriteError(0))], ..Options::default() },
    );
    let column = StringArray::from(vec!["no match, so the first write is the status"]);
    let error = filter.select(&column, Format::Indices).unwrap_err();
    assert_error_contains(error, "without writing its status");
    assert_eq!(filter.select(&column, Format::Indices).unwrap().selected_count(), 0);
}

fn check_corrupt_offsets<T: ByteArrayType>(filter: &Filter, rng: &mut Rng, offset_deltas: &[i64]) {
    let (row_count, row_bytes) =
        (rng.usize(2..200), *fletchgen_test_support::random::choose_element(rng, &[1, 9, 100]));
    let (index, total_bytes) = (rng.usize(1..row_count), (row_count * row_bytes) as i64);
    let below_previous = ((index - 1) * row_bytes) as i64 - 1;
    let above_next = ((index + 1) * row_bytes) as i64 + 1;
    let corrupt_offsets = [below_previous, above_next, total_bytes + 1, total_bytes + 5000]
        .into_iter()
        .chain(offset_deltas.iter().map(|&delta| delta + (index * row_bytes) as i64));
    for (index, corrupt_offset) in corrupt_offsets
        .map(|corrupt_offset| (index, corrupt_offset))
        .chain([(0, -1), (0, row_bytes as i64 + 1), (row_count, total_bytes + 1), (row_count, 0)])
    {
        let mut offsets: Vec<_> =
            (0..=row_count).map(|row| T::Offset::usize_as(row * row_bytes)).collect();
        offsets[index] = T::Offset::usize_as(corrupt_offset as usize);
        // SAFETY: the offsets are deliberately invalid. The array is passed only to the filter,
        // which checks them before it dereferences them.
        let column = unsafe {
            GenericByteArray::<T>::new_unchecked(
                OffsetBuffer::new_unchecked(offsets.into()),
                vec![b'a'; total_bytes as usize].into(),
                None,
            )
        };
        let error = filter
            .select(&column, [Format::Indices, Format::Bitmap][rng.usize(..2)])
            .expect_err(&format!("offset {index} of {row_count} is {corrupt_offset}"));
        assert_error_contains(error, "offsets decrease, or point outside");
    }
}

#[test]
fn decreasing_or_out_of_bounds_offsets_are_rejected() {
    let (fixture, valid_sample) = (KernelFixture::from_regex(REGEX), generate_sample(100));
    for seed in 0..60 {
        let (filter, rng) = (
            fixture.open_filter(&Backend::Sim, create_stall_options(seed)),
            &mut Rng::with_seed(seed),
        );
        check_corrupt_offsets::<Utf8Type>(&filter, rng, &[-(1 << 20), 1 << 30]);
        check_corrupt_offsets::<LargeUtf8Type>(&filter, rng, &[-(1 << 20), 1 << 32, 1 << 62]);
        valid_sample.assert_selection(&filter, seed as usize);
    }
}

#[test]
fn design_hash_mismatch_is_reported() {
    let (loaded, requested) =
        (KernelFixture::from_regex(REGEX), KernelFixture::from_regex("another"));
    let (loaded_manifest, manifest) = (loaded.read_manifest(), requested.read_manifest());
    let device = loaded.open_simulator(&Options::default()).unwrap();
    let filter =
        Filter::on_device(requested.design.query().clone(), manifest, Box::new(device)).unwrap();
    let error = filter.select(&generate_sample(10).column, Format::Bitmap).unwrap_err();
    assert_error_contains(
        error,
        &format!("the device is loaded with design {}", loaded_manifest.design_hash),
    );
}

/// Drives the kernel as a third-party host would, with a result buffer smaller than the selection.
#[test]
fn undersized_result_buffer_sets_overflow_fault() {
    let fixture = KernelFixture::from_regex(REGEX);
    let (manifest, mut device) =
        (fixture.read_manifest(), fixture.open_simulator(&create_stall_options(5)).unwrap());
    const STATUS_BYTES: usize = 4 * StatusWord::COUNT;
    let row_count = 1000;
    let offsets = device.allocate(4 * (row_count + 1), 4, Access::Read).unwrap();
    device.upload(offsets, &vec![0; 4 * (row_count + 1)]).unwrap();
    let status = device.allocate(STATUS_BYTES, 4, Access::Write).unwrap();

    for (capacity, expected_faults) in
        [(0, vec![Fault::Overflow]), (row_count - 1, vec![Fault::Overflow]), (row_count, vec![])]
    {
        let result = device.allocate(4 * capacity, 4, Access::Write).unwrap();
        let arguments = manifest.registers.iter().map(|register| match register.role {
            Role::LastRow => Argument::Word(row_count as u32),
            Role::Offsets(_) => Argument::Buffer(offsets),
            Role::Result => Argument::Buffer(result),
            Role::ResultCapacity => Argument::Word(capacity as u32),
            Role::Status => Argument::Buffer(status),
            _ => Argument::Word(0),
        });
        device.start(&arguments.collect::<Vec<_>>()).unwrap();
        device.wait(&Timeout::new(100_000)).unwrap();
        let mut bytes = [0; STATUS_BYTES];
        device.download(status, &mut bytes).unwrap();
        let words: Vec<_> =
            bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        assert_eq!(Status(words).faults(), expected_faults);
    }
}

#[test]
fn simulation_uses_vhdl_edited_on_disk() {
    let fixture = KernelFixture::from_regex("a");
    let path = fixture.directory.path().join("vhdl/regex_filter_matcher.vhd");
    let text = std::fs::read_to_string(&path).unwrap();
    std::fs::write(
        &path,
        text.replace("match_nibble(low_nibble, \"1\")", "match_nibble(low_nibble, \"2\")"),
    )
    .unwrap();
    let selection = fixture
        .open_filter(&Backend::Ghdl, Options::default())
        .select(&StringArray::from(vec!["a", "b"]), Format::Indices);
    assert_eq!(selection.unwrap().indices(), [1]);
}
