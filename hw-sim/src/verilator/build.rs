//! Compiles a kernel's netlist into a shared library, and caches the result.

use std::path::{Path, PathBuf};
use std::{fs, io};

use fletchgen_runtime::{Result, cache};

use crate::ghdl::Sources;
use crate::map_write_error;
use crate::pins::WRAPPER_ENTITY;
use crate::tools::{self, CXX, GHDL, MAKE, VERILATOR};

const MODEL_SOURCE: &str = include_str!("../harness/model.cpp");
pub(super) const LIBRARY_FILE_NAME: &str = "model.so";

/// GHDL's netlist uses SystemVerilog keywords as identifiers, and triggers many lint warnings.
const VERILATOR_FLAGS: &str = "--cc --exe --prefix Vmodel --Mdir . --default-language 1364-2005 \
    -Wno-fatal -Wno-lint -Wno-style --no-timing --x-assign unique --x-initial unique \
    --output-split-cfuncs 1000 -CFLAGS -fPIC -CFLAGS -fvisibility=hidden -LDFLAGS -shared";
const MAKE_FLAGS: &str = "-f Vmodel.mk OPT_FAST=-O1 OPT_GLOBAL=-O1 VM_PARALLEL_BUILDS=1";

/// The minimum size of a translation unit. Below it, an additional compiler job is not faster.
const MIN_UNIT_BYTES: u64 = 1 << 20;

/// Returns the cache directory that contains the compiled model. The key includes the content of
/// `sources`, so an edit triggers a rebuild.
pub(super) fn build_model(sources: &Sources, is_traced: bool) -> Result<PathBuf> {
    let (ghdl, verilator) = (GHDL.require_installation()?, VERILATOR.require_installation()?);
    let flags = format!("{VERILATOR_FLAGS} {}", if is_traced { "--trace" } else { "" });
    let build_config = [
        &ghdl.version,
        &verilator.version,
        std::env::consts::ARCH,
        &flags,
        MAKE_FLAGS,
        MODEL_SOURCE,
    ]
    .join("\n");
    let key = sources.contents().chain([build_config.as_bytes()]).collect::<Vec<_>>().concat();

    cache::get_or_build("verilator", &key, |directory| {
        let (make, _) = (MAKE.require_installation()?, CXX.require_installation()?);
        // Make does not support paths with spaces, which the cache path may contain.
        let build_directory =
            tempfile::tempdir().map_err(map_write_error(&std::env::temp_dir()))?;
        let build_directory = build_directory.path();
        fs::write(build_directory.join("netlist.v"), sources.synthesize(WRAPPER_ENTITY)?)
            .map_err(map_write_error(build_directory))?;
        fs::write(build_directory.join("model.cpp"), MODEL_SOURCE)
            .map_err(map_write_error(build_directory))?;
        let files =
            ["--top-module", WRAPPER_ENTITY, "-o", LIBRARY_FILE_NAME, "netlist.v", "model.cpp"];
        tools::run_command(
            verilator.create_command(build_directory).args(flags.split_whitespace()).args(files),
        )?;

        let job_count = std::thread::available_parallelism().map_or(1, usize::from);
        let units = merge_translation_units(build_directory, job_count)
            .map_err(map_write_error(build_directory))?;
        let compile_model = || {
            let mut command = make.create_command(build_directory);
            tools::run_command(
                command
                    .env_remove("MAKEFLAGS")
                    .args(MAKE_FLAGS.split_whitespace())
                    .args(&units)
                    .arg(format!("-j{job_count}")),
            )
        };
        // Verilator's runtime library is identical for every model and takes as long to compile as
        // a small model, so it is cached separately.
        let runtime_directory =
            cache::get_or_build("verilator", build_config.as_bytes(), |runtime_directory| {
                compile_model()?;
                copy_files(build_directory, runtime_directory, |name| {
                    name.starts_with("verilated") && name.ends_with(".o")
                })
            })?;
        if !build_directory.join(LIBRARY_FILE_NAME).exists() {
            copy_files(&runtime_directory, build_directory, |_| true)?;
            compile_model()?;
        }
        copy_files(build_directory, directory, |name| name == LIBRARY_FILE_NAME)
    })
}

/// Merges Verilator's C++ files into at most `job_count` translation units per Make variable, and
/// returns the variable assignments. Otherwise, recompiling the headers for each file dominates the
/// build time.
fn merge_translation_units(directory: &Path, job_count: usize) -> io::Result<[String; 2]> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with("Vmodel") && name.ends_with(".cpp") {
            sources.push((name, entry.metadata()?.len()));
        }
    }
    sources.sort();
    let is_cold =
        |name: &str| ["__Slow", "__Syms", "__ConstPool"].iter().any(|marker| name.contains(marker));
    let (slow, fast): (Vec<_>, Vec<_>) = sources.iter().partition(|(name, _)| is_cold(name));

    let merge_files = |variable: &str, sources: Vec<&(String, u64)>| {
        let byte_count: u64 = sources.iter().map(|(_, byte_count)| byte_count).sum();
        let unit_count = (byte_count / MIN_UNIT_BYTES).clamp(1, job_count as u64) as usize;
        let mut assignment = format!("{variable}=");
        for unit_index in 0..unit_count {
            let unit_sources = sources.iter().skip(unit_index).step_by(unit_count);
            let text =
                String::from_iter(unit_sources.map(|(name, _)| format!("#include \"{name}\"\n")));
            fs::write(directory.join(format!("{variable}_{unit_index}.cpp")), text)?;
            assignment += &format!(" {variable}_{unit_index}");
        }
        io::Result::Ok(assignment)
    };
    Ok([merge_files("VM_FAST", fast)?, merge_files("VM_SLOW", slow)?])
}

fn copy_files(source: &Path, destination: &Path, should_copy: fn(&str) -> bool) -> Result<()> {
    let result = fs::read_dir(source).and_then(|mut entries| {
        entries.try_for_each(|entry| match entry?.file_name() {
            name if name.to_str().is_some_and(should_copy) => {
                fs::copy(source.join(&name), destination.join(&name)).map(drop)
            }
            _ => Ok(()),
        })
    });
    result.map_err(map_write_error(destination))
}
