//! A library entry: an immutable copy of a kernel directory for one target.

use std::collections::BTreeMap;
use std::error::Error as StdError;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::kernel::{KernelKind, Manifest};
use crate::{Diagnostic, Error, Query, Result};

pub(super) const INDEX_FILE_NAME: &str = "entry.json";
const FORMAT_VERSION: u32 = 1;
const KEY_DIGIT_COUNT: usize = 16;
const CHECKSUM_DIGIT_COUNT: usize = 8;

/// The key of every loadable kernel.
pub(super) const LOADABLE_KEY: &str = "loadable";
/// The key of the queries that are too large for a canonical hash. They are compared structurally.
const LARGE_QUERY_KEY: &str = "large";
/// The target of a kernel that has no bitstream.
pub(super) const SIMULATOR_TARGET: &str = "sim";

/// One kernel for one target.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The name `KEY.TARGET.CHECKSUM`. A fixed kernel's key is a prefix of its canonical hash.
    pub name: String,
    /// The build target, or `sim` if the kernel has no bitstream.
    pub target: String,
    /// The entry's directory, which is a regular kernel directory.
    pub directory: PathBuf,
    /// The kernel's manifest.
    pub manifest: Manifest,
    file_digests: BTreeMap<PathBuf, String>,
}

/// The content of `entry.json`.
#[derive(Serialize, Deserialize)]
struct Index {
    format: u32,
    /// The SHA-256 digest of every other file in the entry.
    files: BTreeMap<PathBuf, String>,
}

/// Returns the key of a fixed kernel for `query`.
pub(super) fn compute_key(query: &Query) -> Result<String> {
    Ok(query
        .canonical_hash()?
        .map_or(LARGE_QUERY_KEY.into(), |hash| hash[..KEY_DIGIT_COUNT].into()))
}

/// Returns the key, the target and the checksum, or `None` if `name` is not a valid entry name.
pub(super) fn parse_name(name: &str) -> Option<[&str; 3]> {
    let is_hex = |text: &str, digit_count| {
        text.len() == digit_count && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let fields @ [key, _, checksum] = <[_; 3]>::try_from(Vec::from_iter(name.split('.'))).ok()?;
    let is_key = is_hex(key, KEY_DIGIT_COUNT) || [LOADABLE_KEY, LARGE_QUERY_KEY].contains(&key);
    (is_key && is_hex(checksum, CHECKSUM_DIGIT_COUNT)).then_some(fields)
}

/// Returns the name and the serialized index of an entry whose files have `file_digests`.
pub(super) fn build_name_and_index(
    manifest: &Manifest,
    target: &str,
    file_digests: BTreeMap<PathBuf, String>,
) -> Result<(String, Vec<u8>)> {
    let key = match manifest.get_fixed_query() {
        Some(query) => compute_key(query)?,
        None => LOADABLE_KEY.into(),
    };
    let index = serde_json::to_vec_pretty(&Index { format: FORMAT_VERSION, files: file_digests })
        .map_err(|source| {
        let diagnostic = Diagnostic::new(format!("cannot serialize {INDEX_FILE_NAME}"));
        Error::InvalidArgument(diagnostic.with_source(source))
    })?;
    Ok((
        format!("{key}.{target}.{}", &Manifest::compute_digest(&index)[..CHECKSUM_DIGIT_COUNT]),
        index,
    ))
}

impl Entry {
    /// Reads the index and the manifest of the entry `name`, but not its other files.
    pub(super) fn read(library_directory: &Path, name: &str) -> Result<Self> {
        let directory = library_directory.join(name);
        let [_, target, checksum] = parse_name(name).expect("the caller has validated the name");
        let index = read_verified_file(&directory, Path::new(INDEX_FILE_NAME), |digest| {
            digest.starts_with(checksum)
        })?;
        let Ok(Index { format: ..=FORMAT_VERSION, files }) = serde_json::from_slice(&index) else {
            return Err(Error::IncompatibleKernel(
                format!("the library entry {} needs a newer fletchgen", directory.display()).into(),
            ));
        };
        let manifest =
            Manifest::read(&directory).map_err(|error| corrupt_entry_error(&directory, error))?;
        Ok(Self {
            name: name.into(),
            target: target.into(),
            directory,
            manifest,
            file_digests: files,
        })
    }

    /// Checks that every file has the digest that was recorded when the entry was added.
    ///
    /// # Errors
    ///
    /// Returns [`Error::CorruptData`] if a file is unreadable or has been modified.
    pub fn verify_files(&self) -> Result<()> {
        self.file_digests.iter().try_for_each(|(path, expected_digest)| {
            read_verified_file(&self.directory, path, |digest| digest == expected_digest).map(drop)
        })
    }

    /// Returns whether [`verify_files`](Self::verify_files) succeeds, and logs a warning if not.
    pub fn is_valid(&self) -> bool {
        self.verify_files().inspect_err(log_warning).is_ok()
    }

    /// Returns whether the entry has a bitstream for a card.
    pub fn has_bitstream(&self) -> bool {
        self.target != SIMULATOR_TARGET
    }

    /// Returns a human-readable description of the queries that the kernel supports.
    pub fn describe_query(&self) -> String {
        match &self.manifest.kind {
            KernelKind::Filter(patterns) => patterns.query.to_string(),
            KernelKind::Loadable(loadable) => format!("any pattern, in {} banks", loadable.banks),
            KernelKind::Stream { stream } => stream.query.to_string(),
            KernelKind::Parquet { parquet } => {
                let any_pattern = format!("any pattern, in {} banks", parquet.group_count);
                let patterns = parquet.query.as_ref().map_or(any_pattern, ToString::to_string);
                format!("{patterns}, in Parquet pages")
            }
            KernelKind::Custom { .. } => "no pattern".into(),
        }
    }
}

/// Returns the content of the file at `path` in an entry, if its digest passes
/// `is_expected_digest`.
fn read_verified_file(
    entry_directory: &Path,
    path: &Path,
    is_expected_digest: impl Fn(&str) -> bool,
) -> Result<Vec<u8>> {
    let diagnostic = match fs::read(entry_directory.join(path)) {
        Ok(bytes) if is_expected_digest(&Manifest::compute_digest(&bytes)) => return Ok(bytes),
        Ok(_) => Diagnostic::new(format!("checksum mismatch in {}", path.display())),
        Err(source) => {
            Diagnostic::new(format!("cannot read {}", path.display())).with_source(source)
        }
    };
    Err(corrupt_entry_error(entry_directory, diagnostic))
}

/// Logs `error` and its remedy, for a kernel that is skipped.
pub(crate) fn log_warning(error: &Error) {
    let help = error.help().map(|help| format!(" ({help})")).unwrap_or_default();
    log::warn!(target: "fletchgen", "{error}{help}");
}

fn corrupt_entry_error(directory: &Path, source: impl StdError + Send + Sync + 'static) -> Error {
    let message = format!("the library entry {} is corrupt, and is skipped", directory.display());
    let help = "add the kernel again, or delete the entry with `fletchgen library remove`";
    Error::CorruptData(Diagnostic::new(message).with_source(source).with_help(help))
}
