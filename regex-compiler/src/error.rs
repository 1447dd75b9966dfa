//! Compilation errors, with the span of the pattern that caused them.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// The category of a [`PatternError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The dialect's reference engine also rejects the pattern.
    Invalid,
    /// The pattern may be valid in its dialect, but has no exact translation.
    Unsupported,
    /// The pattern exceeds one of the [`limits`](crate::limits).
    TooLarge,
}

/// An error from parsing or compiling a pattern.
///
/// `Display` writes the message and underlines the span. [`help`](Self::help) returns the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PatternError {
    kind: ErrorKind,
    message: String,
    location: Option<(String, Range<usize>)>,
    help: Option<String>,
}

impl PatternError {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), location: None, help: None }
    }

    pub(crate) fn limit_exceeded(quantity: &str, limit: impl fmt::Display) -> Self {
        Self::new(ErrorKind::TooLarge, format!("{quantity} exceeds the limit of {limit}"))
    }

    /// Sets the location of the error to the byte range `span` of `pattern`.
    pub(crate) fn with_span(mut self, pattern: &str, span: Range<usize>) -> Self {
        self.location = Some((pattern.to_owned(), span));
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Returns whether the pattern is invalid, unsupported or too large.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Returns the one-line message, without the annotated pattern.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Returns the suggested remedy, if there is one.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// Returns the byte range of the pattern that caused the error, if the error has a location.
    pub fn span(&self) -> Option<Range<usize>> {
        self.location.as_ref().map(|(_, span)| span.clone())
    }
}

impl fmt::Display for PatternError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let snippet = self.location.as_ref().map(|(pattern, span)| {
            Snippet::source(pattern)
                .line_numbering(pattern.contains('\n'))
                .annotation(AnnotationKind::Primary.span(span.clone()))
        });
        let report = Group::with_title(Level::ERROR.no_name().primary_title(&self.message))
            .elements(snippet);
        formatter.write_str(&Renderer::plain().render(&[report]))
    }
}

impl std::error::Error for PatternError {}
