//! A cache of directories that are built once. Threads and processes may share it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::kernel::Manifest;
use crate::{Diagnostic, Error, Result, environment};

/// Returns the cache directory: `FLETCHGEN_CACHE`, or `fletchgen` in the user's cache directory.
pub fn get_root() -> Result<PathBuf> {
    let root = environment::get_path("FLETCHGEN_CACHE")
        .or_else(|| Some(dirs::cache_dir()?.join("fletchgen")));
    let root = root.ok_or_else(|| {
        Error::Device(
            Diagnostic::new("there is no home directory for the cache")
                .with_help("set FLETCHGEN_CACHE"),
        )
    })?;
    std::path::absolute(&root).map_err(|source| Error::from_write(&root, source))
}

/// Returns the directory for `key` in the cache's subdirectory `kind`. On a miss, `build` fills a
/// temporary directory, which enters the cache only if `build` succeeds.
pub fn get_or_build(
    kind: &str,
    key: &[u8],
    build: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let parent = get_root()?.join(kind);
    let directory = parent.join(&Manifest::compute_digest(key)[..32]);
    if directory.is_dir() {
        return Ok(directory);
    }
    let to_write_error = |source| Error::from_write(&parent, source);
    fs::create_dir_all(&parent).map_err(to_write_error)?;
    let lock = File::create(directory.with_extension("lock")).map_err(to_write_error)?;
    lock.lock().map_err(to_write_error)?;
    if !directory.is_dir() {
        let temporary_directory = tempfile::tempdir_in(&parent).map_err(to_write_error)?;
        build(temporary_directory.path())?;
        fs::rename(temporary_directory.path(), &directory).map_err(to_write_error)?;
    }
    Ok(directory)
}
