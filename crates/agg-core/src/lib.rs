#![doc = include_str!("../README.md")]

mod aggregates;
mod error;
mod function;
mod options;
mod picks;
mod plan;
pub mod primitive;
mod states;
mod suggest;
mod value_type;
mod words;

pub use error::Error;
pub use fearless_simd::Level as SimdLevel;
pub use function::Function;
pub use options::{Nan, Options, Overflow};
pub use picks::{Pick, Picks};
pub use plan::{Output, Plan};
pub use states::{Extremes, States, Sums};
pub use suggest::Suggestion;
pub use value_type::{common_type, decoded_type};
pub use words::{WordKind, WordType};
