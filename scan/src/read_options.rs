//! The options for reading input files.

use std::ops::Range;

use encoding_rs::Encoding;

use crate::{Error, FileFormat, Result};

/// How to interpret input files.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The format of every file. By default it follows from each file's name and content.
    pub format: Option<FileFormat>,
    /// The encoding of text with no byte order mark. The default is UTF-8.
    pub encoding: Option<&'static Encoding>,
    /// CSV and TSV files have no header, and their columns are named `1`, `2` and so on.
    pub no_header: bool,
    /// The separator of CSV cells. By default it follows from the header.
    pub csv_separator: Option<u8>,
    /// The character that escapes a quote in a CSV cell.
    pub csv_escape: Option<u8>,
    /// Binary columns contain text.
    pub binary_as_text: bool,
    /// A pattern on a number, boolean or temporal column matches the value's text.
    pub scalars_as_text: bool,
    /// A file with no known extension is binary if its first bytes have any NUL or invalid UTF-8.
    pub rejects_non_text_bytes: bool,
    /// Maps Arrow IPC files into memory, which is faster than reading them. Their content must
    /// then not be overwritten during the scan, and **their truncation ends the process** with
    /// an error message and exit status 2.
    pub maps_files: bool,
    /// Reads only a part of each file, so that several workers can share it: the Parquet row groups
    /// whose first page starts in this range. A file of any other format starts at offset 0.
    pub byte_range: Option<Range<u64>>,
    /// Forces `..Default::default()` in a struct expression, so that fields can be added.
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

impl ReadOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        let (separator, escape) = (self.csv_separator, self.csv_escape);
        let is_valid = |byte: &u8| byte.is_ascii() && !b"\n\r".contains(byte);
        let is_conflicting =
            separator.is_some() && (separator == escape || separator == Some(b'"'));
        if is_conflicting || !separator.iter().chain(&escape).all(is_valid) {
            return Err(Error::InvalidArgument(
                "the CSV separator and escape must be distinct ASCII characters other than a \
                 line break, and the separator must not be a quote"
                    .into(),
            ));
        }
        Ok(())
    }
}
