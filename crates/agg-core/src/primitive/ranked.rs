//! The primitives in which one row wins.

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};

use super::Primitive;
use crate::WordKind;

/// Where a row stands in the order that `first` and `last` go by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Stamp {
    /// Its time, or zero where rows have none.
    pub time: i64,
    /// Its number, which settles equal times. Never negative.
    pub row: i64,
}

/// A rank and a word, of which the least rank wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Earliest {
    /// For the last value, it is [reversed](Stamp::reversed).
    pub rank: Stamp,
    /// The value.
    pub word: i64,
}

impl Stamp {
    /// A number that sorts as the stamp does, and compares without a branch.
    #[inline(always)]
    pub fn number(self) -> i128 {
        i128::from(self.time) << 64 | i128::from((self.row ^ i64::MIN) as u64)
    }

    /// The stamp that sorts the other way round. Reversing it again gives this one.
    #[inline(always)]
    #[must_use]
    pub fn reversed(self) -> Self {
        Self { time: !self.time, row: !self.row }
    }
}

impl Primitive for Earliest {
    const EMPTY: Self = Self { rank: Stamp { time: i64::MAX, row: i64::MAX }, word: 0 };

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        let (own, new) = (self.rank, other.rank);
        let wins = new.number() < own.number();
        self.rank.time = select_unpredictable(wins, new.time, own.time);
        self.rank.row = select_unpredictable(wins, new.row, own.row);
        self.word = select_unpredictable(wins, other.word, self.word);
    }
}

/// One end of an order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// The least value, or the first.
    Least,
    /// The greatest value, or the last.
    Greatest,
}

/// An extreme, and when it first occurred.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Peak {
    /// See [`rank`](Self::rank).
    pub rank: i64,
    /// The least time among the rows of that rank.
    pub time: i64,
}

impl Peak {
    /// Ranks `word` so that the one nearest to `end` is least, and NaN least of all.
    #[inline(always)]
    pub fn rank(kind: WordKind, end: End, word: i64) -> i64 {
        let is_nan = kind == WordKind::Float && f64::from_bits(word as u64).is_nan();
        let flips = if end == End::Greatest { -1 } else { 0 };
        if is_nan { i64::MIN } else { kind.key(word) ^ flips }
    }
}

impl Primitive for Peak {
    const EMPTY: Self = Self { rank: i64::MAX, time: i64::MAX };

    #[inline(always)]
    fn merge(&mut self, other: Self) {
        let number = |peak: Self| Stamp { time: peak.rank, row: peak.time }.number();
        let wins = number(other) < number(*self);
        self.time = select_unpredictable(wins, other.time, self.time);
        self.rank = self.rank.min(other.rank);
    }
}
