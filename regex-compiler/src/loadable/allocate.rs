//! Allocates the items of branches to consecutive cells.

use super::{Branch, Cell, Item, Switch};
use crate::expr::ByteSet;

struct CellAllocator {
    cells: Vec<Cell>,
    /// The index of the next free step of the last cell, or 4 if that cell is full.
    next_step_index: usize,
    /// The switches that select the input of the next cell.
    input_switches: Vec<Switch>,
    /// Whether the start of the row has a marker. No stream has a bit for that position.
    at_start: bool,
}

pub(super) fn allocate_cells(branches: &[Branch]) -> Vec<Cell> {
    let mut allocator = CellAllocator {
        cells: Vec::new(),
        next_step_index: 4,
        input_switches: Vec::new(),
        at_start: true,
    };
    for branch in branches {
        allocator
            .select_input(if branch.anchored_start { &[] } else { &[Switch::FromAnywhere] }, true);
        branch.items.iter().for_each(|item| allocator.add_item(item));
        // The result is read at the last byte of the row, so the match is propagated to that byte.
        allocator.add_item(&Item::zero_or_more(if branch.anchored_end {
            ByteSet::EMPTY
        } else {
            ByteSet::ALL
        }));
        allocator.last_cell_mut().set_switch(Switch::Accept, true);
    }
    allocator.cells
}

impl CellAllocator {
    fn last_cell_mut(&mut self) -> &mut Cell {
        self.cells.last_mut().expect("`assign_step` has added a cell")
    }

    /// Closes the last cell. An unused step 3 is configured as optional, with an empty class.
    fn close_cell(&mut self) {
        if self.next_step_index < 4 {
            self.last_cell_mut().set_switch(Switch::Optional, true);
            self.next_step_index = 4;
        }
    }

    /// Closes the last cell and selects the input markers of the next cell.
    fn select_input(&mut self, input_switches: &[Switch], at_start: bool) {
        self.close_cell();
        (self.input_switches, self.at_start) = (input_switches.to_vec(), at_start);
    }

    /// Assigns `bytes` to step `step_index` of the last cell, or of a new cell if that one is full.
    fn assign_step(&mut self, step_index: usize, bytes: ByteSet) {
        if self.next_step_index == 4 {
            let mut cell = Cell::default();
            std::mem::replace(&mut self.input_switches, vec![Switch::FromPrevious])
                .into_iter()
                .for_each(|switch| cell.set_switch(switch, true));
            self.cells.push(cell);
        }
        let at_start = self.at_start;
        let cell = self.last_cell_mut();
        cell.classes[step_index] = bytes;
        cell.set_switch(Switch::AT_START[step_index], at_start);
        Switch::CONSUME
            .get(step_index)
            .into_iter()
            .for_each(|&switch| cell.set_switch(switch, true));
        self.next_step_index = step_index + 1;
    }

    fn add_item(&mut self, item: &Item) {
        match *item {
            Item::Step { bytes, optional, repeats } => {
                let step_index = if optional || repeats { 3 } else { self.next_step_index % 4 };
                self.assign_step(step_index, bytes);
                self.last_cell_mut().set_switch(Switch::Optional, optional);
                self.last_cell_mut().set_switch(Switch::Repeat, repeats);
                self.at_start &= optional;
            }
            Item::Cycle(ref classes) => {
                self.close_cell();
                for (step_index, &bytes) in
                    (3 - classes.len()..).zip(classes.iter().chain(&classes[..1]))
                {
                    self.assign_step(step_index, bytes);
                    self.at_start = false;
                }
                self.last_cell_mut().set_switch(Switch::Optional, true);
                self.last_cell_mut().set_switch(Switch::Cycle, true);
            }
            Item::Group(ref branches) => self.add_group(branches),
        }
    }

    fn add_group(&mut self, branches: &[Vec<Item>]) {
        let (empty_branches, nonempty_branches): (Vec<_>, Vec<_>) =
            branches.iter().partition(|branch| branch.is_empty());
        if nonempty_branches.is_empty() {
            return;
        }
        let (begins_at_start, mut ends_at_start) =
            (self.at_start, self.at_start && !empty_branches.is_empty());
        self.close_cell();
        self.input_switches.push(Switch::OpenGroup);
        for (index, branch) in nonempty_branches.into_iter().enumerate() {
            if index > 0 {
                self.select_input(&[Switch::FromSaved, Switch::JoinBranch], begins_at_start);
            }
            branch.iter().for_each(|item| self.add_item(item));
            ends_at_start |= self.at_start;
        }
        let end_switches = [Switch::FromPrevious, Switch::FromJoined, Switch::FromSaved];
        self.select_input(
            &end_switches[..if empty_branches.is_empty() { 2 } else { 3 }],
            ends_at_start,
        );
    }
}
