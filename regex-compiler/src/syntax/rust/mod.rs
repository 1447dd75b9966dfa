//! The dialect of the `regex` crate, parsed by `regex-syntax`.
//!
//! The `regex-syntax` translator is called for one class, literal or assertion at a time, so that
//! the cost of each is charged to the budget first.

mod class_cost;
mod look;

use regex_syntax::ast::{self, Ast, Flag, RepetitionKind, RepetitionRange};
use regex_syntax::hir::translate::TranslatorBuilder;
use regex_syntax::hir::{self, Hir, HirKind};

use super::budget::Budget;
use crate::expr::Class;
use crate::{ErrorKind, Expr, PatternError, Subject, limits};

pub(super) fn translate_pattern(
    text: &str,
    ignore_case: bool,
    subject: Subject,
) -> Result<Expr, PatternError> {
    let mut parser = ast::parse::ParserBuilder::new().nest_limit(limits::MAX_NESTING_DEPTH).build();
    let ast = parser.parse(text).map_err(|error| convert_syntax_error(&error))?;
    let flags = Flags { ignore_case, unicode: true, ..Flags::default() };
    Translator { text, subject, flags, budget: Budget::default() }.translate_ast(&ast)
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    multi_line: bool,
    dot_all: bool,
    crlf: bool,
    unicode: bool,
}

impl Flags {
    fn apply_flags(&mut self, ast_flags: &ast::Flags) {
        for (flag, value) in [
            (Flag::CaseInsensitive, &mut self.ignore_case),
            (Flag::MultiLine, &mut self.multi_line),
            (Flag::DotMatchesNewLine, &mut self.dot_all),
            (Flag::CRLF, &mut self.crlf),
            (Flag::Unicode, &mut self.unicode),
        ] {
            *value = ast_flags.flag_state(flag).unwrap_or(*value);
        }
    }
}

struct Translator<'p> {
    text: &'p str,
    subject: Subject,
    flags: Flags,
    budget: Budget,
}

impl Translator<'_> {
    fn translate_ast(&mut self, ast: &Ast) -> Result<Expr, PatternError> {
        Ok(match ast {
            Ast::Flags(ast_flags) => {
                self.flags.apply_flags(&ast_flags.flags);
                Expr::EMPTY
            }
            Ast::Group(group) => {
                let outer_flags = self.flags;
                group.flags().into_iter().for_each(|ast_flags| self.flags.apply_flags(ast_flags));
                let expr = self.translate_ast(&group.ast)?;
                self.flags = outer_flags;
                self.budget
                    .charge_group(&expr)
                    .map_err(|error| self.locate_error(&group.span, error))?;
                expr
            }
            Ast::Repetition(repeat) => {
                let (min, max) = match repeat.op.kind {
                    RepetitionKind::ZeroOrOne => (0, Some(1)),
                    RepetitionKind::ZeroOrMore => (0, None),
                    RepetitionKind::OneOrMore => (1, None),
                    RepetitionKind::Range(RepetitionRange::Exactly(count)) => (count, Some(count)),
                    RepetitionKind::Range(RepetitionRange::AtLeast(min)) => (min, None),
                    RepetitionKind::Range(RepetitionRange::Bounded(min, max)) => (min, Some(max)),
                };
                self.translate_ast(&repeat.ast)?.repeat(min, max)
            }
            Ast::Concat(concat) => Expr::concat(self.translate_all(&concat.asts)?),
            Ast::Alternation(alternation) => {
                Expr::alternation(self.translate_all(&alternation.asts)?)
            }
            Ast::Literal(literal) if literal.c.is_ascii() && !self.flags.ignore_case => {
                Expr::literal(&[literal.c as u8])
            }
            leaf => self.translate_leaf(leaf)?,
        })
    }

    fn locate_error(&self, span: &ast::Span, error: PatternError) -> PatternError {
        error.with_span(self.text, span.start.offset..span.end.offset)
    }

    fn translate_all(&mut self, asts: &[Ast]) -> Result<Vec<Expr>, PatternError> {
        asts.iter().map(|ast| self.translate_ast(ast)).collect()
    }

    fn translate_leaf(&mut self, ast: &Ast) -> Result<Expr, PatternError> {
        let folds_case = self.flags.ignore_case && !class_cost::is_closed_under_folding(ast);
        class_cost::charge_class_cost(ast, folds_case && self.flags.unicode, &mut self.budget)
            .map_err(|error| self.locate_error(ast.span(), error))?;
        let hir = TranslatorBuilder::new()
            .utf8(self.subject == Subject::Text)
            .case_insensitive(folds_case)
            .multi_line(self.flags.multi_line)
            .dot_matches_new_line(self.flags.dot_all)
            .crlf(self.flags.crlf)
            .unicode(self.flags.unicode)
            .build()
            .translate(self.text, ast)
            .map_err(|error| convert_translation_error(&error))?;
        let expr = convert_leaf_hir(&hir, self.subject);
        self.budget.charge_states(&expr).map_err(|error| self.locate_error(ast.span(), error))?;
        Ok(expr)
    }
}

fn convert_leaf_hir(hir: &Hir, subject: Subject) -> Expr {
    match hir.kind() {
        HirKind::Empty => Expr::EMPTY,
        HirKind::Literal(hir::Literal(bytes)) => Expr::literal(bytes),
        HirKind::Class(hir::Class::Unicode(class)) => Expr::class(Class::from_chars(class)),
        HirKind::Class(hir::Class::Bytes(class)) => Expr::class(Class::from_bytes(
            class.iter().flat_map(|range| range.start()..=range.end()).collect(),
        )),
        HirKind::Look(look) => look::translate_look(*look, subject),
        _ => unreachable!("{hir} is not a leaf expression"),
    }
}

fn convert_syntax_error(error: &ast::Error) -> PatternError {
    let converted = match error.kind() {
        ast::ErrorKind::UnsupportedBackreference => {
            super::back_reference_error(ErrorKind::Unsupported)
        }
        ast::ErrorKind::UnsupportedLookAround => super::look_around_error(ErrorKind::Unsupported),
        ast::ErrorKind::NestLimitExceeded(limit) => {
            PatternError::limit_exceeded("the nesting depth", limit)
        }
        kind => PatternError::new(ErrorKind::Invalid, kind.to_string()),
    };
    converted.with_span(error.pattern(), error.span().start.offset..error.span().end.offset)
}

fn convert_translation_error(error: &hir::Error) -> PatternError {
    let converted = match error.kind() {
        hir::ErrorKind::InvalidUtf8 => PatternError::new(
            ErrorKind::Invalid,
            "this expression can match invalid UTF-8, but the column is text",
        )
        .with_help("use a binary column, or keep Unicode mode enabled"),
        kind => PatternError::new(ErrorKind::Invalid, kind.to_string()),
    };
    converted.with_span(error.pattern(), error.span().start.offset..error.span().end.offset)
}
