//! Parses alternations, sequences, groups and repetitions.

use super::scanner::{Result, Scanner};
use super::{Atom, Grammar, GroupOpener, Operand, Piece, RepeatBounds, backtracking_error};
use crate::{Expr, PatternError, limits};

pub(super) fn parse_pattern(grammar: &mut impl Grammar, scanner: Scanner) -> Result<Expr> {
    let mut parser = Parser { grammar, scanner };
    let piece = parser.parse_alternation(0)?;
    let scanner = &mut parser.scanner;
    scanner.item_start = scanner.position;
    match scanner.next() {
        None => Ok(piece.expr),
        Some(_) => Err(scanner
            .invalid_error("unmatched closing parenthesis")
            .with_help(r"write \) to match a parenthesis")),
    }
}

struct Parser<'g, 'p, G> {
    grammar: &'g mut G,
    scanner: Scanner<'p>,
}

/// A partially parsed sequence.
struct Sequence {
    pieces: Vec<Piece>,
    /// The literals after `pieces`, each with its unit index. A quantifier may still remove the
    /// last one.
    pending_literals: Vec<(u32, usize)>,
    last_operand: Operand,
}

impl<G: Grammar> Parser<'_, '_, G> {
    fn parse_alternation(&mut self, depth: u32) -> Result<Piece> {
        let mut alternatives = vec![self.parse_sequence(depth)?];
        while self.scanner.consume_char('|') {
            alternatives.push(self.parse_sequence(depth)?);
        }
        if alternatives.len() == 1 {
            return Ok(alternatives.remove(0));
        }
        Ok(Piece { has_alternatives: true, ..combine_pieces(alternatives, Expr::alternation) })
    }

    fn parse_sequence(&mut self, depth: u32) -> Result<Piece> {
        let mut sequence = Sequence {
            pieces: Vec::new(),
            pending_literals: Vec::new(),
            last_operand: Operand::Nothing,
        };
        loop {
            self.grammar.skip_trivia(&mut self.scanner)?;
            let Some(c) = self.scanner.next_if(|c| c != '|' && c != ')') else { break };
            self.scanner.item_start = self.scanner.position - 1;
            match c {
                '(' => self.parse_group(&mut sequence, depth)?,
                _ if let Some(bounds) = self.parse_bounds(c)? => {
                    self.parse_repetition(&mut sequence, c, bounds)?
                }
                _ => self.parse_atom(&mut sequence, c)?,
            }
        }
        self.flush_literals(&mut sequence)?;
        Ok(combine_pieces(sequence.pieces, Expr::concat))
    }

    fn parse_group(&mut self, sequence: &mut Sequence, depth: u32) -> Result<()> {
        self.flush_literals(sequence)?;
        let (open_position, outer_flags) = (self.scanner.item_start, self.scanner.flags);
        if let GroupOpener::Flags = self.grammar.parse_group_opener(&mut self.scanner)? {
            let has_operand = G::QUANTIFIER_SKIPS_FLAGS && !sequence.pieces.is_empty();
            sequence.last_operand = if has_operand { Operand::Other } else { Operand::Nothing };
            return Ok(());
        }
        if depth == limits::MAX_NESTING_DEPTH {
            return Err(self.scanner.locate_error(PatternError::limit_exceeded(
                "the nesting depth",
                limits::MAX_NESTING_DEPTH,
            )));
        }
        let group = self.parse_alternation(depth + 1)?;
        if !self.scanner.consume_char(')') {
            (self.scanner.item_start, self.scanner.position) = (open_position, open_position + 1);
            let error = self.scanner.invalid_error("unclosed group");
            return Err(error.with_help(r"add `)`, or write \( to match a parenthesis"));
        }
        (self.scanner.item_start, self.scanner.flags) = (open_position, outer_flags);
        self.scanner.charge_budget(|budget| budget.charge_group(&group.expr))?;
        sequence.pieces.push(group);
        sequence.last_operand = Operand::Other;
        Ok(())
    }

