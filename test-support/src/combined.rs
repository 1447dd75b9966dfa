//! Cases that share one query, for back ends that are slow to compile.

use arrow_array::BooleanArray;
use fletchgen_regex::{Pattern, Subject};

use crate::Case;

/// The cases of one subject, with their rows concatenated into one column.
pub struct CombinedCases<'a> {
    /// The subject of every case.
    pub subject: Subject,
    /// The rows of every case, in order.
    pub rows: Vec<Vec<u8>>,
    cases: Vec<&'a Case>,
}

impl<'a> CombinedCases<'a> {
    /// Returns one group for each subject that occurs in `cases`.
    pub fn group_by_subject(cases: &'a [Case]) -> impl Iterator<Item = Self> {
        let groups = [Subject::Text, Subject::Binary].map(|subject| {
            let cases = Vec::from_iter(cases.iter().filter(|case| case.subject == subject));
            Self { subject, rows: cases.iter().flat_map(|case| case.rows.clone()).collect(), cases }
        });
        groups.into_iter().filter(|group| !group.cases.is_empty())
    }

    /// Returns the pattern of each case.
    pub fn patterns(&self) -> impl Iterator<Item = Pattern> {
        self.cases.iter().map(|case| case.pattern.clone())
    }

    /// Panics unless each of `masks`, one per pattern, is correct on the rows of its own case.
    #[track_caller]
    pub fn assert_masks(&self, masks: &[BooleanArray]) {
        assert_eq!(masks.len(), self.cases.len(), "wrong mask count");
        let mut row_offset = 0;
        for (case, mask) in self.cases.iter().zip(masks) {
            case.assert_results(&Vec::from_iter(&mask.values().slice(row_offset, case.rows.len())));
            row_offset += case.rows.len();
        }
    }
}
