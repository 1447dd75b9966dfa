//! Lazy determinization by subset construction, one transition at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::Automaton;
use crate::automaton::{Action, StateId};
use crate::expr::{ByteSet, Class, Coverage};

/// A marker in an [`Action::Consume`] state, with its progress through the repetition.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Item {
    state: StateId,
    progress: Utf8Progress,
    /// The number of class members that the marker has consumed.
    count: u32,
}

/// The position of a marker within a UTF-8 sequence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Utf8Progress {
    Boundary,
    /// Any `remaining_bytes` continuation bytes complete a member of the class.
    Member {
        remaining_bytes: u8,
    },
    /// The `prefix_bits` of the code point do not yet determine membership.
    Undecided {
        width: u8,
        remaining_bytes: u8,
        prefix_bits: u32,
    },
}

/// A DFA state: the configuration of the automaton at one position in a row.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Subset {
    /// The row matches, regardless of the remaining bytes.
    Matched,
    /// The row does not match, regardless of the remaining bytes.
    Failed,
    /// The result depends on the remaining bytes.
    Undecided {
        /// The active markers, sorted and deduplicated.
        items: Vec<Item>,
        /// Whether the row matches if it ends at this position.
        matches_at_end: bool,
    },
}

/// Computes the DFA states of an [`Automaton`] on demand. The caller caches the transitions.
pub struct SubsetBuilder {
    successors: Vec<Vec<StateId>>,
    /// The topological rank of each state. No state depends on a state of higher rank.
    ranks: Vec<usize>,
    /// Whether the markers of each state can reach an accepting state. The other states only
    /// evaluate look-behinds.
    leads_to_match: Vec<bool>,
    sources: Vec<StateId>,
    /// The last `generation` in which each state had a marker.
    marked_generation: Vec<u64>,
    generation: u64,
    /// The number of states and items visited so far. Callers use it to bound the construction
    /// time, and may add their own cost.
    pub work_count: usize,
}

