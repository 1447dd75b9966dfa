//! The reference engine of each dialect. All except the `regex` crate run as child processes.
//!
//! A request is one line of space-separated fields, with data in hexadecimal. `rows SUBJECT ROW...`
//! sets the rows. The response to `MODE IGNORE_CASE PATTERN` is a line with one digit per row, or
//! `invalid`.

use std::env;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use fletchgen_regex::{Dialect, Pattern, Subject, Syntax};

use crate::case::match_with_regex_crate;

/// A running reference engine.
pub struct ReferenceEngine(EngineKind);

enum EngineKind {
    RegexCrate(Subject, Vec<Vec<u8>>),
    Process(Process),
}

impl ReferenceEngine {
    /// Starts the engine of `dialect`. Java needs `java` on the path. Python and RE2 use the
    /// interpreter in `FLETCHGEN_PYTHON`, or by default the one in the repository's `.venv`.
    pub fn start(dialect: Dialect) -> Self {
        let crate_directory = Path::new(env!("CARGO_MANIFEST_DIR"));
        let (program, script) = match dialect {
            Dialect::Rust => return Self(EngineKind::RegexCrate(Subject::Text, Vec::new())),
            Dialect::Java => ("java".into(), "engines/Engine.java"),
            Dialect::Python | Dialect::Re2 => {
                let python = env::var_os("FLETCHGEN_PYTHON");
                (
                    python.unwrap_or(crate_directory.join("../.venv/bin/python").into()),
                    "engines/engine.py",
                )
            }
        };
        let mut command = Command::new(program);
        command.arg(crate_directory.join(script)).arg(dialect.to_string());
        Self(EngineKind::Process(Process::start(command)))
    }

    /// Sets the rows that [`Self::match_rows`] evaluates.
    pub fn load_rows(&mut self, subject: Subject, rows: &[impl AsRef<[u8]>]) {
        match &mut self.0 {
            EngineKind::Process(process) => process.send_request(&format!("rows {subject}"), rows),
            kind => {
                *kind = EngineKind::RegexCrate(
                    subject,
                    rows.iter().map(|row| row.as_ref().into()).collect(),
                )
            }
        }
    }

    /// Returns whether each row matches, or `None` if the engine rejects `pattern`.
    pub fn match_rows(&mut self, pattern: &Pattern) -> Option<Vec<bool>> {
        match &mut self.0 {
            EngineKind::RegexCrate(subject, rows) => {
                match_with_regex_crate(pattern, *subject, rows)
            }
            EngineKind::Process(process) => process.match_rows(pattern),
        }
    }
}

struct Process {
    child: Child,
    requests: BufWriter<ChildStdin>,
    responses: BufReader<ChildStdout>,
}

impl Process {
    fn start(mut command: Command) -> Self {
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let requests = BufWriter::new(child.stdin.take().unwrap());
        Self { requests, responses: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn match_rows(&mut self, pattern: &Pattern) -> Option<Vec<bool>> {
        let Syntax::Regex { mode, .. } = pattern.syntax else { panic!("{pattern} is not a regex") };
        self.send_request(&format!("{mode} {}", pattern.ignore_case), &[&pattern.text]);
        self.requests.flush().unwrap();
        let mut line = String::new();
        assert!(
            self.responses.read_line(&mut line).unwrap() > 0,
            "the engine exited while matching {pattern}"
        );
        let line = line.trim_end();
        (line != "invalid").then(|| line.bytes().map(|digit| digit == b'1').collect())
    }

    fn send_request(&mut self, header: &str, data: &[impl AsRef<[u8]>]) {
        write!(self.requests, "{header}").unwrap();
        for field in data {
            write!(self.requests, " ").unwrap();
            field.as_ref().iter().for_each(|byte| write!(self.requests, "{byte:02x}").unwrap());
        }
        writeln!(self.requests).unwrap();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child
            .kill()
            .and_then(|()| self.child.wait())
            .expect("cannot terminate the engine process");
    }
}
