//! Compiles programs for the loadable matcher, a chain of cells that each consume up to four bytes.
//!
//! An expression is lowered to branches over bytes, which are then allocated to cells. An
//! expression that has no such form, or that exceeds the capacity, is over-approximated: the
//! program can then report false positives, but never false negatives.
//!
//! ```
//! use fletchgen_regex::loadable::Image;
//! use fletchgen_regex::{Pattern, Subject};
//!
//! let expr = Pattern::regex("timeout after [0-9]+ ms").parse(Subject::Text)?;
//! let bank_count = 4;
//! let images = Image::compile(&[expr], Subject::Text, bank_count);
//! assert_eq!(images.len(), 1);
//! assert_eq!(images[0].interpret(b"timeout after 30 ms"), [true]);
//! assert_eq!(images[0].interpret(b"connected"), [false]);
//! # Ok::<(), fletchgen_regex::PatternError>(())
//! ```

mod allocate;
mod approximate;
mod cell;
mod lower;

use self::cell::{Cell, Switch};
use crate::expr::ByteSet;
use crate::{Expr, Subject};

/// The number of cells per bank. The cells of a bank share a class table, and each bank can output
/// the result of one pattern group.
pub const BANK_CELLS: usize = 8;
/// The number of 32-bit program words per bank.
pub const BANK_WORDS: usize = 256 + BANK_CELLS;

/// The rows for which a reported match is guaranteed to be a true match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exactness {
    /// Every reported match is a true match.
    Exact,
    /// A reported match is a true match if the row is ASCII.
    ExactOnAscii,
    /// A reported match is only a candidate, which the host must verify.
    Superset,
}

/// The configuration of the matcher for one pass over a column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    cells: Vec<Cell>,
    /// The pattern groups that the pass evaluates, in order.
    pub pattern_groups: Vec<LoadedGroup>,
}

/// The location and the exactness of one pattern group in an [`Image`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoadedGroup {
    /// The index of the bank that outputs the result.
    pub bank: usize,
    /// The number of cells that the pattern group occupies.
    pub cell_count: usize,
    /// Whether the result can contain false positives.
    pub exactness: Exactness,
}

/// One top-level alternative of a pattern.
#[derive(Clone, Debug, Default)]
struct Branch {
    anchored_start: bool,
    items: Vec<Item>,
    anchored_end: bool,
}

#[derive(Clone, Debug)]
enum Item {
    Step {
        bytes: ByteSet,
        optional: bool,
        repeats: bool,
    },
    /// One or more repetitions of a sequence of two or three disjoint classes.
    Cycle(Vec<ByteSet>),
    /// An alternation of sequences that contain no nested group.
    Group(Vec<Vec<Item>>),
}

impl Item {
    fn single_byte(bytes: ByteSet) -> Self {
        Self::Step { bytes, optional: false, repeats: false }
    }

    fn zero_or_more(bytes: ByteSet) -> Self {
        Self::Step { bytes, optional: true, repeats: true }
    }

    /// Returns the class of this item if the item consumes exactly one byte.
    fn as_single_byte(&self) -> Option<ByteSet> {
        match *self {
            Self::Step { bytes, optional: false, repeats: false } => Some(bytes),
            _ => None,
        }
    }
}

impl Image {
    /// Compiles `pattern_groups` for a matcher with `bank_count` banks. Returns one image per pass,
    /// with the pattern groups in their original order.
    pub fn compile(pattern_groups: &[Expr], subject: Subject, bank_count: usize) -> Vec<Self> {
        let capacity = bank_count * BANK_CELLS;
        let mut images: Vec<Self> = Vec::new();
        for expr in pattern_groups {
            let (branches, mut exactness) = lower::lower_to_branches(expr, subject);
            let mut cells = allocate::allocate_cells(&branches);
            if cells.len() > capacity {
                (cells, exactness) = (
                    allocate::allocate_cells(&[approximate::over_approximate(&branches, capacity)]),
                    Exactness::Superset,
                );
            }
            let cell_count = cells.len();
            cells.resize(cell_count.max(1).next_multiple_of(BANK_CELLS), Cell::default());
            let last_cell = cells.last_mut().expect("a pattern group occupies at least one bank");
            last_cell.set_switch(Switch::EmitResult, true);
            last_cell.set_switch(Switch::MatchEmptyRow, expr.matches_empty_row());

            if images.last().is_none_or(|image| image.cells.len() + cells.len() > capacity) {
                images.push(Self { cells: Vec::new(), pattern_groups: Vec::new() });
            }
            let image = images.last_mut().expect("`images` is not empty");
            image.cells.extend(cells);
            image.pattern_groups.push(LoadedGroup {
                bank: image.cells.len() / BANK_CELLS - 1,
                cell_count,
                exactness,
            });
        }
        images.iter_mut().for_each(|image| image.cells.resize(capacity, Cell::default()));
        images
    }

    /// Returns the program words that are loaded into the matcher. Each bank has one word per byte
    /// value, with one bit per class of each cell, followed by one word of switches per cell.
    pub fn to_words(&self) -> Vec<u32> {
        let words = self.cells.chunks(BANK_CELLS).flat_map(|bank| {
            let iter_classes = move || bank.iter().flat_map(|cell| cell.classes);
            let compute_table_entry = move |byte| {
                iter_classes()
                    .rev()
                    .fold(0, |bits, class| bits << 1 | u32::from(class.contains(byte)))
            };
            (0..=u8::MAX).map(compute_table_entry).chain(bank.iter().map(|cell| cell.switches))
        });
        words.collect()
    }

    /// Returns, for each pattern group, whether the matcher reports a match for `row`.
    pub fn interpret(&self, row: &[u8]) -> Vec<bool> {
        let mut streams = cell::Streams::new(row.len());
        let results = self.cells.iter().filter_map(|cell| cell.process_row(row, &mut streams));
        results.collect()
    }
}
