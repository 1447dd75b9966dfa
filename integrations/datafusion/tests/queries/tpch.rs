//! TPC-H's queries with LIKE.

use datafusion::arrow::array::RecordBatchReader;
use fletchgen_datafusion::Backend;
use tpchgen::generators::*;
use tpchgen::q_and_a::queries::query;
use tpchgen_arrow::*;

use crate::SessionPair;

const SCALE: f64 = 0.01;

/// Each query's number and parameters, whether its LIKE is in a filter, and whether that LIKE is
/// more complex than a prefix or a suffix.
const QUERIES: [(i32, &[&str], [bool; 2]); 6] = [
    (2, &["15", "BRASS", "EUROPE"], [true, false]),
    (9, &["green"], [true, true]),
    (13, &["special", "requests"], [true, true]),
    (14, &["1995-09-01"], [false, false]),
    (
        16,
        &["Brand#45", "MEDIUM POLISHED", "49", "14", "23", "45", "19", "3", "36", "9"],
        [true, true],
    ),
    (20, &["forest", "1994-01-01", "CANADA"], [true, false]),
];

async fn assert_queries_match_stock(sessions: SessionPair, backend: &str) {
    macro_rules! register_tables {
        ($($name:literal: $batches:ident of $rows:ident),*) => {$(
            let reader: &mut dyn RecordBatchReader = &mut $batches::new($rows::new(SCALE, 1, 1));
            sessions.register_table($name, reader.map(Result::unwrap).collect());
        )*};
    }
    register_tables!(
        "customer": CustomerArrow of CustomerGenerator, "lineitem": LineItemArrow of LineItemGenerator,
        "nation": NationArrow of NationGenerator, "orders": OrderArrow of OrderGenerator,
        "part": PartArrow of PartGenerator, "partsupp": PartSuppArrow of PartSuppGenerator,
        "region": RegionArrow of RegionGenerator, "supplier": SupplierArrow of SupplierGenerator
    );
    for (number, parameters, [is_in_filter, is_complex]) in QUERIES {
        let numbered = parameters.iter().enumerate().rev();
        let sql = numbered.fold(query(number).unwrap().to_owned(), |sql, (index, value)| {
            sql.replace(&format!(":{}", index + 1), value)
        });
        let (rows, plan) = sessions.assert_same_result(&sql).await;
        assert!(!plan.is_empty() && rows.lines().count() > 4, "query {number} returned {rows}");
        let is_replaced = is_in_filter && (is_complex || backend == "sim");
        assert_eq!(
            plan.contains(&format!(" on {backend}]")),
            is_replaced,
            "query {number}: {plan}"
        );
    }
}

#[tokio::test]
async fn tpch_on_cpu_matches_stock() {
    assert_queries_match_stock(SessionPair::with_backend(Backend::Cpu), "cpu").await;
}

#[tokio::test]
async fn tpch_on_simulated_loadable_kernel_matches_stock() {
    assert_queries_match_stock(SessionPair::with_loadable_kernel(), "sim").await;
}
