//! Builds a graph of linear size from expressions. Look-aheads remain as nodes.

use std::collections::HashMap;

use super::Action;
use crate::Expr;
use crate::expr::Lookahead;

pub(super) type NodeId = usize;

pub(super) const ANYWHERE: NodeId = 0;
pub(super) const ROW_START: NodeId = 1;

pub(super) enum NodeKind<'e> {
    /// The `condition` of a guard is a [`NodeId`] at this stage.
    Action(Action),
    Ahead(&'e Lookahead),
    Accept {
        group_index: usize,
    },
}

pub(super) struct Node<'e> {
    pub kind: NodeKind<'e>,
    pub successors: Vec<NodeId>,
}

pub(super) fn build_graph(pattern_groups: &[Expr]) -> Vec<Node<'_>> {
    let sources = [Action::Anywhere, Action::RowStart];
    let nodes =
        sources.map(|action| Node { kind: NodeKind::Action(action), successors: Vec::new() });
    let mut builder = GraphBuilder { nodes: nodes.into(), conditions: HashMap::new() };
    for (group_index, expr) in pattern_groups.iter().enumerate() {
        let end = builder.add_expr(expr, ANYWHERE);
        builder.add_node(NodeKind::Accept { group_index }, &[end]);
    }
    builder.nodes
}

struct GraphBuilder<'e> {
    nodes: Vec<Node<'e>>,
    /// The end node of each look-behind body. It is cached because every `\b` has the same body.
    conditions: HashMap<&'e Expr, NodeId>,
}

impl<'e> GraphBuilder<'e> {
    /// Appends `expr` to the node `from`, and returns the end node.
    fn add_expr(&mut self, expr: &'e Expr, from: NodeId) -> NodeId {
        match expr {
            Expr::Class(class) => self.add_action(
                Action::Consume { class: class.clone(), min: 1, max: Some(1) },
                &[from],
            ),
            Expr::Concat(parts) => parts.iter().fold(from, |from, part| self.add_expr(part, from)),
            Expr::Alternation(parts) => {
                let ends: Vec<_> = parts.iter().map(|part| self.add_expr(part, from)).collect();
                self.add_action(Action::Join, &ends)
            }
            &Expr::Repeat { ref body, min, max } => match &**body {
                Expr::Class(class) => {
                    self.add_action(Action::Consume { class: class.clone(), min, max }, &[from])
                }
                group => self.add_repeat(group, min, max, from),
            },
            Expr::Start if from == ANYWHERE => ROW_START,
            Expr::Start => {
                self.add_action(Action::Guard { condition: ROW_START, negated: false }, &[from])
            }
            &Expr::Behind { ref body, negated } => {
                let condition = self.get_or_add_condition(body);
                self.add_action(Action::Guard { condition, negated }, &[from])
            }
            Expr::Ahead(lookahead) => self.add_node(NodeKind::Ahead(lookahead), &[from]),
        }
    }

    fn add_repeat(&mut self, body: &'e Expr, min: u32, max: Option<u32>, from: NodeId) -> NodeId {
        let required_count = if max.is_some() { min } else { min.saturating_sub(1) };
        let mut end = (0..required_count).fold(from, |from, _| self.add_expr(body, from));
        let Some(max) = max else {
            let head = self.add_action(Action::Join, &[end]);
            let tail = self.add_expr(body, head);
            self.nodes[tail].successors.push(head);
            return if min == 0 { head } else { tail };
        };
        let mut ends = vec![end];
        for _ in min..max {
            end = self.add_expr(body, end);
            ends.push(end);
        }
        if min == max { end } else { self.add_action(Action::Join, &ends) }
    }

    fn get_or_add_condition(&mut self, body: &'e Expr) -> NodeId {
        if let Some(&end) = self.conditions.get(body) {
            return end;
        }
        let end = self.add_expr(body, ANYWHERE);
        self.conditions.insert(body, end);
        end
    }

    fn add_action(&mut self, action: Action, inputs: &[NodeId]) -> NodeId {
        self.add_node(NodeKind::Action(action), inputs)
    }

    fn add_node(&mut self, kind: NodeKind<'e>, inputs: &[NodeId]) -> NodeId {
        let id = self.nodes.len();
        self.nodes.push(Node { kind, successors: Vec::new() });
        for &input in inputs {
            self.nodes[input].successors.push(id);
        }
        id
    }
}
