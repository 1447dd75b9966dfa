//! The CPU back end returns correct results with every engine, SIMD level and layout.

mod cases;
mod columns;
mod corrupt;
mod logic;
mod masks;
mod random;

use arrow_array::{Array, ArrayRef, BooleanArray};
use fastrand::Rng;
use fletchgen_runtime::{CpuOptions, Engine, Filter, Query, SimdLevel, Subject};
use fletchgen_test_support::Case;
use fletchgen_test_support::columns::Layout;

/// Includes scattered views, because ordered and unordered views take different code paths.
const LAYOUTS: [Layout; 5] = [
    Layout::Offsets32,
    Layout::Offsets64,
    Layout::Views,
    Layout::ScatteredViews,
    Layout::Dictionary,
];

/// Returns a column of `rows`, which has nulls with a probability of 0.5.
fn build_column(rng: &mut Rng, layout: Layout, subject: Subject, rows: &[Vec<u8>]) -> ArrayRef {
    match rng.bool() {
        true => layout.build_array_with_nulls(rng, subject, rows),
        false => layout.build_array_without_nulls(rng, subject, rows),
    }
}

/// Returns the options for each engine with and without prefilters, and for adaptive selection.
fn list_configurations(simd: SimdLevel) -> impl Iterator<Item = CpuOptions> {
    let adaptive = CpuOptions { simd: Some(simd), ..CpuOptions::default() };
    let forced = [Engine::Bits, Engine::Dfa].into_iter().flat_map(move |engine| {
        [false, true].map(|uses_prefilter| CpuOptions {
            engine: Some(engine),
            prefilter: Some(uses_prefilter),
            ..adaptive
        })
    });
    forced.chain([adaptive])
}

/// Cycles through the supported SIMD levels as `index` increases.
fn get_simd_level(index: u64) -> SimdLevel {
    SimdLevel::available().cycle().nth(index as usize % 12).unwrap()
}

fn create_filter(case: &Case, options: CpuOptions) -> fletchgen_runtime::Result<Filter> {
    Filter::on_cpu_with(Query::any_of([case.pattern.clone()], case.subject), options)
}

/// Asserts that `mask` is null where `column` is null, and equals `case.expected` elsewhere.
#[track_caller]
fn assert_mask(case: &Case, column: &dyn Array, mask: &BooleanArray, options: CpuOptions) {
    assert_eq!(mask.len(), case.rows.len());
    let nulls = column.logical_nulls();
    for (row, actual) in mask.iter().enumerate() {
        let is_valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        assert_eq!(
            actual,
            is_valid.then_some(case.expected[row]),
            "{} on {} row {row}, \"{}\", with {options:?}",
            case.pattern,
            column.data_type(),
            case.rows[row][..case.rows[row].len().min(500)].escape_ascii()
        );
    }
}

#[track_caller]
fn assert_case(case: &Case, column: &dyn Array, options: CpuOptions) {
    let masks = create_filter(case, options).unwrap().masks(column).unwrap();
    assert_mask(case, column, &masks[0], options);
}
