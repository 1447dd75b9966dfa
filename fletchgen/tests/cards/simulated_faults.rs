//! A card failure returns an error, never a wrong result, and the next batch succeeds.

use std::fs;
use std::thread;
use std::time::Duration;

use fletchgen_fake_xrt::{Effect, Fault, Operation, xclbin};
use fletchgen_runtime::{Filter, Format};
use fletchgen_test_support::columns::Layout;

use crate::harness::{
    CardHarness, create_fault, generate_kernel, generate_sample, run_on_fake_cards,
};
use crate::support::assert_error_contains;
use crate::support::fixture::SampleColumn;

#[track_caller]
fn assert_device_error(filter: &Filter, sample: &SampleColumn, format: Format, fragment: &str) {
    let error = filter.select(&sample.column, format).expect_err(fragment);
    assert!(!error.is_bad_input(), "{error}");
    assert_error_contains(error, fragment);
}

/// Opens a filter with a 2-second timeout. A first open with the long timeout completes the
/// Verilator build.
fn open_with_short_timeout(harness: &mut CardHarness, unit_count: u32) -> Filter {
    drop(harness.open_filter(unit_count, false));
    harness.options.timeout = Duration::from_secs(2);
    harness.open_filter(unit_count, false)
}

#[test]
fn failure_of_any_operation_is_reported_and_next_batch_succeeds() {
    run_on_fake_cards(1, |harness| {
        let sample = generate_sample(0, Layout::Offsets32, 8000);
        let filter = harness.open_filter(2, false);
        harness.set_fault(create_fault(Operation::Allocate, 7, Effect::Fail));
        assert_device_error(&filter, &sample, Format::Indices, "card 0, compute unit");
        for operation in [Operation::Upload, Operation::Start, Operation::Run, Operation::Download]
        {
            for skip_count in 0..8 {
                harness.set_fault(None);
                sample.assert_selection(&filter, skip_count);
                harness.set_fault(create_fault(operation, skip_count, Effect::Fail));
                assert_device_error(&filter, &sample, Format::Indices, "card 0, compute unit");
            }
        }
        // Dropping the filter must attempt to free its buffers even if freeing fails.
        harness.set_fault(create_fault(Operation::Free, 0, Effect::Fail));
        sample.assert_selection(&filter, 0);
        let free_count = harness.get_events(Operation::Free).len();
        drop(filter);
        assert!(harness.get_events(Operation::Free).len() > free_count);
    });
}

#[test]
fn false_success_from_card_is_detected() {
    run_on_fake_cards(1, |mut harness| {
        harness.options.overlap.queue_count = std::num::NonZeroUsize::MIN;
        let (filter, sample) =
            (harness.open_filter(1, false), generate_sample(0, Layout::Offsets32, 3000));
        for (variant_index, format) in [Format::Indices, Format::Bitmap].into_iter().enumerate() {
            for (operation, skip_count, fragment) in [
                (Operation::Run, 2, "without writing its status"),
                (Operation::Download, 2, "without writing its status"),
                (Operation::Download, 3, "is inconsistent with its match count"),
            ] {
                harness.set_fault(create_fault(operation, skip_count, Effect::FailSilently));
                assert_device_error(&filter, &sample, format, fragment);
                harness.set_fault(None);
                sample.assert_selection(&filter, variant_index);
            }
        }
    });
}

#[test]
fn hanging_kernel_times_out_and_retains_its_buffers() {
    run_on_fake_cards(1, |mut harness| {
        harness.options.overlap.chunk_bytes = 4 << 20;
        let filter = open_with_short_timeout(&mut harness, 1);
        harness.set_fault(create_fault(Operation::Run, 0, Effect::Hang));
        let wrapped_sample = generate_sample(0, Layout::Offsets32, 12_000);
        assert_device_error(
            &filter,
            &wrapped_sample,
            Format::Indices,
            "timed out: the kernel has not finished",
        );
        assert_device_error(&filter, &wrapped_sample, Format::Indices, "still has not finished");
        assert_eq!(
            (harness.get_events(Operation::Wrap).len(), harness.get_events(Operation::Free).len()),
            (1, 0)
        );

        // The second filter's launch is queued behind the first, so its completion implies that the
        // first has finished.
        harness.set_fault(None);
        wrapped_sample.assert_selection(&harness.open_filter(1, false), 0);
        wrapped_sample.assert_selection(&filter, 1);

        harness.set_fault(create_fault(Operation::Run, 0, Effect::Hang));
        assert_device_error(&filter, &wrapped_sample, Format::Indices, "timed out");
        let free_count = harness.get_events(Operation::Free).len();
        drop(filter);
        // The process then exits with the kernel still running.
        assert_eq!(harness.get_events(Operation::Free).len(), free_count);
    });
}

