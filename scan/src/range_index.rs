//! The pandas index that a file stores only in its schema metadata.

use arrow_schema::Schema;

pub(crate) const PANDAS_KEY: &str = "pandas";

/// A named `RangeIndex`, whose values exist only in the metadata.
///
/// `set_index` makes such an index from a column of consecutive integers. A selection of rows is
/// not a range, so the index becomes a column again.
#[derive(Clone, PartialEq, serde::Deserialize)]
pub(crate) struct RangeIndex {
    pub name: String,
    start: i64,
    stop: i64,
    step: i64,
}

impl RangeIndex {
    pub fn from_schema(schema: &Schema) -> Option<Self> {
        #[derive(serde::Deserialize)]
        struct Metadata {
            index_columns: [RangeIndex; 1],
        }
        let Metadata { index_columns: [index] } =
            serde_json::from_str(schema.metadata().get(PANDAS_KEY)?).ok()?;
        schema.index_of(&index.name).is_err().then_some(index)
    }

    /// pandas ignores a range whose length is not the number of rows.
    pub fn has_length(&self, row_count: i64) -> bool {
        let (span, step) = (i128::from(self.stop) - i128::from(self.start), i128::from(self.step));
        (span + step - step.signum()).checked_div(step) == Some(row_count.into())
    }

    pub fn get_value(&self, row_index: usize) -> i64 {
        self.start.wrapping_add(self.step.wrapping_mul(row_index as i64))
    }
}
