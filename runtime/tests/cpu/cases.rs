//! The project's corpus, and the external cases in the directory `FLETCHGEN_CASES`.

use fastrand::Rng;
use fletchgen_runtime::{CpuOptions, Filter, Query, SimdLevel, Subject};
use fletchgen_test_support::columns::Layout;
use fletchgen_test_support::{Case, external, load_corpus};

use crate::{
    LAYOUTS, assert_case, assert_mask, build_column, create_filter, get_simd_level,
    list_configurations,
};

/// Repeats the rows of `case`, so that no row is always null or always near the end of a buffer.
fn repeat_rows(case: &Case) -> Case {
    let rows = case.rows.iter().cycle().take(8 * case.rows.len()).cloned().collect();
    Case { rows, expected: case.expected.repeat(8), ..case.clone() }
}

#[test]
fn corpus_matches_in_every_configuration_and_layout() {
    let rng = &mut Rng::with_seed(0);
    for case in load_corpus().iter().map(repeat_rows) {
        let layouts = LAYOUTS.iter();
        let columns: Vec<_> =
            layouts.map(|&layout| build_column(rng, layout, case.subject, &case.rows)).collect();
        for options in SimdLevel::available().flat_map(list_configurations) {
            let filter = create_filter(&case, options).unwrap();
            for column in &columns {
                assert_mask(&case, column, &filter.masks(column).unwrap()[0], options);
            }
        }
    }
}

#[test]
#[ignore = "needs FLETCHGEN_CASES"]
fn external_cases_match_expected_results() {
    let external = external::load().expect("FLETCHGEN_CASES must name the directory of cases");
    let rng = &mut Rng::with_seed(0);
    for (index, case) in (0..).zip(external.cases.iter().map(repeat_rows)) {
        let column = build_column(rng, LAYOUTS[index as usize % 5], case.subject, &case.rows);
        list_configurations(get_simd_level(index))
            .for_each(|options| assert_case(&case, &column, options));
    }
    for pattern in &external.invalid {
        assert!(Filter::new(Query::any_of([pattern.clone()], Subject::Text)).is_err(), "{pattern}");
    }

    let user_agents = &external.user_agents;
    let column = build_column(rng, Layout::Offsets32, Subject::Text, &user_agents[0].rows);
    for case in user_agents {
        assert_case(case, &column, CpuOptions::default());
    }
    for options in
        list_configurations(get_simd_level(0)).chain(list_configurations(get_simd_level(1)))
    {
        let query =
            Query::each_of(user_agents.iter().map(|case| case.pattern.clone()), Subject::Text);
        let masks = Filter::on_cpu_with(query, options).unwrap().masks(&column).unwrap();
        user_agents
            .iter()
            .zip(&masks)
            .for_each(|(case, mask)| assert_mask(case, &column, mask, options));
    }
    println!(
        "{} cases and {} user-agent patterns passed; {} valid patterns are unsupported; {} invalid \
         patterns were rejected; {} tests were skipped",
        external.cases.len(),
        user_agents.len(),
        external.unsupported.len(),
        external.invalid.len(),
        external.skipped_count
    );
}
