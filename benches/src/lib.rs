//! The benchmarks behind `cargo xtask bench`. `docs/benchmarks.md` gives the method.
//!
//! Every measurement is named `SUITE/CELL.../CONTENDER`, and checks its answer before it is timed.

mod baselines;
mod harness;
pub mod suites;
mod workload;

pub use harness::Harness;

/// The command's allocator, for every contender alike.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
