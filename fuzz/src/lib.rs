//! The code that the fuzz targets for file formats share.

use std::io::{Write, sink};
use std::num::NonZeroUsize;
use std::panic;

use fletchgen_runtime::{Filter, Pattern, Predicate, Query};
use fletchgen_scan::{Emit, FileFormat, Inputs, ReadOptions, Result, RowOptions, Scan};

/// Restricts libFuzzer's panic hook, which aborts, to the panics that the scan does not catch.
pub fn ignore_decoder_panics() {
    let abort_hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !fletchgen_scan::is_decoder_panic() {
            abort_hook(info);
        }
    }));
}

/// Filters the column `a` of a file with the content `bytes`. The scan may reject the file.
///
/// # Panics
///
/// If counting, which uses the prefilter, and writing rows select different numbers of rows.
pub fn scan_file(bytes: &[u8], options: &ReadOptions, output_format: FileFormat) {
    let mut file = tempfile::NamedTempFile::new().expect("cannot create the input file");
    file.write_all(bytes).expect("cannot write the input file");
    let count_matches = |emit| -> Result<u64> {
        let inputs = Inputs::open(&[file.path().into()], options, &["a".into()])?;
        let predicate = Predicate::matches("a", Pattern::regex("hit"));
        let query = Query::new(inputs.schema(), [("selected".to_owned(), predicate)])?;
        let thread_count = Some(NonZeroUsize::MIN);
        let scan = Scan {
            filter: &Filter::on_cpu(query, thread_count)?,
            invert: false,
            emit,
            rows: RowOptions { format: Some(output_format), ..RowOptions::default() },
            match_query: None,
            limit: None,
            threads: thread_count,
            measures_values: emit == Emit::Rows,
            progress: &|_| {},
        };
        Ok(scan.run(inputs, &mut sink())?.matches)
    };
    let results = (count_matches(Emit::Count), count_matches(Emit::Rows));
    if let (Ok(match_count), Ok(written_count)) = results {
        assert_eq!(match_count, written_count, "counted and written row counts differ");
    }
}
