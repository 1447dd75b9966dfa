//! The patterns, and the columns that they run on.

use anyhow::Result;
use fletchgen::workload::PATTERN_A;
use fletchgen_runtime::Pattern;

use crate::data::{self, Data, Layout};

pub struct Workload {
    pub name: String,
    pub data: Data,
    pub layout: Layout,
    pub pattern: Pattern,
}

impl Workload {
    /// Returns the pattern if its syntax is LIKE.
    pub fn as_like(&self) -> Option<&str> {
        let is_like = matches!(self.pattern.syntax, fletchgen_runtime::Syntax::Like { .. });
        is_like.then_some(&self.pattern.text)
    }

    /// Returns the pattern as a regex for the peers, without the outer `.*` that would slow them
    /// down.
    pub fn to_regex(&self) -> String {
        let Some(like) = self.as_like() else {
            return self.pattern.text.trim_start_matches(".*").trim_end_matches(".*").into();
        };
        let body = like.replace('.', r"\.").replace('%', ".*").replace('_', ".");
        let regex = format!("^{body}$");
        let flags = if self.pattern.ignore_case { "(?is)" } else { "(?s)" };
        format!("{flags}{}", regex.trim_start_matches("^.*").trim_end_matches(".*$"))
    }
}

/// Returns the built-in workloads. Those with the same data are adjacent, so it is generated once.
pub fn create_workloads() -> Result<Vec<Workload>> {
    use {Data::*, Layout::*};
    let regex = |text: &str| Pattern::regex(text);
    let like = |text: &str| Pattern::like(text, None);
    let ilike = |text: &str| like(text).case_insensitive(true);
    let table = [
        ("thesis", Thesis, Utf8, regex(PATTERN_A)),
        ("thesis, views", Thesis, View, regex(PATTERN_A)),
        ("no match", Thesis, Utf8, regex(".*Taxi.*Taxi.*")),
        ("classes only", Thesis, Utf8, regex("[A-Z]{3}[0-9]{3}[a-z]{2}")),
        ("counted gap", Thesis, Utf8, regex("[a-q][^u-z]{13}x")),
        ("thesis, all match", ThesisAll, Utf8, regex(PATTERN_A)),
        ("LIKE, rare word", English, Utf8, like("%computer%")),
        ("LIKE, common word", English, Utf8, like("%the%")),
        ("LIKE, two words", English, Large, like("%you%never%")),
        ("ILIKE", English, Utf8, ilike("%science%")),
        ("word boundaries", English, Utf8, regex(r"\b[A-Z]\w+ing\b")),
        ("100 keywords", English, Utf8, regex(&create_keyword_pattern(100)?)),
        ("loop over a row", English, Utf8, regex(r"^(\w+[ ,]+)*\w+\.$")),
        ("some accents", Accents, Utf8, regex(r"^.{10,30}\d+\s")),
        ("4 KiB, literal", Pages, Utf8, like("%Sherlock Holmes%")),
        ("4 KiB, near words", Pages, Utf8, regex("(?i)love.{0,40}money")),
        ("4 KiB, no literal", Pages, Utf8, regex(r"\d{3}[-.]\d{4}")),
        ("short views", Words, View, regex("^[a-m].*ing$")),
        ("Cyrillic, ILIKE", Russian, Utf8, ilike("%женщин%")),
        ("Cyrillic, classes", Russian, Utf8, regex("[А-Я][а-я]+ [А-Я][а-я]+ов")),
        ("CJK, literals", Chinese, Utf8, regex("春风|明月|软件包")),
        ("CJK, classes", Chinese, Utf8, regex("[一-龥]{7}[，。]")),
        ("log levels", Logs, Utf8, regex(".*(ERROR|FATAL|panic|timeout|refused).*")),
        ("e-mail", Logs, Utf8, regex(r".*[a-zA-Z0-9._]+@[a-zA-Z0-9.]+\.[a-z][a-z]+.*")),
        ("IP address", Logs, Utf8, regex(r"[0-9]+\.[0-9]+\.[0-9]+\.[0-9]+")),
        ("log fields, views", Logs, View, regex(r#""(POST|PUT) [^"]*" 5\d\d "#)),
        ("shuffled views", Logs, Shuffled, regex(r"login \w+@")),
        ("anchored date", Logs, Utf8, regex(r"^\d{4}-\d\d-1\dT0[0-5]")),
        ("dictionary", Logs, Dictionary, regex(r"timeout after \d+ ?ms")),
        ("LIKE, prefix", Urls, Utf8, like("https://www.%")),
        ("LIKE, prefix, views", Urls, View, like("ftp:%")),
        ("suffixes", Urls, Utf8, regex(r"\.(png|jpg)$")),
        ("URL loop", Urls, Utf8, regex(r"^https?://([a-z]+\.)+(com|org)(/[a-z]+)*/?$")),
        ("8 bytes, literal", Codes, Utf8, like("%AB1%")),
        ("8 bytes, whole row", Codes, Utf8, regex("^[A-Z]{2}[0-9]+[A-Z]*$")),
        ("DNA motif", Dna, Utf8, regex("GG[AT]CC[ACGT]{2,6}TATA")),
        ("DNA loop", Dna, Utf8, regex("TTA(AC|G|CT+A)+GGT")),
    ];
    Ok(table
        .map(|(name, data, layout, pattern)| Workload { name: name.into(), data, layout, pattern })
        .into())
}

/// Returns an alternation of English words of six letters or more.
fn create_keyword_pattern(word_count: usize) -> Result<String> {
    let mut words = data::load_words()?;
    words.retain(|word| word.len() >= 6);
    words.sort_unstable();
    words.dedup();
    Ok(fastrand::Rng::with_seed(3).choose_multiple(words, word_count).join("|"))
}
