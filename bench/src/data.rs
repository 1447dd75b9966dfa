//! Generates the benchmark columns. Real text comes from Debian's fortune packages, and the rest is
//! seeded.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{
    Array, ArrayRef, DictionaryArray, LargeStringArray, StringArray, StringViewArray,
};
use fastrand::Rng;
use fletchgen::workload::Workload;

pub const BATCH_ROW_COUNT: usize = 1000;

macro_rules! fortunes {
    ($language:literal) => {
        split_lines(include_str!(concat!(env!("OUT_DIR"), "/", $language)))
    };
}

const DICTIONARY_VALUE_COUNT: usize = 10_000;

/// The content of the rows.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Data {
    /// The thesis's random strings of 100 bytes, 5% of which match its pattern.
    Thesis,
    /// The thesis's random strings, all of which match.
    ThesisAll,
    /// English lines of about 50 bytes.
    English,
    /// English lines, with an accent in one line of twenty.
    Accents,
    /// English in rows of 4 KiB.
    Pages,
    /// Single English words.
    Words,
    /// Russian lines.
    Russian,
    /// Chinese lines.
    Chinese,
    /// A web server's log.
    Logs,
    /// URLs.
    Urls,
    /// Codes of 8 bytes.
    Codes,
    /// DNA reads of 150 bases.
    Dna,
}

/// The Arrow layout of the column.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Layout {
    Utf8,
    Large,
    View,
    /// Views in random order, as after a sort.
    Shuffled,
    Dictionary,
}

impl Data {
    /// Returns rows of about `size_bytes` bytes in total.
    pub fn generate_column(self, size_bytes: usize) -> Result<StringArray> {
        let generate_thesis_rows = |match_fraction| -> Result<_> {
            let workload =
                Workload { row_count: size_bytes / 100, match_fraction, ..Workload::default() };
            let batch = workload
                .generate_batches(workload.row_count)?
                .next()
                .context("there are no rows")?;
            Ok(batch["string"].as_string().clone())
        };
        Ok(match self {
            Self::Thesis => generate_thesis_rows(0.05)?,
            Self::ThesisAll => generate_thesis_rows(1.0)?,
            Self::English => sample_rows(&load_english_lines()?, size_bytes),
            Self::Accents => {
                let mut lines = load_english_lines()?;
                lines.iter_mut().step_by(20).for_each(|line| *line = line.replacen('e', "é", 1));
                sample_rows(&lines, size_bytes)
            }
            Self::Pages => {
                let lines = load_english_lines()?;
                generate_rows(size_bytes, |rng| {
                    let text: Vec<_> =
                        (0..200).map(|_| choose_item(rng, &lines).as_str()).collect();
                    text.join(" ").chars().take(4096).collect()
                })
            }
            Self::Words => sample_rows(&load_words()?, size_bytes),
            Self::Russian => sample_rows(&fortunes!("russian")?, size_bytes),
            Self::Chinese => sample_rows(&fortunes!("chinese")?, size_bytes),
            Self::Logs => load_words()
                .map(|words| generate_rows(size_bytes, |rng| generate_log_line(rng, &words)))?,
            Self::Urls => load_words()
                .map(|words| generate_rows(size_bytes, |rng| generate_url(rng, &words)))?,
            Self::Codes => generate_rows(size_bytes, |rng| {
                (0..8).map(|_| rng.alphanumeric().to_ascii_uppercase()).collect()
            }),
            Self::Dna => generate_rows(size_bytes, |rng| {
                (0..150).map(|_| choose_item(rng, &['A', 'C', 'G', 'T'])).collect()
            }),
        })
    }
}

impl Layout {
    /// Converts `rows` to this layout. A dictionary samples the first `DICTIONARY_VALUE_COUNT`
    /// rows.
    pub fn convert_column(self, rows: &StringArray) -> ArrayRef {
        match self {
            Self::Utf8 => Arc::new(rows.clone()),
            Self::Large => Arc::new(LargeStringArray::from_iter(rows)),
            Self::View => Arc::new(StringViewArray::from_iter(rows)),
            Self::Shuffled => {
                let (views, buffers, nulls) = StringViewArray::from_iter(rows).into_parts();
                let mut views = views.to_vec();
                Rng::with_seed(2).shuffle(&mut views);
                Arc::new(StringViewArray::new(views.into(), buffers, nulls))
            }
            Self::Dictionary => {
                let values = StringArray::from_iter(rows.iter().take(DICTIONARY_VALUE_COUNT));
                let mut rng = Rng::with_seed(2);
                let keys = (0..rows.len()).map(|_| rng.i32(0..values.len() as i32)).collect();
                Arc::new(DictionaryArray::<Int32Type>::new(keys, Arc::new(values)))
            }
        }
    }
}

