//! Expands directories into files, with the keys of their hive partitions.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode;
use walkdir::{DirEntry, WalkDir};

use crate::{Error, FileResult, Result};

/// The directory name that Hive, Spark and pyarrow use for a null partition value.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// One file of a dataset.
#[derive(Clone, Debug)]
pub struct DataFile {
    /// The path, or `-` for standard input.
    pub path: PathBuf,
    /// The keys and values of the `key=value` directories between the dataset's root and the file.
    pub partitions: Vec<(String, Option<String>)>,
}

impl DataFile {
    pub(crate) fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), partitions: Vec::new() }
    }

    pub(crate) fn is_stdin(&self) -> bool {
        self.path.as_os_str() == "-"
    }

    /// Returns whether the file can be read only once.
    pub fn is_pipe(&self) -> bool {
        self.is_stdin() || self.path.metadata().is_ok_and(|metadata| !metadata.is_file())
    }
}

/// Lists the files of `paths` in order. A directory is listed recursively, sorted by name.
pub fn list_files(paths: &[PathBuf]) -> Result<Vec<DataFile>> {
    let mut files = Vec::new();
    for path in paths {
        let file = DataFile::new(path);
        if !file.is_stdin() && path.is_dir() {
            let to_error = |source| Error::Input { file: path.display().to_string(), source };
            files.extend(list_directory(path).map_err(to_error)?);
        } else {
            files.push(file);
        }
    }
    Ok(files)
}

fn list_directory(root: &Path) -> FileResult<Vec<DataFile>> {
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !matches!(entry.file_name().as_encoded_bytes(), [b'_' | b'.', ..])
    };
    let mut entries = Vec::new();
    for entry in WalkDir::new(root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_visible)
    {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => check_transaction_log(entry.path())?,
            Ok(entry) => entries.extend(entry.file_type().is_file().then_some(entry)),
            Err(error) => match error.io_error().zip(error.path()) {
                // A dangling link has no rows.
                Some((cause, path)) if cause.kind() == ErrorKind::NotFound && path.is_symlink() => {
                }
                Some((cause, path)) => return Err(format!("{}: {cause}", path.display()).into()),
                None => return Err(error.into()),
            },
        }
    }
    remove_duplicate_links(&mut entries);
    if entries.is_empty() {
        return Err("directory has no file whose name starts without _ or .".into());
    }
    let files = entries.into_iter().map(|entry| {
        let partitions = parse_partitions(entry.path().strip_prefix(root)?)?;
        Ok(DataFile { path: entry.into_path(), partitions })
    });
    files.collect()
}

/// Removes links such as `current.log` whose target is also among `entries`.
fn remove_duplicate_links(entries: &mut Vec<DirEntry>) {
    if entries.iter().any(DirEntry::path_is_symlink) {
        let files = entries.iter().filter(|entry| !entry.path_is_symlink());
        let mut targets =
            HashSet::<_>::from_iter(files.filter_map(|entry| entry.path().canonicalize().ok()));
        entries.retain(|entry| {
            !entry.path_is_symlink()
                || entry.path().canonicalize().map_or(true, |target| targets.insert(target))
        });
    }
}

fn parse_partitions(relative_path: &Path) -> FileResult<Vec<(String, Option<String>)>> {
    let decode_text = |text| percent_decode(text).decode_utf8().map(String::from);
    let mut partitions: Vec<(String, _)> = Vec::new();
    for directory in relative_path.parent().into_iter().flatten() {
        let name = directory.as_encoded_bytes();
        let Some(offset @ 1..) = memchr::memchr(b'=', name) else { continue };
        let (Ok(key), Ok(value)) = (decode_text(&name[..offset]), decode_text(&name[offset + 1..]))
        else {
            return Err(format!("partition {} is not valid UTF-8", directory.display()).into());
        };
        if partitions.iter().any(|(outer_key, _)| *outer_key == key) {
            let path = relative_path.display();
            return Err(format!("partition key {key:?} occurs twice in {path}").into());
        }
        partitions.push((key, (value != NULL_PARTITION).then_some(value)));
    }
    Ok(partitions)
}

/// Rejects a Delta Lake table whose directory may still contain rows that its log has deleted.
fn check_transaction_log(root: &Path) -> FileResult<()> {
    for entry in root.join("_delta_log").read_dir().into_iter().flatten() {
        let path = entry?.path();
        let may_remove_files = match path.extension().and_then(|extension| extension.to_str()) {
            Some("json") => {
                memchr::memmem::find(&std::fs::read(&path)?, br#"{"remove":"#).is_some()
            }
            extension => extension == Some("parquet"),
        };
        if may_remove_files {
            return Err(format!(
                "{} is a Delta Lake table, which retains the files of deleted and updated rows; \
                 specify the paths of its current files",
                root.display()
            )
            .into());
        }
    }
    Ok(())
}
