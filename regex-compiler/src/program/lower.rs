//! Lowers an automaton to a program, one strongly connected component at a time.

use std::collections::HashMap;

use super::builder::Builder;
use super::classes::ClassStreams;
use super::context::Lowering;
use super::marker::Markers;
use super::{Output, Program, StreamOrigin, Tap, loops};
use crate::automaton::{Accept, Action, State, StateId};
use crate::{Automaton, PatternError, Subject};

impl Program {
    pub(crate) fn new(automaton: &Automaton, subject: Subject) -> Result<Self, PatternError> {
        let states = &automaton.states;
        let splits_characters = |state: &State| match &state.action {
            Action::Consume { class, .. } => class.has_raw_bytes(),
            _ => false,
        };
        let mut reader_counts = vec![0; states.len()];
        for id in states.iter().flat_map(State::dependencies) {
            reader_counts[id] += 1;
        }
        let mut lowering = Lowering {
            states,
            reader_counts,
            builder: Builder::default(),
            loop_step_count: 0,
            classes: ClassStreams::new(
                subject == Subject::Text && !states.iter().any(splits_characters),
            ),
            markers: vec![Markers::empty(); states.len()],
        };
        for component in automaton.find_components() {
            lowering.builder.origin = StreamOrigin::State(component[0]);
            match component[..] {
                [id] if !states[id].inputs.contains(&id) => lowering.lower_state(id),
                _ if let Some(cycle) = FixedWidthLoop::from_component(states, &component) => {
                    lowering.lower_fixed_width_loop(&cycle)
                }
                _ => loops::lower_general_loop(&mut lowering, &component)?,
            }
            lowering.builder.check_size()?;
        }
        let outputs = (0..)
            .zip(&automaton.accepts)
            .map(|(group_index, accept)| lowering.lower_output(group_index, accept))
            .collect();
        Ok(lowering.builder.finish(outputs))
    }
}

impl Lowering<'_> {
    fn lower_state(&mut self, id: StateId) {
        let input = self.merge_inputs(id);
        self.builder.origin = StreamOrigin::State(id);
        let markers = self.apply_action(&self.states[id].action, &input);
        let is_step =
            matches!(self.states[id].action, Action::Consume { min: 1, max: Some(1), .. });
        let can_defer = is_step && self.reader_counts[id] == 1;
        self.markers[id] = if can_defer { markers } else { markers.materialize(&mut self.builder) };
    }

    fn lower_fixed_width_loop(&mut self, cycle: &FixedWidthLoop) {
        let entry = self.merge_inputs(cycle.head).materialize(&mut self.builder);
        let enter = self.lower_loop_body(cycle, entry.clone());
        let stay = self.lower_loop_body(cycle, Markers::new(Tap::ONES, false));
        self.builder.origin = StreamOrigin::State(cycle.tail);
        let run = Markers::new(self.builder.add_run(enter, stay, cycle.width), false);
        let head = Markers::union(&mut self.builder, &[&entry, &run]);
        self.lower_loop_body(cycle, head);
        self.markers[cycle.tail] = run;
    }

    /// Lowers the body of `cycle` with `head` as the markers of its head state, and returns the
    /// markers of its tail state.
    fn lower_loop_body(&mut self, cycle: &FixedWidthLoop, head: Markers) -> Tap {
        self.markers[cycle.head] = head;
        for &id in &cycle.body {
            self.lower_state(id);
        }
        self.markers[cycle.tail].to_tap(&mut self.builder)
    }

    fn lower_output(&mut self, group_index: usize, accept: &Accept) -> Output {
        let (anywhere, at_end) = (&self.markers[accept.anywhere], &self.markers[accept.at_end]);
        if anywhere.at_start {
            return Output { matched: Tap::ONES, empty_row: true };
        }
        let builder = &mut self.builder;
        builder.origin = StreamOrigin::Output(group_index);
        let (match_ends, ends_row) = (anywhere.to_tap(builder), at_end.to_tap(builder));
        let matched_in_row = builder.add_run(match_ends, !Tap::ROW_START, 1);
        Output { matched: builder.or([matched_in_row, ends_row]), empty_row: at_end.at_start }
    }
}

/// A loop, such as `(ab|cd)+`, in which every iteration consumes the same number of bytes. It is
/// lowered to one run with that stride.
struct FixedWidthLoop {
    /// The only state that has inputs from outside the loop.
    head: StateId,
    /// The only state with an edge back to `head`.
    tail: StateId,
    /// The states other than `head`, in topological order.
    body: Vec<StateId>,
    width: u32,
}

impl FixedWidthLoop {
    fn from_component(states: &[State], component: &[StateId]) -> Option<Self> {
        let mut successors: HashMap<_, Vec<StateId>> =
            component.iter().map(|&id| (id, Vec::new())).collect();
        let mut entries = Vec::new();
        for &id in component {
            for input in &states[id].inputs {
                successors.get_mut(input).unwrap_or(&mut entries).push(id);
            }
        }
        entries.dedup();
        let &[head] = &entries[..] else { return None };
        let mut tails = states[head].inputs.iter().filter(|input| successors.contains_key(input));
        let (&tail, None, Action::Join) = (tails.next()?, tails.next(), &states[head].action)
        else {
            return None;
        };

        let mut distances = HashMap::from([(head, 0_u32)]);
        let mut unvisited_input_counts: HashMap<_, _> =
            component.iter().map(|&id| (id, states[id].inputs.len())).collect();
        let mut order = vec![head];
        for index in 0..component.len() {
            for &id in successors[order.get(index)?].iter().filter(|&&id| id != head) {
                let distance =
                    distances[&order[index]].checked_add(get_fixed_width(&states[id].action)?)?;
                if *distances.entry(id).or_insert(distance) != distance {
                    return None;
                }
                let unvisited_count = unvisited_input_counts.get_mut(&id)?;
                *unvisited_count -= 1;
                order.extend((*unvisited_count == 0).then_some(id));
            }
        }
        let width = distances[&tail];
        (width > 0).then(|| Self { head, tail, body: order.split_off(1), width })
    }
}

fn get_fixed_width(action: &Action) -> Option<u32> {
    match *action {
        Action::Consume { ref class, min, max } => {
            class.fixed_width().filter(|_| max == Some(min)).map(|width| width * min)
        }
        _ => Some(0),
    }
}
