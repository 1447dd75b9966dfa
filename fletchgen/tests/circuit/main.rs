//! Simulations of complete generated kernels: registers, bus, readers, matcher and writer.

mod area;
mod auto;
mod configurations;
mod corrupt;
mod faults;
mod layouts;
mod link;
mod loadable;
mod memory;
mod patterns;
#[path = "../support/mod.rs"]
mod support;
mod synthesis;
mod throughput;
