#![doc = include_str!("../README.md")]

mod aggregator;
mod block;
mod chunk;
mod cursor;
mod error;
mod kernels;
mod validity;

pub use agg_core::{Function, Nan, Options, Output, Overflow, Plan, SimdLevel};
pub use aggregator::{Aggregator, Seam, aggregate};
pub use chunk::Chunk;
pub use cursor::Offsets;
pub use error::Error;