fn choose_item<'a, T>(rng: &mut Rng, choices: &'a [T]) -> &'a T {
    &choices[rng.usize(..choices.len())]
}

fn generate_rows(
    size_bytes: usize,
    mut generate_row: impl FnMut(&mut Rng) -> String,
) -> StringArray {
    let (mut rng, mut total_bytes) = (Rng::with_seed(1), 0);
    let rows = std::iter::repeat_with(|| generate_row(&mut rng)).take_while(|row| {
        total_bytes += row.len();
        total_bytes <= size_bytes
    });
    rows.map(Some).collect()
}

/// Samples `size_bytes` bytes of `rows` at random, so that no branch predictor learns their order.
pub fn sample_rows(rows: &[String], size_bytes: usize) -> StringArray {
    generate_rows(size_bytes, |rng| choose_item(rng, rows).clone())
}

fn split_lines(text: &str) -> Result<Vec<String>> {
    ensure!(
        !text.is_empty(),
        "the benchmark was built without the fortune packages, which bench/run.sh installs"
    );
    Ok(text.lines().filter(|line| line.len() > 1).map(String::from).collect())
}

/// Returns only the ASCII lines, since the peers define `\w` and `\b` differently outside ASCII.
fn load_english_lines() -> Result<Vec<String>> {
    let mut lines = fortunes!("english")?;
    lines.retain(|line| line.is_ascii());
    Ok(lines)
}

/// Returns every word of the English text, as often as it occurs.
pub fn load_words() -> Result<Vec<String>> {
    let lines = load_english_lines()?;
    let words = lines.iter().flat_map(|line| line.split(|c: char| !c.is_ascii_alphabetic()));
    Ok(words.filter(|word| word.len() > 2).map(str::to_lowercase).collect())
}

fn generate_path(rng: &mut Rng, words: &[String]) -> String {
    let segments: String =
        (0..rng.u8(1..4)).map(|_| format!("/{}", choose_item(rng, words))).collect();
    let query = format!("?id={}", rng.u32(..100_000));
    segments + *choose_item(rng, &["", "/", ".html", ".html", ".png", ".jpg", ".js", &query])
}

fn generate_url(rng: &mut Rng, words: &[String]) -> String {
    let prefix =
        choose_item(rng, &["https://www.", "https://www.", "https://", "http://", "ftp://"]);
    let domain = choose_item(rng, &["com", "com", "org", "net", "co.uk", "de"]);
    format!("{prefix}{}.{domain}{}", choose_item(rng, words), generate_path(rng, words))
}

fn generate_log_line(rng: &mut Rng, words: &[String]) -> String {
    let [day, hour, minute, second] = [28, 23, 59, 59].map(|max_value| rng.u8(1..=max_value));
    let time = format!("2026-03-{day:02}T{hour:02}:{minute:02}:{second:02}Z");
    let address = std::net::Ipv4Addr::from(rng.u32(..));
    let message = match rng.u8(..100) {
        0 => format!("ERROR upstream {address} connection refused"),
        1 | 2 => format!("WARN timeout after {} ms on {}", rng.u16(..), generate_path(rng, words)),
        3..8 => format!("INFO login {}@{}.com", choose_item(rng, words), choose_item(rng, words)),
        _ => format!(
            "INFO {address} \"{} {} HTTP/1.1\" {} {}",
            choose_item(rng, &["GET", "GET", "GET", "POST", "PUT"]),
            generate_path(rng, words),
            choose_item(rng, &[200, 200, 200, 200, 200, 200, 301, 304, 404, 503]),
            rng.u16(..)
        ),
    };
    format!("{time} web-{:02} [{:08x}] {message}", rng.u8(..40), rng.u32(..))
}

/// Returns slices of `column` with [`BATCH_ROW_COUNT`] rows each.
pub fn split_into_batches(column: &ArrayRef) -> Vec<ArrayRef> {
    let starts = (0..column.len()).step_by(BATCH_ROW_COUNT);
    starts.map(|start| column.slice(start, BATCH_ROW_COUNT.min(column.len() - start))).collect()
}
