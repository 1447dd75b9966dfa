//! A pattern and its settings, which callers pass as names and values.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use fletchgen::{Backend, BackendOptions};
use fletchgen_runtime::{Dialect, Mode, Pattern};
use strum::VariantNames;

use crate::error::{Error, Result};
use crate::syntax::{Syntax, create_lower_like, create_regex, create_strict_like};

#[derive(Clone, Default, PartialEq)]
pub struct Request {
    /// A row matches if any pattern matches.
    pub patterns: Vec<String>,
    pub syntax: Syntax,
    pub dialect: Dialect,
    pub mode: Mode,
    pub ignore_case: bool,
    /// `None` for the syntax's default, and `Some(None)` for no escape character.
    pub escape: Option<Option<char>>,
    pub invert: bool,
    /// The Java version of the engine whose regex semantics the results must follow.
    pub java_version: Option<u32>,
    pub backend: Backend,
    kernel: Option<PathBuf>,
    library: Option<PathBuf>,
    threads: Option<NonZeroUsize>,
}

#[derive(strum::EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
enum Setting {
    Or,
    Syntax,
    Dialect,
    Mode,
    IgnoreCase,
    Escape,
    Invert,
    JavaVersion,
    Backend,
    Kernel,
    Library,
    Threads,
}

impl Request {
    /// `settings` contains alternating names and values.
    pub fn new(pattern: String, settings: &[String]) -> Result<Self> {
        let BackendOptions { backend, kernel, .. } = BackendOptions::from_environment()?;
        let mut request = Self { patterns: vec![pattern], backend, kernel, ..Self::default() };
        let (pairs, unpaired) = settings.as_chunks();
        if let [name] = unpaired {
            return Err(Error::from_bad_input(format_args!("the setting {name:?} has no value")));
        }
        pairs.iter().try_for_each(|[name, value]| request.apply_setting(name, value))?;
        Ok(request)
    }

    fn apply_setting(&mut self, name: &str, value: &str) -> Result<()> {
        match parse_choice("a setting", name)? {
            Setting::Or => self.patterns.push(value.into()),
            Setting::Syntax => self.syntax = parse_choice(name, value)?,
            Setting::Dialect => self.dialect = parse_choice(name, value)?,
            Setting::Mode => self.mode = parse_choice(name, value)?,
            Setting::IgnoreCase => self.ignore_case = parse_value(name, value, "true or false")?,
            Setting::Escape if value.is_empty() => self.escape = Some(None),
            Setting::Escape => self.escape = Some(Some(parse_value(name, value, "one character")?)),
            Setting::Invert => self.invert = parse_value(name, value, "true or false")?,
            Setting::JavaVersion => self.java_version = Some(parse_value(name, value, "a number")?),
            Setting::Backend => self.backend = value.parse()?,
            Setting::Kernel => self.kernel = Some(value.into()),
            Setting::Library => self.library = Some(value.into()),
            Setting::Threads => {
                self.threads = Some(parse_value(name, value, "a positive integer")?)
            }
        }
        Ok(())
    }

    /// Translates `text` by the rules of the request's syntax.
    pub fn translate_pattern(&self, text: &str) -> Result<Pattern> {
        let get_escape = |default| self.escape.unwrap_or(Some(default));
        let pattern = match self.syntax {
            Syntax::Regex => create_regex(text, self.dialect, self.mode, self.java_version)?,
            Syntax::Like => Pattern::like(text, get_escape('\\')),
            Syntax::Ilike => Pattern::like(text, get_escape('\\')).case_insensitive(true),
            Syntax::SparkLike => create_strict_like(text, get_escape('\\'))?,
            Syntax::SparkLowerLike => create_lower_like(text, get_escape('\\'))?,
            Syntax::DremioRegex => create_regex(
                &format!("(?s){text}"),
                Dialect::Java,
                Mode::Search,
                self.java_version,
            )?,
            // Dremio uses NUL to mean that there is no escape character.
            Syntax::DremioLike => create_strict_like(text, get_escape('\0'))?,
        };
        let ignore_case = pattern.ignore_case || self.ignore_case;
        Ok(pattern.case_insensitive(ignore_case))
    }

    pub fn to_backend_options(&self) -> BackendOptions {
        let Self { backend, kernel, library, threads, .. } = self.clone();
        BackendOptions { backend, kernel, library, threads, ..BackendOptions::default() }
    }
}

fn parse_choice<T: FromStr + VariantNames>(name: &str, value: &str) -> Result<T> {
    parse_value(name, value, &format!("one of {}", T::VARIANTS.join(", ")))
}

fn parse_value<T: FromStr>(name: &str, value: &str, expected: &str) -> Result<T> {
    let to_error =
        |_| Error::from_bad_input(format_args!("{name} must be {expected}, not {value:?}"));
    value.parse().map_err(to_error)
}
