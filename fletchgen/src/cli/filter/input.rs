//! The flags that configure how `fletchgen filter` reads its input files.

use fletchgen_scan::{Encoding, FileFormat, ReadOptions};

use crate::cli::parsers::create_enum_parser;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// The format of the files [default: detected from the file name and content]
    #[arg(long, value_parser = create_enum_parser::<FileFormat>())]
    pub format: Option<FileFormat>,

    /// The encoding of text with no byte order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "LABEL", value_parser = parse_encoding)]
    encoding: Option<&'static Encoding>,

    /// CSV and TSV files have no header row; the columns are named 1, 2, 3 and so on
    #[arg(long)]
    no_header: bool,

    /// The CSV field separator [default: detected from the header]
    #[arg(long, value_name = "CHAR", value_parser = parse_ascii_character)]
    csv_separator: Option<u8>,

    /// The character that escapes a quote in a CSV field, such as Spark's \ [default: a second
    /// quote]
    #[arg(long, value_name = "CHAR", value_parser = parse_ascii_character)]
    csv_escape: Option<u8>,

    /// Match and print binary columns as text
    #[arg(long)]
    binary_as_text: bool,
}

impl InputArgs {
    /// If `has_spec`, numbers and dates are matched as text, so that one spec applies to a table in
    /// every file format.
    pub fn to_options(&self, has_spec: bool) -> ReadOptions {
        let &Self { format, encoding, no_header, csv_separator, csv_escape, binary_as_text } = self;
        ReadOptions {
            format,
            encoding,
            no_header,
            csv_separator,
            csv_escape,
            binary_as_text,
            scalars_as_text: has_spec,
            rejects_non_text_bytes: false,
            maps_files: true,
            ..Default::default()
        }
    }
}

fn parse_encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    // Python uses different punctuation in some labels, as in latin-1 and utf-16-le.
    let candidates = [
        label.to_owned(),
        label.replace('_', "-"),
        label.replace(['-', '_'], ""),
        label.replace("16-", "16"),
    ];
    let encoding =
        candidates.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    encoding
        .ok_or("expected a WHATWG label, such as windows-1252, latin1, shift_jis, gbk or utf-16le")
}

fn parse_ascii_character(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        &[byte] => Ok(byte),
        br"\t" => Ok(b'\t'),
        _ => Err("expected one ASCII character"),
    }
}
