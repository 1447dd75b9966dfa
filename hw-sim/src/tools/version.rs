//! The version numbers of external programs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

/// The versions that this process has read, by the path and the modification time of the program.
/// Running `verilator --version` takes longer than opening a compiled model.
static VERSIONS: Mutex<BTreeMap<(PathBuf, SystemTime), String>> = Mutex::new(BTreeMap::new());

/// Returns the version that `program` prints for `flag`, or `None` if it cannot be run. The program
/// is run again only after it has been modified.
pub(super) fn get_version(program: &Path, flag: &str) -> Option<String> {
    let key = (program.to_owned(), program.metadata().ok()?.modified().ok()?);
    let lock_versions = || VERSIONS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(version) = lock_versions().get(&key) {
        return Some(version.clone());
    }
    let output = Command::new(program).arg(flag).output().ok()?;
    let banner = [output.stdout, output.stderr].join(&b' ');
    let version = parse_version(&String::from_utf8_lossy(&banner)).to_owned();
    if output.status.success() {
        lock_versions().insert(key, version.clone());
    }
    Some(version)
}

fn parse_version(banner: &str) -> &str {
    let words = banner.split_whitespace();
    let mut words = words.map(|word| word.trim_start_matches("nextpnr-").trim_start_matches('v'));
    let is_version = |word: &&str| {
        word.starts_with(|character: char| character.is_ascii_digit()) && word.contains('.')
    };
    words.find(is_version).unwrap_or("unknown").trim_end_matches(')')
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn program_is_run_again_only_after_it_is_modified() {
        let directory = tempfile::tempdir().unwrap();
        let program = directory.path().join("tool");
        // The minor version is the number of times that the script has run.
        fs::write(&program, "#!/bin/sh\necho >>\"$0.log\"\necho Tool v5.$(wc -l <\"$0.log\")\n")
            .unwrap();
        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        assert_eq!(get_version(&program, "--version").unwrap(), "5.1");
        assert_eq!(get_version(&program, "--version").unwrap(), "5.1");
        File::open(&program).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert_eq!(get_version(&program, "--version").unwrap(), "5.2");
    }
}
