//! The state that is shared while an automaton is lowered to a program.

use super::builder::Builder;
use super::classes::ClassStreams;
use super::marker::Markers;
use super::{StreamOrigin, Tap, repeats};
use crate::automaton::{Action, State, StateId};

pub(super) struct Lowering<'a> {
    pub states: &'a [State],
    /// The number of states that read each state.
    pub reader_counts: Vec<usize>,
    /// The number of steps spent on general loops so far.
    pub loop_step_count: usize,
    pub builder: Builder,
    pub classes: ClassStreams,
    /// The markers of each state. They are empty until the state is lowered.
    pub markers: Vec<Markers>,
}

impl Lowering<'_> {
    /// Returns the union of the markers of those inputs of state `id` that are already lowered.
    pub fn merge_inputs(&mut self, id: StateId) -> Markers {
        let inputs = &self.states[id].inputs;
        if inputs.len() > 1 || self.states[id].action == Action::Join {
            for &input in inputs {
                let markers = &mut self.markers[input];
                *markers = self.builder.with_origin(StreamOrigin::State(input), |builder| {
                    markers.materialize(builder)
                });
            }
        }
        Markers::union(
            &mut self.builder,
            &inputs.iter().map(|&input| &self.markers[input]).collect::<Vec<_>>(),
        )
    }

    /// Returns the markers that `action` produces from `input`.
    pub fn apply_action(&mut self, action: &Action, input: &Markers) -> Markers {
        match *action {
            Action::Anywhere => Markers::new(Tap::ONES, true),
            Action::RowStart => Markers::new(Tap::ZEROS, true),
            Action::Join => input.clone(),
            Action::Consume { ref class, min, max } => repeats::lower_repetition(
                &mut self.builder,
                &mut self.classes,
                input,
                class,
                (min, max),
            ),
            Action::Guard { condition, negated } => {
                input.apply_guard(&mut self.builder, &self.markers[condition], negated)
            }
        }
    }
}
