//! `fletchgen library`, and the lookup of kernels in a library.

use std::fs;
use std::process::Stdio;

use crate::fixture::{
    GENERATE_LOADABLE_ARGUMENTS, create_fletchgen_command, create_log_directory, read_file_tree,
    run_fletchgen,
};
use crate::support::{CommandOutput, TestDirectory, capture_output};

/// Generates a kernel for `regex`, and returns its design hash.
fn generate_kernel(
    directory: &TestDirectory,
    output_directory: &str,
    regex: &str,
) -> serde_json::Value {
    let arguments = "generate --schema logs.parquet --column line --bus-width 32 --out";
    run_fletchgen(directory, arguments, &[output_directory, "--regex", regex]).into_text();
    directory.read_json(&format!("{output_directory}/manifest.json"))["design_hash"].clone()
}

fn run_library(directory: &TestDirectory, arguments: &str) -> CommandOutput {
    run_fletchgen(directory, &format!("library {arguments} --library kernel_library"), &[])
}

fn list_entry_names(directory: &TestDirectory) -> Vec<String> {
    let listing = run_library(directory, "list").into_text();
    listing.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

/// Filters with `pattern`, and returns the design hash of the selected kernel and the warnings.
fn find_selected_kernel(
    directory: &TestDirectory,
    pattern: [&str; 2],
) -> (serde_json::Value, String) {
    let arguments =
        "filter logs.parquet --column line --backend ghdl --emit indices --force --stats s.json";
    let mut filter_command = create_fletchgen_command(directory, arguments, &pattern);
    filter_command.env("FLETCHGEN_LIBRARY", "kernel_library");
    let output = capture_output(&mut filter_command);
    assert_eq!((output.status, &output.stdout[..]), (Some(0), &b"0\n3\n"[..]), "{}", output.stderr);
    (directory.read_json("s.json")["design_hash"].clone(), output.stderr)
}

#[test]
fn kernel_is_found_by_an_equivalent_pattern() {
    let directory = create_log_directory();
    let fixed_hash = generate_kernel(&directory, "fixed", "(?s).*time.*after.*");
    run_fletchgen(&directory, GENERATE_LOADABLE_ARGUMENTS, &["loadable"]).into_text();
    let loadable_hash = directory.read_json("loadable/manifest.json")["design_hash"].clone();
    run_library(&directory, "add fixed loadable").into_text();
    ["fixed", "loadable"].iter().for_each(|name| fs::remove_dir_all(directory.path(name)).unwrap());

    assert_eq!(find_selected_kernel(&directory, ["--like", "%time%after%"]).0, fixed_hash);
    assert_eq!(
        find_selected_kernel(&directory, ["--regex", r"time(.|\n)*?(after|afterwards)"]).0,
        fixed_hash
    );
    assert_eq!(find_selected_kernel(&directory, ["--regex", "time.*after"]).0, loadable_hash);

    run_library(&directory, "remove loadable").into_text();
    assert!(
        ![fixed_hash, loadable_hash]
            .contains(&find_selected_kernel(&directory, ["--regex", "time.*after"]).0)
    );
    assert_eq!(list_entry_names(&directory).len(), 1, "a query must not add an entry");
}

#[test]
fn corrupt_entry_is_reported_and_skipped_until_it_is_added_again() {
    let directory = create_log_directory();
    let fixed_hash = generate_kernel(&directory, "kernel", "after");
    run_library(&directory, "add kernel").into_text();
    let [name] = &list_entry_names(&directory)[..] else { panic!("expected exactly one entry") };
    let original_files = read_file_tree(&directory.path("kernel_library"));
    for (file, text) in [
        ("entry.json", None),
        ("entry.json", Some("{}")),
        ("manifest.json", Some("")),
        ("vhdl/regex_filter.vhd", Some("-- truncated")),
    ] {
        let path = directory.path(&format!("kernel_library/{name}/{file}"));
        text.map_or_else(|| fs::remove_file(&path), |text| fs::write(&path, text)).unwrap();
        let (listing, (design_hash, warning)) = (
            run_library(&directory, "list"),
            find_selected_kernel(&directory, ["--like", "%after%"]),
        );
        assert!(listing.stdout.is_empty() && design_hash != fixed_hash);
        for warning in [listing.stderr, warning] {
            assert!(
                warning.contains(&format!("{name} is corrupt")) && warning.contains(file),
                "{warning}"
            );
        }
        run_library(&directory, "add kernel").into_text();
        assert_eq!(read_file_tree(&directory.path("kernel_library")), original_files);
    }
}

#[test]
fn concurrent_adds_never_expose_a_partial_entry() {
    let directory = create_log_directory();
    let kernels = ["a", "b", "c"];
    kernels.iter().for_each(|name| _ = generate_kernel(&directory, name, name));
    let mut processes = Vec::from_iter(kernels.repeat(6).into_iter().map(|name| {
        create_fletchgen_command(&directory, "library add --library kernel_library", &[name])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    }));
    while processes.iter_mut().any(|child| child.try_wait().unwrap().is_none()) {
        assert!(list_entry_names(&directory).len() <= 3);
    }
    assert!(processes.iter_mut().all(|child| child.wait().unwrap().success()));
    assert_eq!(
        (
            list_entry_names(&directory).len(),
            directory.path("kernel_library").read_dir().unwrap().count()
        ),
        (3, 3)
    );
}

#[test]
fn library_modifies_only_its_own_entries() {
    let directory = create_log_directory();
    assert!(list_entry_names(&directory).is_empty() && !directory.path("kernel_library").exists());
    for (name, regex) in [("a", "a\nb"), ("b", "b")] {
        generate_kernel(&directory, name, regex);
    }
    run_library(&directory, "add a b").into_text();
    fs::create_dir(directory.path("kernel_library/notes")).unwrap();
    for invalid_name in ["notes", "..", "../a"] {
        run_library(&directory, &format!("remove {invalid_name}"))
            .assert_usage_error(&["has no entry"]);
    }
    let entries: serde_json::Value =
        serde_json::from_str(&run_library(&directory, "list --json").into_text()).unwrap();
    assert!(entries[1]["target"] == "sim" && entries[1]["name"] == list_entry_names(&directory)[1]);
    run_library(&directory, &format!("remove {}", &list_entry_names(&directory)[0][..10]))
        .into_text();
    assert_eq!(
        (
            list_entry_names(&directory).len(),
            directory.path("kernel_library").read_dir().unwrap().count()
        ),
        (1, 2)
    );

    directory.write("a/vhdl/regex_filter_matcher.vhd", "-- edited");
    run_library(&directory, "add a").assert_usage_error(&["has been edited"]);
    run_library(&directory, "add missing").assert_usage_error(&["manifest.json"]);
}
