//! The back end `opencl` on the command line, with PoCL as the device.

use std::fs;

use crate::fixture::{create_fletchgen_command, create_log_directory, run_fletchgen};
use crate::support::{CommandOutput, TestDirectory, capture_output};

const FILTER_ARGUMENTS: &str =
    "filter logs.parquet --column line --regex after.[0-9]+ --emit indices";

#[test]
fn opencl_backend_runs_when_requested_and_caches_its_programs() {
    let directory = create_log_directory();
    for extra_flags in [&[][..], &["--zero-copy", "--gpu", "0", "--force"]] {
        let mut filter_command = create_fletchgen_command(
            &directory,
            &format!("{FILTER_ARGUMENTS} --backend opencl --stats stats.json"),
            extra_flags,
        );
        filter_command.env("FLETCHGEN_CACHE", directory.path("cache"));
        assert_eq!(capture_output(&mut filter_command).into_numbers(), [0, 3]);
        let stats = directory.read_json("stats.json");
        assert!(stats["backend"] == "opencl" && stats["launches"] == 1, "{stats}");
        assert!(stats["bus_bytes"].is_null() && stats["design_hash"].is_null(), "{stats}");
        assert_eq!(fs::read_dir(directory.path("cache/opencl")).unwrap().count(), 1);
    }
    run_fletchgen(&directory, &format!("{FILTER_ARGUMENTS} --stats auto.json"), &[]).into_numbers();
    assert_eq!(directory.read_json("auto.json")["backend"], "cpu");
}

/// PoCL runs the work-items of a group sequentially, which hides data races that a GPU would
/// expose.
#[test]
fn oclgrind_finds_no_data_race_or_out_of_bounds_access() {
    let (directory, rng) = (TestDirectory::new(), &mut fastrand::Rng::with_seed(0));
    let alphabet = Vec::from_iter("ab Яя中c;1".chars());
    let generate_row = |index: usize| {
        String::from_iter(
            (0..[0, 1, 5, 30, 200][index % 5]).map(|_| rng.choice(&alphabet).unwrap()),
        )
    };
    directory.write(
        "short.txt",
        Vec::from_iter((0..400).map(generate_row)).join("\n") + &"c".repeat(70_001),
    );
    directory.write("long.txt", "ab".repeat(100_001));
    directory.write("oclgrind.icd", "/usr/lib/oclgrind/liboclgrind-rt-icd.so");
    for file in ["short.txt", "long.txt"] {
        let patterns =
            r"--regex \p{Lu}\w+\b --regex a.{0,20}1$ --regex ^(a|bc*)+$ --regex b[^b]{150}1";
        let create_backend_command = |backend| {
            create_fletchgen_command(
                &directory,
                &format!("filter {file} {patterns} --emit indices --backend {backend}"),
                &[],
            )
        };
        let mut oclgrind_command = create_backend_command("opencl");
        oclgrind_command
            .env("OCL_ICD_VENDORS", directory.path(""))
            .env("FLETCHGEN_CACHE", directory.path("cache"));
        // Oclgrind's interpreter does not support some instructions that the optimizer emits.
        oclgrind_command.env("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable");
        oclgrind_command.env("OCLGRIND_DATA_RACES", "1").env("OCLGRIND_CHECK_API", "1");
        assert_eq!(
            capture_output(&mut oclgrind_command).into_numbers(),
            capture_output(&mut create_backend_command("cpu")).into_numbers()
        );
    }
}

/// Returns the error output of a filter on device `gpu_index`, with only `drivers` registered with
/// the OpenCL loader and with `XILINX_XRT` unset.
fn capture_opencl_error(directory: &TestDirectory, drivers: &[&str], gpu_index: &str) -> String {
    let vendor_directory = tempfile::tempdir().unwrap();
    for (index, driver) in drivers.iter().enumerate() {
        fs::write(vendor_directory.path().join(format!("{index}.icd")), driver).unwrap();
    }
    let mut filter_command =
        create_fletchgen_command(directory, &format!("{FILTER_ARGUMENTS} --backend opencl"), &[]);
    filter_command
        .env("OCL_ICD_VENDORS", vendor_directory.path())
        .env("FLETCHGEN_GPU", gpu_index)
        .env_remove("XILINX_XRT");
    let output = capture_output(&mut filter_command);
    assert!(matches!(output.status, Some(1 | 2)), "{}", output.stderr);
    output.stderr
}

#[test]
fn missing_opencl_component_is_reported() {
    let directory = create_log_directory();
    for (drivers, gpu_index, expected_message) in [
        (&[][..], "", "finds no device"),
        (&["libpocl.so.2"], "7", "there is no OpenCL device 7"),
        (&["libpocl.so.2"], "first", "FLETCHGEN_GPU is \"first\""),
        (&["libpocl.so.2", "libxilinxopencl.so.2"], "", "XILINX_XRT is not set"),
    ] {
        let error = capture_opencl_error(&directory, drivers, gpu_index);
        assert!(error.contains(expected_message), "{error}");
    }
}

/// Runs the command with no registered driver, and with `library` as NVIDIA's driver.
fn run_with_unregistered_driver(
    library: &str,
    arguments: &str,
    is_excluded: bool,
) -> CommandOutput {
    let (directory, libraries) = (create_log_directory(), tempfile::tempdir().unwrap());
    let library = format!("/usr/lib/{}-linux-gnu/{library}", std::env::consts::ARCH);
    std::os::unix::fs::symlink(&library, libraries.path().join("libnvidia-opencl.so.1")).unwrap();
    let mut command = create_fletchgen_command(&directory, arguments, &[]);
    // PoCL finds its plugins and headers relative to the path by which it was first loaded.
    command.env("LD_PRELOAD", library);
    // ocl-icd reads `OPENCL_VENDOR_PATH` instead of /etc/OpenCL/vendors.
    command.env("OPENCL_VENDOR_PATH", libraries.path()).env("LD_LIBRARY_PATH", libraries.path());
    command.env("OCL_ICD_VENDORS", if is_excluded { libraries.path() } else { "".as_ref() });
    capture_output(&mut command)
}

#[test]
fn unregistered_nvidia_driver_is_loaded_unless_icd_vendors_is_set() {
    let arguments = format!("{FILTER_ARGUMENTS} --backend opencl");
    assert_eq!(
        run_with_unregistered_driver("libpocl.so.2", &arguments, false).into_numbers(),
        [0, 3]
    );
    let report = run_with_unregistered_driver("libpocl.so.2", "doctor", false).into_text();
    assert!(report.contains("gpu 0: ") && report.contains("is loaded directly"), "{report}");
    run_with_unregistered_driver("libpocl.so.2", &arguments, true)
        .assert_failure(&["finds no device"]);
}

#[test]
fn doctor_reports_an_unusable_nvidia_driver() {
    let report = run_with_unregistered_driver("libm.so.6", "doctor", false).into_text();
    assert!(report.contains("does not provide clIcdGetPlatformIDsKHR"), "{report}");
}
