//! Replaces the patterns in a predicate, and merges those on one operand.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::expressions::{BinaryExpr, NotExpr};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use fletchgen::{Backend, BackendOptions};
use fletchgen_runtime::{Predicate, Query};

use crate::expr::{MatchExpr, Matcher};
use crate::pattern_predicate::PatternPredicate;
use crate::to_datafusion_error;

type Expr = Arc<dyn PhysicalExpr>;

/// The name of the only column in each query.
const COLUMN_NAME: &str = "operand";
/// Below these row counts, compiling and tuning take longer than they save. DataFusion's
/// case-sensitive LIKE is fast, so its threshold is higher.
const MIN_ROW_COUNT: usize = 50_000;
const MIN_ROW_COUNT_FOR_LIKE: usize = 500_000;

/// The operator that evaluates a predicate.
#[derive(Clone, Copy)]
pub(crate) enum PredicateSite<'a> {
    /// A filter, with a function that estimates its input row count.
    Filter(&'a dyn Fn() -> Option<usize>),
    Scan,
}

/// The replaced and the declined patterns of a predicate.
#[derive(Clone, Debug, Default)]
pub(crate) struct RewriteSummary {
    pub taken: Vec<MatchExpr>,
    /// Each declined expression, followed by the reason.
    pub declined: Vec<String>,
}

pub(crate) fn rewrite_predicate(
    predicate: &Expr,
    site: PredicateSite,
    options: &BackendOptions,
) -> Result<(Expr, RewriteSummary)> {
    let mut rewriter = Rewriter { options, site, summary: RewriteSummary::default() };
    Ok((rewriter.rewrite(predicate)?, rewriter.summary))
}

struct Rewriter<'a> {
    options: &'a BackendOptions,
    site: PredicateSite<'a>,
    summary: RewriteSummary,
}

