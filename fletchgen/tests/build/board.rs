//! The target `ulx3s`, and its host driver connected to a simulated board by a pseudo-terminal.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use arrow_array::Int64Array;
use fletchgen::build::{Build, BuildScope, Target};
use fletchgen::{Backend, BackendOptions, Design, Settings};
use fletchgen_runtime::board::{Board, REPLY_TIMEOUT};
use fletchgen_runtime::device::{Access, Platform, Timeout};
use fletchgen_runtime::kernel::Control;
use fletchgen_runtime::{Filter, Format, Result};
use fletchgen_sim::board::{Direction, SimulatedBoard};
use fletchgen_test_support::select_test_size;

use crate::board_fixture::{LONG_TIMEOUT, run_board_filter, simulate_board};
use crate::fake_tools::{FAKE_YOSYS, install_fake_nextpnr};
use crate::project::KernelProject;
use crate::support::{
    TestDirectory, create_record_batch, create_string_array, find_selected_rows,
    generate_random_rows,
};

fn open_board_filter(project: &KernelProject, port: &Path, timeout: Duration) -> Filter {
    let manifest = project.manifest.clone();
    let board = Board::open(port, &manifest, timeout).unwrap();
    Filter::on_device(manifest.patterns().unwrap().query.clone(), manifest, Box::new(board))
        .unwrap()
}

/// Filters `rows`. Returns the error of a failed launch, and panics if the selection is incorrect.
fn filter_and_verify(filter: &Filter, rows: &[Option<String>], format: Format) -> Result<()> {
    let selection =
        filter.select(&create_string_array(rows.iter().map(Option::as_deref)), format)?;
    let selected: Vec<_> = selection.indices().iter().map(|&row| row as usize).collect();
    assert_eq!(selected, find_selected_rows(rows, true));
    Ok(())
}

#[test]
fn simulated_board_filters_batches() {
    let project = KernelProject::with_narrow_bus();
    let board = simulate_board(&project.kernel_directory());
    let filter = open_board_filter(&project, board.port(), LONG_TIMEOUT);
    for (row_count, format) in [(1, Format::Bitmap), (300, Format::Indices), (70, Format::Bitmap)] {
        filter_and_verify(&filter, &generate_random_rows(row_count as u64, row_count, 20), format)
            .unwrap();
    }
    assert_eq!((filter.backend(), filter.device_usage().unwrap().launch_count), ("ulx3s", 3));
}

#[test]
#[ignore = "slow: make test-long"]
fn simulated_board_splits_a_batch_that_exceeds_its_memory() {
    let project = KernelProject::with_narrow_bus();
    let board = simulate_board(&project.kernel_directory());
    let filter = open_board_filter(&project, board.port(), LONG_TIMEOUT);
    filter_and_verify(&filter, &generate_random_rows(0, 1400, 200), Format::Indices).unwrap();
    assert!(filter.device_usage().unwrap().launch_count > 1, "expected more than one launch");
}

#[test]
fn simulated_board_round_trips_buffers_at_both_ends_of_its_memory() {
    let project = KernelProject::with_narrow_bus();
    let simulator = simulate_board(&project.kernel_directory());
    let mut board = Board::open(simulator.port(), &project.manifest, LONG_TIMEOUT).unwrap();
    let mut allocate_buffer = |byte_count| board.allocate(byte_count, 1, Access::Read);
    let [first, _, last] =
        [1088, (128 << 10) - 2 * 1088, 1088].map(|byte_count| allocate_buffer(byte_count).unwrap());
    assert!(allocate_buffer(1).is_err());

    let contents = [(0..=255).cycle().take(1087).collect(), vec![0x7E, 0x7D, 0x5E, 0x7D, 0x7D]];
    for (buffer, content) in [last, first].into_iter().zip(&contents) {
        board.upload(buffer, content).unwrap();
    }
    for (buffer, content) in [last, first].into_iter().zip(&contents) {
        let mut downloaded = vec![0; content.len()];
        board.download(buffer, &mut downloaded).unwrap();
        assert_eq!(&downloaded, content);
    }
    assert!(board.upload(first, &[0; 1089]).is_err());
}

