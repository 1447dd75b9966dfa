//! Lowers an expression to branches over bytes, with at most one level of groups.

use super::{Branch, Exactness, Item};
use crate::expr::{ByteSet, Class, Lookahead};
use crate::{Expr, Subject};

/// Maximum number of alternatives into which nested groups are expanded.
const MAX_ALTERNATIVES: usize = 32;
/// Maximum number of required repetitions of a class that are unrolled.
const MAX_REQUIRED_COUNT: u32 = 40;
/// Maximum number of optional repetitions of a class that are unrolled.
const MAX_OPTIONAL_COUNT: u32 = 4;
/// Maximum number of repetitions of a group that are unrolled.
const MAX_COPY_COUNT: u32 = 4;
/// Maximum length of an alternative. No matcher has the capacity for a longer one, and nested
/// repetitions must not allocate one.
const MAX_ATOM_COUNT: usize = 4096;

#[derive(Clone)]
enum Atom {
    Item(Item),
    Start,
    /// A look-ahead: the items that must match next, and whether the row must end after them. It is
    /// consumed like ordinary input if no atom follows it.
    Ahead(Vec<Item>, bool),
}

type Alternative = Vec<Atom>;

struct Lowering {
    /// Whether the rows are valid UTF-8 and no class can end inside a character.
    is_char_aligned: bool,
    exactness: Exactness,
}

pub(super) fn lower_to_branches(expr: &Expr, subject: Subject) -> (Vec<Branch>, Exactness) {
    let is_char_aligned = subject == Subject::Text && !expr.has_raw_bytes();
    let mut lowering = Lowering { is_char_aligned, exactness: Exactness::Exact };
    let mut branches = Vec::new();
    let parts =
        if let Expr::Alternation(parts) = expr { &parts[..] } else { std::slice::from_ref(expr) };
    for part in parts {
        let alternatives = lowering.lower_expr(part, true);
        branches
            .extend(alternatives.into_iter().map(|alternative| lowering.build_branch(alternative)));
    }
    (branches, lowering.exactness)
}

impl Lowering {
    fn reduce_exactness(&mut self, exactness: Exactness) {
        self.exactness = self.exactness.max(exactness);
    }

    /// Converts `alternative` to a branch. An assertion that is at neither end is dropped, which
    /// makes the result a superset.
    fn build_branch(&mut self, alternative: Alternative) -> Branch {
        let (mut branch, last_index) = (Branch::default(), alternative.len().saturating_sub(1));
        for (index, atom) in alternative.into_iter().enumerate() {
            match atom {
                Atom::Item(item) => branch.items.push(item),
                Atom::Start if branch.items.is_empty() => branch.anchored_start = true,
                Atom::Ahead(items, requires_end) if index == last_index => {
                    branch.items.extend(items);
                    branch.anchored_end = requires_end;
                }
                _ => self.reduce_exactness(Exactness::Superset),
            }
        }
        branch
    }

    /// Returns the alternatives of `expr`. They contain groups only if `allow_groups` is set.
    fn lower_expr(&mut self, expr: &Expr, allow_groups: bool) -> Vec<Alternative> {
        match expr {
            Expr::Class(class) => vec![to_atoms(self.lower_class(class))],
            Expr::Start => vec![vec![Atom::Start]],
            Expr::Ahead(Lookahead { classes, requires_end }) => {
                let items = classes.iter().flat_map(|class| self.lower_class(class)).collect();
                vec![vec![Atom::Ahead(items, *requires_end)]]
            }
            _ if expr.is_zero_width() && has_lookbehind(expr) => self.lower_as_superset(expr),
            Expr::Behind { .. } => unreachable!("the previous arm matches every look-behind"),
            Expr::Concat(parts) => self.lower_concat(parts.iter(), allow_groups),
            Expr::Alternation(parts) => {
                let alternatives =
                    parts.iter().flat_map(|part| self.lower_expr(part, false)).collect();
                group_alternatives(alternatives, allow_groups)
            }
            &Expr::Repeat { ref body, min, max } => match &**body {
                Expr::Class(class)
                    if to_byte_sequence(class).is_none_or(|bytes| bytes.len() == 1) =>
                {
                    vec![to_atoms(self.lower_class_repetition(class, min, max))]
                }
                body => self.lower_group_repetition(body, min, max, allow_groups),
            },
        }
    }

