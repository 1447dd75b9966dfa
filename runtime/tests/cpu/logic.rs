//! Predicates over several columns, with SQL's three-valued logic.

use arrow_array::{Array, RecordBatch};
use fastrand::Rng;
use fletchgen_runtime::{Filter, Format, Pattern, Predicate, Query, Subject};
use fletchgen_test_support::random::choose_element;

use crate::{LAYOUTS, build_column};

const COLUMN_NAMES: [&str; 3] = ["x", "y", "z"];
const LETTERS: [&str; 3] = ["a", "b", "c"];

fn generate_predicate(rng: &mut Rng, depth: u32) -> Predicate {
    let generate_operands =
        |rng: &mut Rng| (0..rng.u8(1..4)).map(|_| generate_predicate(rng, depth - 1)).collect();
    match if depth == 0 { 0 } else { rng.u8(..4) } {
        0 => Predicate::matches(
            *choose_element(rng, &COLUMN_NAMES),
            Pattern::regex(*choose_element(rng, &LETTERS)),
        ),
        1 => !generate_predicate(rng, depth - 1),
        2 => Predicate::All(generate_operands(rng)),
        _ => Predicate::Any(generate_operands(rng)),
    }
}

/// Evaluates `predicate` in Kleene logic. Returns 0 for false, 1 for null and 2 for true.
fn evaluate_predicate<'a>(
    predicate: &Predicate,
    get_value: &impl Fn(&str) -> Option<&'a [u8]>,
) -> u8 {
    match predicate {
        Predicate::Matches { column, pattern } => get_value(column)
            .map_or(1, |row| 2 * u8::from(row.contains(&pattern.text.as_bytes()[0]))),
        Predicate::All(operands) => {
            operands.iter().map(|operand| evaluate_predicate(operand, get_value)).min().unwrap()
        }
        Predicate::Any(operands) => {
            operands.iter().map(|operand| evaluate_predicate(operand, get_value)).max().unwrap()
        }
        Predicate::Not(operand) => 2 - evaluate_predicate(operand, get_value),
    }
}

#[test]
fn random_predicates_follow_three_valued_logic() {
    const ROW_COUNT: usize = 300;
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let mut generate_row =
            || (0..rng.u8(..4)).flat_map(|_| choose_element(rng, &LETTERS).bytes()).collect();
        let rows =
            COLUMN_NAMES.map(|_| (0..ROW_COUNT).map(|_| generate_row()).collect::<Vec<Vec<u8>>>());
        let columns = rows.each_ref().map(|rows| {
            let layout = *choose_element(rng, &LAYOUTS);
            build_column(rng, layout, Subject::Text, rows)
        });
        let nulls = columns.each_ref().map(Array::logical_nulls);
        let batch = RecordBatch::try_from_iter(COLUMN_NAMES.into_iter().zip(columns)).unwrap();

        let predicate = generate_predicate(rng, 3);
        let expected: Vec<_> = (0..ROW_COUNT)
            .map(|row| {
                let get_value = |name: &str| {
                    let index =
                        COLUMN_NAMES.iter().position(|&candidate| candidate == name).unwrap();
                    nulls[index]
                        .as_ref()
                        .is_none_or(|nulls| nulls.is_valid(row))
                        .then(|| &rows[index][row][..])
                };
                [Some(false), None, Some(true)]
                    [usize::from(evaluate_predicate(&predicate, &get_value))]
            })
            .collect();
        let find_rows = |truth_value| {
            let rows = (0..).zip(&expected).filter(|(_, result)| **result == Some(truth_value));
            rows.map(|(row, _)| row).collect::<Vec<u32>>()
        };

        let query = Query::new(&batch.schema(), [("output".into(), predicate)]).unwrap();
        let filter = Filter::new(query).unwrap();
        assert_eq!(filter.masks(&batch).unwrap()[0].iter().collect::<Vec<_>>(), expected);
        assert_eq!(filter.select(&batch, Format::Indices).unwrap().indices(), find_rows(true));
        assert_eq!(
            filter.select_inverted(&batch, Format::Bitmap).unwrap().indices(),
            find_rows(false)
        );
    }
}
