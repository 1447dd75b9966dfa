//! A canonical form of an automaton that is independent of how its pattern is written.
//!
//! The form is an encoding of the minimal DFA, which is identical for all patterns that match the
//! same rows. Kernel libraries are keyed by its hash, so the encoding must never change.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::RangeInclusive;

use indexmap::IndexSet;

use super::subsets::{Subset, SubsetBuilder};
use crate::expr::ByteSet;
use crate::{Automaton, Subject};

/// Maximum number of DFA states before minimization.
const MAX_DFA_STATES: usize = 8192;
/// Maximum `SubsetBuilder::work_count` of the subset construction.
const MAX_WORK_COUNT: usize = 5_000_000;
/// Maximum number of transitions compared during minimization.
const MAX_COMPARISONS: usize = 100_000_000;

impl Automaton {
    /// Returns the encoded minimal DFA, or `None` if the DFA is too large to build. Automata that
    /// match the same rows of type `subject` have equal encodings. The automaton must have exactly
    /// one pattern group.
    ///
    /// States are numbered breadth-first in byte order. Each is encoded as one byte, which is 1 for
    /// an accepting state, followed by 256 little-endian `u32` successors.
    ///
    /// ```
    /// use fletchgen_regex::{Compiled, Pattern, PatternError, Subject};
    ///
    /// let encode_regex = |regex| -> Result<_, PatternError> {
    ///     let expr = Pattern::regex(regex).parse(Subject::Text)?;
    ///     Ok(Compiled::new(vec![expr], Subject::Text)?.automaton.to_canonical_form(Subject::Text))
    /// };
    /// assert_eq!(encode_regex("gr[ae]y")?, encode_regex("grey|gray")?);
    /// assert_ne!(encode_regex("gr[ae]y")?, encode_regex("grey")?);
    /// # Ok::<(), PatternError>(())
    /// ```
    pub fn to_canonical_form(&self, subject: Subject) -> Option<Vec<u8>> {
        Dfa::new(self, subject)?.encode_minimized()
    }
}

/// A DFA whose start state is state 0.
struct Dfa {
    is_accepting: Vec<bool>,
    /// The successor of each state, indexed by byte and then by state.
    transitions: Vec<Vec<u32>>,
}

impl Dfa {
    /// For [`Subject::Text`], the DFA accepts only valid UTF-8, because patterns that differ only
    /// on invalid input are equivalent.
    fn new(automaton: &Automaton, subject: Subject) -> Option<Self> {
        let (mut subsets, mut states) = (SubsetBuilder::new(automaton), IndexSet::new());
        intern_item(&mut states, (subsets.compute_start_state(automaton), Utf8State::BOUNDARY));
        let mut dfa = Self { is_accepting: Vec::new(), transitions: vec![Vec::new(); 256] };
        while let Some((subset, utf8_state)) = states.get_index(dfa.is_accepting.len()).cloned() {
            let (mut target, mut equivalent_bytes) = (Subset::Failed, ByteSet::EMPTY);
            for byte in 0..=u8::MAX {
                if !equivalent_bytes.contains(byte) {
                    (target, equivalent_bytes) = match &subset {
                        Subset::Undecided { items, .. } => {
                            subsets.compute_transition(automaton, items, byte)
                        }
                        decided => (decided.clone(), ByteSet::ALL),
                    };
                }
                let next = match subject {
                    Subject::Text => utf8_state.consume_byte(byte),
                    Subject::Binary => Some(Utf8State::BOUNDARY),
                };
                let next = next.map_or((Subset::Failed, Utf8State::BOUNDARY), |next_utf8_state| {
                    (target.clone(), next_utf8_state)
                });
                dfa.transitions[usize::from(byte)].push(intern_item(&mut states, next));
            }
            let matches =
                matches!(subset, Subset::Matched | Subset::Undecided { matches_at_end: true, .. });
            dfa.is_accepting.push(matches && utf8_state == Utf8State::BOUNDARY);
            if states.len() > MAX_DFA_STATES || subsets.work_count > MAX_WORK_COUNT {
                return None;
            }
        }
        Some(dfa)
    }

    /// Returns the equivalence class of each state, computed by partition refinement, or `None` if
    /// that exceeds `MAX_COMPARISONS`.
    fn compute_equivalence_classes(&self) -> Option<Vec<u32>> {
        let mut distinct_transitions: Vec<_> = self.transitions.iter().collect();
        distinct_transitions.sort_unstable();
        distinct_transitions.dedup();
        let mut classes: Vec<_> =
            self.is_accepting.iter().map(|&is_accepting| u32::from(is_accepting)).collect();
        for _ in 0..MAX_COMPARISONS / (classes.len() * distinct_transitions.len()) {
            let mut signatures = IndexSet::new();
            let refined = (0..classes.len()).map(|state| {
                let next = distinct_transitions
                    .iter()
                    .map(|transitions| classes[transitions[state] as usize]);
                intern_item(&mut signatures, next.chain([classes[state]]).collect::<Vec<_>>())
            });
            let refined: Vec<_> = refined.collect();
            if refined == classes {
                return Some(classes);
            }
            classes = refined;
        }
        None
    }

    /// Encodes the minimal DFA, with its states numbered breadth-first in byte order.
    fn encode_minimized(self) -> Option<Vec<u8>> {
        let classes = self.compute_equivalence_classes()?;
        let representatives: HashMap<_, _> = classes.iter().copied().zip(0..).collect();
        let (mut visited, mut table, mut encoded_count) = (IndexSet::new(), Vec::new(), 0);
        intern_item(&mut visited, classes[0]);
        while let Some(class) = visited.get_index(encoded_count) {
            let state: usize = representatives[class];
            table.push(u8::from(self.is_accepting[state]));
            for transitions in &self.transitions {
                table.extend(
                    intern_item(&mut visited, classes[transitions[state] as usize]).to_le_bytes(),
                );
            }
            encoded_count += 1;
        }
        Some(table)
    }
}

/// Returns the index of `item` in `items`, and inserts it first if it is absent.
fn intern_item<T: Eq + Hash>(items: &mut IndexSet<T>, item: T) -> u32 {
    items.insert_full(item).0 as u32
}

/// The state of a UTF-8 validator: the number of remaining continuation bytes, and the valid range
/// of the next one.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Utf8State(u8, RangeInclusive<u8>);

impl Utf8State {
    const CONTINUATION: RangeInclusive<u8> = 0x80..=0xBF;
    const BOUNDARY: Self = Self(0, Self::CONTINUATION);

    fn consume_byte(&self, byte: u8) -> Option<Self> {
        Some(match (self.0, byte) {
            (0, ..0x80) => Self::BOUNDARY,
            (0, 0xE0) => Self(2, 0xA0..=0xBF),
            (0, 0xED) => Self(2, 0x80..=0x9F),
            (0, 0xF0) => Self(3, 0x90..=0xBF),
            (0, 0xF4) => Self(3, 0x80..=0x8F),
            (0, 0xC2..0xF4) => Self(byte.leading_ones() as u8 - 1, Self::CONTINUATION),
            (remaining_bytes @ 1.., _) if self.1.contains(&byte) => {
                Self(remaining_bytes - 1, Self::CONTINUATION)
            }
            _ => return None,
        })
    }
}
