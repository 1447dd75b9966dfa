//! The synthetic workload of the thesis on which fletchgen is based, for demos and benchmarks.

use std::sync::Arc;

use arrow_array::{Int32Array, RecordBatch, StringArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use fastrand::Rng;

use crate::{Error, Result};

/// The thesis's pattern: "teratide diving subsurface", case-insensitive and with any whitespace.
pub const PATTERN_A: &str = concat!(
    r".*[tT][eE][rR][aA][tT][iI][dD][eE][ \t\n]+[dD][iI][vV][iI][nN][gG][ \t\n]+",
    r"([sS][uU][bB])+[sS][uU][rR][fF][aA][cC][eE].*"
);

const WHITESPACE: &[u8] = b" \t\n";
const ALPHABET: &[u8; 65] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 \t\n";
const MIN_MATCH_BYTES: usize = "teratide diving subsurface".len();

/// Generates a table with the columns `value` (integers from 1 to 100) and `string` (random
/// letters, digits and whitespace). The rows depend only on these fields, and not on the batch
/// size.
///
/// ```
/// use fletchgen::workload::Workload;
///
/// let workload = Workload { row_count: 2500, ..Workload::default() };
/// let batches = workload.generate_batches(1000)?;
/// let row_counts: Vec<_> = batches.map(|batch| batch.num_rows()).collect();
/// assert_eq!(row_counts, [1000, 1000, 500]);
/// # Ok::<(), fletchgen::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Workload {
    /// The number of rows.
    pub row_count: usize,
    /// The length of each string, in bytes.
    pub row_bytes: usize,
    /// The probability, from 0 to 1, that a row matches [`PATTERN_A`].
    pub match_fraction: f64,
    /// The seed of the random number generator.
    pub seed: u64,
}

/// The thesis's largest table: 410 MB of strings, of which 5% match.
impl Default for Workload {
    fn default() -> Self {
        Self { row_count: 4_096_000, row_bytes: 100, match_fraction: 0.05, seed: 1 }
    }
}

impl Workload {
    /// Returns the schema of every batch.
    pub fn schema() -> SchemaRef {
        let fields = [("value", DataType::Int32), ("string", DataType::Utf8)];
        Arc::new(Schema::new(
            fields.map(|(name, data_type)| Field::new(name, data_type, false)).to_vec(),
        ))
    }

    /// Returns the table as batches of at most `rows_per_batch` rows.
    pub fn generate_batches(
        self,
        rows_per_batch: usize,
    ) -> Result<impl Iterator<Item = RecordBatch>> {
        self.validate(rows_per_batch)?;
        let mut rng = Rng::with_seed(self.seed);
        let starts = (0..self.row_count).step_by(rows_per_batch);
        Ok(starts.map(move |start| {
            self.generate_batch(&mut rng, rows_per_batch.min(self.row_count - start))
        }))
    }

    fn validate(self, rows_per_batch: usize) -> Result<()> {
        let Self { row_count, row_bytes, match_fraction, .. } = self;
        let batch_bytes = rows_per_batch.min(row_count).saturating_mul(row_bytes);
        let message = if !(0.0..=1.0).contains(&match_fraction) {
            format!("the fraction of matching rows must be from 0 to 1, not {match_fraction}")
        } else if match_fraction > 0.0 && row_bytes < MIN_MATCH_BYTES {
            format!("row length is {row_bytes} bytes, but a match requires {MIN_MATCH_BYTES} bytes")
        } else if rows_per_batch == 0 || batch_bytes > i32::MAX as usize {
            format!(
                "a batch must contain at least one row and less than 2 GiB, not {rows_per_batch} \
                 rows of {row_bytes} bytes"
            )
        } else {
            return Ok(());
        };
        Err(Error::InvalidArgument(message.into()))
    }

