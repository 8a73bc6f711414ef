#![doc = include_str!("../README.md")]

mod aggregates;
mod date_bin;
mod error;
mod exec;
mod handover;
mod key;
mod operator;
mod rule;
mod session;
mod share;
mod stream;
mod time_bucket;

pub use datafusion;
pub use exec::BucketwiseExec;
pub use rule::ReplaceAggregates;
pub use session::WithBucketwise;
pub use time_bucket::time_bucket;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/datafusion.md")]
#[doc = include_str!("../../../docs/engines.md")]
struct Manual;
