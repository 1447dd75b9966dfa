//! `fletchgen library`

use std::path::PathBuf;

use fletchgen::Result;
use fletchgen_runtime::library::{Entry, Library};

use super::console::{format_error, print_text};

/// Manage the library in which queries look up built kernels by equivalent patterns
#[derive(clap::Args)]
pub struct Args {
    /// The library directory, which machines can share [default: fletchgen/library in the user's
    /// data directory]
    #[arg(long = "library", value_name = "DIR", env = "FLETCHGEN_LIBRARY", global = true)]
    library_directory: Option<PathBuf>,

    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add kernels: one entry per card target that a kernel was built for, or one for simulators if
    /// it has no build
    Add {
        /// The kernel directories, as written by `generate`
        #[arg(value_name = "DIR", required = true)]
        kernel_directories: Vec<PathBuf>,
    },
    /// List the entries, and warn about corrupt entries
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove entries
    Remove {
        /// The entry names that `list` prints, or unique prefixes of them
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
}

impl Args {
    pub fn run(self) -> Result<()> {
        let library = Library::open(self.library_directory);
        match self.action {
            Action::Add { kernel_directories } => {
                kernel_directories.iter().try_for_each(|directory| {
                    (library.add_kernel(directory)?.iter())
                        .try_for_each(|entry| print_text(&format!("Added {}", format_entry(entry))))
                })
            }
            Action::List { json } => print_entries(&library, json),
            Action::Remove { names } => names.iter().try_for_each(|name| {
                print_text(&format!("Removed {}\n", library.remove_entry(name)?))
            }),
        }
    }
}

fn print_entries(library: &Library, as_json: bool) -> Result<()> {
    let valid_entries = library.list_entries()?.into_iter().filter_map(|entry| {
        entry.map_err(|error| log::warn!("{}", format_error(&error.into()))).ok()
    });
    if !as_json {
        return print_text(&valid_entries.map(|entry| format_entry(&entry)).collect::<String>());
    }
    let objects = valid_entries.map(|entry| {
        let (directory, description) = (entry.directory.to_string_lossy(), entry.describe_query());
        let (name, target, manifest) = (&entry.name, &entry.target, &entry.manifest);
        let (design_hash, bytes_per_cycle) = (&manifest.design_hash, manifest.bytes_per_cycle);
        serde_json::json!({
            "name": name,
            "target": target,
            "folder": directory,
            "design_hash": design_hash,
            "bytes_per_cycle": bytes_per_cycle,
            "answers": description,
        })
    });
    print_text(&format!("{:#}\n", serde_json::Value::from_iter(objects)))
}

/// Formats `entry` as one line. Control characters in its patterns are escaped.
fn format_entry(entry: &Entry) -> String {
    let escape_control = |character: char| match character.is_control() {
        true => character.escape_default().to_string(),
        false => character.into(),
    };
    let description: String = entry.describe_query().chars().map(escape_control).collect();
    format!("{}  {} bytes per cycle  {description}\n", entry.name, entry.manifest.bytes_per_cycle)
}