    fn parse_atom(&mut self, sequence: &mut Sequence, first: char) -> Result<()> {
        let (grammar, scanner) = (&mut *self.grammar, &mut self.scanner);
        let atom = match first {
            '\\' => grammar.parse_escape(scanner)?,
            '[' => Atom::Set(grammar.parse_class(scanner)?),
            '.' => Atom::Piece(grammar.translate_dot(scanner).into()),
            '^' => Atom::Assertion(grammar.translate_caret(scanner)),
            '$' => Atom::Assertion(grammar.translate_dollar(scanner)),
            _ => Atom::Literal(first.into()),
        };
        sequence.last_operand = Operand::Other;
        let piece: Piece = match atom {
            Atom::Literal(code) => {
                sequence.pending_literals.push((code, scanner.item_start));
                return Ok(());
            }
            Atom::Quoted(codes) => {
                sequence
                    .pending_literals
                    .extend(codes.into_iter().map(|code| (code, scanner.item_start)));
                if sequence.pending_literals.is_empty() && sequence.pieces.is_empty() {
                    sequence.last_operand = Operand::Nothing;
                }
                return Ok(());
            }
            Atom::Set(set) => {
                scanner.charge_class(&set)?;
                scanner.build_class_expr(&set).into()
            }
            Atom::Assertion(assertion) => {
                sequence.last_operand = Operand::Assertion;
                assertion.into()
            }
            Atom::Piece(piece) => piece,
        };
        scanner.charge_budget(|budget| budget.charge_states(&piece.expr))?;
        self.flush_literals(sequence)?;
        sequence.pieces.push(piece);
        Ok(())
    }

    fn parse_bounds(&mut self, first: char) -> Result<Option<RepeatBounds>> {
        let bounds = match first {
            '*' => Some((0, None)),
            '+' => Some((1, None)),
            '?' => Some((0, Some(1))),
            '{' => self.grammar.parse_bounds(&mut self.scanner)?,
            _ => None,
        };
        match bounds {
            Some((min, Some(max))) if max < min => {
                return Err(self
                    .scanner
                    .invalid_error("the minimum repetition count exceeds the maximum"));
            }
            Some(_) => {}
            None => self.scanner.position = self.scanner.item_start + 1,
        }
        Ok(bounds)
    }

    fn parse_repetition(
        &mut self,
        sequence: &mut Sequence,
        operator: char,
        bounds: RepeatBounds,
    ) -> Result<()> {
        let has_operand =
            self.grammar.check_operand(&self.scanner, sequence.last_operand, operator)?;
        // A lazy quantifier matches the same rows as a greedy one.
        if !self.scanner.consume_char('?')
            && G::HAS_POSSESSIVE_QUANTIFIERS
            && self.scanner.consume_char('+')
        {
            let error =
                backtracking_error("a possessive quantifier").with_help("remove the last `+`");
            return Err(self.scanner.locate_error(error));
        }
        sequence.last_operand = Operand::Repeat;
        if !has_operand {
            return Ok(());
        }
        if let Some(last_literal) = sequence.pending_literals.pop() {
            self.flush_literals(sequence)?;
            sequence.pending_literals.push(last_literal);
            self.flush_literals(sequence)?;
        }
        let body = sequence.pieces.pop().expect("`check_operand` guarantees an operand");
        self.grammar.check_repetition(&self.scanner, &body, bounds)?;
        let (min, max) = bounds;
        sequence.pieces.push(Piece {
            expr: body.expr.repeat(min, max),
            copy_count: body.copy_count.saturating_mul(max.unwrap_or(min).max(1)),
            has_alternatives: body.has_alternatives || max != Some(min),
            has_line_break: body.has_line_break,
        });
        Ok(())
    }

    fn flush_literals(&mut self, sequence: &mut Sequence) -> Result<()> {
        let is_standalone = sequence.pending_literals.len() == 1;
        let saved_span = (self.scanner.item_start, self.scanner.position);
        for (code, position) in sequence.pending_literals.drain(..) {
            (self.scanner.item_start, self.scanner.position) = (position, position + 1);
            let set = self.grammar.translate_literal(&self.scanner, code, is_standalone)?;
            sequence.pieces.push(self.scanner.build_class_expr(&set).into());
        }
        (self.scanner.item_start, self.scanner.position) = saved_span;
        Ok(())
    }
}

fn combine_pieces(pieces: Vec<Piece>, combine_exprs: fn(Vec<Expr>) -> Expr) -> Piece {
    Piece {
        copy_count: pieces.iter().map(|piece| piece.copy_count).max().unwrap_or(1),
        has_alternatives: pieces.iter().any(|piece| piece.has_alternatives),
        has_line_break: pieces.iter().any(|piece| piece.has_line_break),
        expr: combine_exprs(pieces.into_iter().map(|piece| piece.expr).collect()),
    }
}
