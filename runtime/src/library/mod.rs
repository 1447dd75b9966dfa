//! A directory of built kernels, indexed by the canonical hash of their patterns and by target.
//!
//! Processes and machines can share a library without a lock. The name of an entry is derived from
//! its content, and one atomic rename adds or removes the entry.

mod entry;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub use self::entry::Entry;
pub(crate) use self::entry::log_warning;
use self::entry::{
    INDEX_FILE_NAME, LOADABLE_KEY, SIMULATOR_TARGET, build_name_and_index, compute_key, parse_name,
};
use crate::kernel::{Bitstream, KernelKind, Manifest, Report, is_inside_directory};
use crate::{Diagnostic, Error, Query, Result, card, environment};

/// A kernel library.
///
/// ```no_run
/// use fletchgen_runtime::library::Library;
/// use fletchgen_runtime::{Pattern, Query, Subject};
///
/// let library = Library::open(Some("kernels".into()));
/// library.add_kernel("timeout-kernel".as_ref())?;
/// let query = Query::any_of([Pattern::regex("timeout")], Subject::Text);
/// for entry in library.find_entries(&query)? {
///     entry.verify_files()?;
///     println!("{}: {}", entry.name, entry.describe_query());
/// }
/// # Ok::<(), fletchgen_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Library {
    /// `None` if no directory is specified and the user has no home directory.
    directory: Option<PathBuf>,
}

impl Library {
    /// Opens the library in `directory`. The default is `FLETCHGEN_LIBRARY` or, if that is unset,
    /// `fletchgen/library` in the user's data directory. A missing directory is an empty library.
    pub fn open(directory: Option<PathBuf>) -> Self {
        let directory = directory
            .or_else(|| environment::get_path("FLETCHGEN_LIBRARY"))
            .or_else(|| Some(dirs::data_dir()?.join("fletchgen/library")));
        Self { directory }
    }

    fn get_directory(&self) -> Result<&Path> {
        self.directory.as_deref().ok_or_else(|| {
            let diagnostic = Diagnostic::new("there is no home directory for the library");
            Error::InvalidArgument(diagnostic.with_help("set FLETCHGEN_LIBRARY"))
        })
    }

    /// Returns each entry, or the error from reading and verifying it, sorted by name.
    pub fn list_entries(&self) -> Result<Vec<Result<Entry>>> {
        Ok(self.list_names()?.iter().map(|name| self.read_verified_entry(name)).collect())
    }

    /// Returns the entries that support `query`: Parquet kernels last, fixed kernels first, and
    /// widest first. The caller must [verify](Entry::verify_files) their files. An unreadable entry
    /// is logged and skipped.
    pub fn find_entries(&self, query: &Query) -> Result<Vec<Entry>> {
        let names = self.list_names().inspect_err(log_warning).unwrap_or_default();
        let is_loadable = |name: &String| name.starts_with(LOADABLE_KEY);
        let key =
            if names.iter().all(is_loadable) { LOADABLE_KEY.into() } else { compute_key(query)? };
        let mut entries: Vec<_> = (names.iter())
            .filter(|name| is_loadable(name) || name.starts_with(&key))
            .filter_map(|name| self.read_entry(name).inspect_err(log_warning).ok())
            .filter(|entry| entry.manifest.check_query_compatibility(query).is_ok())
            .collect();
        entries.sort_by_key(|Entry { manifest, .. }| {
            let bank_count = match &manifest.kind {
                KernelKind::Loadable(loadable) => loadable.banks,
                KernelKind::Parquet { parquet } if parquet.is_loadable() => parquet.group_count,
                _ => u32::MAX,
            };
            Reverse((manifest.page_kernel().is_none(), bank_count, manifest.bytes_per_cycle))
        });
        Ok(entries)
    }

    /// Copies the filter kernel in `kernel_directory` into the library: one entry per card that it
    /// has been built for, or one entry for the simulators if there is none. The operation is
    /// idempotent, and it repairs a corrupt entry. Builds for hardware emulation are not copied.
    pub fn add_kernel(&self, kernel_directory: &Path) -> Result<Vec<Entry>> {
        let manifest = Manifest::read(kernel_directory)?;
        let reject_kernel = |reason: &str| {
            let message = format!("cannot add {}: {reason}", kernel_directory.display());
            Err(Error::InvalidArgument(message.into()))
        };
        manifest.check_host_interface()?;
        if manifest.matcher().is_none() {
            return reject_kernel("this is a custom kernel, and a library stores only filters");
        }
        if let Some(path) = manifest.find_edited_source(kernel_directory)? {
            let path = path.display();
            return reject_kernel(&format!("{path} has been edited, so its patterns are unknown"));
        }
        let source_files = manifest.sources.iter().map(String::as_str).chain([Manifest::FILE_NAME]);
        let source_files: Vec<_> = source_files.map(PathBuf::from).collect();

        let mut files_by_target = Vec::new();
        for directory in Bitstream::list_target_directories(kernel_directory) {
            card::check_xclbin(&directory, &manifest)?;
            let target = directory.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let mut artifacts =
                vec![Bitstream::read(&directory)?.file, Bitstream::FILE_NAME.into()];
            if directory.join(Report::FILE_NAME).exists() {
                artifacts.push(Report::FILE_NAME.into());
            }
            let artifacts =
                artifacts.iter().map(|file| Path::new("build").join(&target).join(file));
            let files = Vec::from_iter(source_files.iter().cloned().chain(artifacts));
            files_by_target.push((target.replace('.', "_"), files));
        }
        if files_by_target.is_empty() {
            files_by_target.push((SIMULATOR_TARGET.into(), source_files));
        }
        let mut all_files = files_by_target.iter().flat_map(|(_, files)| files);
        if let Some(path) = all_files.find(|path| !is_inside_directory(path)) {
            return reject_kernel(&format!("{} is outside the kernel directory", path.display()));
        }
        (files_by_target.iter())
            .map(|(target, files)| self.insert_entry(kernel_directory, &manifest, target, files))
            .collect()
    }

