//! The workloads and the timing that the benchmarks share.

#![expect(missing_docs, reason = "only the benchmarks in this package use the library")]

pub mod data;
pub mod timing;
pub mod workloads;
