//! The pattern syntaxes, including the rules of Spark and Dremio.

use fletchgen_runtime::{Dialect, Mode, Pattern};

use crate::encoding::Encoding;
use crate::error::{Error, Result};
use crate::status::FletchgenStatus as Status;

/// Later versions differ in their Unicode tables and in `\b`.
const JAVA_VERSION: u32 = 17;

#[derive(Clone, Copy, Default, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Syntax {
    #[default]
    Regex,
    Like,
    Ilike,
    SparkLike,
    /// `lower(row) LIKE pattern`, to which Spark rewrites ILIKE.
    SparkLowerLike,
    DremioRegex,
    DremioLike,
}

impl Syntax {
    /// Returns the encoding for which the translation is exact.
    pub fn encoding(self) -> Encoding {
        match self {
            // Outside ASCII, `lower` depends on the locale and on adjacent letters.
            Self::SparkLowerLike => Encoding::Ascii,
            _ => Encoding::Utf8,
        }
    }
}

pub fn create_regex(
    text: &str,
    dialect: Dialect,
    mode: Mode,
    java_version: Option<u32>,
) -> Result<Pattern> {
    if let Some(version) = java_version.filter(|&version| version != JAVA_VERSION) {
        let message = format!("the regexes of Java {version} are not those of Java {JAVA_VERSION}");
        return Err(Error::new(Status::UnsupportedPattern, message));
    }
    Ok(Pattern::regex_with_options(text, dialect, mode))
}

/// Returns a standard SQL LIKE, in which only a wildcard or `escape` itself can be escaped.
pub fn create_strict_like(text: &str, escape: Option<char>) -> Result<Pattern> {
    let mut chars = text.chars();
    while let Some(character) = chars.next() {
        if Some(character) == escape
            && !chars.next().is_some_and(|next| ['%', '_', character].contains(&next))
        {
            let message =
                format!("the escape character {character:?} must come before %, _ or itself");
            return Err(Error::new(Status::InvalidPattern, message));
        }
    }
    Ok(Pattern::like(text, escape))
}

pub fn create_lower_like(text: &str, escape: Option<char>) -> Result<Pattern> {
    if let Some(character) =
        text.chars().find(|character| !character.is_ascii() || character.is_ascii_uppercase())
    {
        let message =
            format!("only lower-case ASCII is matched with a lowered row, not {character:?}");
        return Err(Error::new(Status::UnsupportedPattern, message));
    }
    Ok(create_strict_like(text, escape)?.case_insensitive(true))
}
