#![doc = include_str!("../README.md")]

#[cfg(feature = "calendar")]
mod calendar;
mod error;
mod grid;
mod index;
mod indexer;
mod moment;
mod rule;
mod search;
mod span;
mod spelling;
mod time_type;
mod times;
mod working_days;
mod zone;

pub use error::Error;
pub use fearless_simd::Level as SimdLevel;
pub use grid::{Clock, Grid, GridSpec, Labeler, Origin, Side, Windows};
pub use index::BucketIndex;
pub use indexer::{Indexer, OrderCheck};
pub use moment::Moment;
pub use rule::{CalendarRule, CalendarUnit, Naming, Rule};
pub use search::Search;
pub use span::Span;
pub use times::{Position, Times};
pub use working_days::Weekmask;
pub use zone::Zone;