    /// Removes the only entry whose name starts with `prefix`, even if the entry is corrupt, and
    /// returns its name.
    pub fn remove_entry(&self, prefix: &str) -> Result<String> {
        let mut names = self.list_names()?;
        names.retain(|name| name.starts_with(prefix) && !prefix.is_empty());
        let message = match &names[..] {
            [name] => return self.delete_entry_directory(name).map(|()| name.clone()),
            [] => format!("{} has no entry {prefix:?}", self.get_directory()?.display()),
            _ => format!("the prefix {prefix:?} is ambiguous: it matches {}", names.join(", ")),
        };
        let help = "`fletchgen library list` shows the names";
        Err(Error::InvalidArgument(Diagnostic::new(message).with_help(help)))
    }

    /// Returns the sorted entry names. Any other file in the directory is ignored.
    fn list_names(&self) -> Result<Vec<String>> {
        let Some(directory) = &self.directory else { return Ok(Vec::new()) };
        let listing = match fs::read_dir(directory) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing.map_err(|error| Error::from_read(directory, error))?,
        };
        let names = listing.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let mut names: Vec<_> = names.filter(|name| parse_name(name).is_some()).collect();
        names.sort();
        Ok(names)
    }

    fn read_entry(&self, name: &str) -> Result<Entry> {
        Entry::read(self.get_directory()?, name)
    }

    fn read_verified_entry(&self, name: &str) -> Result<Entry> {
        self.read_entry(name).and_then(|entry| entry.verify_files().map(|()| entry))
    }

    fn insert_entry(
        &self,
        kernel_directory: &Path,
        manifest: &Manifest,
        target: &str,
        files: &[PathBuf],
    ) -> Result<Entry> {
        // A temporary directory is private, but its subdirectory has the default permissions.
        let temporary_directory = self.create_temporary_directory()?;
        let staging_directory = temporary_directory.path().join("entry");
        let mut file_digests = BTreeMap::new();
        for file in files {
            let source = kernel_directory.join(file);
            let bytes = fs::read(&source).map_err(|error| Error::from_read(&source, error))?;
            write_and_sync(&staging_directory.join(file), &bytes)?;
            file_digests.insert(file.clone(), Manifest::compute_digest(&bytes));
        }
        let (name, index) = build_name_and_index(manifest, target, file_digests)?;
        write_and_sync(&staging_directory.join(INDEX_FILE_NAME), &index)?;

        let destination = self.get_directory()?.join(&name);
        if destination.exists() && self.read_verified_entry(&name).is_err() {
            self.delete_entry_directory(&name)?;
        }
        // The rename fails if another process has added the same entry, which is not an error.
        match fs::rename(&staging_directory, &destination) {
            Ok(()) => self.read_entry(&name),
            Err(error) => {
                self.read_verified_entry(&name).map_err(|_| Error::from_write(&destination, error))
            }
        }
    }

    fn delete_entry_directory(&self, name: &str) -> Result<()> {
        let entry_directory = self.get_directory()?.join(name);
        let temporary_directory = self.create_temporary_directory()?;
        match fs::rename(&entry_directory, temporary_directory.path().join(name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(Error::from_write(entry_directory, error))
            }
            _ => Ok(()),
        }
    }

    fn create_temporary_directory(&self) -> Result<TempDir> {
        let directory = self.get_directory()?;
        fs::create_dir_all(directory)
            .and_then(|()| tempfile::Builder::new().prefix(".fletchgen").tempdir_in(directory))
            .map_err(|source| Error::from_write(directory, source))
    }
}

/// Writes and syncs a file, so that a crash cannot leave a renamed entry without its content.
fn write_and_sync(path: &Path, bytes: &[u8]) -> Result<()> {
    let write_file = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = fs::File::create(path)?;
        file.write_all(bytes)?;
        file.sync_all()
    };
    write_file().map_err(|source| Error::from_write(path, source))
}
