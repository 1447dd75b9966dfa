//! Tests the back ends that run one query on both the CPU and the GPU.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use arrow_array::RecordBatch;
use fastrand::Rng;
use fletchgen_runtime::auto::{self, GpuCandidate};
use fletchgen_runtime::gpu::{Gpu, Options, Place};
use fletchgen_runtime::{
    CpuOptions, Engine, Error, Filter, Format, Pattern, Predicate, Query, Result, Subject,
};
use fletchgen_test_support::columns::Layout;

use crate::{GPU, assert_matches_cpu};

const ROW_COUNT: usize = 30_000;
const ROW_BYTES: usize = 400;
const EXPENSIVE_REGEX: &str = "TTA(AC|G|CT+A)+GG";

/// Returns a batch with a `tag` column of two random letters and a `text` column of long rows.
fn generate_batch(layout: Layout) -> RecordBatch {
    let rng = &mut Rng::with_seed(0);
    let tags =
        Vec::from_iter((0..ROW_COUNT).map(|_| vec![rng.u8(b'a'..=b'z'), rng.u8(b'a'..=b'z')]));
    let mut texts = Vec::from_iter(
        (0..ROW_COUNT).map(|_| Vec::from_iter((0..ROW_BYTES).map(|_| b"ACGT"[rng.usize(..4)]))),
    );
    texts.iter_mut().step_by(300).for_each(|text| *text = text.repeat(21));
    let columns = [("tag", tags), ("text", texts)]
        .map(|(name, rows)| (name, layout.build_array_with_nulls(rng, Subject::Text, &rows)));
    RecordBatch::try_from_iter(columns).unwrap()
}

fn create_expensive_query() -> Query {
    Query::any_of([Pattern::regex(EXPENSIVE_REGEX)], Subject::Text)
}

#[test]
fn column_is_split_between_cpu_and_gpu() {
    let gpu = Gpu::open(Options::default()).unwrap();
    let column = generate_batch(Layout::Offsets32).column(1).clone();
    let filter =
        Filter::on_cpu_and_gpu(create_expensive_query(), CpuOptions::default(), &gpu).unwrap();
    assert!(assert_matches_cpu(&filter, &column)[0] > 1000);
    let fraction = gpu.sent_bytes() as f64 / (ROW_COUNT * ROW_BYTES) as f64;
    assert!((0.4..0.6).contains(&fraction), "the device received {fraction} of the first batch");
    (0..6).for_each(|_| _ = assert_matches_cpu(&filter, &column));
}

/// Returns the bytes uploaded for the conjunction of `tag_regex` and `EXPENSIVE_REGEX`. Asserts
/// that the equivalent negated disjunction uploads as many, and that both match the CPU back end.
fn measure_sent_bytes(tag_regex: &str, batch: &RecordBatch, gpu: &Gpu) -> usize {
    let create_operands = || {
        [("tag", tag_regex), ("text", EXPENSIVE_REGEX)]
            .map(|(name, regex)| Predicate::matches(name, Pattern::regex(regex)))
    };
    let conjunction = Predicate::All(create_operands().into());
    let disjunction = Predicate::Any(create_operands().map(|operand| !operand).into());
    // With these options, every CPU matches `EXPENSIVE_REGEX` more slowly than the link transfers.
    let slow_options = CpuOptions {
        engine: Some(Engine::Dfa),
        prefilter: Some(false),
        threads: Some(NonZeroUsize::MIN),
        ..CpuOptions::default()
    };
    let sent_bytes = [(conjunction, true), (disjunction, false)].map(|(predicate, truth_value)| {
        let query = Query::new(&batch.schema(), [("selected".into(), predicate)]).unwrap();
        let select_rows = |filter: &Filter| match truth_value {
            true => filter.select(batch, Format::Indices).unwrap().indices(),
            false => filter.select_inverted(batch, Format::Indices).unwrap().indices(),
        };
        let (cpu_filter, initial_bytes) = (Filter::new(query.clone()).unwrap(), gpu.sent_bytes());
        let hybrid_filter = Filter::on_cpu_and_gpu(query, slow_options, gpu).unwrap();
        assert_eq!(select_rows(&hybrid_filter), select_rows(&cpu_filter));
        let sent_bytes = gpu.sent_bytes() - initial_bytes;
        assert_eq!(hybrid_filter.masks(batch).unwrap(), cpu_filter.masks(batch).unwrap());
        sent_bytes as usize
    });
    assert_eq!(sent_bytes[0], sent_bytes[1]);
    sent_bytes[0]
}

