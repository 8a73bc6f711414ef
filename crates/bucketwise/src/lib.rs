#![doc = include_str!("../README.md")]

mod agg;
mod chunked;
mod columns;
mod composed;
mod error;
mod fill;
mod group_by;
mod hashed;
mod interrupt;
mod keyed;
mod output;
mod partial;
mod plan;
mod resample;
mod settings;
mod table;
mod tally;
mod threads;
mod time_text;
mod windows;

pub use agg::Agg;
pub use agg_core::{Fraction, Function, Nan, Overflow, SimdLevel, Suggestion};
pub use bucket_index::{Clock, Moment, Origin, Rule, Search, Side, Span, Weekmask, Zone};
pub use chunked::to_batches;
pub use error::Error;
pub use fill::Fill;
pub use group_by::{GroupBy, GroupByStream};
pub use hash_grouper::NullPolicy;
pub use interrupt::interruptible;
pub use keyed::{How, Join, KeyTable, distinct, is_in};
pub use output::Aggregated;
pub use resample::{Order, Resample, ResampleStream};
pub use settings::Tuning;
pub use time_text::TimeText;
pub use {
    agg_core, arrow_array, arrow_schema, bucket_index, grouped_agg, hash_grouper, sorted_agg,
};
