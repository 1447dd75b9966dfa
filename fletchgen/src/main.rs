//! The `fletchgen` command.

mod cli;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    // An empty environment variable is treated as unset, as in the Python package.
    for (name, value) in std::env::vars_os() {
        if value.is_empty() && name.as_encoded_bytes().starts_with(b"FLETCHGEN_") {
            // SAFETY: no other thread has been spawned, so none can access the environment.
            unsafe { std::env::remove_var(name) };
        }
    }
    // The scan reports a decoder's panic as a corrupt file, so the panic message is redundant.
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| {
        if !fletchgen_scan::is_decoder_panic() {
            default_hook(info);
        }
    }));
    env_logger::Builder::new()
        .filter_module("fletchgen", log::LevelFilter::Warn)
        .format(|formatter, record| writeln!(formatter, "warning: {}", record.args()))
        .init();
    match cli::Command::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", cli::format_error(&error));
            ExitCode::from(if error.is_bad_input() { 2 } else { 1 })
        }
    }
}
