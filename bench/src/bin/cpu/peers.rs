//! The peer engines, each on one thread and through its fastest API.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, LargeStringArray, RecordBatch, Scalar, StringArray,
    StringArrayType, StringViewArray,
};
use arrow_ipc::writer::FileWriter;
use arrow_schema::DataType;
use arrow_select::take::take;
use arrow_string::like::{ilike, like};
use arrow_string::regexp::regexp_is_match_scalar;
use fletchgen_bench::data::{BATCH_ROW_COUNT, split_into_batches};
use fletchgen_bench::timing::{MIN_MEASUREMENT_SECONDS, measure_cpu_seconds};
use fletchgen_bench::workloads::Workload;
use serde::Deserialize;

use crate::hyperscan::Hyperscan;

pub const NAMES: [&str; 4] = ["arrow-rs", "Hyperscan", "Polars", "pyarrow"];

#[derive(Clone, Copy, Deserialize)]
pub struct PeerResult {
    pub seconds: f64,
    /// The time for the column in batches of `BATCH_ROW_COUNT` rows.
    pub batched_seconds: f64,
    /// Whether the peer's results equal fletchgen's.
    pub is_correct: bool,
}

/// The peers. Polars and pyarrow run in a Python process, which waits while the others are timed.
pub struct Peers {
    python: Child,
    replies: BufReader<ChildStdout>,
}

/// Evaluates `$body` with `$strings` bound to the concrete array type of `$column`.
macro_rules! with_strings {
    ($column:expr, |$strings:ident| $body:expr) => {
        match $column.data_type() {
            DataType::Utf8 => {
                let $strings = $column.as_string::<i32>();
                $body
            }
            DataType::LargeUtf8 => {
                let $strings = $column.as_string::<i64>();
                $body
            }
            _ => {
                let $strings = $column.as_string_view();
                $body
            }
        }
    };
}

impl Peers {
    pub fn start(python: &Path) -> Result<Self> {
        let mut python = Command::new(python)
            .args(["-c", include_str!("../../../peers.py")])
            .env("POLARS_MAX_THREADS", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {python:?}"))?;
        let replies = BufReader::new(python.stdout.take().expect("stdout is piped"));
        Ok(Self { python, replies })
    }

    /// Returns the results in the order of [`NAMES`]. Hyperscan's is `None` if it rejects the
    /// pattern.
    pub fn measure_workload(
        &mut self,
        workload: &Workload,
        column: &ArrayRef,
        expected: &BooleanArray,
    ) -> Result<[Option<PeerResult>; 4]> {
        let dictionary = column.as_any_dictionary_opt();
        let values = dictionary.map_or(column, |dictionary| dictionary.values());
        let measure_kernel =
            |kernel: &mut dyn FnMut(&ArrayRef) -> Result<BooleanArray>| -> Result<PeerResult> {
                let mut match_batches = |batches: &[ArrayRef]| -> Result<Vec<BooleanArray>> {
                    let Some(value_mask) = dictionary.map(|_| kernel(values)).transpose()? else {
                        return batches.iter().map(&mut *kernel).collect();
                    };
                    let take_by_keys = |batch: &ArrayRef| {
                        take(&value_mask, batch.as_any_dictionary().keys(), None)
                    };
                    batches
                        .iter()
                        .map(|batch| Ok(take_by_keys(batch)?.as_boolean().clone()))
                        .collect()
                };
                let (seconds, masks) =
                    measure_cpu_seconds(|| match_batches(std::slice::from_ref(column)))?;
                let small_batches = split_into_batches(column);
                Ok(PeerResult {
                    seconds,
                    batched_seconds: measure_cpu_seconds(|| match_batches(&small_batches))?.0,
                    is_correct: masks[0] == *expected,
                })
            };
        let arrow = measure_kernel(&mut |rows| match_with_arrow(workload, rows))?;
        let unicode = !with_strings!(values, |strings| strings.is_ascii());
        let hyperscan = match Hyperscan::new(&[&workload.to_regex()], unicode) {
            Ok(mut engine) => Some(measure_kernel(&mut |rows| {
                Ok(with_strings!(rows, |rows| match_with_hyperscan(&mut engine, rows)))
            })?),
            Err(_) => None,
        };
        let [polars, pyarrow] = self.measure_in_python(workload, column, expected)?;
        Ok([Some(arrow), hyperscan, Some(polars), Some(pyarrow)])
    }

    fn measure_in_python(
        &mut self,
        workload: &Workload,
        column: &ArrayRef,
        expected: &BooleanArray,
    ) -> Result<[PeerResult; 2]> {
        let expected: ArrayRef = Arc::new(expected.clone());
        let batch = RecordBatch::try_from_iter([("rows", column.clone()), ("expected", expected)])?;
        let file = tempfile::NamedTempFile::new()?;
        let mut writer = FileWriter::try_new_buffered(&file, &batch.schema())?;
        writer.write(&batch)?;
        writer.finish()?;
        let request = serde_json::json!({
            "file": file.path(),
            "regex": workload.to_regex(),
            "like": workload.as_like(),
            "ignore_case": workload.pattern.ignore_case,
            "seconds": MIN_MEASUREMENT_SECONDS,
            "batch_rows": BATCH_ROW_COUNT,
        });
        writeln!(self.python.stdin.as_ref().expect("stdin is piped"), "{request}")?;
        let mut reply = String::new();
        self.replies.read_line(&mut reply)?;
        serde_json::from_str(&reply).context("the Python peers failed")
    }
}

impl Drop for Peers {
    /// `wait` closes the standard input of the Python process, which then exits.
    fn drop(&mut self) {
        _ = self.python.wait();
    }
}

fn match_with_arrow(workload: &Workload, column: &ArrayRef) -> Result<BooleanArray> {
    let Some(pattern) = workload.as_like() else {
        return Ok(with_strings!(column, |rows| regexp_is_match_scalar(
            rows,
            &workload.to_regex(),
            None
        ))?);
    };
    let pattern: ArrayRef = match column.data_type() {
        DataType::Utf8 => Arc::new(StringArray::from(vec![pattern])),
        DataType::LargeUtf8 => Arc::new(LargeStringArray::from(vec![pattern])),
        _ => Arc::new(StringViewArray::from(vec![pattern])),
    };
    let kernel = if workload.pattern.ignore_case { ilike } else { like };
    Ok(kernel(column, &Scalar::new(pattern))?)
}

fn match_with_hyperscan<'a>(
    engine: &mut Hyperscan,
    rows: impl StringArrayType<'a>,
) -> BooleanArray {
    BooleanArray::from_unary(rows, |row| {
        let mut matched = false;
        engine.scan(row, |_| {
            matched = true;
            false
        });
        matched
    })
}
