//! The rows of a filter's test bench, and their results according to the reference interpreter.

use fastrand::Rng;
use fletchgen_regex::loadable::Image;
use fletchgen_regex::program::Op;
use fletchgen_regex::{Compiled, Pattern, Subject};
use fletchgen_runtime::Query;
use fletchgen_runtime::query::RowSetAlgebra;
use indexmap::IndexSet;

use super::samples::generate_rows;

const SEED: u64 = 1;
/// The limits on the sample rows of all columns together. They bound the time to simulate the rows
/// and, in stream operations on one byte, the time to interpret them.
const MAX_SAMPLE_BYTES: usize = 8192;
const MAX_INTERPRETER_STEPS: usize = 10_000_000;
/// The number of rows of each column that are used even if they exceed the limits.
const MIN_SAMPLE_COUNT: usize = 3;
/// The number of rows that are used regardless of their results.
const MAX_BASE_ROW_COUNT: usize = 70;
/// The number of random combinations of the columns' samples that are searched for missing results.
const COMBINATION_COUNT: usize = 512;

/// Input rows and their expected results.
#[derive(Default)]
pub(crate) struct TestVectors {
    /// For each column, the value of each row.
    pub(super) columns: Vec<Vec<Vec<u8>>>,
    /// For each row, the result of each output.
    pub(super) expected: Vec<Vec<bool>>,
    /// The program of a loadable kernel.
    pub(super) program: Vec<u32>,
}

/// The sample rows of one column.
struct Samples {
    rows: Vec<Vec<u8>>,
    /// For each pattern group, whether each row matches.
    matches: Vec<Vec<bool>>,
}

impl TestVectors {
    /// Selects rows such that, as far as the samples allow, each output of `query` is true for one
    /// row and false for another. `compiled` has one element per column.
    pub fn from_query(query: &Query, compiled: &[&Compiled]) -> Self {
        let mut rng = Rng::with_seed(SEED);
        let columns = Vec::from_iter(
            compiled.iter().map(|column| Samples::new(column, compiled.len(), &mut rng)),
        );
        let sample_count = columns.iter().map(|column| column.rows.len()).max().unwrap_or(0);
        let mut combinations = IndexSet::<Vec<_>>::from_iter(
            (0..sample_count)
                .map(|index| columns.iter().map(|column| index % column.rows.len()).collect()),
        );
        combinations.extend(
            (0..COMBINATION_COUNT)
                .map(|_| columns.iter().map(|column| rng.usize(..column.rows.len())).collect()),
        );

        let mut vectors = Self { columns: vec![Vec::new(); columns.len()], ..Self::default() };
        let mut covered_results = IndexSet::<(usize, bool)>::new();
        for sample_indices in &combinations {
            let row = Row { columns: &columns, sample_indices };
            let outputs = query.outputs().iter();
            let results =
                Vec::from_iter(outputs.map(|output| output.condition.select_rows(true, &row)));
            let covered_count = covered_results.len();
            covered_results.extend(results.iter().copied().enumerate());
            if vectors.expected.len() < MAX_BASE_ROW_COUNT || covered_results.len() > covered_count
            {
                for (index, values) in vectors.columns.iter_mut().enumerate() {
                    values.push(columns[index].rows[sample_indices[index]].clone());
                }
                vectors.expected.push(results);
            }
        }
        vectors
    }

    /// Returns vectors for the only column of `query`, with one result per pattern group.
    pub fn for_groups(query: &Query, compiled: &Compiled) -> Self {
        let vectors = Self::from_query(query, &[compiled]);
        let groups = compiled.program.interpret(&vectors.columns[0]);
        let expected = (0..vectors.expected.len())
            .map(|row_index| groups.iter().map(|matches| matches[row_index]).collect());
        Self { expected: expected.collect(), ..vectors }
    }

    /// Returns vectors for a loadable kernel, with a different pattern in each bank.
    pub fn for_loadable(bank_count: u32) -> Self {
        let patterns =
            (0..bank_count).map(|bank_index| Pattern::regex(format!("b{bank_index}=[0-9]+ ?ms")));
        let query = Query::each_of(patterns, Subject::Text);
        let compiled = query.columns()[0].compile_patterns().expect("the patterns are valid");
        let images = Image::compile(&compiled.pattern_groups, Subject::Text, bank_count as usize);
        Self { program: images[0].to_words(), ..Self::from_query(&query, &[&compiled]) }
    }
}

