//! Tests of custom kernels: their readers and writers, the host API, and the commands.

mod command;
mod diagnosis;
mod faults;
mod fixture;
mod fletcher;
mod porting;
mod random;
mod round_trip;
mod sources;
#[path = "../support/mod.rs"]
mod support;
mod throughput;
