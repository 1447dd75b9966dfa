//! Matches values in the buffer of a file decoder, without building an Arrow array.

use std::sync::Arc;

use arrow_buffer::BooleanBuffer;

use super::rows::Rows;
use super::scanner::ColumnScanner;
use crate::{Error, Result};

/// Values in one buffer: value `i` is `bytes[starts[i]..ends[i]]`.
///
/// The values are in ascending order and do not overlap. Any bytes may lie between them.
#[derive(Clone, Copy, Debug)]
pub struct Spans<'a> {
    /// The buffer.
    pub bytes: &'a [u8],
    /// The offset of each value.
    pub starts: &'a [u32],
    /// The exclusive end of each value.
    pub ends: &'a [u32],
}

impl<'a> Spans<'a> {
    /// Returns the value at `index`.
    pub fn get_value(&self, index: usize) -> &'a [u8] {
        &self.bytes[self.starts[index] as usize..self.ends[index] as usize]
    }

    fn is_valid(&self) -> bool {
        let has_decrease = |lower: &[u32], upper: &[u32]| {
            lower.iter().zip(upper).fold(false, |found, (lower, upper)| found | (upper < lower))
        };
        self.starts.len() == self.ends.len()
            && self.ends.last().is_none_or(|&end| end as usize <= self.bytes.len())
            && !has_decrease(self.starts, self.ends)
            && !has_decrease(self.ends, self.starts.get(1..).unwrap_or_default())
    }
}

/// The CPU matchers of a [`Filter`](crate::Filter), for the pattern groups of each column.
///
/// ```
/// # use fletchgen_runtime::{Filter, Pattern, Query, Spans, Subject};
/// let filter = Filter::new(Query::any_of([Pattern::regex("^time")], Subject::Text))?;
/// let matcher = filter.get_span_matcher().expect("the filter has no device");
/// let spans = Spans { bytes: b"ok,timeout", starts: &[0, 3], ends: &[2, 10] };
/// assert_eq!(matcher.match_spans(0, spans)?, [vec![false, true].into()]);
/// assert!(!matcher.may_match_between(0, 0, b"alpha", b"omega"));
/// # Ok::<(), fletchgen_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct SpanMatcher {
    pub(super) scanners: Arc<[ColumnScanner]>,
}

impl SpanMatcher {
    /// Returns a bitmap of the matching values for each pattern group of the query's column at
    /// `column_index`. It runs on the calling thread. The values of a text column must be UTF-8.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if `spans` overlap or exceed their buffer, and
    /// [`Error::Interrupted`].
    pub fn match_spans(&self, column_index: usize, spans: Spans<'_>) -> Result<Vec<BooleanBuffer>> {
        if !spans.is_valid() {
            let message = "spans must be in ascending order and within their buffer";
            return Err(Error::InvalidArgument(message.into()));
        }
        let Spans { bytes, starts, ends } = spans;
        self.scanners[column_index].scan_rows(Rows { bytes, starts, ends })
    }

    /// Returns `false` only if no value from `min` to `max`, in byte order, matches the pattern
    /// group at `group_index` of the column at `column_index`. Each bound may be truncated.
    pub fn may_match_between(
        &self,
        column_index: usize,
        group_index: usize,
        min: &[u8],
        max: &[u8],
    ) -> bool {
        self.scanners[column_index].matcher.may_match_between(group_index, min, max)
    }

    /// Returns whether [`Self::may_match_between`] can be `false` for the column at `column_index`.
    pub fn has_prefixes(&self, column_index: usize) -> bool {
        self.scanners[column_index].matcher.has_prefixes()
    }
}
