//! Lowers general loops, such as `(ab|c+d)*`, to states that each consume one byte per step.
//!
//! After counted repetitions are unrolled, each class in the loop is one state. A state remains set
//! during the bytes of a multi-byte character, and is a marker only at the last byte.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use super::classes::{self, MemberStreams};
use super::context::Lowering;
use super::marker::Markers;
use super::{Loop, Op, StreamOrigin, Tap, Transition};
use crate::automaton::{Action, StateId};
use crate::expr::Class;
use crate::{PatternError, limits};

/// The guard states that a marker has passed since it last consumed input.
type Guards = BTreeSet<StateId>;

/// The consecutive loop states that implement one consuming state of the automaton.
struct Chain<'a> {
    id: StateId,
    class: &'a Class,
    first: usize,
    /// The first loop state at which the minimum count is reached.
    first_accepting: usize,
    last: usize,
    last_repeats: bool,
}

/// The epsilon closure of a set of states.
#[derive(Default)]
struct Closure {
    /// The indices of the chains that the markers can enter.
    chains: Vec<(usize, Guards)>,
    /// The reached states that are read outside the loop.
    outputs: Vec<(StateId, Guards)>,
}

pub(super) fn lower_general_loop(
    lowering: &mut Lowering<'_>,
    component: &[StateId],
) -> Result<(), PatternError> {
    let mut structure = LoopStructure::new(lowering, component)?;
    let mut members = component.to_vec();
    members.sort_unstable();
    lowering.builder.origin = StreamOrigin::Loop(members.into());
    let mut enter = vec![Vec::new(); structure.chains.last().map_or(0, |chain| chain.last + 1)];
    let mut conditions: BTreeMap<(usize, usize), Vec<Tap>> = BTreeMap::new();
    let mut outputs: BTreeMap<StateId, Vec<Markers>> = BTreeMap::new();

    let mut entries = component.to_vec();
    entries.retain(|&id| {
        lowering.states[id].inputs.iter().any(|input| !structure.successors.contains_key(input))
    });
    for id in entries {
        let entry = lowering.merge_inputs(id).materialize(&mut lowering.builder);
        let closure = structure.compute_closure(lowering, &[id])?;
        for (target_index, guards) in closure.chains {
            let Chain { class, first, .. } = structure.chains[target_index];
            enter[first].push(enter_class(lowering, &entry, &guards, class));
        }
        for (state, guards) in closure.outputs {
            outputs.entry(state).or_default().push(apply_guards(lowering, &entry, &guards));
        }
    }

    let mut exits = Vec::new();
    for chain_index in 0..structure.chains.len() {
        let Chain { id, class, first, first_accepting, last, last_repeats } =
            structure.chains[chain_index];
        let char_ends = mark_char_ends(lowering, class);
        let mut add_transition =
            |from, to, condition| conditions.entry((from, to)).or_default().push(condition);
        let self_loop_condition = (!class.chars().is_empty())
            .then(|| lowering.classes.mark_later_bytes(&mut lowering.builder, class));
        let repeat_condition = enter_class(lowering, &char_ends, &Guards::new(), class);
        for state in first..=last {
            self_loop_condition
                .into_iter()
                .for_each(|self_loop_condition| add_transition(state, state, self_loop_condition));
            if state < last || last_repeats {
                add_transition(state, last.min(state + 1), repeat_condition);
            }
        }
        let mut closure =
            structure.compute_closure(lowering, &structure.successors[&id].clone())?;
        structure.count_transitions(closure.chains.len() * (last - first_accepting))?;
        for (target_index, guards) in closure.chains {
            let condition =
                enter_class(lowering, &char_ends, &guards, structure.chains[target_index].class);
            let target_state = structure.chains[target_index].first;
            (first_accepting..=last)
                .for_each(|state| add_transition(state, target_state, condition));
        }
        closure
            .outputs
            .extend(structure.is_read_outside(lowering, id).then(|| (id, Guards::new())));
        exits.push((first_accepting..=last, char_ends, closure.outputs));
    }

    count_steps(lowering, structure.transition_count)?;
    let builder = &mut lowering.builder;
    let enter = enter.into_iter().map(|taps| builder.or(taps)).collect();
    let transitions = conditions.into_iter().map(|((from, to), taps)| Transition {
        from,
        to,
        condition: builder.or(taps),
    });
    let transitions = transitions.filter(|transition| transition.condition != Tap::ZEROS).collect();
    let loop_stream = builder.add(Op::Loop(Loop { enter, transitions })).stream;

    for (states, char_ends, reached) in exits {
        let builder = &mut lowering.builder;
        let states: Vec<_> =
            states.map(|state| builder.add(Op::LoopState { loop_stream, state })).collect();
        let (any_state, char_ends) = (builder.or(states), char_ends.to_tap(builder));
        let markers = Markers::new(builder.and([any_state, char_ends]), false);
        for (state, guards) in reached {
            outputs.entry(state).or_default().push(apply_guards(lowering, &markers, &guards));
        }
    }
    for (state, markers) in outputs {
        lowering.markers[state] =
            Markers::union(&mut lowering.builder, &markers.iter().collect::<Vec<_>>());
    }
    Ok(())
}

