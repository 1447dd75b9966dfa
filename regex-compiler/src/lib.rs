//! Compiles patterns to bit-stream programs that process one bus beat per step.
//!
//! A [`Pattern`] in any dialect is parsed into a dialect-independent [`Expr`], which determines
//! whether a row matches. Expressions are compiled into one [`Automaton`], which is lowered to a
//! [`Program`] over streams with one bit per input byte. Every back end starts from these
//! representations.
//!
//! ```
//! use fletchgen_regex::{Compiled, Pattern, Subject};
//!
//! let expr = Pattern::regex(r"timeout after \d+ ?ms").parse(Subject::Text)?;
//! let compiled = Compiled::new(vec![expr], Subject::Text)?;
//! let results = compiled.program.interpret(&["timeout after 30 ms", "connected"]);
//! assert_eq!(results, [[true, false]]);
//! # Ok::<(), fletchgen_regex::PatternError>(())
//! ```

pub mod automaton;
mod error;
pub mod expr;
pub mod limits;
pub mod loadable;
mod pattern;
pub mod program;
mod syntax;

pub use automaton::Automaton;
pub use error::{ErrorKind, PatternError};
pub use expr::Expr;
pub use pattern::{Dialect, Mode, Pattern, Subject, Syntax};
pub use program::Program;

/// The pattern groups of one column, in the representation of each compilation stage.
///
/// A pattern group is an expression that produces one result per row. [`Expr::alternation`]
/// combines several patterns into one group.
///
/// ```
/// use fletchgen_regex::{Compiled, Expr, Pattern, Subject};
///
/// let parse_regex = |regex| Pattern::regex(regex).parse(Subject::Text);
/// let severe = Expr::alternation([parse_regex("^ERROR")?, parse_regex("^FATAL")?]);
/// let compiled = Compiled::new(vec![severe, parse_regex("disk")?], Subject::Text)?;
///
/// let results = compiled.program.interpret(&["FATAL: no memory", "INFO: disk added"]);
/// assert_eq!(results, [[true, false], [false, true]]);
/// # Ok::<(), fletchgen_regex::PatternError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The value type of the column.
    pub subject: Subject,
    /// One expression per pattern group. A row matches if the expression matches anywhere in it.
    pub pattern_groups: Vec<Expr>,
    /// The automaton of all pattern groups.
    pub automaton: Automaton,
    /// The program, with one output per pattern group.
    pub program: Program,
}

impl Compiled {
    /// Compiles `pattern_groups`, which come from [`Pattern::parse`], into one program in which
    /// they share class streams.
    ///
    /// # Errors
    ///
    /// Returns [`ErrorKind::TooLarge`] if the automaton or the program exceeds one of the
    /// [`limits`].
    pub fn new(pattern_groups: Vec<Expr>, subject: Subject) -> Result<Self, PatternError> {
        let automaton = Automaton::new(&pattern_groups)?;
        let program = Program::new(&automaton, subject)?;
        Ok(Self { subject, pattern_groups, automaton, program })
    }
}
