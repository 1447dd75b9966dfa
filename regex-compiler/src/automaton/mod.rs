//! A nondeterministic automaton. A marker in a state means that a match of a prefix of the pattern
//! ends at the current position.
//!
//! The automaton has no look-ahead. A look-ahead in an expression becomes a constraint on the steps
//! that follow it, so the result for a row depends on no byte after the end of that row.

mod build;
mod canonical;
mod lookahead;
pub mod subsets;

use petgraph::graph::{DiGraph, NodeIndex};

use crate::expr::{self, Class};
use crate::{Expr, PatternError};

/// An index into [`Automaton::states`].
pub type StateId = usize;

/// The operation that a state applies to its input markers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Sets a marker at every position, which starts an unanchored search.
    Anywhere,
    /// Sets a marker at the start of the row.
    RowStart,
    /// Forwards the union of the input markers.
    Join,
    /// Advances each marker over `min` to `max` members of `class`.
    Consume {
        /// The class to consume.
        class: Class,
        /// The minimum count.
        min: u32,
        /// The maximum count, or `None` if unbounded.
        max: Option<u32>,
    },
    /// Retains the markers at positions where the state `condition` also has a marker.
    Guard {
        /// The state to test.
        condition: StateId,
        /// Whether to retain the markers where `condition` has none instead.
        negated: bool,
    },
}

/// A state of an [`Automaton`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// The operation on the input markers.
    pub action: Action,
    /// The states that supply the input markers.
    pub inputs: Vec<StateId>,
}

/// The accepting states of one pattern group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Accept {
    /// The row matches if this state has a marker at any position.
    pub anywhere: StateId,
    /// The row matches if this state has a marker at the end of the row.
    pub at_end: StateId,
}

/// The automaton of the pattern groups of one column. Every state is a transitive dependency of an
/// [`Accept`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Automaton {
    /// The states, indexed by [`StateId`].
    pub states: Vec<State>,
    /// The accepting states of each pattern group.
    pub accepts: Vec<Accept>,
}

impl State {
    /// Returns the states that must be evaluated before this state.
    pub(crate) fn dependencies(&self) -> impl Iterator<Item = StateId> {
        let condition = match self.action {
            Action::Guard { condition, .. } => Some(condition),
            _ => None,
        };
        self.inputs.iter().copied().chain(condition)
    }
}

impl Automaton {
    pub(crate) fn new(pattern_groups: &[Expr]) -> Result<Self, PatternError> {
        expr::check_state_count(
            pattern_groups.iter().map(Expr::estimate_state_count).fold(0, u64::saturating_add),
        )?;
        Ok(lookahead::resolve_lookaheads(
            &build::build_graph(pattern_groups),
            pattern_groups.len(),
        )?
        .remove_dead_states())
    }

    /// Returns the strongly connected components in topological order, dependencies first.
    pub fn find_components(&self) -> Vec<Vec<StateId>> {
        let mut graph = DiGraph::<(), ()>::with_capacity(self.states.len(), self.states.len());
        for _ in &self.states {
            graph.add_node(());
        }
        for (id, state) in self.states.iter().enumerate() {
            graph.extend_with_edges(
                state.dependencies().map(|dependency| (id as u32, dependency as u32)),
            );
        }
        let components = petgraph::algo::kosaraju_scc(&graph);
        components.into_iter().map(|ids| ids.into_iter().map(NodeIndex::index).collect()).collect()
    }

    fn remove_dead_states(self) -> Self {
        let mut is_live = vec![false; self.states.len()];
        let mut pending: Vec<_> =
            self.accepts.iter().flat_map(|accept| [accept.anywhere, accept.at_end]).collect();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_live[id], true) {
                pending.extend(self.states[id].dependencies());
            }
        }
        let new_ids: Vec<_> = is_live
            .iter()
            .scan(0, |next_id, &is_live| {
                Some(std::mem::replace(next_id, *next_id + usize::from(is_live)))
            })
            .collect();
        let states = self.states.into_iter().zip(is_live).filter(|(_, is_live)| *is_live).map(
            |(mut state, _)| {
                state.inputs.iter_mut().for_each(|id| *id = new_ids[*id]);
                if let Action::Guard { condition, .. } = &mut state.action {
                    *condition = new_ids[*condition];
                }
                state
            },
        );
        let accepts = self.accepts.iter().map(|accept| Accept {
            anywhere: new_ids[accept.anywhere],
            at_end: new_ids[accept.at_end],
        });
        Self { states: states.collect(), accepts: accepts.collect() }
    }
}