#[test]
fn device_receives_only_undecided_rows_when_they_are_sparse() {
    let (gpu, batch) = (Gpu::open(Options::default()).unwrap(), generate_batch(Layout::Offsets32));
    let half_bytes = ROW_COUNT * ROW_BYTES / 2;
    assert!(
        measure_sent_bytes("^[a-y]", &batch, &gpu) > half_bytes * 9 / 10,
        "expected no gathering when most rows are undecided"
    );
    assert!(
        (half_bytes / 10..half_bytes / 5).contains(&measure_sent_bytes("^[a-d]", &batch, &gpu)),
        "expected one seventh of the rows to be gathered"
    );
    assert_eq!(measure_sent_bytes("^!", &batch, &gpu), 0);

    let _resident = gpu.keep_column(batch.column(1), Place::Device).unwrap();
    let vector_bytes = ROW_COUNT / 26 * size_of::<u32>();
    assert!(
        (vector_bytes / 2..vector_bytes).contains(&measure_sent_bytes("^a", &batch, &gpu)),
        "expected only a selection vector to be uploaded"
    );
}

#[test]
fn conjunctions_match_cpu_on_wide_view_and_dictionary_layouts() {
    let gpu = Gpu::open(Options::default()).unwrap();
    for layout in [Layout::Offsets64, Layout::Views, Layout::Dictionary] {
        let batch = generate_batch(layout);
        measure_sent_bytes("^[a-d]", &batch, &gpu);
        let _resident = gpu.keep_column(batch.column(1), Place::Host).unwrap();
        measure_sent_bytes("^[a-f]", &batch, &gpu);
    }
}

/// Runs five batches on the `auto` back end. Returns the name of the back end that processed the
/// most rows, and the number of calls to `open_gpu`.
fn run_auto(cpu_bytes_per_second: f64, open_gpu: fn() -> Result<Option<Gpu>>) -> (String, usize) {
    let column = generate_batch(Layout::Offsets32).column(1).clone();
    let open_count = Arc::new(AtomicUsize::new(0));
    let shared_count = open_count.clone();
    let count_and_open = Box::new(move || {
        shared_count.fetch_add(1, Relaxed);
        open_gpu()
    });
    let gpu = Some(GpuCandidate { open_time: Duration::from_secs(200), open: count_and_open });
    let cpu_bytes_per_second = Some(cpu_bytes_per_second);
    let options = auto::Options { cpu_bytes_per_second, gpu, ..Default::default() };
    let filter = Filter::auto(create_expensive_query(), options).unwrap();
    assert!(!filter.has_device());
    (0..5).for_each(|_| _ = assert_matches_cpu(&filter, &column));
    (filter.backend().into(), open_count.load(Relaxed))
}

#[test]
fn auto_opens_gpu_after_amortization_and_falls_back_to_cpu_on_failure() {
    assert_eq!(run_auto(1e9, || Ok(Some(GPU.clone()))), ("cpu".into(), 0));
    assert_eq!(run_auto(1e5, || Ok(Some(GPU.clone()))), ("opencl".into(), 1));
    assert_eq!(run_auto(1e5, || Ok(None)), ("cpu".into(), 1));
    assert_eq!(run_auto(1e5, || Err(Error::Device("device lost".into()))), ("cpu".into(), 1));
}
