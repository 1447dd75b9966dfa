//! The exit status and output of a command, and assertions on them.

use std::process::{Command, Output};

pub struct CommandOutput {
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub fn capture_output(command: &mut Command) -> CommandOutput {
    CommandOutput::from_output(command.output().unwrap())
}

impl CommandOutput {
    pub(super) fn from_output(output: Output) -> Self {
        let stderr = String::from_utf8(output.stderr).unwrap();
        Self { status: output.status.code(), stdout: output.stdout, stderr }
    }

    #[track_caller]
    pub fn assert_success(self) -> Self {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self
    }

    /// Asserts exit status 0 and an empty stderr, and returns stdout.
    #[track_caller]
    pub fn into_text(self) -> String {
        assert_eq!((self.status, self.stderr.as_str()), (Some(0), ""));
        String::from_utf8(self.stdout).unwrap()
    }

    #[track_caller]
    pub fn into_numbers(self) -> Vec<usize> {
        self.into_text().lines().map(|line| line.parse().unwrap()).collect()
    }

    /// Asserts exit status 2 (invalid input), and that stderr contains all of `fragments`.
    #[track_caller]
    pub fn assert_usage_error(self, fragments: &[&str]) {
        assert_eq!(self.status, Some(2), "{}", self.stderr);
        assert!(
            fragments.iter().all(|fragment| self.stderr.contains(fragment)),
            "expected {fragments:?} in: {}",
            self.stderr
        );
    }

    /// Asserts exit status 1 (device or system failure), and that the error message contains all of
    /// `fragments`.
    #[track_caller]
    pub fn assert_failure(self, fragments: &[&str]) {
        assert_eq!(self.status, Some(1), "{}", self.stderr);
        let (_, error) = self.stderr.split_once("error: ").unwrap();
        assert!(
            fragments.iter().all(|fragment| error.contains(fragment)),
            "expected {fragments:?} in: {error}"
        );
    }
}