    fn lower_concat<'a>(
        &mut self,
        parts: impl Iterator<Item = &'a Expr>,
        allow_groups: bool,
    ) -> Vec<Alternative> {
        let mut alternatives = vec![Alternative::new()];
        for part in parts {
            let mut suffixes = self.lower_expr(part, allow_groups);
            if alternatives.len() > 1
                && alternatives.len() * suffixes.len() > MAX_ALTERNATIVES.max(alternatives.len())
            {
                suffixes = self.lower_as_superset(part);
            }
            self.append_product(&mut alternatives, &suffixes);
        }
        alternatives
    }

    /// Replaces `alternatives` with the concatenation of each of them with each of `suffixes`.
    fn append_product(&mut self, alternatives: &mut Vec<Alternative>, suffixes: &[Alternative]) {
        if let [sequence] = suffixes {
            alternatives.iter_mut().for_each(|alternative| alternative.extend_from_slice(sequence));
        } else {
            *alternatives = alternatives
                .iter()
                .flat_map(|alternative| {
                    suffixes.iter().map(move |suffix| [&alternative[..], suffix].concat())
                })
                .collect();
        }
        for alternative in
            alternatives.iter_mut().filter(|alternative| alternative.len() > MAX_ATOM_COUNT)
        {
            alternative.truncate(MAX_ATOM_COUNT / 2);
            alternative.push(Atom::Item(Item::zero_or_more(ByteSet::ALL)));
            self.reduce_exactness(Exactness::Superset);
        }
    }

    /// Over-approximates `expr` by zero or more of the bytes that it can consume.
    fn lower_as_superset(&mut self, expr: &Expr) -> Vec<Alternative> {
        self.reduce_exactness(Exactness::Superset);
        let bytes = collect_consumed_bytes(expr);
        vec![to_atoms((!bytes.is_empty()).then(|| Item::zero_or_more(bytes)))]
    }

    fn lower_group_repetition(
        &mut self,
        body: &Expr,
        min: u32,
        max: Option<u32>,
        allow_groups: bool,
    ) -> Vec<Alternative> {
        let iteration = self.lower_expr(body, false);
        let mut pieces = vec![
            group_alternatives(iteration.clone(), allow_groups);
            min.min(MAX_COPY_COUNT) as usize
        ];
        let make_optional = |alternatives: Vec<Alternative>| {
            group_alternatives([alternatives, vec![Alternative::new()]].concat(), allow_groups)
        };
        match (max, find_cycle(&iteration)) {
            (Some(max), _) if max <= MAX_COPY_COUNT => {
                pieces.resize(max as usize, make_optional(iteration))
            }
            (None, Some(cycle)) if min <= MAX_COPY_COUNT => {
                let cycle = vec![to_atoms([cycle])];
                let piece = if pieces.pop().is_some() { cycle } else { make_optional(cycle) };
                pieces.push(piece);
            }
            _ => pieces.push(self.lower_as_superset(body)),
        }
        let mut alternatives = vec![Alternative::new()];
        for piece in pieces {
            if alternatives.len() > 1 && alternatives.len() * piece.len() > MAX_ALTERNATIVES {
                let rest = self.lower_as_superset(body);
                self.append_product(&mut alternatives, &rest);
                break;
            }
            self.append_product(&mut alternatives, &piece);
        }
        alternatives
    }

    fn lower_class(&mut self, class: &Class) -> Vec<Item> {
        to_byte_sequence(class).map_or_else(
            || {
                self.reduce_exactness(Exactness::ExactOnAscii);
                let (first, rest) = split_first_and_later_bytes(class);
                vec![Item::single_byte(first), Item::zero_or_more(rest)]
            },
            |bytes| bytes.into_iter().map(Item::single_byte).collect(),
        )
    }

    fn lower_class_repetition(&mut self, class: &Class, min: u32, max: Option<u32>) -> Vec<Item> {
        let (first, rest) = split_first_and_later_bytes(class);
        let optional_count = max.map(|max| max - min).filter(|&optional_count| {
            optional_count <= MAX_OPTIONAL_COUNT && min <= MAX_REQUIRED_COUNT
        });
        if optional_count.is_none() && (max.is_some() || min > MAX_REQUIRED_COUNT) {
            self.reduce_exactness(Exactness::Superset);
        }
        let is_any_text = self.is_char_aligned && class.chars().is_all() && (min, max) == (0, None);
        if !class.chars().is_empty() && !is_any_text {
            self.reduce_exactness(Exactness::ExactOnAscii);
        }

        let required_count =
            min.min(MAX_REQUIRED_COUNT) - u32::from(optional_count.is_none() && min > 0);
        let mut items: Vec<_> = (0..required_count).flat_map(|_| self.lower_class(class)).collect();
        match optional_count {
            None => {
                items.push(Item::Step { bytes: first | rest, optional: min == 0, repeats: true })
            }
            Some(optional_count) => (0..optional_count).for_each(|_| {
                items.push(Item::Step { bytes: first, optional: true, repeats: false });
                items.extend((!rest.is_empty()).then(|| Item::zero_or_more(rest)));
            }),
        }
        items
    }
}

