//! Embeds the text of Debian's fortune packages, so that a benchmark runs on any machine.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const FORTUNE_DIRECTORY: &str = "/usr/share/games/fortunes";
const CHINESE_FILES: [&str; 3] = ["chinese", "song100", "tang300"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={FORTUNE_DIRECTORY}");
    let (output_directory, directory) =
        (PathBuf::from(env::var_os("OUT_DIR").unwrap()), Path::new(FORTUNE_DIRECTORY));
    fs::write(
        output_directory.join("english"),
        read_fortunes(directory, |name| !CHINESE_FILES.contains(&name))?,
    )?;
    fs::write(output_directory.join("russian"), read_fortunes(&directory.join("ru"), |_| true)?)?;
    fs::write(
        output_directory.join("chinese"),
        read_fortunes(directory, |name| CHINESE_FILES.contains(&name))?,
    )
}

/// Concatenates the fortune files in `directory` that `is_included` accepts by name. A missing
/// directory is empty, so that the linters do not need the packages.
fn read_fortunes(directory: &Path, is_included: impl Fn(&str) -> bool) -> io::Result<String> {
    let paths = fs::read_dir(directory).into_iter().flatten().map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    let indexes =
        paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "dat"));
    let files = indexes.map(|index| index.with_extension(""));
    let has_included_name =
        |path: &PathBuf| path.file_name().and_then(|name| name.to_str()).is_some_and(&is_included);
    files.filter(has_included_name).map(|path| Ok(fs::read_to_string(path)? + "\n")).collect()
}
