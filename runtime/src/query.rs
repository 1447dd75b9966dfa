//! Predicates resolved against a schema. A filter evaluates a query, and a kernel is built for one.

use std::fmt;

use arrow_schema::Schema;
use fletchgen_regex::{Compiled, Expr, Pattern, Subject};
use serde::{Deserialize, Serialize};

use crate::{Error, Predicate, Result, column};

/// The columns to read, the pattern groups on each column, and the outputs that combine the groups.
///
/// Patterns are not validated until a [`Filter`](crate::Filter) compiles the query.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Query {
    columns: Vec<Column>,
    outputs: Vec<Output>,
}

/// A column that a query reads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// The column name, or a path to a struct field.
    pub name: String,
    /// Whether the values are text or binary.
    pub subject: Subject,
    /// The pattern groups. A value matches a group if it matches any pattern in the group.
    #[serde(rename = "tests")]
    pub pattern_groups: Vec<Vec<Pattern>>,
}

/// A named Boolean result that a query computes for each row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    /// The display name.
    pub name: String,
    /// The expression that computes the result.
    pub condition: Condition,
}

/// An expression over pattern groups, in SQL's three-valued logic. Operand lists are never empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    /// Whether a column's value matches a pattern group, or null if the value is null.
    #[serde(rename = "test")]
    Matches {
        /// An index into [`Query::columns`].
        #[serde(rename = "column")]
        column_index: usize,
        /// An index into [`Column::pattern_groups`].
        #[serde(rename = "test")]
        group_index: usize,
    },
    /// The AND of the operands.
    All(Vec<Condition>),
    /// The OR of the operands.
    Any(Vec<Condition>),
    /// The negation of the operand.
    Not(Box<Condition>),
}

impl Query {
    /// Returns a query on the columns of `schema`, with one output per named predicate.
    ///
    /// ```
    /// # use arrow_schema::{DataType, Field, Schema};
    /// # use fletchgen_runtime::{Pattern, Predicate, Query};
    /// let schema = Schema::new(vec![Field::new("url", DataType::Utf8, true)]);
    /// let predicate = Predicate::matches("url", Pattern::like("/api/%", None));
    /// let query = Query::new(&schema, [("is_api_call".to_owned(), predicate)])?;
    /// assert_eq!(query.outputs()[0].name, "is_api_call");
    /// # Ok::<(), fletchgen_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// - [`Error::MissingColumn`] if a predicate names a column that is not in `schema`.
    /// - [`Error::NotStrings`] if such a column contains neither strings nor binary values.
    /// - [`Error::InvalidArgument`] if `outputs` or an operand list is empty, or if a column name
    ///   is ambiguous.
    pub fn new(
        schema: &Schema,
        outputs: impl IntoIterator<Item = (String, Predicate)>,
    ) -> Result<Self> {
        let mut query = Self { columns: Vec::new(), outputs: Vec::new() };
        for (name, predicate) in outputs {
            let condition = query.bind_predicate(schema, predicate)?;
            query.outputs.push(Output { name, condition });
        }
        if query.outputs.is_empty() {
            return Err(Error::InvalidArgument("a query needs at least one pattern".into()));
        }
        Ok(query)
    }

    /// Returns a query on a single array, with one output that is true if any pattern matches.
    ///
    /// ```
    /// # use fletchgen_runtime::{Pattern, Query, Subject};
    /// let query = Query::any_of(["error", "fatal"].map(Pattern::regex), Subject::Text);
    /// assert_eq!(query.outputs().len(), 1);
    /// ```
    pub fn any_of(patterns: impl IntoIterator<Item = Pattern>, subject: Subject) -> Self {
        Self::from_pattern_groups(vec![patterns.into_iter().collect()], subject)
    }