/// A function that replaces one byte, and whether it also applies to every later byte.
type SerialFault = (fn(u8) -> Vec<u8>, bool);

const SERIAL_FAULTS: [SerialFault; 5] = [
    (|byte| vec![byte ^ 1], false),
    (|_| vec![], false),
    (|_| vec![0x7E], false),
    (|byte| vec![0x55, byte], false),
    (|_| vec![], true),
];

/// Applies `fault` to the byte at `fault_index` in `fault_direction`. Returns a counter of the
/// bytes that are sent in that direction.
fn inject_serial_fault(
    board: &SimulatedBoard,
    fault_direction: Direction,
    fault_index: usize,
    fault: SerialFault,
) -> Arc<AtomicUsize> {
    let (byte_count, (corrupt_byte, is_persistent)) = (Arc::new(AtomicUsize::new(0)), fault);
    let counter = byte_count.clone();
    board.set_interceptor(move |direction, byte| {
        match (direction == fault_direction).then(|| counter.fetch_add(1, Ordering::Relaxed)) {
            Some(index) if index == fault_index || (is_persistent && index > fault_index) => {
                corrupt_byte(byte)
            }
            _ => vec![byte],
        }
    });
    byte_count
}

#[test]
fn serial_fault_on_simulated_board_fails_only_one_batch() {
    let count_failed_batches = |direction, fault: SerialFault, seed| {
        let (project, mut rng) = (KernelProject::with_narrow_bus(), fastrand::Rng::with_seed(seed));
        let board = simulate_board(&project.kernel_directory());
        let filter = open_board_filter(&project, board.port(), REPLY_TIMEOUT);
        let (rows, other_rows) = (generate_random_rows(1, 12, 8), generate_random_rows(2, 9, 8));
        let byte_count = inject_serial_fault(&board, direction, usize::MAX, fault);
        filter_and_verify(&filter, &rows, Format::Indices).unwrap();

        // Escape sequences make the length of a transfer vary by a few bytes.
        let (transfer_bytes, mut error_count) = (byte_count.load(Ordering::Relaxed) - 8, 0);
        for _ in 0..select_test_size(2, 25) {
            inject_serial_fault(&board, direction, rng.usize(..transfer_bytes), fault);
            if let Err(error) = filter_and_verify(&filter, &rows, Format::Indices) {
                assert!(
                    !error.is_bad_input() && error.to_string().contains("timed out"),
                    "{error}"
                );
                error_count += 1;
            }
            board.set_interceptor(|_, byte| vec![byte]);
            filter_and_verify(&filter, &other_rows, Format::Bitmap).unwrap();
        }
        error_count
    };
    // The cases mostly wait for timeouts, so they run in parallel.
    let error_count: u64 = thread::scope(|scope| {
        let directions = [Direction::ToBoard, Direction::ToHost].into_iter();
        let cases =
            directions.flat_map(|direction| SERIAL_FAULTS.map(|fault| (direction, fault))).zip(0..);
        let threads = cases.map(|((direction, fault), seed)| {
            scope.spawn(move || count_failed_batches(direction, fault, seed))
        });
        threads.collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    // Some faults in a frame delimiter are harmless.
    assert!(error_count >= 8 * select_test_size(2, 25), "only {error_count} errors");
}

#[test]
fn bit_flip_to_or_from_simulated_board_is_detected() {
    let project = KernelProject::with_narrow_bus();
    let simulator = simulate_board(&project.kernel_directory());
    let mut board = Board::open(simulator.port(), &project.manifest, REPLY_TIMEOUT).unwrap();
    let (buffer, mut downloaded) = (board.allocate(64, 1, Access::Read).unwrap(), [0; 64]);
    board.upload(buffer, &[1; 64]).unwrap();

    inject_serial_fault(&simulator, Direction::ToBoard, 40, SERIAL_FAULTS[0]);
    assert!(board.upload(buffer, &[2; 64]).unwrap_err().to_string().contains("no reply within"));
    inject_serial_fault(&simulator, Direction::ToHost, 40, SERIAL_FAULTS[0]);
    assert!(
        board
            .download(buffer, &mut downloaded)
            .unwrap_err()
            .to_string()
            .contains("corrupt replies")
    );
    board.download(buffer, &mut downloaded).unwrap();
    assert_eq!(downloaded, [1; 64], "the corrupt write must not change the buffer");
}

#[test]
fn wait_on_simulated_board_fails_if_the_kernel_never_finishes() {
    let mut project = KernelProject::with_narrow_bus();
    let simulator = simulate_board(&project.kernel_directory());
    // This kernel never sets the done or idle bit in the status register of XRT's protocol.
    for (control, expected_message) in
        [(Control::Fletcher, "went idle"), (Control::Xrt, "after 50000 cycles")]
    {
        project.manifest.control = control;
        let mut board = Board::open(simulator.port(), &project.manifest, LONG_TIMEOUT).unwrap();
        assert!(
            board.wait(&Timeout::new(50_000)).unwrap_err().to_string().contains(expected_message)
        );
    }
}

#[test]
fn stale_reply_from_simulated_board_is_discarded() {
    let project = KernelProject::with_narrow_bus();
    let simulator = simulate_board(&project.kernel_directory());
    let mut board = Board::open(simulator.port(), &project.manifest, LONG_TIMEOUT).unwrap();
    let buffers = [1, 2].map(|byte| {
        let buffer = board.allocate(4, 1, Access::Read).unwrap();
        board.upload(buffer, &[byte; 4]).map(|()| buffer).unwrap()
    });
    // Inserts a copy of the previous reply before each reply.
    let (mut previous_reply, mut current_reply) = (Vec::new(), Vec::new());
    simulator.set_interceptor(move |direction, byte| {
        if direction == Direction::ToBoard {
            return vec![byte];
        }
        current_reply.push(byte);
        if byte != 0x7E {
            return vec![];
        }
        [
            std::mem::replace(&mut previous_reply, current_reply.clone()),
            std::mem::take(&mut current_reply),
        ]
        .concat()
    });
    for (buffer, byte) in buffers.into_iter().zip([1, 2]) {
        let mut downloaded = [0; 4];
        board.download(buffer, &mut downloaded).unwrap();
        assert_eq!(downloaded, [byte; 4]);
    }
}

#[test]
fn mismatched_busy_unresponsive_or_disconnected_simulated_board_is_an_error() {
    let project = KernelProject::with_narrow_bus();
    let board = simulate_board(&project.kernel_directory());
    let get_open_error = |manifest, timeout| {
        Board::open(board.port(), manifest, timeout)
            .err()
            .expect("expected `Board::open` to fail")
            .to_string()
    };
    let settings = Settings { bus_width: 32, control: Control::Xrt, ..Settings::default() };
    let other_kernel =
        Design::new(project.manifest.patterns().unwrap().query.clone(), settings).unwrap().render();
    let expected_message = format!("design {} is loaded", project.manifest.design_hash);
    assert!(get_open_error(other_kernel.manifest(), LONG_TIMEOUT).contains(&expected_message));

    board.set_interceptor(|_, _| vec![]);
    assert!(
        get_open_error(&project.manifest, Duration::from_millis(50))
            .contains("no reply within 50ms")
    );
    board.set_interceptor(|_, byte| vec![byte]);

    let filter = open_board_filter(&project, board.port(), LONG_TIMEOUT);
    assert!(get_open_error(&project.manifest, LONG_TIMEOUT).contains("is in use by another"));
    drop(board);
    let disconnect_time = Instant::now();
    assert!(
        !filter_and_verify(&filter, &generate_random_rows(1, 5, 8), Format::Bitmap)
            .unwrap_err()
            .is_bad_input()
    );
    assert!(disconnect_time.elapsed() < LONG_TIMEOUT);
}

#[test]
fn command_line_runs_a_wide_kernel_on_simulated_board() {
    let project = KernelProject::new(Settings::default());
    let board = simulate_board(&project.kernel_directory());
    assert_eq!(run_board_filter(&project, Some(board.port())).into_numbers(), [0, 4]);
    run_board_filter(&project, None)
        .assert_usage_error(&["--serial-port", "FLETCHGEN_SERIAL_PORT"]);
    run_board_filter(&project, Some(&project.directory.path("rows.arrow")))
        .assert_failure(&["cannot open"]);
}

#[test]
fn edited_kernel_is_rejected_if_wide_and_built_if_narrow() {
    let wide_project = KernelProject::new(Settings::default());
    wide_project.append_to_matcher("-- Edited.\n");
    wide_project
        .run_build("--target ulx3s --dry-run")
        .assert_usage_error(&["_matcher.vhd", "--bus-width 32"]);

    let narrow_project = KernelProject::with_narrow_bus();
    narrow_project.append_to_matcher("-- Edited.\n");
    let build = Build::new(&narrow_project.kernel_directory(), Target::Ulx3s).unwrap();
    build.configure(BuildScope::Kernel).unwrap();
    let sources = build.list_vhdl_files(BuildScope::Kernel).unwrap();
    assert!(sources.iter().any(|path| fs::read_to_string(path).unwrap().ends_with("-- Edited.\n")));
}

#[test]
fn timing_violation_produces_no_board_bitstream() {
    let project = KernelProject::with_narrow_bus();
    project.directory.write_fake_tool("yosys", FAKE_YOSYS);
    project
        .directory
        .write_fake_tool("ecppack", "#!/bin/sh\n[ \"$1\" = --version ] || cp \"$2\" \"$3\"\n");
    let build_with_fmax = |fmax_mhz, status| {
        let timing = format!(r#"{{"fmax": {{"clk": {{"achieved": {fmax_mhz}}}}}}}"#);
        let commands =
            format!("echo '{timing}' | tee kernel.timing.json >kernel.config; exit {status}");
        install_fake_nextpnr(&project, 9000, &commands);
        project.run_build("--target ulx3s --part kernel")
    };
    build_with_fmax(60, 0).assert_success();
    assert!(project.get_build_path("ulx3s/kernel.bit").exists());
    assert!(!project.read_build_file("ulx3s/kernel.sh").contains("--timing-allow-fail"));

    fs::remove_file(project.get_build_path("ulx3s/kernel.config")).unwrap();
    build_with_fmax(20, 1).assert_failure(&["misses its 25 MHz clock by 5.00 MHz"]);
    assert!(!project.get_build_path("ulx3s/kernel.bit").exists());
}

#[test]
#[ignore = "slow: make test-long"]
fn real_tools_build_a_board_bitstream() {
    let project = KernelProject::new(Settings::default());
    project.run_build("--target ulx3s").assert_success();
    let bitstream = fs::read(project.get_build_path("ulx3s/kernel.bit")).unwrap();
    assert!(String::from_utf8_lossy(&bitstream[..64]).contains("LFE5U-85F-6CABGA381"));
    let kernel = &project.read_build_json("ulx3s/report.json")["kernel"];
    assert!(kernel["block_rams"].as_u64() > Some(64) && kernel["fmax_mhz"].as_f64() > Some(25.0));
}

/// The kernel has a wide bus, and its status registers leave gaps between the argument addresses.
#[test]
fn custom_kernel_runs_on_simulated_board() {
    let directory = TestDirectory::new();
    let spec = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/kernels/sum/kernel.yaml");
    fletchgen::read_custom_spec(spec.as_ref())
        .unwrap()
        .unwrap()
        .generate(&directory.path("kernel"))
        .unwrap();
    let board = simulate_board(&directory.path("kernel"));

    let serial_port = Some(board.port().to_owned());
    let options =
        BackendOptions { backend: Backend::Ulx3s, serial_port, ..BackendOptions::default() };
    let accelerator = fletchgen::open_custom(&directory.path("kernel"), &options).unwrap();
    let numbers = create_record_batch([(
        "number",
        Arc::new(Int64Array::from_iter((0..30).map(|value| (value % 3 > 0).then_some(value)))) as _,
    )]);
    let report = accelerator
        .start(accelerator.job().queue("numbers", &numbers).unwrap())
        .unwrap()
        .wait(LONG_TIMEOUT)
        .unwrap();
    assert_eq!((report.result(), report.register("valid_count").unwrap()), (300, &20u8.into()));
}
