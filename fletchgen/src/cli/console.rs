//! The output and the diagnostics that several subcommands share.

use std::io::{self, Write};
use std::path::Path;

use fletchgen::{Error, Result};
use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::Manifest;

/// Writes `text` to standard output. A closed pipe, as with `head`, is not an error.
pub fn print_text(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|source| Error::from_write("standard output", source)),
    }
}

/// Returns the message of `error`, followed by a `= help:` line if the error has a remedy.
pub fn format_error(error: &Error) -> String {
    match error.help() {
        Some(help) => format!("{error}\n  = help: {help}"),
        None => error.to_string(),
    }
}

pub fn output_conflict_error(output_path: &Path) -> Error {
    let message =
        format!("this command already uses {} as an input or an output", output_path.display());
    let help = "write to another file, outside every input directory";
    Error::InvalidArgument(Diagnostic::new(message).with_help(help))
}

/// Warns if a generated source in `kernel_directory` was edited. The edited kernel is still built
/// or run, but its design hash no longer identifies its sources.
pub fn warn_if_edited(kernel_directory: &Path) {
    if let Ok(Some(source)) = Manifest::read(kernel_directory)
        .and_then(|manifest| manifest.find_edited_source(kernel_directory))
    {
        let source = source.display();
        eprintln!("warning: {source} has been edited, so the kernel may not match its manifest");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formatted_error_includes_help_if_present() {
        let create_diagnostic = || Diagnostic::new("cannot open card 0");
        assert_eq!(format_error(&Error::Build(create_diagnostic())), "cannot open card 0");
        let error =
            fletchgen_runtime::Error::Device(create_diagnostic().with_help("reset the card"));
        assert_eq!(format_error(&error.into()), "cannot open card 0\n  = help: reset the card");
    }
}
