//! Results, work distribution and buffer usage on fake cards without faults.

use std::collections::BTreeSet;
use std::thread;

use arrow_array::StringArray;
use fletchgen_fake_xrt::{Effect, Operation};
use fletchgen_runtime::{Format, column};
use fletchgen_test_support::columns::Layout;

use crate::harness::{CardHarness, create_fault, generate_sample, run_on_fake_cards};

fn check_every_layout(filter: &fletchgen_runtime::Filter) {
    for (seed, row_count) in (0..).zip([0, 1, 64, 700, 6000]) {
        for (variant_index, layout) in Layout::ALL.into_iter().enumerate() {
            generate_sample(seed, layout, row_count)
                .assert_selection(filter, variant_index + seed as usize);
        }
    }
}

fn get_used_units(harness: &CardHarness) -> Vec<(u32, u32)> {
    let runs = harness.get_events(Operation::Run).into_iter();
    Vec::from_iter(runs.map(|run| (run.card, run.unit)).collect::<BTreeSet<_>>())
}

fn sum_bytes(harness: &CardHarness, operation: Operation) -> usize {
    harness.get_events(operation).iter().map(|event| event.bytes).sum()
}

#[test]
fn launches_use_every_unit_and_card() {
    run_on_fake_cards(2, |harness| {
        check_every_layout(&harness.open_filter(2, false));
        assert_eq!(get_used_units(&harness), [(0, 0), (0, 1), (1, 0), (1, 1)]);
        assert_eq!(sum_bytes(&harness, Operation::Free), sum_bytes(&harness, Operation::Allocate));
    });
}

#[test]
fn only_requested_cards_are_used() {
    run_on_fake_cards(3, |mut harness| {
        harness.options.cards = vec![2, 0];
        generate_sample(0, Layout::Offsets32, 3000)
            .assert_selection(&harness.open_filter(1, false), 0);
        assert_eq!(get_used_units(&harness), [(0, 0), (2, 0)]);
        assert_eq!(harness.get_events(Operation::Load).len(), 2);
    });
}

#[test]
fn host_memory_kernel_copies_input_without_wrapping() {
    run_on_fake_cards(1, |mut harness| {
        harness.options.overlap.chunk_bytes = 4 << 20;
        let filter = harness.open_filter(2, true);
        check_every_layout(&filter);
        generate_sample(1, Layout::Offsets32, 40_000).assert_selection(&filter, 0);
        assert_eq!(get_used_units(&harness), [(0, 0), (0, 1)]);
        assert_eq!(harness.get_events(Operation::Wrap), []);
    });
}

#[test]
fn buffers_are_reused_between_launches_and_calls() {
    run_on_fake_cards(1, |harness| {
        let (filter, sample) =
            (harness.open_filter(1, false), generate_sample(0, Layout::Offsets32, 20_000));
        sample.assert_selection(&filter, 0);
        let allocation_count = harness.get_events(Operation::Allocate).len();
        assert!(
            allocation_count < harness.get_events(Operation::Run).len(),
            "{allocation_count} allocations"
        );
        (0..3).for_each(|_| sample.assert_selection(&filter, 0));
        assert_eq!(harness.get_events(Operation::Allocate).len(), allocation_count);
    });
}

#[test]
fn large_buffers_are_wrapped_or_copied_if_wrapping_fails() {
    run_on_fake_cards(1, |mut harness| {
        harness.options.overlap.chunk_bytes = 4 << 20;
        let filter = harness.open_filter(1, false);
        for (variant_index, layout) in
            [Layout::Offsets32, Layout::Offsets64].into_iter().enumerate()
        {
            let (sample, initial_bytes) = (
                generate_sample(variant_index as u64, layout, 40_000),
                sum_bytes(&harness, Operation::Wrap),
            );
            sample.assert_selection(&filter, variant_index);
            let value_bytes = column::count_value_bytes(&sample.column).unwrap();
            assert!(sum_bytes(&harness, Operation::Wrap) - initial_bytes >= value_bytes * 9 / 10);
        }

        let operation = Operation::Wrap;
        harness.set_fault(create_fault(operation, 0, Effect::Fail));
        let (sample, initial_count) =
            (generate_sample(2, Layout::Offsets32, 40_000), harness.get_events(operation).len());
        (0..3).for_each(|variant_index| sample.assert_selection(&filter, variant_index));
        assert!(
            harness.get_events(operation).len() - initial_count <= 3,
            "a launch queue must not retry wrapping after a failure"
        );
    });
}

#[test]
fn row_larger_than_chunk_is_matched() {
    run_on_fake_cards(1, |harness| {
        let long_row = format!("a{}é", "-".repeat(200_000));
        let column =
            StringArray::from(vec!["b", &long_row, "aé", &long_row[1..], &long_row[..50_000], ""]);
        let selection = harness.open_filter(1, false).select(&column, Format::Indices).unwrap();
        assert_eq!(selection.indices(), [1, 2, 5]);
    });
}

/// Blocks one operation and checks that the other pipeline stages make progress.
#[test]
fn uploads_runs_and_downloads_overlap() {
    run_on_fake_cards(1, |harness| {
        let (filter, sample) =
            (harness.open_filter(1, false), generate_sample(0, Layout::Offsets32, 6000));
        let queue_count = harness.options.overlap.queue_count.get();
        for (operation, concurrent_operation) in
            [(Operation::Run, Operation::Start), (Operation::Download, Operation::Run)]
        {
            let initial_count = harness.get_events(concurrent_operation).len();
            harness.set_fault(create_fault(operation, 0, Effect::Hang));
            thread::scope(|scope| {
                scope.spawn(|| sample.assert_selection(&filter, 0));
                let has_overlapped =
                    harness.wait_for_event_count(initial_count + queue_count, concurrent_operation);
                harness.set_fault(None);
                assert!(has_overlapped, "no {concurrent_operation:?} during a {operation:?}");
            });
        }
    });
}

#[test]
fn threads_and_filters_share_a_card() {
    run_on_fake_cards(1, |harness| {
        let filters = [harness.open_filter(2, false), harness.open_filter(2, false)];
        assert_eq!(harness.get_events(Operation::Load).len(), 1);
        thread::scope(|scope| {
            for (seed, filter) in (0..12).zip(filters.iter().cycle()) {
                scope.spawn(move || {
                    let sample = generate_sample(seed, Layout::ALL[seed as usize % 4], 1 << seed);
                    (0..8).for_each(|variant_index| sample.assert_selection(filter, variant_index));
                });
            }
        });
        let launch_counts =
            filters.iter().map(|filter| filter.device_usage().unwrap().launch_count);
        assert_eq!(launch_counts.sum::<u64>(), harness.get_events(Operation::Run).len() as u64);
    });
}
