//! Output that is written atomically, and that by default replaces only an empty file or an earlier
//! output.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use same_file::Handle;
use sha2::{Digest, Sha256};

use crate::compression::{Compression, Compressor};
use crate::{Error, Result};

const BUFFER_BYTES: usize = 128 << 10;

/// A file that appears on [`commit`](Self::commit), or a stream that is written immediately.
pub struct Output {
    name: PathBuf,
    writer: Compressor<BufWriter<Box<dyn Write + Send>>>,
    pending_file: Option<PendingFile>,
    /// The last write error. It is retained because encoders convert I/O errors to text.
    failure: Option<io::Error>,
}

struct PendingFile {
    path: PathBuf,
    /// An unnamed file in the directory of `path`, so that a killed process leaves no file.
    temporary_file: File,
    force: bool,
}

impl Output {
    /// Returns standard output.
    pub fn stdout() -> Self {
        let writer = Compressor::None(create_buffer(io::stdout()));
        Self { name: "standard output".into(), writer, pending_file: None, failure: None }
    }

    /// Prepares to write `path`, or standard output for `-`. A `.gz` or `.zst` suffix compresses.
    ///
    /// Unless `force` is set, an existing file must be empty or an unchanged output to that path.
    pub fn create(path: &Path, force: bool) -> Result<Self> {
        let reject_path =
            |reason| Err(Error::InvalidArgument(format!("{} {reason}", path.display())));
        let to_error = |source| Error::from_write(path, source);
        let (file, pending_file) = match path.metadata() {
            _ if path == "-" => return Ok(Self::stdout()),
            Ok(metadata) if metadata.is_dir() => return reject_path("is a directory; name a file"),
            Ok(metadata) if !metadata.is_file() => (File::options().write(true).open(path), None),
            _ => {
                let Some(path) = resolve_path(path) else {
                    return reject_path("is in a directory that does not exist");
                };
                let temporary_file =
                    tempfile::tempfile_in(get_directory(&path)).map_err(to_error)?;
                (temporary_file.try_clone(), Some(PendingFile { path, temporary_file, force }))
            }
        };
        pending_file.iter().try_for_each(|file| file.check_replaceable(path))?;
        let buffer = create_buffer(file.map_err(to_error)?);
        let writer = Compressor::new(Compression::from_path(path), buffer).map_err(to_error)?;
        Ok(Self { name: path.into(), writer, pending_file, failure: None })
    }

    /// Returns the error of a failed write, if there was one.
    pub fn take_failure(&mut self) -> Option<Error> {
        self.failure.take().map(|source| Error::from_write(&self.name, source))
    }

    /// Flushes the output, and atomically moves a pending file to its path.
    pub fn commit(self) -> Result<()> {
        let to_error = |source| Error::from_write(&self.name, source);
        self.writer.finish().and_then(|mut buffer| buffer.flush()).map_err(to_error)?;
        let Some(file) = self.pending_file else { return Ok(()) };
        file.check_replaceable(&self.name)?;
        file.persist().map_err(to_error)
    }

    fn record_failure<T>(&mut self, result: io::Result<T>) -> io::Result<T> {
        result.map_err(|error| self.failure.insert(error).kind().into())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = self.writer.write_all(bytes);
        self.record_failure(result).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.writer.flush();
        self.record_failure(result)
    }
}

fn create_buffer(output: impl Write + Send + 'static) -> BufWriter<Box<dyn Write + Send>> {
    BufWriter::with_capacity(BUFFER_BYTES, Box::new(output))
}

impl PendingFile {
    /// `name` is the path as the user specified it.
    fn check_replaceable(&self, name: &Path) -> Result<()> {
        let Ok(metadata) = self.path.metadata() else { return Ok(()) };
        let has_marker = |time| time == self.add_output_marker(time, metadata.len());
        if self.force || metadata.len() == 0 || metadata.modified().is_ok_and(has_marker) {
            return Ok(());
        }
        Err(Error::InvalidArgument(format!(
            "{} exists, and is not an unchanged fletchgen output of that name; choose another \
             name, or replace it with --force",
            name.display()
        )))
    }

    fn persist(mut self) -> io::Result<()> {
        let directory = get_directory(&self.path);
        let mut builder = tempfile::Builder::new();
        let builder = builder.prefix(".fletchgen");
        let named_file =
            match builder.make_in(directory, |path| link_file(&self.temporary_file, path)) {
                Ok(linked_file) => linked_file,
                Err(_) => {
                    let mut copy = builder.make_in(directory, |path| File::create_new(path))?;
                    self.temporary_file.rewind()?;
                    io::copy(&mut self.temporary_file, copy.as_file_mut()).map(|_| copy)?
                }
            };
        if let Ok(replaced) = self.path.metadata() {
            named_file.as_file().set_permissions(replaced.permissions())?;
        }
        let time = self.add_output_marker(SystemTime::now(), self.temporary_file.metadata()?.len());
        // Without the marker the content is still correct, and replacing the file needs --force.
        let _ = named_file.as_file().set_modified(time);
        named_file.persist(&self.path)?;
        Ok(())
    }

    /// Replaces the sub-millisecond digits of `time` by a hash of its milliseconds, `file_size`
    /// and the path.
    ///
    /// A modification time of this form identifies an output with no record elsewhere. Writing,
    /// renaming or copying the file invalidates it. Another file has it with probability 10^-6.
    fn add_output_marker(&self, time: SystemTime, file_size: u64) -> SystemTime {
        let millis = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        let hash = Sha256::digest(format!("fletchgen {millis} {file_size} {:?}", self.path));
        let nanos = u32::from_le_bytes([hash[0], hash[1], hash[2], hash[3]]) % 1_000_000;
        UNIX_EPOCH + Duration::from_millis(millis) + Duration::from_nanos(nanos.into())
    }
}

/// Returns whether `output` and `other` resolve to one regular file, which need not exist yet.
pub fn is_same_file(output: &Path, other: &Path) -> bool {
    let is_stream = output == "-" || output.metadata().is_ok_and(|metadata| !metadata.is_file());
    !is_stream && resolve_path(output).is_some_and(|path| Some(path) == resolve_path(other))
}

/// Returns whether standard output is redirected to the regular file `path`.
pub fn is_stdout(path: &Path) -> bool {
    let Ok(stdout) = Handle::stdout() else { return false };
    stdout.as_file().metadata().is_ok_and(|metadata| metadata.is_file())
        && path.is_file()
        && Handle::from_path(path).is_ok_and(|file| file == stdout)
}

/// Returns the absolute path of a file with symbolic links resolved. Its directory must exist.
fn resolve_path(path: &Path) -> Option<PathBuf> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path)).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

fn get_directory(resolved_path: &Path) -> &Path {
    resolved_path.parent().expect("a resolved path has a directory")
}

/// Links the unnamed `file` at `path`. Only Linux supports this, on most file systems.
fn link_file(file: &File, path: &Path) -> io::Result<File> {
    cfg_select! {
        target_os = "linux" => {
            use rustix::fs::{AtFlags, CWD, linkat};
            let descriptor = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
            linkat(CWD, descriptor, CWD, path, AtFlags::SYMLINK_FOLLOW)?;
            file.try_clone()
        }
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}
