//! Seeded generators, reference engines and case files shared by the workspace's tests.

mod case;
pub mod columns;
mod combined;
mod corpus;
mod engine;
pub mod external;
pub mod random;
pub mod scalable_patterns;

use fletchgen_regex::Dialect;

pub use case::Case;
pub use combined::CombinedCases;
pub use corpus::load_corpus;
pub use engine::ReferenceEngine;

/// Every dialect.
pub const DIALECTS: [Dialect; 4] = [Dialect::Rust, Dialect::Re2, Dialect::Python, Dialect::Java];

/// Returns whether `FLETCHGEN_LONG` is set, as it is by `make test-long`.
pub fn is_extended_run() -> bool {
    std::env::var_os("FLETCHGEN_LONG").is_some()
}

/// Returns `extended_size` in an extended run and `default_size` otherwise. The size is usually an
/// iteration count.
pub fn select_test_size(default_size: u64, extended_size: u64) -> u64 {
    if is_extended_run() { extended_size } else { default_size }
}
