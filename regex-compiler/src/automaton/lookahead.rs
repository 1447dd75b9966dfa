//! Converts look-aheads into constraints on the steps that follow them.
//!
//! A marker that passes a look-ahead records it as pending. Each later step satisfies one class of
//! the pending look-ahead by consuming the intersection of that class and its own. A look-ahead
//! that is still pending at the end of the pattern is consumed, so `a\b` becomes `a(\W|$)`. A node
//! is duplicated for each set of pending look-aheads that reaches it.

use std::collections::HashMap;

use super::build::{ANYWHERE, Node, NodeId, NodeKind, ROW_START};
use super::{Accept, Action, Automaton, State, StateId};
use crate::expr::{self, ByteSet, Class, Lookahead};
use crate::{PatternError, limits};

type PendingLookaheads = Vec<Lookahead>;

/// A graph node, paired with the pending look-aheads of the markers at its input.
#[derive(Clone, PartialEq, Eq, Hash)]
struct ProductState {
    node: NodeId,
    /// The number of repetitions of `node` that were unrolled to satisfy look-aheads.
    unrolled_count: u32,
    lookaheads: PendingLookaheads,
}

impl ProductState {
    fn new(node: NodeId, lookaheads: PendingLookaheads) -> Self {
        Self { node, unrolled_count: 0, lookaheads }
    }
}

pub(super) fn resolve_lookaheads(
    nodes: &[Node<'_>],
    group_count: usize,
) -> Result<Automaton, PatternError> {
    let mut builder = ProductBuilder {
        nodes,
        states: Vec::new(),
        accepts: Vec::new(),
        state_ids: HashMap::new(),
        worklist: Vec::new(),
        byte_sequence_count: 0,
    };
    for source in [ANYWHERE, ROW_START] {
        builder.get_or_add_state(ProductState::new(source, PendingLookaheads::new()));
    }
    for _ in 0..group_count {
        let (anywhere, at_end) = (builder.add_state(Action::Join), builder.add_state(Action::Join));
        builder.accepts.push(Accept { anywhere, at_end });
    }
    while let Some((state, product_state)) = builder.worklist.pop() {
        builder.expand_state(state, product_state);
        expr::check_state_count(builder.states.len() as u64)?;
        if builder.byte_sequence_count > limits::MAX_BYTE_SEQUENCES {
            let quantity =
                "the number of byte sequences for Unicode assertions adjacent to raw bytes";
            return Err(PatternError::limit_exceeded(quantity, limits::MAX_BYTE_SEQUENCES)
                .with_help(r"use ASCII assertions, such as (?-u:\b), next to bytes"));
        }
    }
    Ok(Automaton { states: builder.states, accepts: builder.accepts })
}

struct ProductBuilder<'n> {
    nodes: &'n [Node<'n>],
    states: Vec<State>,
    accepts: Vec<Accept>,
    state_ids: HashMap<ProductState, StateId>,
    worklist: Vec<(StateId, ProductState)>,
    /// The number of byte sequences into which character classes have been expanded.
    byte_sequence_count: usize,
}

