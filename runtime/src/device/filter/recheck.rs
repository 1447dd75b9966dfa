//! Rechecks on the CPU the rows that an over-approximating program selected.

use std::num::NonZeroUsize;
use std::sync::Arc;

use arrow_array::builder::LargeBinaryBuilder;
use arrow_array::{Array, ArrayRef};
use fletchgen_regex::loadable::Exactness;

use crate::backend::Backend;
use crate::column::create_row_reader;
use crate::cpu::CpuBackend;
use crate::{CpuOptions, Pattern, Query, Result, Selection, Subject};

/// Candidates are gathered in blocks of this size, so that a block stays in the CPU cache.
const GATHER_BLOCK_BYTES: usize = 256 << 10;

pub(super) struct Rechecker {
    cpu: CpuBackend,
    is_exact_on_ascii: bool,
}

impl Rechecker {
    /// Creates the rechecker for `patterns`, or returns `None` if their program is exact.
    pub fn new(
        patterns: &[Pattern],
        subject: Subject,
        exactness: Exactness,
    ) -> Result<Option<Self>> {
        if exactness == Exactness::Exact {
            return Ok(None);
        }
        let options = CpuOptions { threads: Some(NonZeroUsize::MIN), ..CpuOptions::default() };
        let cpu = CpuBackend::new(&Query::any_of(patterns.to_vec(), subject), options)?;
        Ok(Some(Self { cpu, is_exact_on_ascii: exactness == Exactness::ExactOnAscii }))
    }

    /// Returns the `candidates` that match, and the number of rows that were rechecked.
    pub fn confirm_candidates(
        &self,
        column: &dyn Array,
        candidates: &Selection,
    ) -> Result<(Selection, u64)> {
        let (read_row, candidates) = (create_row_reader(column), candidates.indices());
        let (mut confirmed, mut rechecked_count) = (Vec::with_capacity(candidates.len()), 0);
        let mut remaining = candidates.iter().peekable();
        while remaining.peek().is_some() {
            // `block` has the row index of each candidate, and whether it needs a recheck.
            let (mut block, mut gathered) = (Vec::new(), LargeBinaryBuilder::new());
            while let Some(&row_index) =
                remaining.next_if(|_| gathered.values_slice().len() < GATHER_BLOCK_BYTES)
            {
                let bytes = read_row(row_index as usize)?;
                let needs_recheck = !(self.is_exact_on_ascii && bytes.is_ascii());
                if needs_recheck {
                    gathered.append_value(bytes);
                }
                block.push((row_index, needs_recheck));
            }
            let bitmaps =
                self.cpu.compute_bitmaps(&[Arc::new(gathered.finish()) as ArrayRef], true)?;
            rechecked_count += bitmaps[0].len() as u64;
            let mut results = bitmaps[0].iter();
            block.retain(|&(_, needs_recheck)| !needs_recheck || results.next() == Some(true));
            confirmed.extend(block.into_iter().map(|(row_index, _)| row_index));
        }
        let confirmed = Selection::from_indices(confirmed.into(), column.len());
        Ok((confirmed.expect("a subsequence of the candidates is ascending"), rechecked_count))
    }
}
