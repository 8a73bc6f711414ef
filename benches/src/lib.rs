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