    /// Returns a query on a single array, with one output per pattern.
    ///
    /// ```
    /// # use fletchgen_runtime::{Pattern, Query, Subject};
    /// let query = Query::each_of(["error", "fatal"].map(Pattern::regex), Subject::Text);
    /// assert_eq!(query.outputs().len(), 2);
    /// ```
    pub fn each_of(patterns: impl IntoIterator<Item = Pattern>, subject: Subject) -> Self {
        Self::from_pattern_groups(
            patterns.into_iter().map(|pattern| vec![pattern]).collect(),
            subject,
        )
    }

    pub(crate) fn from_pattern_groups(groups: Vec<Vec<Pattern>>, subject: Subject) -> Self {
        let create_output = |index| Output {
            name: format!("pattern {index}"),
            condition: Condition::Matches { column_index: 0, group_index: index },
        };
        let outputs = (0..groups.len()).map(create_output).collect();
        Self {
            columns: vec![Column { name: "value".into(), subject, pattern_groups: groups }],
            outputs,
        }
    }

    /// Returns the columns, in the order of their first occurrence in the predicates.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Returns the outputs, in the order in which they were specified.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// Returns a human-readable form of `condition`, which must belong to this query.
    pub fn describe_condition(&self, condition: &Condition) -> String {
        let describe_operands = |operands: &[Condition], separator| {
            let descriptions = operands.iter().map(|operand| self.describe_condition(operand));
            descriptions.map(|text| format!("({text})")).collect::<Vec<_>>().join(separator)
        };
        match condition {
            &Condition::Matches { column_index, group_index } => {
                let column = &self.columns[column_index];
                let patterns: Vec<_> =
                    column.pattern_groups[group_index].iter().map(Pattern::to_string).collect();
                let Column { name, subject, .. } = column;
                format!("{subject} column {name:?} matches {}", patterns.join(" or "))
            }
            Condition::All(operands) => describe_operands(operands, " and "),
            Condition::Any(operands) => describe_operands(operands, " or "),
            Condition::Not(operand) => format!("not ({})", self.describe_condition(operand)),
        }
    }

    fn bind_predicate(&mut self, schema: &Schema, predicate: Predicate) -> Result<Condition> {
        match predicate {
            Predicate::Matches { column, pattern } => {
                self.intern_pattern_group(schema, column, vec![pattern])
            }
            Predicate::Not(operand) => {
                Ok(Condition::Not(Box::new(self.bind_predicate(schema, *operand)?)))
            }
            Predicate::All(operands) => {
                let conditions =
                    operands.into_iter().map(|operand| self.bind_predicate(schema, operand));
                combine_conditions(Condition::All, conditions.collect::<Result<_>>()?)
            }
            Predicate::Any(operands) => {
                // Patterns on the same column form one group, which needs only one result per row.
                let mut groups: Vec<(String, Vec<Pattern>)> = Vec::new();
                let mut compound_operands = Vec::new();
                let mut pending: Vec<_> = operands.into_iter().rev().collect();
                while let Some(operand) = pending.pop() {
                    match operand {
                        Predicate::Any(nested) if !nested.is_empty() => {
                            pending.extend(nested.into_iter().rev())
                        }
                        Predicate::Matches { column, pattern } => {
                            match groups.iter_mut().find(|(name, _)| *name == column) {
                                Some((_, patterns)) => patterns.push(pattern),
                                None => groups.push((column, vec![pattern])),
                            }
                        }
                        compound => compound_operands.push(compound),
                    }
                }
                let mut conditions = Vec::new();
                for (column, patterns) in groups {
                    conditions.push(self.intern_pattern_group(schema, column, patterns)?);
                }
                for operand in compound_operands {
                    conditions.push(self.bind_predicate(schema, operand)?);
                }
                combine_conditions(Condition::Any, conditions)
            }
        }
    }

