#![doc = include_str!("../README.md")]

mod codec;
mod drive;
mod error;
mod frozen;
mod grouper;
mod groupings;
mod id;
mod join;
mod keys;
mod lanes;
mod memo;
mod new_rows;
mod options;
mod partition;
mod runs;
mod scratch;
mod select;
mod set;
mod shared;
mod spec;
mod stages;
mod table;
#[cfg(test)]
mod tests;
mod uniques;

pub use error::Error;
pub use fearless_simd::Level as SimdLevel;
pub use frozen::FrozenGrouper;
pub use grouper::Grouper;
pub use groupings::Groupings;
pub use id::{GroupId, MAX_GROUPS};
pub use join::{JoinIndices, JoinKind, JoinTable, Matches};
pub use keys::Keys;
pub use options::{Floats, Hashes, Options};
pub use scratch::Scratch;
pub use set::{KeySet, NullPolicy};
pub use shared::SharedGrouper;
pub use stages::{Filtered, Found};
pub use table::Layout;
pub use uniques::Drain;
