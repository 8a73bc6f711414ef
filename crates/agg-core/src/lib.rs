#![doc = include_str!("../README.md")]

mod aggregates;
mod collected;
mod entries;
mod error;
mod function;
mod options;
mod picks;
mod plan;
mod prefixes;
pub mod primitive;
mod reading;
mod sliding;
mod states;
mod suggest;
mod value_type;
mod words;

pub use aggregates::between;
pub use collected::Collected;
pub use error::{Error, needs_fewer_rows};
pub use fearless_simd::Level as SimdLevel;
pub use function::{Fraction, Function};
pub use options::{Nan, Options, Overflow};
pub use picks::{Pick, Picks, compacted};
pub use plan::{Output, Plan};
pub use prefixes::prefixes;
pub use reading::{FloatReader, absent_rows, decode};
pub use sliding::{Links, NO_PANE, Neighbours, Slider, SlidingStates};
pub use states::{Extremes, States, Sums};
pub use suggest::Suggestion;
pub use value_type::{common_type, decoded_type};
pub use words::{WordKind, WordType, capacity_bytes, lend};
