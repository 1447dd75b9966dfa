//! Special characters in patterns and column names are escaped in the VHDL and in the DOT graphs.

use std::process::Command;

use crate::fixture::{read_file_tree, run_fletchgen};
use crate::support::{TestDirectory, create_record_batch, create_string_array};

#[test]
fn special_characters_are_escaped_and_match_in_simulation() {
    let names = ["end entity;\n-- \"Signal\"\\", "END ENTITY;\n-- \"signal\"\\"];
    let pattern = format!(
        "\"\\\\\r\nend;\u{C}\u{B}*/ é {} synthesis translate_off {{{{x}}}} }}",
        "-".repeat(59)
    );
    let directory = TestDirectory::new();
    let columns = [
        create_string_array([pattern.as_str(), "no", "no"]),
        create_string_array(["no", "no", "at tail1 run"]),
    ];
    directory.write_table(
        "data.arrow",
        &[create_record_batch([(names[0], columns[0].clone()), (names[1], columns[1].clone())])],
    );
    let spec = serde_json::json!({
        "schema": "data.arrow",
        "bus_width": 64,
        "outputs": {
            "is_true\nbegin": {"column": names[0], "like": pattern, "escape": ""},
            "IS_TRUE\nbegin": {"column": names[1], "regex": "at+ tail1+ run+|a+ at+|a+ stage|a+ run|a+ table|a+ 2"},
        },
    });
    directory.write("spec.yaml", spec.to_string());
    run_fletchgen(&directory, "generate spec.yaml --out kernel", &[]).into_text();

    for (path, bytes) in read_file_tree(&directory.path("kernel")) {
        let text = String::from_utf8(bytes).unwrap();
        match path.extension().unwrap().to_str().unwrap() {
            "vhd" => {
                assert!(
                    text.bytes().all(|byte| byte == b'\n' || (b' '..=b'~').contains(&byte)),
                    "{path:?}"
                );
                assert!(!text.contains("-- synthesis"), "{path:?}");
            }
            "dot" => {
                let output = Command::new("dot")
                    .arg("-Tsvg")
                    .arg(directory.path("kernel").join(&path))
                    .output()
                    .unwrap();
                assert!(
                    output.status.success() && output.stderr.is_empty(),
                    "{path:?}: {output:?}"
                );
                assert!(
                    String::from_utf8(output.stdout).unwrap().contains("end entity;\\n"),
                    "{path:?}"
                );
            }
            _ => {}
        }
    }
    let arguments =
        "filter data.arrow --spec spec.yaml --kernel kernel --backend ghdl --emit indices";
    assert_eq!(run_fletchgen(&directory, arguments, &[]).into_numbers(), [0, 2]);
}
