//! The least and greatest word of each range, in one pass.
//!
//! Floats are compared as integer keys. That orders the zeros, keeps NaNs in sight, and is the
//! same on every instruction set, none of which holds for the hardware's float minimum.

use agg_core::primitive::{Extent, Primitive};
use fearless_simd::{Level, dispatch, i64x8, mask64x8, prelude::*};

use super::fold::{self, Fold};
use crate::block::Words;

pub(crate) fn update(level: Level, block: Words, extents: &mut [Extent], counts: &mut [i64]) {
    let (open, rest) = block.cuts.entries(extents);
    let (if_negative, always) = block.kind.key_flips();
    dispatch!(level, simd => {
        let mut keys = Keys { if_negative: i64x8::splat(simd, if_negative), always: i64x8::splat(simd, always) };
        open.merge(fold::all_ranges(simd, &mut keys, block, rest, block.cuts.entries(counts).1));
    });
}

/// [`agg_core::WordKind::key`], eight lanes at a time.
#[derive(Clone, Copy)]
struct Keys<S: Simd> {
    if_negative: i64x8<S>,
    always: i64x8<S>,
}

impl<S: Simd> Fold<S> for Keys<S> {
    type Lanes = (i64x8<S>, i64x8<S>);
    type Entry = Extent;

    #[inline(always)]
    fn empty(&self) -> Self::Lanes {
        let simd = self.always.simd;
        (i64x8::splat(simd, Extent::EMPTY.low), i64x8::splat(simd, Extent::EMPTY.high))
    }

    #[inline(always)]
    fn add(&mut self, (low, high): Self::Lanes, words: i64x8<S>, mask: mask64x8<S>) -> Self::Lanes {
        let keys = words ^ (words >> 63 & self.if_negative) ^ self.always;
        (mask.select(low.min(keys), low), mask.select(high.max(keys), high))
    }

    #[inline(always)]
    fn combine(a: Self::Lanes, b: Self::Lanes) -> Self::Lanes {
        (a.0.min(b.0), a.1.max(b.1))
    }

    #[inline(always)]
    fn reduce(&self, (low, high): Self::Lanes) -> Extent {
        Extent { low: low.reduce_min(), high: high.reduce_max() }
    }
}