/// An expression whose children have been rewritten, or that can still be merged with its siblings.
struct Node {
    expr: Expr,
    /// The operand and its predicate, if `expr` consists only of patterns on one operand.
    condition: Option<(Expr, Predicate)>,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, expr: &Expr) -> Result<Expr> {
        let node = self.visit(expr)?;
        self.replace_with_filter(node)
    }

    fn visit(&mut self, expr: &Expr) -> Result<Node> {
        // A join or a sort updates a dynamic filter later, so that filter must not be replaced.
        let is_dynamic = expr.snapshot_generation() != 0;
        if is_dynamic || !expr.exists(|term| Ok(PatternPredicate::from_expr(&**term).is_some()))? {
            return Ok(Node { expr: expr.clone(), condition: None });
        }
        if let Some(leaf) = PatternPredicate::from_expr(&**expr) {
            let condition = match leaf.and_then(|leaf| self.check_profitability(leaf)) {
                Ok(PatternPredicate { operand, pattern, is_negated }) => {
                    let predicate = Predicate::matches(COLUMN_NAME, pattern);
                    Some((operand, if is_negated { !predicate } else { predicate }))
                }
                Err(reason) => self.decline(expr, reason),
            };
            return Ok(Node { expr: expr.clone(), condition });
        }
        if let Some(not) = expr.downcast_ref::<NotExpr>() {
            let Node { expr, condition } = self.visit(not.arg())?;
            let condition = condition.map(|(operand, predicate)| (operand, !predicate));
            return Ok(Node { expr: Arc::new(NotExpr::new(expr)), condition });
        }
        if let Some(&operator @ (Operator::And | Operator::Or)) =
            expr.downcast_ref().map(BinaryExpr::op)
        {
            return self.visit_chain(expr, operator);
        }
        let rewritten =
            expr.clone().map_children(|child| self.rewrite(&child).map(Transformed::yes));
        Ok(Node { expr: rewritten?.data, condition: None })
    }

    /// Merges the patterns on each operand of an AND or OR chain, at the position of the first.
    fn visit_chain(&mut self, chain: &Expr, operator: Operator) -> Result<Node> {
        let combine_operands = |a, b| Arc::new(BinaryExpr::new(a, operator, b)) as Expr;
        let group_predicates =
            if operator == Operator::And { Predicate::All } else { Predicate::Any };
        let (mut pending, mut terms) = (vec![chain], Vec::<Node>::new());
        while let Some(expr) = pending.pop() {
            if let Some(binary) =
                expr.downcast_ref::<BinaryExpr>().filter(|binary| *binary.op() == operator)
            {
                pending.extend([binary.right(), binary.left()]);
                continue;
            }
            let node = self.visit(expr)?;
            let same_operand_index = terms
                .iter()
                .position(|term| term.operand().is_some() && term.operand() == node.operand());
            match same_operand_index.map(|index| (index, terms.remove(index))) {
                Some((index, first)) => {
                    let conditions = first.condition.zip(node.condition);
                    let condition = conditions
                        .map(|((operand, a), (_, b))| (operand, group_predicates(vec![a, b])));
                    terms.insert(
                        index,
                        Node { expr: combine_operands(first.expr, node.expr), condition },
                    );
                }
                None => terms.push(node),
            }
        }
        if terms.len() == 1 {
            return Ok(terms.remove(0));
        }
        let terms = terms
            .into_iter()
            .map(|term| self.replace_with_filter(term))
            .collect::<Result<Vec<_>>>()?;
        Ok(Node {
            expr: terms
                .into_iter()
                .reduce(combine_operands)
                .expect("a chain has at least one term"),
            condition: None,
        })
    }

    fn check_profitability(&self, leaf: PatternPredicate) -> Result<PatternPredicate, String> {
        let backend = &self.options.backend;
        let min_row_count = if leaf.as_case_sensitive_like().is_some() {
            MIN_ROW_COUNT_FOR_LIKE
        } else {
            MIN_ROW_COUNT
        };
        let reason = match self.site {
            _ if is_volatile(&leaf.operand) => "the operand is volatile",
            PredicateSite::Scan if leaf.enables_pruning() => {
                "the scan uses the pattern for pruning"
            }
            _ if matches!(backend, Backend::Auto | Backend::Cpu) && leaf.is_simple() => {
                "DataFusion is equally fast for a prefix, a suffix or one byte"
            }
            PredicateSite::Filter(estimate_row_count)
                if *backend == Backend::Auto
                    && estimate_row_count().is_some_and(|row_count| row_count < min_row_count) =>
            {
                "there are too few rows"
            }
            _ => return leaf.validate(),
        };
        Err(reason.into())
    }

    fn replace_with_filter(&mut self, Node { expr, condition }: Node) -> Result<Expr> {
        let Some((operand, predicate)) = condition else { return Ok(expr) };
        let schema = Schema::new(vec![Field::new(COLUMN_NAME, DataType::Utf8, true)]);
        let query =
            Query::new(&schema, [(String::new(), predicate)]).map_err(to_datafusion_error)?;
        match fletchgen::open(query, self.options) {
            Ok(filter) => {
                let (time, row_count) = Default::default();
                let matcher = Arc::new(Matcher { filter, text: expr.to_string(), time, row_count });
                Ok(Arc::new(self.summary.taken.push_mut(MatchExpr { operand, matcher }).clone()))
            }
            // For example, the patterns exceed a limit, or the named kernel has other patterns.
            Err(error) if error.is_bad_input() => {
                self.decline::<()>(&expr, crate::get_first_line(&error));
                Ok(expr)
            }
            Err(error) => Err(to_datafusion_error(error)),
        }
    }

    fn decline<T>(&mut self, expr: &Expr, reason: impl std::fmt::Display) -> Option<T> {
        self.summary.declined.push(format!("{expr}: {reason}"));
        None
    }
}

impl Node {
    fn operand(&self) -> Option<&Expr> {
        self.condition.as_ref().map(|(operand, _)| operand)
    }
}
