//! Writes a kernel's files without overwriting files that were not generated or were edited.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use fletchgen_runtime::Diagnostic;
use fletchgen_runtime::kernel::{Manifest, is_inside_directory};

use super::{File, Kernel, Ownership};
use crate::{Error, Result};

impl Kernel {
    /// Writes the kernel into `directory`, and replaces the kernel that it contains, if any.
    ///
    /// A file is replaced or removed only if the previous manifest lists it with its current
    /// digest.
    ///
    /// # Errors
    ///
    /// Fails without writing anything if any other file would be overwritten. Also fails if a file
    /// cannot be written.
    pub fn write(&self, directory: &Path) -> Result<()> {
        let old_digests = read_generated_digests(directory)?;
        let is_unmodified = |path: &str, bytes: &[u8]| {
            old_digests.get(path) == Some(&Manifest::compute_digest(bytes))
        };
        let should_write = |file: &&File| {
            file.ownership == Ownership::Generated || !directory.join(&file.path).exists()
        };
        let pending_files: Vec<_> = self.files.iter().filter(should_write).collect();
        for File { path, text, .. } in &pending_files {
            match fs::read(directory.join(path)) {
                Ok(bytes) if bytes == *text || is_unmodified(path, &bytes) => {}
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Ok(_) if old_digests.contains_key(path) => {
                    let cause = "the file has been edited since it was generated";
                    return Err(overwrite_error(&directory.join(path), cause));
                }
                Ok(_) => {
                    return Err(overwrite_error(
                        &directory.join(path),
                        "fletchgen did not generate the file",
                    ));
                }
                Err(cause) => return Err(overwrite_error(&directory.join(path), cause)),
            }
        }

        // A write is much more likely to fail than a rename, so all files are staged first.
        let is_new_directory = !directory.exists();
        let staging_parent =
            if is_new_directory { directory.parent().unwrap_or(directory) } else { directory };
        fs::create_dir_all(staging_parent)
            .map_err(|source| Error::from_write(staging_parent, source))?;
        let temporary_directory = tempfile::Builder::new()
            .prefix(".fletchgen")
            .tempdir_in(staging_parent)
            .map_err(|source| Error::from_write(directory, source))?;
        let staging_directory = temporary_directory.path().join("kernel");
        for File { path, text, .. } in &pending_files {
            write_with_parents(&staging_directory.join(path), |path| fs::write(path, text))
                .map_err(|source| Error::from_write(directory.join(path), source))?;
        }
        if is_new_directory {
            return fs::rename(staging_directory, directory)
                .map_err(|source| Error::from_write(directory, source));
        }
        for File { path, .. } in &pending_files {
            write_with_parents(&directory.join(path), |destination| {
                fs::rename(staging_directory.join(path), destination)
            })
            .map_err(|source| Error::from_write(directory.join(path), source))?;
        }
        for path in
            old_digests.keys().filter(|path| self.files.iter().all(|file| file.path != **path))
        {
            if fs::read(directory.join(path)).is_ok_and(|bytes| is_unmodified(path, &bytes)) {
                fs::remove_file(directory.join(path))
                    .map_err(|source| Error::from_write(directory.join(path), source))?;
            }
        }
        Ok(())
    }
}

/// Returns the recorded digest of each file that was generated into `directory`, by path.
fn read_generated_digests(directory: &Path) -> Result<BTreeMap<String, String>> {
    let Ok(Manifest { mut files, .. }) = Manifest::read(directory) else {
        return Ok(BTreeMap::new());
    };
    files.retain(|path, _| is_inside_directory(Path::new(path)));
    let path = directory.join(Manifest::FILE_NAME);
    files.insert(
        Manifest::FILE_NAME.into(),
        Manifest::compute_digest(
            &fs::read(&path).map_err(|source| Error::from_read(&path, source))?,
        ),
    );
    Ok(files)
}

fn write_with_parents(
    path: &Path,
    write_file: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    write_file(path)
}

fn overwrite_error(
    path: &Path,
    cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
) -> Error {
    let diagnostic = Diagnostic::new(format!("will not overwrite {}", path.display()));
    let help = "move the file, or choose another output directory";
    Error::InvalidArgument(diagnostic.with_source(cause).with_help(help))
}
