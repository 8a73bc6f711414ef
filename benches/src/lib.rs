//! The benchmarks behind `cargo xtask bench`. `docs/benchmarks/README.md` gives the method.
//!
//! Every measurement is named `SUITE/CELL.../CONTENDER`, and checks its answer before it is timed.

mod baselines;
pub mod groups;
mod harness;
pub mod keys;
mod memory;
pub mod suites;
mod workload;

pub use harness::Harness;

/// The workspace's README is compiled here, since no published crate holds it.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
