//! A software model of one cell of the loadable matcher. `loadable_cell.vhd` implements the same
//! behavior in hardware.

use crate::expr::ByteSet;

/// An input selector, three single-byte steps, and a fourth step that can be optional or repeated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Cell {
    /// The byte class of each step.
    pub classes: [ByteSet; 4],
    pub(super) switches: u32,
}

/// The configuration bits of a cell, in bit order. A cell with no bit set neither receives nor
/// produces markers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Switch {
    /// The input has a marker after every byte.
    FromAnywhere,
    /// The input includes the markers of the previous cell.
    FromPrevious,
    /// The input includes the markers at the ends of the earlier branches of the group.
    FromJoined,
    /// The input includes the markers at the start of the group.
    FromSaved,
    /// A group starts at this cell.
    OpenGroup,
    /// The previous cell ends a branch of a group.
    JoinBranch,
    /// Step 0 consumes a byte.
    Consume0,
    /// Step 1 consumes a byte.
    Consume1,
    /// Step 2 consumes a byte.
    Consume2,
    /// The input of step 0 has a marker at the start of the row.
    AtStart0,
    /// The input of step 1 has a marker at the start of the row.
    AtStart1,
    /// The input of step 2 has a marker at the start of the row.
    AtStart2,
    /// The input of step 3 has a marker at the start of the row.
    AtStart3,
    /// Step 3 is optional.
    Optional,
    /// Step 3 repeats its class.
    Repeat,
    /// Step 3 repeats the sequence of the classes of all steps, and can end after the class of
    /// step 2.
    Cycle,
    /// The output markers of the cell are matches.
    Accept,
    /// In the last cell of a bank: the accumulated matches are the result of a pattern group.
    EmitResult,
    /// In the last cell of a bank: the pattern group matches an empty row.
    MatchEmptyRow,
}

impl Switch {
    pub(super) const CONSUME: [Self; 3] = [Self::Consume0, Self::Consume1, Self::Consume2];
    pub(super) const AT_START: [Self; 4] =
        [Self::AtStart0, Self::AtStart1, Self::AtStart2, Self::AtStart3];
}

/// The streams between adjacent cells. Each has one bit per byte, which is set if a marker follows
/// that byte.
pub(super) struct Streams {
    marker: Vec<bool>,
    saved: Vec<bool>,
    joined: Vec<bool>,
    /// Whether an accepting cell has had a marker at the last byte of the row.
    matched: bool,
}

impl Streams {
    pub fn new(byte_count: usize) -> Self {
        let cleared = vec![false; byte_count];
        Self { marker: cleared.clone(), saved: cleared.clone(), joined: cleared, matched: false }
    }
}

impl Cell {
    pub(super) fn set_switch(&mut self, switch: Switch, is_enabled: bool) {
        self.switches |= u32::from(is_enabled) << switch as u32;
    }

    fn has_switch(&self, switch: Switch) -> bool {
        self.switches >> switch as u32 & 1 == 1
    }

    /// Applies the cell to `streams`. Returns the result of a pattern group if one ends at this
    /// cell.
    pub(super) fn process_row(&self, row: &[u8], streams: &mut Streams) -> Option<bool> {
        if row.is_empty() {
            return self
                .has_switch(Switch::EmitResult)
                .then(|| self.has_switch(Switch::MatchEmptyRow));
        }
        let Streams { marker, saved, joined, matched } = streams;
        for ((marker, saved), joined) in marker.iter_mut().zip(saved).zip(joined) {
            let sources = [
                (Switch::FromAnywhere, true),
                (Switch::FromPrevious, *marker),
                (Switch::FromJoined, *joined),
                (Switch::FromSaved, *saved),
            ];
            *joined = (*joined && !self.has_switch(Switch::OpenGroup))
                || (*marker && self.has_switch(Switch::JoinBranch));
            *marker = sources.iter().any(|&(switch, is_set)| is_set && self.has_switch(switch));
            *saved = if self.has_switch(Switch::OpenGroup) { *marker } else { *saved };
        }

        let matches_step =
            |step: usize, position: usize| self.classes[step].contains(row[position]);
        let enters_step = |step: usize, marker: &[bool], position: usize| {
            matches_step(step, position)
                && position
                    .checked_sub(1)
                    .map_or(self.has_switch(Switch::AT_START[step]), |previous| marker[previous])
        };
        for step in (0..3).filter(|&step| self.has_switch(Switch::CONSUME[step])) {
            *marker = (0..row.len()).map(|position| enters_step(step, marker, position)).collect();
        }
        let mut in_run = false;
        let last_step = (0..row.len()).map(|position| {
            let continues_cycle = || {
                (0..3).any(|step| {
                    matches_step(step, position - 1) && matches_step(step + 1, position)
                })
            };
            let continues_run = (self.has_switch(Switch::Repeat) && matches_step(3, position))
                || (self.has_switch(Switch::Cycle) && in_run && continues_cycle());
            in_run = enters_step(3, marker, position) || (in_run && continues_run);
            (in_run && (matches_step(2, position) || !self.has_switch(Switch::Cycle)))
                || (marker[position] && self.has_switch(Switch::Optional))
        });
        *marker = last_step.collect();

        *matched |= self.has_switch(Switch::Accept) && marker[row.len() - 1];
        self.has_switch(Switch::EmitResult).then(|| std::mem::take(matched))
    }
}
