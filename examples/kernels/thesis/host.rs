//! Runs the thesis's query, a regex filter and a sum, in one kernel.

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_select::filter::filter;
use arrow_string::regexp::regexp_is_match_scalar;
use fletchgen::workload::{PATTERN_A, Workload};
use fletchgen_runtime::custom::{Accelerator, Report};

use crate::{Result, TIMEOUT, check_equal};

const ROW_COUNT: usize = 50_001;

pub fn run(accelerator: &Accelerator) -> Result<Report> {
    let batch = Workload { row_count: ROW_COUNT, ..Workload::default() }
        .generate_batches(ROW_COUNT)?
        .next()
        .ok_or("the workload has no batches")?;
    let report = accelerator.start(accelerator.job().queue("data", &batch)?)?.wait(TIMEOUT)?;

    let matches = regexp_is_match_scalar(batch["string"].as_string::<i32>(), PATTERN_A, None)?;
    let sum =
        arrow_arith::aggregate::sum(filter(&batch["value"], &matches)?.as_primitive::<Int32Type>());
    check_equal(Some(report.result().cast_signed()), sum.map(i64::from))?;
    Ok(report)
}
