//! Computes the sum and the count of the non-null values in a range of rows.

use std::sync::Arc;

use arrow_array::{Array, Int64Array, RecordBatch};
use fletchgen_runtime::custom::{Accelerator, Report};

use crate::{Result, TIMEOUT, check_equal};

pub fn run(accelerator: &Accelerator) -> Result<Report> {
    let mut rng = fastrand::Rng::with_seed(1);
    let numbers: Int64Array =
        (0..500_000).map(|_| (rng.u8(..10) > 0).then(|| rng.i32(..).into())).collect();
    let batch = RecordBatch::try_from_iter([("number", Arc::new(numbers.clone()) as _)])?;

    let mut job = accelerator.job();
    job.queue("numbers", &batch)?.set_range("numbers", 3..499_990)?;
    let report = accelerator.start(&job)?.wait(TIMEOUT)?;

    let in_range = numbers.slice(3, 499_987);
    check_equal(Some(report.result().cast_signed()), arrow_arith::aggregate::sum(&in_range))?;
    check_equal(report.register("valid_count")?, &(in_range.len() - in_range.null_count()).into())?;
    Ok(report)
}
