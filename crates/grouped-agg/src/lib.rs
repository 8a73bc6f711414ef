#![doc = include_str!("../README.md")]

mod aggregator;
mod block;
mod collector;
mod column;
mod ends;
mod error;
mod sums;
mod table;
mod wide;

pub use agg_core::{Function, Nan, Options, Overflow, Plan, SimdLevel, States};
pub use aggregator::Aggregator;
pub use block::Values;
pub use error::Error;