    /// Returns the condition for `patterns` on the column `name`, and adds both if they are new.
    fn intern_pattern_group(
        &mut self,
        schema: &Schema,
        name: String,
        patterns: Vec<Pattern>,
    ) -> Result<Condition> {
        let column_index = match self.columns.iter().position(|column| column.name == name) {
            Some(index) => index,
            None => {
                let subject = column::get_subject(
                    &name,
                    column::resolve_name(schema, &name)?.field.data_type(),
                )?;
                self.columns.push(Column { name, subject, pattern_groups: Vec::new() });
                self.columns.len() - 1
            }
        };
        let groups = &mut self.columns[column_index].pattern_groups;
        let group_index = groups.iter().position(|group| *group == patterns).unwrap_or_else(|| {
            groups.push(patterns);
            groups.len() - 1
        });
        Ok(Condition::Matches { column_index, group_index })
    }
}

/// Writes the outputs on one line, such as `text column "line" matches regex 'a+' or like '%b'`.
impl fmt::Display for Query {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outputs: Vec<_> =
            self.outputs.iter().map(|output| self.describe_condition(&output.condition)).collect();
        formatter.write_str(&outputs.join("; "))
    }
}

fn combine_conditions(
    operator: fn(Vec<Condition>) -> Condition,
    mut operands: Vec<Condition>,
) -> Result<Condition> {
    match operands.len() {
        0 => Err(Error::InvalidArgument("a list of patterns is empty".into())),
        1 => Ok(operands.remove(0)),
        _ => Ok(operator(operands)),
    }
}

impl Column {
    /// Returns one expression per pattern group.
    ///
    /// # Errors
    ///
    /// [`Error::Pattern`] if a pattern is invalid or unsupported.
    pub fn parse_patterns(&self) -> Result<Vec<Expr>> {
        let exprs = self.pattern_groups.iter().map(|patterns| {
            let branches = patterns.iter().map(|pattern| pattern.parse(self.subject));
            Ok(Expr::alternation(branches.collect::<Result<Vec<_>, _>>()?))
        });
        exprs.collect()
    }

    /// Compiles all pattern groups into one program, with one output per group.
    ///
    /// # Errors
    ///
    /// [`Error::Pattern`] if a pattern is invalid or unsupported, or the program exceeds a limit.
    pub fn compile_patterns(&self) -> Result<Compiled> {
        Ok(Compiled::new(self.parse_patterns()?, self.subject)?)
    }
}

/// The operations on sets of rows with which [`Condition::select_rows`] evaluates a condition.
pub trait RowSetAlgebra {
    /// A set of rows.
    type Rows;
    /// Returns the rows whose value in a column is not null, and whose result for a pattern group
    /// equals `truth_value`.
    fn evaluate_group(
        &self,
        column_index: usize,
        group_index: usize,
        truth_value: bool,
    ) -> Self::Rows;
    /// Returns the intersection of `operands`.
    fn compute_intersection(&self, operands: Vec<Self::Rows>) -> Self::Rows;
    /// Returns the union of `operands`.
    fn compute_union(&self, operands: Vec<Self::Rows>) -> Self::Rows;
}

impl Condition {
    /// Returns the rows on which this condition equals `truth_value`. A row on which the condition
    /// is null equals neither true nor false.
    pub fn select_rows<A: RowSetAlgebra>(&self, truth_value: bool, algebra: &A) -> A::Rows {
        let evaluate_operands = |operands: &[Self]| {
            operands.iter().map(|operand| operand.select_rows(truth_value, algebra)).collect()
        };
        match (self, truth_value) {
            (&Self::Matches { column_index, group_index }, _) => {
                algebra.evaluate_group(column_index, group_index, truth_value)
            }
            (Self::Not(operand), _) => operand.select_rows(!truth_value, algebra),
            (Self::All(operands), true) | (Self::Any(operands), false) => {
                algebra.compute_intersection(evaluate_operands(operands))
            }
            (Self::Any(operands), true) | (Self::All(operands), false) => {
                algebra.compute_union(evaluate_operands(operands))
            }
        }
    }
}
