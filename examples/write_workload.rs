//! Writes the thesis's table as Parquet, and prints its pattern. `COMPRESSION` is a codec such as
//! `snappy`, and defaults to none.
//!
//!     write-workload FILE ROWS [COMPRESSION]

use std::error::Error;
use std::fs::File;

use fletchgen::workload::{PATTERN_A, Workload};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let (path, row_count, compression) = match &arguments[..] {
        [path, row_count] => (path, row_count, Compression::UNCOMPRESSED),
        [path, row_count, compression] => (path, row_count, compression.parse()?),
        _ => return Err("usage: write-workload FILE ROWS [COMPRESSION]".into()),
    };
    let properties = WriterProperties::builder().set_compression(compression).build();
    let workload = Workload { row_count: row_count.parse()?, ..Workload::default() };
    let mut writer =
        ArrowWriter::try_new(File::create_new(path)?, Workload::schema(), Some(properties))?;
    for batch in workload.generate_batches(65_536)? {
        writer.write(&batch)?;
    }
    writer.close()?;
    println!("{PATTERN_A}");
    Ok(())
}