impl Samples {
    fn new(compiled: &Compiled, column_count: usize, rng: &mut Rng) -> Self {
        let streams = compiled.program.streams.iter();
        let steps_per_byte = streams.map(|stream| match &stream.op {
            Op::Loop(state_loop) => state_loop.transitions.len() + 1,
            _ => 1,
        });
        let max_bytes = (MAX_INTERPRETER_STEPS / steps_per_byte.sum::<usize>())
            .min(MAX_SAMPLE_BYTES)
            / column_count;
        let (mut rows, mut byte_count) = (Vec::new(), 0);
        for row in generate_rows(compiled, rng) {
            if rows.len() < MIN_SAMPLE_COUNT || byte_count + row.len() <= max_bytes {
                byte_count += row.len();
                rows.push(row);
            }
        }
        Self { matches: compiled.program.interpret(&rows), rows }
    }
}

/// One sample of each column.
struct Row<'a> {
    columns: &'a [Samples],
    sample_indices: &'a [usize],
}

impl RowSetAlgebra for Row<'_> {
    type Rows = bool;

    fn evaluate_group(&self, column_index: usize, group_index: usize, expected: bool) -> bool {
        self.columns[column_index].matches[group_index][self.sample_indices[column_index]]
            == expected
    }

    fn compute_intersection(&self, operands: Vec<bool>) -> bool {
        !operands.contains(&false)
    }

    fn compute_union(&self, operands: Vec<bool>) -> bool {
        operands.contains(&true)
    }
}

#[cfg(test)]
mod tests {
    use arrow_schema::{DataType, Field, Schema};
    use fletchgen_runtime::Predicate;

    use super::*;

    fn create_vectors(query: &Query) -> TestVectors {
        let columns = query.columns().iter().map(|column| column.compile_patterns().unwrap());
        TestVectors::from_query(query, &Vec::from_iter(Vec::from_iter(columns).iter()))
    }

    #[track_caller]
    fn assert_each_output_has_both_results(vectors: &TestVectors, label: &str) {
        for output_index in 0..vectors.expected[0].len() {
            let has_result = |value| vectors.expected.iter().any(|row| row[output_index] == value);
            assert!(has_result(true) && has_result(false), "output {output_index} of {label}");
        }
    }

    #[test]
    fn single_pattern_has_matching_and_non_matching_rows() {
        let patterns = [
            r"timeout after [0-9]+ ?ms",
            r"^(ab|c+ )*$",
            r"\b\p{Greek}{3}\b",
            r"(?i)^été.{0,200}\d{3}$",
            r"[a-f]{500}",
            r"(?m)^x$\n^y$",
            r"\Bing\b|^$",
        ];
        for pattern in patterns {
            let query = Query::any_of([Pattern::regex(pattern)], Subject::Text);
            assert_each_output_has_both_results(&create_vectors(&query), pattern);
        }
    }

    #[test]
    fn conjunction_over_several_columns_has_a_matching_row() {
        let fields = ["a", "b"].map(|name| Field::new(name, DataType::Utf8, true));
        let create_predicate = |column, regex| Predicate::matches(column, Pattern::regex(regex));
        let operands = vec![
            create_predicate("a", "GET"),
            create_predicate("a", "/api/"),
            create_predicate("b", "^5[0-9]{2}$"),
        ];
        let outputs = [("all".to_owned(), Predicate::All(operands))];
        let query = Query::new(&Schema::new(fields.to_vec()), outputs).unwrap();
        assert_each_output_has_both_results(&create_vectors(&query), "the conjunction");
    }

    #[test]
    fn each_bank_of_a_loadable_kernel_has_both_results() {
        assert_each_output_has_both_results(&TestVectors::for_loadable(16), "16 banks");
    }

    #[test]
    fn pattern_with_only_long_matches_has_only_short_rows() {
        let query = Query::any_of([Pattern::regex("a{100000}")], Subject::Text);
        assert_eq!(create_vectors(&query).columns, [[&b""[..], b"~"]]);
    }
}
