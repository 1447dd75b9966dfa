//! A hash of a query that is independent of how its patterns are written.
//!
//! Kernel libraries are keyed by the hash, so it must never change.

use fletchgen_regex::Compiled;

use crate::kernel::Manifest;
use crate::{Query, Result};

impl Query {
    /// Returns a hexadecimal hash that is equal for two queries if their pattern groups match the
    /// same values and their outputs have the same conditions.
    ///
    /// Returns `None` if the DFA of a pattern group exceeds the size limit.
    ///
    /// # Errors
    ///
    /// [`Error::Pattern`](crate::Error::Pattern) if a pattern is invalid or unsupported.
    pub fn canonical_hash(&self) -> Result<Option<String>> {
        let mut columns = Vec::new();
        for column in self.columns() {
            let mut group_hashes = Vec::new();
            for expr in column.parse_patterns()? {
                let automaton = Compiled::new(vec![expr], column.subject)?.automaton;
                match automaton.to_canonical_form(column.subject) {
                    Some(canonical_form) => {
                        group_hashes.push(Manifest::compute_digest(&canonical_form))
                    }
                    None => return Ok(None),
                }
            }
            columns.push((column.subject, group_hashes));
        }
        let conditions: Vec<_> = self.outputs().iter().map(|output| &output.condition).collect();
        let json = serde_json::to_vec(&(columns, conditions))
            .expect("hashes and conditions are serializable as JSON");
        Ok(Some(Manifest::compute_digest(&json)))
    }
}
