//! The thesis's query from Rust, on the CPU and on a simulated kernel:
//! `SELECT SUM(value) WHERE REGEXP_LIKE(string, A)`.

use std::error::Error;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use fletchgen::workload::{PATTERN_A, Workload};
use fletchgen::{Backend, BackendOptions};
use fletchgen_runtime::{Format, Pattern, Predicate, Query};

fn compute_sum(backend: Backend) -> Result<i64, Box<dyn Error>> {
    let predicate = Predicate::matches("string", Pattern::regex(PATTERN_A));
    let query = Query::new(&Workload::schema(), [("selected".to_owned(), predicate)])?;
    // The device is opened once and reused for every batch.
    let filter = fletchgen::open(query, &BackendOptions { backend, ..BackendOptions::default() })?;

    let (backend, mut sum) = (filter.backend(), 0);
    for batch in
        (Workload { row_count: 100_000, ..Workload::default() }).generate_batches(25_000)?
    {
        let values = batch["value"].as_primitive::<Int32Type>();
        let selection = filter.select(&batch, Format::Indices)?;
        sum += selection
            .indices()
            .iter()
            .map(|&row| i64::from(values.value(row as usize)))
            .sum::<i64>();
    }
    match filter.device_usage().and_then(|usage| usage.cycle_count) {
        Some(cycle_count) => println!("{backend}: {sum}, in {cycle_count} simulated cycles"),
        None => println!("{backend}: {sum}"),
    }
    Ok(sum)
}

fn main() -> Result<(), Box<dyn Error>> {
    if compute_sum(Backend::Cpu)? != compute_sum(Backend::Sim)? {
        return Err("the two sums differ".into());
    }
    Ok(())
}
