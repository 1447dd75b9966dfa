//! The clock constraint of a build.

use fletchgen_runtime::Diagnostic;

use crate::{Error, Result};

/// A clock constraint. Frequencies are in MHz.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Clock {
    /// The flow has no timing analysis.
    Untimed,
    /// The tools optimize for this frequency, but a lower Fmax does not fail the build.
    Goal(f64),
    /// The build fails if Fmax is below this frequency.
    Required(f64),
    /// Like `Required`, but the frequency cannot be overridden.
    Fixed(f64),
}

impl Clock {
    /// Returns a constraint that requires `requested_mhz`, or `self` if that is `None`.
    pub fn with_override(self, requested_mhz: Option<f64>) -> Result<Self> {
        let Some(requested_mhz) = requested_mhz else { return Ok(self) };
        let diagnostic = match self {
            _ if !(1.0..=2000.0).contains(&requested_mhz) => {
                format!("the clock must be from 1 to 2000 MHz, not {requested_mhz}").into()
            }
            Self::Untimed => {
                "this target has no timing analysis, so --clock-mhz does not apply".into()
            }
            Self::Fixed(mhz) if mhz != requested_mhz => Diagnostic::new(format!(
                "this board is clocked by its {mhz} MHz oscillator, and cannot run at \
                 {requested_mhz} MHz"
            ))
            .with_help("the target ecp5-ooc accepts any clock frequency"),
            _ => return Ok(Self::Required(requested_mhz)),
        };
        Err(Error::InvalidArgument(diagnostic))
    }

    pub fn mhz(self) -> Option<f64> {
        match self {
            Self::Untimed => None,
            Self::Goal(mhz) | Self::Required(mhz) | Self::Fixed(mhz) => Some(mhz),
        }
    }

    pub fn required_mhz(self) -> Option<f64> {
        self.mhz().filter(|_| !matches!(self, Self::Goal(_)))
    }
}
