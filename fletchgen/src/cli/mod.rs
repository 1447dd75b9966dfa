//! The command line: one module per subcommand, and one per shared group of flags.

mod backend;
mod bench;
mod build;
mod completions;
mod console;
mod doctor;
mod estimate;
mod explain;
mod filter;
mod generate;
mod library;
mod parsers;
mod patterns;
mod run;
mod settings;
mod stats;
mod summary;

use clap::CommandFactory;
use fletchgen::Result;

pub use self::console::format_error;

/// Regex filters for Arrow columns on FPGAs, GPUs and CPUs, and Arrow interfaces for custom VHDL
/// kernels.
#[derive(clap::Parser)]
#[command(name = "fletchgen", version)]
pub enum Command {
    Generate(generate::Args),
    Filter(filter::Args),
    Run(run::Args),
    Build(build::Args),
    Explain(explain::Args),
    Library(library::Args),
    Bench(bench::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Generate(args) => args.run(),
            Self::Filter(args) => args.run(),
            Self::Run(args) => args.run(),
            Self::Build(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Library(args) => args.run(),
            Self::Bench(args) => args.run(),
            Self::Doctor(args) => args.run(),
            Self::Completions(args) => args.run(Self::command()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn argument_definitions_are_consistent() {
        Command::command().debug_assert();
    }
}
