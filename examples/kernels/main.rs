//! Generates each example kernel, runs it in Verilator, and checks it against arrow-rs.
//!
//! `cargo run -p fletchgen-example-kernels [NAME]...`

#[path = "kmeans/host.rs"]
mod kmeans;
#[path = "q6/host.rs"]
mod q6;
#[path = "spell/host.rs"]
mod spell;
#[path = "sum/host.rs"]
mod sum;
#[path = "thesis/host.rs"]
mod thesis;

use std::fmt::Debug;
use std::path::Path;
use std::time::Duration;

use fletchgen::{Backend, BackendOptions};
use fletchgen_features as _;
use fletchgen_runtime::custom::{Accelerator, Report};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type HostProgram = fn(&Accelerator) -> Result<Report>;

const TIMEOUT: Duration = Duration::from_secs(300);
const EXAMPLES: [(&str, HostProgram); 5] = [
    ("sum", sum::run),
    ("spell", spell::run),
    ("thesis", thesis::run),
    ("q6", q6::run),
    ("kmeans", kmeans::run),
];

fn main() -> Result<()> {
    let mut names: Vec<_> = std::env::args().skip(1).collect();
    if names.is_empty() {
        names.extend(EXAMPLES.map(|(name, _)| name.to_owned()));
    }
    for name in names {
        let (_, run_host) = EXAMPLES
            .iter()
            .find(|(example_name, _)| *example_name == name)
            .ok_or(format!("unknown example {name:?}"))?;
        let spec_path = Path::new(env!("CARGO_MANIFEST_DIR")).join(&name).join("kernel.yaml");
        let kernel_directory = tempfile::tempdir()?;
        fletchgen::read_custom_spec(&spec_path)?
            .ok_or("the spec has no batches")?
            .generate(kernel_directory.path())?;

        let options = BackendOptions { backend: Backend::Sim, ..BackendOptions::default() };
        let report = run_host(&fletchgen::open_custom(kernel_directory.path(), &options)?)?;
        println!(
            "{name}: the result equals that of arrow-rs, in {} simulated cycles",
            report.cycle_count().unwrap_or(0)
        );
        println!("{}", report.profile());
    }
    Ok(())
}

/// Returns an error if the kernel's result, `actual`, differs from that of arrow-rs, `expected`.
fn check_equal<T: PartialEq + Debug>(actual: T, expected: T) -> Result<()> {
    if actual != expected {
        return Err(
            format!("the kernel returned {actual:?}, but arrow-rs returned {expected:?}").into()
        );
    }
    Ok(())
}
