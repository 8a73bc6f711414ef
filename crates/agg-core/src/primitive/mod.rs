//! The primitives that every aggregate is made of.
//!
//! Each is a small value with an empty state and a merge, and one row is itself such a value. So
//! one operation serves a bucket that spans chunks, an update by group id, and the states of
//! several threads:
//!
//! ```
//! use agg_core::primitive::{Primitive, Extent};
//!
//! let mut extents = [Extent::EMPTY; 2];
//! for (group, key) in [(0, 7), (1, 3), (0, -2)] {
//!     extents[group].merge(Extent::of(key));
//! }
//! assert_eq!(extents[0], Extent { low: -2, high: 7 });
//! ```

mod floats;
mod ranked;

use arrow_buffer::i256;
use bytemuck::{Pod, Zeroable};

pub use floats::{Compensated, Moments, Weighted};
pub use ranked::{Earliest, End, Peak, Stamp};

/// A summary of some rows, which can absorb the summary of others.
pub trait Primitive: Copy {
    /// The summary of no rows.
    const EMPTY: Self;

    /// Absorbs `other`. The order of merges changes nothing but the rounding of floats.
    fn merge(&mut self, other: Self);
}

/// A count, or a sum that is known to be small.
impl Primitive for i64 {
    const EMPTY: Self = 0;

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        *self = self.wrapping_add(other);
    }
}

/// The exact sum of 64-bit integers. Overflow would take 2^63 rows.
impl Primitive for i128 {
    const EMPTY: Self = 0;

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        *self = self.wrapping_add(other);
    }
}

/// A sum of floats.
impl Primitive for f64 {
    /// Unlike 0.0, this changes no sum, not even one of negative zeros.
    const EMPTY: Self = -0.0;

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        *self += other;
    }
}

/// The exact sum of integers of up to 256 bits: `low + wraps * 2^256`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WideSum {
    /// The sum, wrapped to 256 bits.
    pub low: i256,
    /// How often it wrapped upwards, less how often downwards.
    pub wraps: i64,
}

impl WideSum {
    /// The sum of one value.
    #[inline]
    pub fn of(value: i256) -> Self {
        Self { low: value, wraps: 0 }
    }
}

impl Primitive for WideSum {
    const EMPTY: Self = Self { low: i256::ZERO, wraps: 0 };

    #[inline]
    fn merge(&mut self, other: Self) {
        let low = self.low.wrapping_add(other.low);
        // Only two of one sign can wrap, and then the sign flips.
        let [a, b, sum] = [self.low, other.low, low].map(|value| i64::from(value.is_negative()));
        let wrapped = if a == b { sum - a } else { 0 };
        *self = Self { low, wraps: self.wraps.wrapping_add(other.wraps).wrapping_add(wrapped) };
    }
}

/// The least and greatest of some [keys](crate::WordKind::key).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Extent {
    /// The least key.
    pub low: i64,
    /// The greatest key.
    pub high: i64,
}

impl Extent {
    /// The extent of one key.
    #[inline(always)]
    pub fn of(key: i64) -> Self {
        Self { low: key, high: key }
    }
}

impl Primitive for Extent {
    const EMPTY: Self = Self { low: i64::MAX, high: i64::MIN };

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        *self = Self { low: self.low.min(other.low), high: self.high.max(other.high) };
    }
}
