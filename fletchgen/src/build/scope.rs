//! The entity of a kernel that a build synthesizes.

/// The entity of a kernel that a build synthesizes. The command-line flag is `--part`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::Display, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum BuildScope {
    /// The top-level entity.
    Kernel,
    /// Only the matcher of the first column.
    Matcher,
}

impl BuildScope {
    /// Every scope, in ascending order of build time.
    pub(super) const ALL: [Self; 2] = [Self::Matcher, Self::Kernel];
}
