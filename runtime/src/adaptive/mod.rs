//! The rate estimator and the backoff policy that every adaptive choice uses.
//!
//! The module is public so that the other fletchgen crates can share it.

mod backoff;
mod estimator;

pub use self::backoff::{Backoff, Timestamp};
pub use self::estimator::RateEstimator;
