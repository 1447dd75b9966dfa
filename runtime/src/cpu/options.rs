//! The options of the CPU back end. They affect speed, and never results.

use std::num::NonZeroUsize;

use fearless_simd::Level;
use strum::VariantArray;

use crate::{Diagnostic, Error, Result};

const SIMD_VARIABLE: &str = "FLETCHGEN_SIMD";

/// The options of the CPU back end. A field that is `None` is chosen automatically.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CpuOptions {
    /// The maximum number of threads per call. The default is one per core.
    pub threads: Option<NonZeroUsize>,
    /// The SIMD instruction set. The default is `FLETCHGEN_SIMD`, or the fastest supported set.
    pub simd: Option<SimdLevel>,
    /// The engine that evaluates rows. By default, both are timed and the faster one is used.
    pub engine: Option<Engine>,
    /// Whether prefilters run before the engine. By default, they run if that measures faster.
    pub prefilter: Option<bool>,
    /// Forces `..Default::default()` in a struct expression, so that fields can be added.
    #[doc(hidden)]
    pub _non_exhaustive: (),
}

/// [`CpuOptions`] with the SIMD level resolved.
#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub level: Level,
    pub max_threads: Option<NonZeroUsize>,
    pub engine: Option<Engine>,
    pub prefilter: Option<bool>,
}

/// A matching engine. Each engine supports every pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// The bit-parallel engine, which runs the same bit-stream program as the FPGA kernel.
    Bits,
    /// A lazy DFA that interleaves several rows. It falls back to `Bits` if it exceeds its limits.
    Dfa,
}

/// A SIMD instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum SimdLevel {
    /// AVX-512, on Ice Lake, Zen 4 and later.
    Avx512,
    /// AVX2.
    Avx2,
    /// SSE4.2.
    Sse4,
    /// The baseline of the target: NEON on 64-bit Arm, SSE2 on x86-64, and otherwise scalar code.
    Portable,
}

impl SimdLevel {
    /// Returns the levels that this CPU supports, fastest first.
    pub fn available() -> impl Iterator<Item = Self> + Clone {
        Self::VARIANTS.iter().copied().filter(|level| level.detect_support().is_some())
    }

    fn detect_support(self) -> Option<Level> {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        match self {
            Self::Avx512 => return Level::new().as_avx512().map(Level::Avx512),
            Self::Avx2 => return Level::new().as_avx2().map(Level::Avx2),
            Self::Sse4 => return Level::new().as_sse4_2().map(Level::Sse4_2),
            Self::Portable => {}
        }
        (self == Self::Portable).then(Level::baseline)
    }
}

impl CpuOptions {
    pub(super) fn resolve_settings(self) -> Result<Settings> {
        let Self { threads: max_threads, engine, prefilter, .. } = self;
        Ok(Settings { level: self.resolve_level()?, max_threads, engine, prefilter })
    }

    fn resolve_level(&self) -> Result<Level> {
        let read_variable = || std::env::var(SIMD_VARIABLE).ok().filter(|name| !name.is_empty());
        let Some(name) = self.simd.map(|level| level.to_string()).or_else(read_variable) else {
            return Ok(Level::new());
        };
        let requested = SimdLevel::available().find(|level| level.to_string() == name);
        requested.and_then(SimdLevel::detect_support).ok_or_else(|| {
            let supported: Vec<_> = SimdLevel::available().map(|level| level.to_string()).collect();
            let message = format!("this CPU does not support the SIMD level {name:?}");
            let help = format!("set {SIMD_VARIABLE} to one of {}", supported.join(", "));
            Error::InvalidArgument(Diagnostic::new(message).with_help(help))
        })
    }
}