#[test]
fn hanging_transfer_times_out_and_late_result_is_discarded() {
    run_on_fake_cards(1, |mut harness| {
        let filter = open_with_short_timeout(&mut harness, 1);
        harness.set_fault(create_fault(Operation::Download, 0, Effect::Hang));
        assert_device_error(
            &filter,
            &generate_sample(0, Layout::Offsets32, 1),
            Format::Bitmap,
            "has not returned",
        );
        harness.set_fault(None);
        (1..4).for_each(|seed| {
            generate_sample(seed, Layout::Offsets32, 2000).assert_selection(&filter, 1)
        });
    });
}

#[test]
fn next_batch_skips_failed_card_or_unit() {
    run_on_fake_cards(2, |mut harness| {
        let sample = generate_sample(0, Layout::Offsets32, 3000);
        let failing_card = create_fault(Operation::Upload, 0, Effect::Fail);
        let hanging_unit = Fault { unit: Some(0), ..create_fault(Operation::Run, 0, Effect::Hang) };
        for (card_indices, fault) in [(vec![0, 1], failing_card), (vec![0], hanging_unit)] {
            harness.options.cards = card_indices;
            let filter = open_with_short_timeout(&mut harness, 2);
            harness.set_fault(fault);
            assert_device_error(&filter, &sample, Format::Indices, "card 0, compute unit 1");
            (0..4).for_each(|variant_index| sample.assert_selection(&filter, variant_index));
            harness.set_fault(None);
        }
    });
}

#[test]
fn concurrent_faults_never_mix_results_between_threads() {
    run_on_fake_cards(1, |harness| {
        let filter = &harness.open_filter(2, false);
        let run_batches = |seed| {
            let sample = generate_sample(seed, Layout::Offsets32, 1500);
            let expected = Vec::from_iter(sample.expected.iter().map(|&row| row == Some(true)));
            for _ in 0..30 {
                match filter.select(&sample.column, Format::Bitmap) {
                    Ok(selection) => assert_eq!(Vec::from_iter(&selection.bitmap()), expected),
                    Err(error) => assert!(!error.is_bad_input(), "{error}"),
                }
            }
        };
        thread::scope(|scope| {
            let threads = Vec::from_iter((0..4).map(|seed| scope.spawn(move || run_batches(seed))));
            while !threads.iter().all(|thread| thread.is_finished()) {
                for fault in [Some(create_fault(Operation::Run, 1, Effect::Fail)), None, None, None]
                {
                    harness.set_fault(fault);
                    thread::sleep(Duration::from_millis(10));
                }
            }
        });
        generate_sample(9, Layout::Views, 3000).assert_selection(filter, 0);
    });
}

#[test]
fn card_that_rejects_bitstream_is_skipped_unless_requested() {
    run_on_fake_cards(2, |mut harness| {
        harness.set_fault(create_fault(Operation::Load, 0, Effect::Fail));
        generate_sample(0, Layout::Offsets32, 3000)
            .assert_selection(&harness.open_filter(1, false), 0);
        for (card_indices, fragment) in
            [(vec![0, 1], "cannot load the bitstream"), (vec![2], "no card 2")]
        {
            harness.options.cards = card_indices;
            let error = harness.try_open_filter(&harness.kernel).err().unwrap();
            assert_error_contains(error, fragment);
        }

        (harness.options.cards, harness.options.timeout) = (vec![0], Duration::from_millis(50));
        harness.set_fault(create_fault(Operation::Load, 0, Effect::Hang));
        let error = harness.try_open_filter(&harness.kernel).err().unwrap();
        assert_error_contains(error, "has not opened the cards");
    });
}

#[test]
fn bitstream_for_another_pattern_is_rejected() {
    run_on_fake_cards(1, |harness| {
        let (filter, other_kernel) = (harness.open_filter(1, false), generate_kernel("another"));
        let target_directory =
            xclbin::build_target(other_kernel.directory.path(), "alveo-u55c", 1, false);
        let error = harness.try_open_filter(&other_kernel).err().unwrap();
        assert_error_contains(error, "another filter in this process");
        drop(filter);

        // `bitstream.json` matches the kernel, but the xclbin is replaced by that of another
        // design.
        let original_xclbin =
            harness.kernel.directory.path().join("build/alveo-u55c/kernel.xclbin");
        fs::copy(original_xclbin, target_directory.join("kernel.xclbin")).unwrap();
        let (filter, sample) = (
            harness.try_open_filter(&other_kernel).unwrap(),
            generate_sample(0, Layout::Offsets32, 10),
        );
        assert_device_error(&filter, &sample, Format::Indices, "the device is loaded with design");
    });
}
