//! Resampling: a request becomes a plan, and one engine runs it, in memory or as a stream.

mod engine;
mod plan;
mod request;
mod sort;
mod stream;
mod table;
mod worker;

pub use request::{Order, Resample, Tuning};
pub use stream::{ResampleStream, Resampled};
