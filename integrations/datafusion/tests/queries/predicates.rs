//! Each pattern operator, alone and inside larger predicates.

use datafusion::arrow::datatypes::DataType;
use fletchgen_datafusion::Backend;
use fletchgen_runtime::Subject;
use fletchgen_test_support::{random, select_test_size};

use crate::{ROWS, SessionPair, create_select_sql, create_table};

fn create_sessions(backend: Backend) -> SessionPair {
    let sessions = SessionPair::with_backend(backend);
    sessions.register_table("lines", vec![create_table(&ROWS, &DataType::Utf8View)]);
    sessions
}

#[tokio::test]
async fn every_operator_matches_stock_on_every_layout() {
    let dictionary = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
    let conditions = [
        r"s ~ 'after \d+ ms$'",
        r"s !~ '^\w*$'",
        "s ~* '^timeout.after|^k'",
        "s !~* 'STRA(SS|ẞ)E'",
        r"regexp_like(s, 'a\w+,')",
        "regexp_like(s, '^after.', 'm')",
        "NOT regexp_like(s, 'timeout.a', 'is')",
        "s LIKE '%Taxi%Taxi'",
        r"s LIKE '%0\%%'",
        "s NOT LIKE '%_b%'",
        "s ILIKE 'kELV_N'",
        "s NOT ILIKE '%timeout_after%'",
        "s SIMILAR TO '(a|t)%[si]'",
    ];
    let sessions = SessionPair::with_backend(Backend::Cpu);
    for data_type in [DataType::Utf8, DataType::LargeUtf8, DataType::Utf8View, dictionary] {
        sessions.register_table("lines", vec![create_table(&ROWS, &data_type)]);
        for condition in conditions {
            sessions
                .assert_plan_contains(
                    &create_select_sql(condition),
                    &["taken=[", " on cpu]", "rows_tested=12"],
                )
                .await;
        }
    }
}

#[tokio::test]
async fn patterns_on_one_column_are_merged() {
    let sessions = create_sessions(Backend::Cpu);
    for (condition, pass_count) in [
        ("s ~ 'a.t' AND id < 9 AND s NOT LIKE '%30%'", 1),
        ("s ~ 'a.t' OR id = 1 OR NOT (s ILIKE '%T%' AND s ~ 'e+$')", 1),
        ("s ~ 'a.t' OR t ~ 'a.t' OR s LIKE '%ß%'", 2),
        ("(s ~ 'a.t' OR t ~ '[0-9]') IS NULL", 2),
        ("lower(s) ~ '^t.m' AND s ~ 't+'", 2),
        ("CASE WHEN s ~ '[0-9]' THEN id > 2 ELSE t LIKE '%ax%' END", 2),
    ] {
        let plan = sessions.assert_plan_contains(&create_select_sql(condition), &[]).await;
        assert_eq!(plan.matches(" on cpu").count(), pass_count, "{plan}");
    }
}

#[tokio::test]
async fn declined_pattern_reports_reason() {
    let sessions = create_sessions(Backend::Cpu);
    for (condition, reason) in [
        ("s LIKE t", "the pattern is not a constant"),
        ("s LIKE 'time%' AND s ~ 'a.t'", "equally fast for a prefix"),
        ("s || uuid() ~ 'T.xi'", "the operand is volatile"),
    ] {
        sessions.assert_plan_contains(&create_select_sql(condition), &[reason]).await;
    }
    create_sessions(Backend::Auto)
        .assert_plan_contains(&create_select_sql("s ~ 'a.t'"), &["too few rows"])
        .await;
    assert!(
        !sessions
            .assert_plan_contains(&create_select_sql("id > 3"), &[])
            .await
            .contains("Fletchgen")
    );
}

#[tokio::test]
async fn errors_match_stock() {
    let sessions = create_sessions(Backend::Cpu);
    for condition in ["s ~ 'a('", r"s ~ '(a)\1'", r"s ~ 'x\w{900}'", "regexp_like(s, 'a.', 'g')"] {
        let (error, plan) = sessions.assert_same_result(&create_select_sql(condition)).await;
        assert!(plan.is_empty(), "{condition} returned {error}");
    }
}

#[tokio::test]
async fn explain_shows_replaced_patterns_and_metrics() {
    let sessions = SessionPair::with_backend(Backend::Auto);
    sessions.register_table("lines", vec![create_table(&ROWS.repeat(5000), &DataType::Utf8)]);
    let explain_query = async |command| {
        let sql = format!("{command} {}", create_select_sql("s ~ 'a.t'"));
        crate::run_query(&sessions.accelerated, &sql).await.unwrap().0
    };
    assert!(explain_query("EXPLAIN").await.contains("FletchgenExec: taken=[s@1 ~ a.t on cpu]"));
    assert!(explain_query("EXPLAIN FORMAT TREE").await.contains("FletchgenExec"));
    let analysis = explain_query("EXPLAIN ANALYZE").await;
    assert!(
        analysis.contains("on cpu], metrics=[") && analysis.contains("match_time="),
        "{analysis}"
    );
}

#[tokio::test]
async fn random_patterns_match_stock() {
    let (sessions, mut replaced_count, seed_count) =
        (SessionPair::with_backend(Backend::Cpu), 0, select_test_size(150, 10_000));
    for seed in 0..seed_count {
        let case = random::generate_case(seed, Subject::Text, 30);
        let rows =
            Vec::from_iter(case.rows.iter().map(|row| str::from_utf8(row).ok()).chain([None]));
        sessions.register_table("lines", vec![create_table(&rows, &DataType::Utf8View)]);
        let operator = ["~", "!~", "~*", "!~*"][seed as usize % 4];
        let condition = format!("s {operator} '{}'", case.pattern.text.replace('\'', "''"));
        replaced_count += u64::from(
            sessions.assert_same_result(&create_select_sql(&condition)).await.1.contains("taken=["),
        );
    }
    assert!(replaced_count > seed_count * 3 / 4, "{replaced_count}");
}
