//! `fletchgen completions`

use clap_complete::Shell;
use fletchgen::Result;

use super::console::print_text;

/// Print a shell completion script, as in `source <(fletchgen completions bash)`
#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

impl Args {
    pub fn run(self, mut command: clap::Command) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "fletchgen", &mut script);
        print_text(&String::from_utf8_lossy(&script))
    }
}
