//! Parses arbitrary text in every syntax, and compiles and runs the patterns that are valid.

#![no_main]

use fletchgen_regex::{Compiled, Dialect, Mode, Pattern, Subject};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let dialects = [Dialect::Rust, Dialect::Re2, Dialect::Python, Dialect::Java];
    let regexes = dialects.map(|dialect| Pattern::regex_with_options(text, dialect, Mode::Search));
    let subject = [Subject::Text, Subject::Binary][text.len() % 2];
    for pattern in regexes.into_iter().chain([Pattern::like(text, Some('\\'))]) {
        let expr = pattern.case_insensitive(text.len().is_multiple_of(3)).parse(subject);
        match expr.and_then(|expr| Compiled::new(vec![expr], subject)) {
            Ok(compiled) => assert_eq!(compiled.program.interpret(&[text, ""])[0].len(), 2),
            // Rendering panics if the error's span is not on a character boundary.
            Err(error) => assert!(!error.to_string().is_empty()),
        }
    }
});
