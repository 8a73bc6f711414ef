#![doc = include_str!("../README.md")]

mod agg;
mod columns;
mod error;
mod keyed;
mod resample;
mod threads;
mod time_text;

pub use agg::Agg;
pub use agg_core::{Function, Nan, Overflow, SimdLevel, Suggestion};
pub use bucket_index::{Clock, Moment, Origin, Rule, Search, Side, Span, Zone};
pub use error::Error;
pub use hash_grouper::NullPolicy;
pub use keyed::{How, Join, distinct, is_in};
pub use resample::{Order, Resample, ResampleStream, Resampled, Tuning};
pub use time_text::TimeText;
pub use {agg_core, arrow_array, arrow_schema, bucket_index, hash_grouper, sorted_agg};