    fn generate_batch(self, rng: &mut Rng, row_count: usize) -> RecordBatch {
        let mut text = vec![0; row_count * self.row_bytes];
        let values = Int32Array::from_iter_values((0..row_count).map(|row| {
            let string = &mut text[row * self.row_bytes..][..self.row_bytes];
            fill_randomly(rng, string);
            if rng.f64() < self.match_fraction {
                let match_text = generate_match(rng, self.row_bytes - MIN_MATCH_BYTES);
                let offset = rng.usize(..=self.row_bytes - match_text.len());
                string[offset..][..match_text.len()].copy_from_slice(&match_text);
            }
            rng.i32(1..=100)
        }));
        let offsets = OffsetBuffer::from_repeated_length(self.row_bytes, row_count);
        let strings = StringArray::new(offsets, text.into(), None);
        RecordBatch::try_new(Self::schema(), vec![Arc::new(values), Arc::new(strings)])
            .expect("the column types match the schema")
    }
}

/// Fills `string` from `ALPHABET`. Each random number supplies four characters: its leading digits
/// in base `ALPHABET.len()`.
fn fill_randomly(rng: &mut Rng, string: &mut [u8]) {
    for characters in string.chunks_mut(4) {
        let mut fraction = rng.u64(..);
        for character in characters {
            let scaled = u128::from(fraction) * ALPHABET.len() as u128;
            (*character, fraction) = (ALPHABET[(scaled >> 64) as usize], scaled as u64);
        }
    }
}

/// Returns a match of [`PATTERN_A`] of at most `MIN_MATCH_BYTES + max_extra_bytes` bytes.
fn generate_match(rng: &mut Rng, mut max_extra_bytes: usize) -> Vec<u8> {
    let mut repeat_randomly = |token: &str| {
        let extra_count = rng.usize(..=(max_extra_bytes / token.len()).min(2));
        max_extra_bytes -= extra_count * token.len();
        token.repeat(1 + extra_count)
    };
    let lowercase_text = format!(
        "teratide{}diving{}{}surface",
        repeat_randomly(" "),
        repeat_randomly(" "),
        repeat_randomly("sub")
    );
    let randomized_bytes = lowercase_text.bytes().map(|byte| match byte {
        b' ' => WHITESPACE[rng.usize(..WHITESPACE.len())],
        _ if rng.bool() => byte.to_ascii_uppercase(),
        _ => byte,
    });
    randomized_bytes.collect()
}

#[cfg(test)]
mod tests {
    use arrow_array::cast::AsArray;
    use arrow_array::types::Int32Type;
    use fletchgen_runtime::Subject;
    use fletchgen_test_support::Case;

    use super::*;

    fn generate_table(workload: Workload) -> RecordBatch {
        workload.generate_batches(workload.row_count).unwrap().next().unwrap()
    }

    fn count_matches(row_bytes: usize, match_fraction: f64) -> usize {
        let batch =
            generate_table(Workload { row_count: 10_000, row_bytes, match_fraction, seed: 7 });
        let values = batch["value"].as_primitive::<Int32Type>().values();
        assert_eq!((values.iter().min(), values.iter().max()), (Some(&1), Some(&100)));
        let rows = batch["string"].as_string::<i32>().iter().map(|row| row.unwrap().into());
        let case = Case::from_regex_crate(PATTERN_A, Subject::Text, rows.collect());
        assert!(case.rows.iter().all(|row| row.len() == row_bytes));
        case.expected.into_iter().filter(|&matched| matched).count()
    }

    #[test]
    fn requested_fraction_of_rows_matches() {
        assert!((430..570).contains(&count_matches(100, 0.05)));
        assert_eq!(count_matches(100, 0.0), 0);
        assert_eq!(count_matches(MIN_MATCH_BYTES, 1.0), 10_000);
        assert_eq!(count_matches(30, 1.0), 10_000);
    }

    #[test]
    fn rows_are_independent_of_batch_size() {
        let workload = Workload { row_count: 100, ..Workload::default() };
        assert_eq!(
            workload.generate_batches(30).unwrap().last().unwrap(),
            generate_table(workload).slice(90, 10)
        );
    }

    #[test]
    fn rows_shorter_than_a_match_are_rejected() {
        let error =
            Workload { row_bytes: 8, ..Workload::default() }.generate_batches(10).err().unwrap();
        assert_eq!(error.to_string(), "row length is 8 bytes, but a match requires 26 bytes");
    }
}