fn count_steps(lowering: &mut Lowering<'_>, step_count: usize) -> Result<(), PatternError> {
    lowering.loop_step_count += step_count;
    if lowering.loop_step_count <= limits::MAX_LOOP_STEPS {
        return Ok(());
    }
    Err(PatternError::limit_exceeded(
        "the number of steps to compile the loops",
        limits::MAX_LOOP_STEPS,
    )
    .with_help("use fewer repeated groups, or fewer assertions and optional parts in them"))
}

/// Returns the positions at which a set loop state of `class` is a marker.
fn mark_char_ends(lowering: &mut Lowering<'_>, class: &Class) -> Markers {
    let unfinished = if class.chars().is_empty() {
        Tap::ZEROS
    } else {
        classes::mark_unfinished_chars(&mut lowering.builder)
    };
    Markers::new(!unfinished, false)
}

fn apply_guards(lowering: &mut Lowering<'_>, markers: &Markers, guards: &Guards) -> Markers {
    guards.iter().fold(markers.clone(), |markers, &guard| {
        lowering.apply_action(&lowering.states[guard].action, &markers)
    })
}

/// Returns a tap that is set where a marker of `from` passes `guards` and consumes the first byte
/// of a member of `class`.
fn enter_class(lowering: &mut Lowering<'_>, from: &Markers, guards: &Guards, class: &Class) -> Tap {
    let from = apply_guards(lowering, from, guards);
    let builder = &mut lowering.builder;
    let ends = lowering.classes.mark_first_bytes(builder, class);
    let non_initial_ends = builder.and([ends, !Tap::ROW_START]);
    from.consume_member(builder, &[MemberStreams { width: 1, ends, non_initial_ends }])
        .to_tap(builder)
}

struct LoopStructure<'a> {
    chains: Vec<Chain<'a>>,
    chain_indices: HashMap<StateId, usize>,
    /// The successors of each state within the loop.
    successors: HashMap<StateId, Vec<StateId>>,
    transition_count: usize,
}

impl<'a> LoopStructure<'a> {
    fn new(lowering: &Lowering<'a>, component: &[StateId]) -> Result<Self, PatternError> {
        let successors = component.iter().map(|&id| (id, Vec::new())).collect();
        let mut structure = Self {
            chains: Vec::new(),
            chain_indices: HashMap::new(),
            successors,
            transition_count: 0,
        };
        for &id in component {
            let state = &lowering.states[id];
            for input in &state.inputs {
                structure.successors.entry(*input).and_modify(|successors| successors.push(id));
            }
            if let Action::Consume { ref class, min, max } = state.action {
                let (first, count) =
                    (structure.transition_count, max.unwrap_or(min).max(1) as usize);
                structure.count_transitions(count)?;
                let (first_accepting, last) =
                    (first + min.saturating_sub(1) as usize, first + count - 1);
                structure.chain_indices.insert(id, structure.chains.len());
                structure.chains.push(Chain {
                    id,
                    class,
                    first,
                    first_accepting,
                    last,
                    last_repeats: max.is_none(),
                });
            }
        }
        Ok(structure)
    }

    fn count_transitions(&mut self, added_count: usize) -> Result<(), PatternError> {
        self.transition_count += added_count;
        if self.transition_count > limits::MAX_LOOP_TRANSITIONS {
            return Err(PatternError::limit_exceeded(
                "the number of transitions in a loop",
                limits::MAX_LOOP_TRANSITIONS,
            )
            .with_help(
                "a count inside a repeated group is unrolled: reduce the count, or use + or *",
            ));
        }
        Ok(())
    }

    fn is_read_outside(&self, lowering: &Lowering<'_>, id: StateId) -> bool {
        lowering.reader_counts[id] > self.successors[&id].len()
    }

    /// Computes the epsilon closure of the markers at the inputs of `starts`.
    fn compute_closure(
        &mut self,
        lowering: &mut Lowering<'_>,
        starts: &[StateId],
    ) -> Result<Closure, PatternError> {
        let mut closure = Closure::default();
        let mut visited: HashMap<StateId, Vec<Guards>> = HashMap::new();
        let mut pending: VecDeque<_> = starts.iter().map(|&id| (id, Guards::new())).collect();
        while let Some((id, mut guards)) = pending.pop_front() {
            let guard_sets = visited.entry(id).or_default();
            count_steps(
                lowering,
                guard_sets.len() + (1 + guards.len()) * (1 + self.successors[&id].len()),
            )?;
            // A path whose guards are a superset of an earlier path's admits no additional marker.
            if guard_sets.iter().any(|visited_guards| visited_guards.is_subset(&guards)) {
                continue;
            }
            guard_sets.push(guards.clone());
            match lowering.states[id].action {
                Action::Consume { min, .. } => {
                    self.count_transitions(1)?;
                    closure.chains.push((self.chain_indices[&id], guards.clone()));
                    if min > 0 {
                        continue;
                    }
                }
                Action::Guard { .. } => {
                    guards.insert(id);
                }
                _ => {}
            }
            if self.is_read_outside(lowering, id) {
                closure.outputs.push((id, guards.clone()));
            }
            pending
                .extend(self.successors[&id].iter().map(|&successor| (successor, guards.clone())));
        }
        Ok(closure)
    }
}
