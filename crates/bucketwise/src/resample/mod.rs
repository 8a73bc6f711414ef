//! Resampling: sorted rows go through the engine here, and any others are [hashed](crate::hashed).

mod bars;
mod engine;
mod outlet;
mod ranges;
mod request;
mod stream;
mod timeline;
mod worker;

pub use request::{Order, Resample};
pub use stream::ResampleStream;