impl SubsetBuilder {
    /// Creates a builder for `automaton`, which must have exactly one pattern group. Every other
    /// method must receive the same automaton.
    pub fn new(automaton: &Automaton) -> Self {
        let states = &automaton.states;
        let mut successors = vec![Vec::new(); states.len()];
        for (id, state) in states.iter().enumerate() {
            state.inputs.iter().for_each(|&input| successors[input].push(id));
        }
        let mut ranks = vec![0; states.len()];
        for (rank, component) in automaton.find_components().into_iter().enumerate() {
            component.into_iter().for_each(|id| ranks[id] = rank);
        }
        let mut leads_to_match = vec![false; states.len()];
        let mut pending = vec![automaton.accepts[0].anywhere, automaton.accepts[0].at_end];
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut leads_to_match[id], true) {
                pending.extend(&states[id].inputs);
            }
        }
        let is_source =
            |&id: &StateId| matches!(states[id].action, Action::Anywhere | Action::RowStart);
        let sources = (0..states.len()).filter(is_source).collect();
        let marked_generation = vec![0; states.len()];
        Self {
            successors,
            ranks,
            leads_to_match,
            sources,
            marked_generation,
            generation: 0,
            work_count: 0,
        }
    }

    /// Returns the DFA state at the start of a row.
    pub fn compute_start_state(&mut self, automaton: &Automaton) -> Subset {
        self.compute_closure(automaton, Vec::new(), true)
    }

    /// Returns the DFA state that follows `items` on `byte`, and a set of bytes that have the same
    /// transition. The set contains `byte`, but is not necessarily maximal.
    pub fn compute_transition(
        &mut self,
        automaton: &Automaton,
        items: &[Item],
        byte: u8,
    ) -> (Subset, ByteSet) {
        let singleton = ByteSet::from_range(byte..=byte);
        let mut equivalent_bytes = match byte {
            ..0x80 => ByteSet::ASCII,
            0x80..0xC0 => ByteSet::from_range(0x80..=0xBF),
            _ => singleton,
        };
        let advanced = items.iter().filter_map(|&item| {
            let (class, ..) = get_repetition(automaton, item.state);
            let bytes = class.bytes();
            equivalent_bytes = equivalent_bytes & if bytes.contains(byte) { bytes } else { !bytes };
            if matches!(item.progress, Utf8Progress::Undecided { .. }) && !byte.is_ascii() {
                equivalent_bytes = singleton;
            }
            let progress = advance_progress(class, item.progress, byte)?;
            let count = item.count + u32::from(progress == Utf8Progress::Boundary);
            Some(Item { progress, count, ..item })
        });
        let advanced = advanced.collect();
        self.work_count += items.len();
        (self.compute_closure(automaton, advanced, false), equivalent_bytes)
    }

    /// Computes the epsilon closure of `incoming` and of the markers of the source states.
    fn compute_closure(
        &mut self,
        automaton: &Automaton,
        mut incoming: Vec<Item>,
        at_start: bool,
    ) -> Subset {
        self.generation += 1;
        let get_action = |id: StateId| &automaton.states[id].action;
        let sources = self.sources.iter().copied();
        let mut marked: Vec<_> =
            sources.filter(|&id| at_start || *get_action(id) == Action::Anywhere).collect();
        let (mut items, mut guards) = (Vec::new(), BinaryHeap::new());
        loop {
            self.work_count += 1;
            if let Some(item) = incoming.pop() {
                let (_, min, max) = get_repetition(automaton, item.state);
                if item.progress == Utf8Progress::Boundary && item.count >= min {
                    marked.push(item.state);
                }
                match max {
                    Some(max) => items.extend((item.count < max).then_some(item)),
                    None => items.push(Item { count: item.count.min(min), ..item }),
                }
            } else if let Some(id) = marked.pop() {
                if std::mem::replace(&mut self.marked_generation[id], self.generation)
                    == self.generation
                {
                    continue;
                }
                for &state in &self.successors[id] {
                    match *get_action(state) {
                        Action::Consume { .. } => incoming.push(Item {
                            state,
                            progress: Utf8Progress::Boundary,
                            count: 0,
                        }),
                        Action::Guard { condition, negated } => {
                            guards.push((Reverse(self.ranks[state]), state, condition, negated))
                        }
                        _ => marked.push(state),
                    }
                }
            } else if let Some((_, state, condition, negated)) = guards.pop() {
                // All states of lower rank are final at this point, including `condition`.
                marked.extend((self.is_marked(condition) != negated).then_some(state));
            } else {
                return self.build_subset(automaton, items);
            }
        }
    }

    fn is_marked(&self, id: StateId) -> bool {
        self.marked_generation[id] == self.generation
    }

    fn build_subset(&self, automaton: &Automaton, mut items: Vec<Item>) -> Subset {
        if self.is_marked(automaton.accepts[0].anywhere) {
            return Subset::Matched;
        }
        let matches_at_end = self.is_marked(automaton.accepts[0].at_end);
        let unanchored_sources =
            self.sources.iter().filter(|&&id| automaton.states[id].action == Action::Anywhere);
        let mut active_states = unanchored_sources.chain(items.iter().map(|item| &item.state));
        if !matches_at_end && !active_states.any(|&id| self.leads_to_match[id]) {
            return Subset::Failed;
        }
        // Among the items that have reached the minimum count, the one with the lowest count can
        // advance furthest, so it subsumes the others.
        items.sort_unstable();
        items.dedup_by(|duplicate, retained| {
            (duplicate.state, duplicate.progress) == (retained.state, retained.progress)
                && (duplicate.count == retained.count
                    || retained.count >= get_repetition(automaton, retained.state).1)
        });
        Subset::Undecided { items, matches_at_end }
    }
}

fn get_repetition(automaton: &Automaton, id: StateId) -> (&Class, u32, Option<u32>) {
    match automaton.states[id].action {
        Action::Consume { ref class, min, max } => (class, min, max),
        _ => unreachable!("an item refers to a state whose action is not `Consume`"),
    }
}

/// Returns the progress through a member of `class` after `byte`, or `None` on a mismatch.
fn advance_progress(class: &Class, progress: Utf8Progress, byte: u8) -> Option<Utf8Progress> {
    let create_progress = |remaining_bytes| {
        if remaining_bytes == 0 {
            Utf8Progress::Boundary
        } else {
            Utf8Progress::Member { remaining_bytes }
        }
    };
    let (width, remaining_bytes, prefix_bits) = match (progress, byte.leading_ones() as u8) {
        (Utf8Progress::Boundary, _) if class.bytes().contains(byte) => {
            return Some(Utf8Progress::Boundary);
        }
        (Utf8Progress::Boundary, width @ 2..=4) => {
            (width, width - 1, u32::from(byte & 0x7F >> width))
        }
        (Utf8Progress::Member { remaining_bytes }, 1) => {
            return Some(create_progress(remaining_bytes - 1));
        }
        (Utf8Progress::Undecided { width, remaining_bytes, prefix_bits }, 1) => {
            (width, remaining_bytes - 1, prefix_bits << 6 | u32::from(byte & 0x3F))
        }
        _ => return None,
    };
    match class.chars().compute_coverage(width.into(), prefix_bits, remaining_bytes.into()) {
        Coverage::None => None,
        Coverage::Some => Some(Utf8Progress::Undecided { width, remaining_bytes, prefix_bits }),
        Coverage::All => Some(create_progress(remaining_bytes)),
    }
}