impl ProductBuilder<'_> {
    fn add_state(&mut self, action: Action) -> StateId {
        self.states.push(State { action, inputs: Vec::new() });
        self.states.len() - 1
    }

    fn get_or_add_state(&mut self, product_state: ProductState) -> StateId {
        if let Some(&state) = self.state_ids.get(&product_state) {
            return state;
        }
        let state = self.add_state(Action::Join);
        self.state_ids.insert(product_state.clone(), state);
        self.worklist.push((state, product_state));
        state
    }

    fn add_edge(&mut self, from: StateId, product_state: ProductState) {
        let to = match self.nodes[product_state.node].kind {
            NodeKind::Accept { group_index } if product_state.lookaheads.is_empty() => {
                self.accepts[group_index].anywhere
            }
            NodeKind::Accept { group_index }
                if product_state.lookaheads.iter().all(is_end_assertion) =>
            {
                self.accepts[group_index].at_end
            }
            _ => self.get_or_add_state(product_state),
        };
        self.states[to].inputs.push(from);
    }

    /// Sets the action of `state` and connects its successors.
    fn expand_state(
        &mut self,
        state: StateId,
        ProductState { node, unrolled_count, mut lookaheads }: ProductState,
    ) {
        let nodes = self.nodes;
        match &nodes[node].kind {
            &NodeKind::Action(Action::Consume { ref class, min, max }) => {
                let (min, max) =
                    (min.saturating_sub(unrolled_count), max.map(|max| max - unrolled_count));
                if max != Some(0) && lookaheads.is_empty() {
                    self.states[state].action = Action::Consume { class: class.clone(), min, max };
                } else if max != Some(0) {
                    for (from, lookaheads) in
                        self.consume_classes(state, std::slice::from_ref(class), lookaheads.clone())
                    {
                        self.add_edge(
                            from,
                            ProductState { node, unrolled_count: unrolled_count + 1, lookaheads },
                        );
                    }
                    if min > 0 {
                        return;
                    }
                }
            }
            &NodeKind::Action(Action::Guard { condition, negated }) => {
                let condition =
                    self.get_or_add_state(ProductState::new(condition, PendingLookaheads::new()));
                self.states[state].action = Action::Guard { condition, negated };
            }
            NodeKind::Action(action) => self.states[state].action = action.clone(),
            &NodeKind::Ahead(lookahead) => match add_lookahead(lookaheads, lookahead.clone()) {
                Some(extended) => lookaheads = extended,
                None => return,
            },
            NodeKind::Accept { .. } => {
                lookaheads.sort_by_key(|lookahead| lookahead.classes.len());
                let longest = lookaheads
                    .pop()
                    .expect("an accept node has a product state only if look-aheads are pending");
                let remaining = Lookahead { classes: Vec::new(), ..longest };
                for (from, lookaheads) in self.consume_classes(state, &longest.classes, lookaheads)
                {
                    if let Some(lookaheads) = add_lookahead(lookaheads, remaining.clone()) {
                        self.add_edge(from, ProductState::new(node, lookaheads));
                    }
                }
                return;
            }
        }
        for &next in &nodes[node].successors {
            self.add_edge(state, ProductState::new(next, lookaheads.clone()));
        }
    }

    /// Appends states that consume `classes` to `from`. Returns each end state with the look-aheads
    /// that are still pending there.
    fn consume_classes(
        &mut self,
        from: StateId,
        classes: &[Class],
        lookaheads: PendingLookaheads,
    ) -> Vec<(StateId, PendingLookaheads)> {
        let Some((class, later_classes)) = classes.split_first() else {
            return vec![(from, lookaheads)];
        };
        if lookaheads.iter().any(is_end_assertion)
            || self.byte_sequence_count > limits::MAX_BYTE_SEQUENCES
        {
            return Vec::new();
        }
        let lookaheads: PendingLookaheads =
            lookaheads.into_iter().map(|lookahead| adapt_lookahead(lookahead, class)).collect();
        let iter_first_classes =
            || lookaheads.iter().map(|lookahead| &lookahead.classes[0]).chain([class]);

        // Raw bytes and characters can only be intersected byte by byte.
        if iter_first_classes().any(Class::has_raw_bytes) {
            if !class.chars().is_empty() {
                let sequences = self
                    .expand_to_bytes(class)
                    .into_iter()
                    .map(|bytes| [&bytes, later_classes].concat());
                return sequences
                    .flat_map(|classes| self.consume_classes(from, &classes, lookaheads.clone()))
                    .collect();
            }
            if let Some(index) =
                lookaheads.iter().position(|lookahead| !lookahead.classes[0].chars().is_empty())
            {
                let sequences =
                    self.expand_to_bytes(&lookaheads[index].classes[0]).into_iter().map(|bytes| {
                        let mut lookaheads = lookaheads.clone();
                        lookaheads[index].classes.splice(..1, bytes);
                        lookaheads
                    });
                return sequences
                    .flat_map(|lookaheads| self.consume_classes(from, classes, lookaheads))
                    .collect();
            }
        }

        let class = lookaheads
            .iter()
            .fold(class.clone(), |class, lookahead| class.intersection(&lookahead.classes[0]));
        let remaining = lookaheads.into_iter().try_fold(
            PendingLookaheads::new(),
            |remaining, mut lookahead| {
                lookahead.classes.remove(0);
                add_lookahead(remaining, lookahead)
            },
        );
        let Some(remaining) = remaining.filter(|_| !class.is_empty()) else {
            return Vec::new();
        };
        let step = self.add_state(Action::Consume { class, min: 1, max: Some(1) });
        self.states[step].inputs.push(from);
        self.consume_classes(step, later_classes, remaining)
    }

    fn expand_to_bytes(&mut self, class: &Class) -> Vec<Vec<Class>> {
        let sequences: Vec<_> = class.to_byte_sequences().collect();
        self.byte_sequence_count += sequences.len();
        sequences
    }
}

fn is_end_assertion(lookahead: &Lookahead) -> bool {
    lookahead.classes.is_empty()
}

/// Adds `lookahead` to `lookaheads`, or returns `None` if the combination is unsatisfiable.
/// Compatible look-aheads are merged to bound their number: `\b\b\b` leaves one class pending, not
/// three.
fn add_lookahead(
    mut lookaheads: PendingLookaheads,
    lookahead: Lookahead,
) -> Option<PendingLookaheads> {
    if lookahead.classes.is_empty() && !lookahead.requires_end {
        return Some(lookaheads);
    }
    let is_compatible = |existing: &Lookahead| {
        !existing
            .classes
            .iter()
            .zip(&lookahead.classes)
            .any(|(left, right)| left.conflicts_with(right))
    };
    let Some(index) = lookaheads.iter().position(is_compatible) else {
        lookaheads.push(lookahead);
        return Some(lookaheads);
    };
    let mut pair = [lookaheads.remove(index), lookahead];
    pair.sort_by_key(|lookahead| lookahead.classes.len());
    let [shorter, mut longer] = pair;
    for (class, constraint) in longer.classes.iter_mut().zip(&shorter.classes) {
        *class = class.intersection(constraint);
    }
    if longer.classes.iter().any(Class::is_empty)
        || (shorter.requires_end && shorter.classes.len() < longer.classes.len())
    {
        return None;
    }
    longer.requires_end |= shorter.requires_end;
    lookaheads.push(longer);
    Some(lookaheads)
}

/// Rewrites a look-ahead for "any byte except these ASCII bytes" as "any character except these",
/// which is equivalent if `consumed` is a character class.
fn adapt_lookahead(mut lookahead: Lookahead, consumed: &Class) -> Lookahead {
    if let [next] = &mut lookahead.classes[..]
        && !lookahead.requires_end
        && !consumed.chars().is_empty()
        && next.bytes() | ByteSet::ASCII == ByteSet::ALL
    {
        *next = Class::from_bytes(!next.bytes()).complement_chars();
    }
    lookahead
}
