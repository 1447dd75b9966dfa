//! Formats integers as decimal strings.

use std::sync::Arc;

use arrow_array::{RecordBatch, UInt32Array};
use arrow_schema::DataType;
use fletchgen_runtime::custom::{Accelerator, Report};

use crate::{Result, TIMEOUT, check_equal};

pub fn run(accelerator: &Accelerator) -> Result<Report> {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut generate_number = || (rng.u8(..10) > 0).then(|| rng.u32(..) >> rng.u32(..32));
    let numbers: UInt32Array = (0..2000).map(|_| generate_number()).collect();
    let batch = RecordBatch::try_from_iter([("number", Arc::new(numbers) as _)])?;

    let mut job = accelerator.job();
    job.queue("numbers", &batch)?.set_capacity("words.word.chars", 10 * batch.num_rows())?;
    let report = accelerator.start(&job)?.wait(TIMEOUT)?;

    check_equal(
        &report.batch("words")?["word"],
        &arrow_cast::cast(&batch["number"], &DataType::Utf8)?,
    )?;
    Ok(report)
}