fn to_atoms(items: impl IntoIterator<Item = Item>) -> Alternative {
    items.into_iter().map(Atom::Item).collect()
}

fn to_items(alternative: &Alternative) -> Option<Vec<Item>> {
    alternative
        .iter()
        .map(|atom| if let Atom::Item(item) = atom { Some(item.clone()) } else { None })
        .collect()
}

/// Returns `alternatives` as one group if `allow_groups` is set and they contain no assertion.
fn group_alternatives(alternatives: Vec<Alternative>, allow_groups: bool) -> Vec<Alternative> {
    match alternatives.iter().map(to_items).collect::<Option<Vec<_>>>() {
        Some(branches) if allow_groups && branches.len() > 1 => {
            vec![to_atoms([Item::Group(branches)])]
        }
        _ => alternatives,
    }
}

fn find_cycle(alternatives: &[Alternative]) -> Option<Item> {
    let [alternative] = alternatives else { return None };
    let classes: Vec<_> =
        to_items(alternative)?.iter().map(Item::as_single_byte).collect::<Option<_>>()?;
    let union = classes.iter().fold(ByteSet::EMPTY, |union, &class| union | class);
    let are_disjoint = union.len() == classes.iter().map(|class| class.len()).sum();
    (are_disjoint && (2..=3).contains(&classes.len())).then_some(Item::Cycle(classes))
}

/// Returns `class` as a single sequence of byte classes, if it has that form.
fn to_byte_sequence(class: &Class) -> Option<Vec<ByteSet>> {
    match (class.bytes(), class.chars().ranges()) {
        (bytes, []) => Some(vec![bytes]),
        (bytes, ranges) if bytes.is_empty() && ranges.len() <= 2 => {
            <[_; 1]>::try_from(class.chars().to_byte_sequences()).ok().map(|[sequence]| sequence)
        }
        _ => None,
    }
}

fn split_first_and_later_bytes(class: &Class) -> (ByteSet, ByteSet) {
    let get_lead_byte = |c: char| c.encode_utf8(&mut [0; 4]).as_bytes()[0];
    let ranges = class.chars().ranges();
    let first = ranges.iter().fold(class.bytes(), |union, &(low, high)| {
        union | ByteSet::from_range(get_lead_byte(low)..=get_lead_byte(high))
    });
    (first, if ranges.is_empty() { ByteSet::EMPTY } else { ByteSet::CONTINUATION })
}

fn collect_consumed_bytes(expr: &Expr) -> ByteSet {
    match expr {
        Expr::Class(class) => {
            let (first, rest) = split_first_and_later_bytes(class);
            first | rest
        }
        Expr::Concat(parts) | Expr::Alternation(parts) => {
            parts.iter().fold(ByteSet::EMPTY, |union, part| union | collect_consumed_bytes(part))
        }
        Expr::Repeat { body, .. } => collect_consumed_bytes(body),
        Expr::Start | Expr::Behind { .. } | Expr::Ahead(_) => ByteSet::EMPTY,
    }
}

fn has_lookbehind(expr: &Expr) -> bool {
    match expr {
        Expr::Concat(parts) | Expr::Alternation(parts) => parts.iter().any(has_lookbehind),
        leaf => matches!(leaf, Expr::Behind { .. }),
    }
}
