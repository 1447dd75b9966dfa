//! Tests against Debian's XRT. In its no-op mode it accepts every call and computes no results.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use arrow_array::StringArray;
use fletchgen_runtime::Format;
use fletchgen_runtime::kernel::Bitstream;

use crate::command::{FilterJob, assert_exits_with, run_doctor};
use crate::harness::{BACKENDS, XrtInstallation, get_debian_library_directory, run_in_subprocess};
use crate::support::{assert_error_contains, capture_output};

fn enable_noop_emulation(command: &mut Command) -> &mut Command {
    command.env("XCL_EMULATION_MODE", "noop")
}

/// Returns the symbols in XRT's namespaces that `library` exports.
fn list_xrt_exports(library: &Path) -> BTreeSet<String> {
    let mut command = Command::new("nm");
    command.args(["--dynamic", "--defined-only", "--just-symbols"]).arg(library);
    let symbols = capture_output(&mut command).into_text();
    let is_xrt_symbol =
        |name: &&str| ["xrt", "xcl", "_ZN3xrt"].iter().any(|prefix| name.starts_with(prefix));
    symbols.lines().filter(is_xrt_symbol).map(String::from).collect()
}

/// The shim's functions, such as `xclProbe`, are hidden since XRT 2.17, so the fake must export
/// only functions of the core library.
#[test]
fn fake_exports_only_symbols_of_the_core_library() {
    let fake_symbols = list_xrt_exports(&fletchgen_fake_xrt::find_library());
    let real_symbols =
        list_xrt_exports(&get_debian_library_directory().join("libxrt_coreutil.so.2"));
    assert!(fake_symbols.contains("xrtDeviceOpen"), "{fake_symbols:?}");
    assert_eq!(Vec::from_iter(fake_symbols.difference(&real_symbols)), [""; 0]);
}

/// The status check runs last, so its error shows that XRT accepted the load, the allocation or
/// wrapping of buffers, the upload, the launch and the download.
#[test]
fn xrt_accepts_every_call_and_missing_status_is_reported() {
    let installation = XrtInstallation::new_debian();
    for (row_count, unit_count, use_host_memory) in
        [(3, 1, false), (20_000, 3, false), (20_000, 2, true)]
    {
        let job = FilterJob::new(row_count, unit_count, use_host_memory);
        for backend in &BACKENDS {
            let mut command = job.create_command(backend, &installation);
            let stderr = assert_exits_with(
                enable_noop_emulation(&mut command),
                1,
                "finished without writing its status",
            );
            assert!(!stderr.contains("[XRT]"), "XRT logged a message on {backend}: {stderr}");
        }
    }
}

#[test]
fn filters_can_be_reopened_and_left_open_at_exit() {
    run_in_subprocess(XrtInstallation::new_debian, Some("noop"), |harness| {
        drop(harness.open_filter(2, false));
        let [first_filter, second_filter] = [(); 2].map(|()| harness.open_filter(2, false));
        for filter in [&first_filter, &second_filter, &first_filter] {
            let error = filter.select(&StringArray::from(vec!["a"]), Format::Bitmap).unwrap_err();
            assert_error_contains(error, "without writing its status");
        }
        std::mem::forget(first_filter);
    });
}

#[test]
fn xclbin_without_compute_unit_or_kernel_is_reported() {
    let (installation, job) = (XrtInstallation::new_debian(), FilterJob::new(3, 1, false));
    let original = Bitstream::read(&job.target_directory).unwrap();
    for mismatched in [
        Bitstream { compute_units: original.compute_units.saturating_add(1), ..original.clone() },
        Bitstream { kernel: "another".into(), ..original },
    ] {
        mismatched.write(&job.target_directory).unwrap();
        for backend in &BACKENDS {
            assert_exits_with(
                enable_noop_emulation(&mut job.create_command(backend, &installation)),
                1,
                "the xclbin has no",
            );
        }
    }
}

/// XRT aborts the process on these settings unless they are rejected first.
#[test]
fn invalid_xrt_environment_is_reported() {
    let (installation, job) = (XrtInstallation::new_debian(), FilterJob::new(3, 1, false));
    for backend in &BACKENDS {
        let create_command = || job.create_command(backend, &installation);
        assert_exits_with(create_command().env_remove("XILINX_XRT"), 1, "XILINX_XRT is not set");
        assert_exits_with(create_command().env("XILINX_XRT", ""), 1, "XILINX_XRT is not set");
        for invalid_root in
            [job.target_directory.join("missing"), job.kernel.directory.path().to_owned()]
        {
            assert_exits_with(
                create_command().env("XILINX_XRT", invalid_root),
                1,
                "but there is no",
            );
        }
        // XRT 2.13 loads from `lib`, although Debian installs it in a multiarch directory.
        assert_exits_with(
            create_command().env("XILINX_XRT", "/usr"),
            1,
            "there is no /usr/lib/libxrt",
        );
        assert_exits_with(
            create_command().env("XCL_EMULATION_MODE", "x"),
            1,
            "XCL_EMULATION_MODE is \"x\"",
        );
    }
}

#[test]
fn missing_card_is_reported() {
    let (installation, job) = (XrtInstallation::new_debian(), FilterJob::new(3, 1, false));
    for backend in &BACKENDS {
        // An out-of-range index leaves any real card in this machine untouched.
        let mut command = job.create_command(backend, &installation);
        assert_exits_with(command.args(["--cards", "1000"]), 1, "no card");
    }
    let report = run_doctor(&installation, |command| _ = enable_noop_emulation(command));
    for backend in &BACKENDS {
        assert_eq!(report["cards"][backend.to_string()]["names"].as_array().unwrap().len(), 1);
    }
}
