//! Translates one of DataFusion's LIKE or regex expressions to a pattern.

use std::sync::Arc;

use datafusion::arrow::array::StringArray;
use datafusion::arrow::compute::regexp_is_match_scalar;
use datafusion::functions::regex::regexplike::RegexpLikeFunc;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{BinaryExpr, LikeExpr, Literal};
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use fletchgen_runtime::{Pattern, Subject, Syntax};

pub(crate) struct PatternPredicate {
    pub operand: Arc<dyn PhysicalExpr>,
    pub pattern: Pattern,
    pub is_negated: bool,
}

impl PatternPredicate {
    /// Returns the translation of `expr` or the reason to decline it, or `None` if `expr` is not a
    /// LIKE or regex expression.
    pub fn from_expr(expr: &dyn PhysicalExpr) -> Option<Result<Self, String>> {
        let (operand, pattern, is_negated) = if let Some(like) = expr.downcast_ref::<LikeExpr>() {
            let pattern = get_constant(like.pattern()).map(|text| Pattern::like(text, Some('\\')));
            (
                like.expr(),
                pattern.map(|pattern| pattern.case_insensitive(like.case_insensitive())),
                like.negated(),
            )
        } else if let Some(binary) = expr.downcast_ref::<BinaryExpr>() {
            let (flags, is_negated) = match binary.op() {
                Operator::RegexMatch => ("", false),
                Operator::RegexIMatch => ("i", false),
                Operator::RegexNotMatch => ("", true),
                Operator::RegexNotIMatch => ("i", true),
                _ => return None,
            };
            (
                binary.left(),
                get_constant(binary.right()).map(|text| create_regex(text, flags)),
                is_negated,
            )
        } else {
            let call = ScalarFunctionExpr::try_downcast_func::<RegexpLikeFunc>(expr)?;
            let [operand, text, flags @ ..] = call.args() else { return None };
            let flags = flags.first().map_or(Ok(""), get_constant);
            (operand, get_constant(text).and_then(|text| Ok(create_regex(text, flags?))), false)
        };
        Some(pattern.map(|pattern| Self { operand: operand.clone(), pattern, is_negated }))
    }

    /// Declines a regex that either engine rejects, so that DataFusion reports its own error.
    pub fn validate(self) -> Result<Self, String> {
        if let Syntax::Regex { .. } = self.pattern.syntax {
            let result =
                regexp_is_match_scalar(&StringArray::from(vec![""]), &self.pattern.text, None);
            result.map_err(|_| "DataFusion rejects the pattern")?;
        }
        self.pattern.parse(Subject::Text).map_err(|error| crate::get_first_line(&error))?;
        Ok(self)
    }

    /// Returns the pattern's text if it is a case-sensitive LIKE.
    pub fn as_case_sensitive_like(&self) -> Option<&str> {
        let Pattern { text, syntax, ignore_case } = &self.pattern;
        (matches!(syntax, Syntax::Like { .. }) && !ignore_case).then_some(text)
    }

    /// Returns whether the pattern is only a prefix, a suffix or a single byte.
    pub fn is_simple(&self) -> bool {
        let is_literal = |text: &str| !text.contains(['%', '_', '\\']);
        self.as_case_sensitive_like().is_some_and(|text| {
            is_literal(text.strip_suffix('%').unwrap_or(text))
                || text.strip_prefix('%').is_some_and(is_literal)
                || matches!(text.as_bytes(), [b'%', _, b'%'])
        })
    }

    /// Returns whether a scan can skip data by comparing the pattern with min/max statistics.
    pub fn enables_pruning(&self) -> bool {
        self.as_case_sensitive_like().is_some_and(|text| !text.starts_with(['%', '_']))
    }
}

fn get_constant(expr: &Arc<dyn PhysicalExpr>) -> Result<&str, String> {
    let text = expr.downcast_ref::<Literal>().and_then(|literal| literal.value().try_as_str()?);
    text.ok_or_else(|| "the pattern is not a constant".into())
}

fn create_regex(text: &str, flags: &str) -> Pattern {
    Pattern::regex(if flags.is_empty() { text.into() } else { format!("(?{flags}){text}") })
}
