//! The C interface, in `c`, and the native half of the Java binding, in `java`.
//!
//! Both only convert arguments. A `Request` defines a pattern, and a `Matcher` evaluates it.

mod c;
mod encoding;
mod error;
mod handles;
mod java;
mod matcher;
mod request;
mod rows;
mod selection;
mod status;
mod syntax;
