//! An empty crate, whose `Cargo.toml` enables features of its dependencies.

use once_cell as _;
