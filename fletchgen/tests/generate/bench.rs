//! `bench` and `completions`.

use std::process::Command;
use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, DictionaryArray, StringViewArray};
use serde_json::{Value, json};

use crate::fixture::{create_log_directory, run_fletchgen};
use crate::support::{TestDirectory, create_record_batch};

/// Returns the label and the settings of each series of `experiment`.
fn list_series(experiment: &Value) -> Vec<(String, Vec<u64>)> {
    let series = experiment["lines"].as_array().unwrap().iter().map(|series| {
        let settings = series["points"]
            .as_array()
            .unwrap()
            .iter()
            .map(|point| point["setting"].as_u64().unwrap());
        (
            format!("{} ({})", series["name"].as_str().unwrap(), series["kind"].as_str().unwrap()),
            settings.collect(),
        )
    });
    series.collect()
}

#[test]
fn bench_reports_every_experiment_on_the_synthetic_table() {
    let directory = TestDirectory::new();
    let arguments =
        "bench --rows 3000 --price 0.36 --card-price 3.6 --backend sim --save-table t.parquet";
    let report = run_fletchgen(&directory, arguments, &[]).into_text();
    let results = directory.read_json("bench-results/results.json");
    assert_eq!([&results["format"], &results["value_bytes"]], [&json!(1), &json!(300_000)]);

    let [sizes, batches, alignment, costs] = &results["experiments"].as_array().unwrap()[..] else {
        panic!("{results}")
    };
    let labels = [
        "cpu (measured)",
        "cpu, one thread (measured)",
        "regex crate (measured)",
        "sim (simulated)",
        "card, 12 GB/s link (modelled)",
    ];
    for experiment in [sizes, batches, costs] {
        assert_eq!(
            list_series(experiment),
            labels.map(|label| (label.to_owned(), vec![1000, 2000, 3000]))
        );
        let plot =
            directory.read(&format!("bench-results/{}.svg", experiment["name"].as_str().unwrap()));
        assert!(labels.iter().all(|label| plot.contains(label) && report.contains(label)));
    }
    assert_eq!(list_series(alignment)[3..], [(labels[3].to_owned(), vec![0, 1, 8, 32, 63])]);

    let get_value = |experiment: &Value, series_index: usize, point_index: usize, key| {
        experiment["lines"][series_index]["points"][point_index][key].as_f64().unwrap()
    };
    for (series_index, price_per_second) in [(0, 1e-4), (4, 1e-3)] {
        let ratio = get_value(costs, series_index, 2, "cost")
            / get_value(sizes, series_index, 2, "seconds");
        assert!((ratio / price_per_second - 1.0).abs() < 1e-9);
    }
    assert!(
        get_value(batches, 4, 0, "seconds") > 1.5 * get_value(batches, 4, 2, "seconds"),
        "launch overhead must make small batches slower"
    );
    let rate = 300_000.0 / get_value(sizes, 3, 2, "seconds");
    assert!((10e9..16e9).contains(&rate), "expected about 64 bytes per cycle at 250 MHz");

    let count_output = run_fletchgen(
        &directory,
        "filter t.parquet --column string --ilike %teratide% --emit count",
        &[],
    );
    assert!((100..200).contains(&count_output.into_numbers()[0]));
}

#[test]
fn bench_accepts_an_input_file_and_a_pattern() {
    let directory = create_log_directory();
    run_fletchgen(&directory, "bench logs.parquet --column line --like %after% --out first", &[])
        .into_text();
    let results = directory.read_json("first/results.json");
    assert!(results["rows"] == 4 && results["query"].as_str().unwrap().contains("%after%"));
    assert_eq!(list_series(&results["experiments"][0]).len(), 3);
    assert!(!directory.path("first/cost.svg").exists());

    directory.write("first/results.json", "user text");
    for arguments in ["--like %after% --out first", "--out second", "--like a --seed 3"] {
        assert_eq!(
            run_fletchgen(
                &directory,
                &format!("bench logs.parquet --column line {arguments}"),
                &[]
            )
            .status,
            Some(2)
        );
    }
    assert_eq!(directory.read("first/results.json"), "user text");
}

#[test]
fn bench_accepts_view_and_dictionary_columns() {
    let (directory, rows) = (TestDirectory::new(), ["a long enough row", "b"]);
    let views: ArrayRef = Arc::new(StringViewArray::from_iter_values(rows));
    let keys = Arc::new(DictionaryArray::<Int8Type>::from_iter(rows));
    directory.write_table("t.arrow", &[create_record_batch([("views", views), ("keys", keys)])]);
    for column in ["views", "keys"] {
        run_fletchgen(&directory, &format!("bench t.arrow --regex long --column {column}"), &[])
            .into_text();
        assert_eq!(directory.read_json("bench-results/results.json")["value_bytes"], 18);
    }
}

#[test]
fn bash_script_completes_a_flag() {
    let script = run_fletchgen(&TestDirectory::new(), "completions bash", &[]).into_text()
        + "COMP_WORDS=(fletchgen filter --dia) COMP_CWORD=2; _fletchgen fletchgen --dia filter; echo $COMPREPLY";
    let directory = TestDirectory::new();
    directory.write("complete.sh", script);
    assert_eq!(
        Command::new("bash").arg(directory.path("complete.sh")).output().unwrap().stdout,
        b"--dialect\n"
    );
}
