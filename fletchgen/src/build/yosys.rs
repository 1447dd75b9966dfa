//! The first two steps of every open-source flow: GHDL converts VHDL to Verilog, and Yosys
//! synthesizes a netlist.

use fletchgen_sim::tools::{GHDL, get_ghdl_synthesis_arguments};

use super::job::Job;
use super::plan::{Plan, VhdlFile};
use super::step::Step;
use super::tools::YOSYS;

/// Adds the steps that synthesize the VHDL files of `plan`. The Yosys `script` must read `SCOPE.v`
/// and write `SCOPE.json`.
pub(super) fn add_synthesis(job: &Job, plan: &mut Plan, top: &str, script: String) {
    let verilog_file = job.format_file_name("v");
    let script_file = plan.add_file(job.format_file_name("ys"), script);
    let elaborate_step = Step::new(job, "elaborate", GHDL)
        .with_arguments(get_ghdl_synthesis_arguments())
        .with_arguments(list_file_arguments(plan.vhdl_files()))
        .with_arguments(["-e", top])
        .with_inputs(plan.list_vhdl_paths())
        .with_stdout_file(&verilog_file);
    plan.add_step(elaborate_step);
    let synthesize_step = Step::new(job, "synthesize", YOSYS)
        .with_arguments(["-s", &script_file])
        .with_inputs([script_file, verilog_file])
        .with_outputs([job.format_file_name("json")]);
    plan.add_step(synthesize_step);
}

/// Returns GHDL's arguments for `files`. `--work` sets the library of the files that follow it. The
/// last file contains the top level, which is always in `work`.
fn list_file_arguments(files: &[VhdlFile]) -> Vec<String> {
    let (mut arguments, mut current_library) = (Vec::new(), "work");
    for file in files {
        let library = file.library.as_deref().unwrap_or("work");
        if library != current_library {
            arguments.push(format!("--work={library}"));
            current_library = library;
        }
        arguments.push(file.path.clone());
    }
    arguments
}
