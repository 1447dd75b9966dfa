//! Tests the OpenCL back end on the first available device. In CI, that device is PoCL.

mod calls;
mod hybrid;
mod layouts;
mod patterns;

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use arrow_array::Array;
use fletchgen_runtime::Filter;
use fletchgen_runtime::device::Overlap;
use fletchgen_runtime::gpu::{Gpu, Options};

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::open(Options::default()).unwrap());

fn create_chunked_options(chunk_bytes: usize) -> Options {
    Options {
        overlap: Overlap { queue_count: NonZeroUsize::new(3).unwrap(), chunk_bytes },
        ..Options::default()
    }
}

/// Asserts that `filter` and the CPU back end produce the same masks for `column`, and returns the
/// match count of each output.
#[track_caller]
fn assert_matches_cpu(filter: &Filter, column: &dyn Array) -> Vec<usize> {
    let expected_masks = Filter::new(filter.query().clone()).unwrap().masks(column).unwrap();
    let masks = filter.masks(column).unwrap();
    assert_eq!(masks.len(), expected_masks.len());
    for ((mask, expected_mask), output) in
        masks.iter().zip(&expected_masks).zip(filter.query().outputs())
    {
        let first_mismatch =
            mask.iter().zip(expected_mask).position(|(actual, expected)| actual != expected);
        let (condition, data_type) =
            (filter.query().describe_condition(&output.condition), column.data_type());
        assert_eq!(
            (first_mismatch, mask.len()),
            (None, column.len()),
            "{condition} on {data_type}"
        );
    }
    expected_masks.iter().map(|mask| mask.true_count()).collect()
}
