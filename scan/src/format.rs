//! File formats, and the file names that imply them.

use std::path::Path;

use crate::compression::Compression;
use crate::{Error, Result};

/// The format of a file's rows.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display, strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum FileFormat {
    /// Apache Parquet.
    Parquet,
    /// The Arrow IPC file format, which is also Feather version 2.
    Arrow,
    /// The Arrow IPC stream format.
    Arrows,
    /// Comma-separated values.
    Csv,
    /// Tab-separated values.
    Tsv,
    /// Tab-separated values in which a quote is an ordinary character.
    UnquotedTsv,
    /// One JSON object per line or, as input, an array of objects.
    Jsonl,
    /// Lines of text, in a column named `line`.
    Text,
    /// Lines of arbitrary bytes, in a binary column named `line`.
    Bytes,
}

impl FileFormat {
    /// Returns the format that the name of `path` implies.
    pub(crate) fn from_path(path: &Path) -> Option<Self> {
        Some(match &*get_base_extension(path)? {
            "parquet" | "parq" | "pq" => Self::Parquet,
            "arrow" | "feather" | "ipc" => Self::Arrow,
            "arrows" | "stream" => Self::Arrows,
            "csv" => Self::Csv,
            "tsv" | "tab" => Self::Tsv,
            "jsonl" | "ndjson" | "json" => Self::Jsonl,
            "txt" | "text" | "log" => Self::Text,
            _ => return None,
        })
    }

    /// Returns the format in which to write `path`, or `None` if `path` has no extension.
    pub fn for_output(path: &Path) -> Result<Option<Self>> {
        let reject_path =
            |reason| Err(Error::InvalidArgument(format!("{} {reason}", path.display())));
        match Self::from_path(path) {
            Some(format) if format.is_columnar() && Compression::from_path(path).is_some() => {
                reject_path("has a compression suffix, which is only for text formats; remove it")
            }
            None if get_base_extension(path).is_some() => reject_path(
                "has an unknown extension; use .parquet, .arrow, .arrows, .csv, .tsv, .jsonl or \
                 .txt, or specify --out-format",
            ),
            format => Ok(format),
        }
    }

    pub(crate) fn is_columnar(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow | Self::Arrows)
    }

    pub(crate) fn is_delimited(self) -> bool {
        matches!(self, Self::Csv | Self::Tsv | Self::UnquotedTsv)
    }

    pub(crate) fn is_plain_lines(self) -> bool {
        matches!(self, Self::Text | Self::Bytes)
    }

    /// Returns whether all rows of a file in this format have the same columns.
    pub(crate) fn is_tabular(self) -> bool {
        self.is_columnar() || self.is_delimited()
    }
}

/// Returns the lower-case extension that precedes the compression and rotation suffixes of `path`.
fn get_base_extension(path: &Path) -> Option<String> {
    let file_name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let mut name = file_name.trim_start_matches('.');
    loop {
        let (stem, extension) = strip_rotation_suffix(name).rsplit_once('.')?;
        if Compression::from_extension(extension).is_none() {
            return Some(extension.to_owned());
        }
        name = stem;
    }
}

/// Removes a suffix such as `.1`, `-20270109` or `.2027-01-09_13`.
fn strip_rotation_suffix(name: &str) -> &str {
    const SEPARATORS: [char; 3] = ['.', '-', '_'];
    let stem = name.trim_end_matches(|character: char| {
        character.is_ascii_digit() || SEPARATORS.contains(&character)
    });
    name[stem.len()..].find(SEPARATORS).map_or(name, |offset| &name[..stem.len() + offset])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_ignores_compression_and_rotation_suffixes() {
        let suffixes =
            ["", ".1", ".12.gz", "-20270109", "-20270109.ZST", ".2027-01-09_13", ".gz.1"];
        for suffix in suffixes {
            let get_format = |name| FileFormat::from_path(Path::new(&format!("{name}{suffix}")));
            assert_eq!(get_format("app.2.log"), Some(FileFormat::Text), "{suffix}");
            assert_eq!(get_format("a.log/b.CSV"), Some(FileFormat::Csv), "{suffix}");
            assert_eq!(get_format("syslog"), None, "{suffix}");
            assert_eq!(get_format("a.log4"), None, "{suffix}");
        }
    }
}
