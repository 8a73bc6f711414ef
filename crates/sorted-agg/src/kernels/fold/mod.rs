//! The SIMD loop that sums and extremes share.
//!
//! A range is read in strides of four eight-lane vectors, so rows 32 apart share a lane, whatever
//! the hardware's width. With nulls, the strides start on a byte of the validity, which can then
//! be loaded as a mask. That turns the lanes round, which no reduction notices.
//!
//! What makes ragged ranges slow is the mispredicted end of a loop, so the last stride is never
//! a loop: it reads on into the next range and masks those rows out, with the same mask that
//! hides nulls. When a block's ranges are short, each gets just one or two such vectors, and no
//! branch depends on its length unless it is unusually long. The masks also give the counts.

mod source;

use std::ops::Range;

use fearless_simd::{i64x8, mask64x8, prelude::*};

use crate::{
    block::Words,
    validity::{Bits, Full, Presence, Validity},
};

pub(super) use source::Source;

pub(super) const LANES: usize = 8;
pub(super) const VECTORS: usize = 4;
pub(super) const STRIDE: usize = LANES * VECTORS;

/// How far ahead memory is asked for. The hardware manages alone on a plain scan, but not while
/// branches on ragged ranges are mispredicted. Set by `cargo xtask bench whole`.
pub(super) const PREFETCH_ROWS: usize = 1024;

/// A primitive, computed in eight lanes at a time.
pub(super) trait Fold<S: Simd>: Copy {
    type Lanes: Copy;
    type Entry;

    /// Longer ranges go to [`long`](Self::long).
    const MAX_ROWS: usize = usize::MAX;

    fn empty(&self) -> Self::Lanes;

    /// Adds the `words` that `mask` selects. The others are arbitrary bits.
    fn add(&mut self, lanes: Self::Lanes, words: i64x8<S>, mask: mask64x8<S>) -> Self::Lanes;

    fn combine(a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;

    fn reduce(&self, lanes: Self::Lanes) -> Self::Entry;

    /// The entry and count for more than [`MAX_ROWS`](Self::MAX_ROWS) rows.
    #[inline(always)]
    fn long(&mut self, source: Source<S, impl Presence>, rows: Range<usize>) -> (Self::Entry, i64) {
        source.fold(self, rows)
    }
}

/// Writes the entries of the ranges that start in `block`, and returns that of its head.
///
/// Like [`whole_ranges`], it writes the counts of the whole ranges alone.
#[inline(always)]
pub(super) fn all_ranges<S: Simd, F: Fold<S>>(
    simd: S,
    fold: &mut F,
    block: Words,
    entries: &mut [F::Entry],
    counts: &mut [i64],
) -> F::Entry {
    let empty = [fold.empty(); VECTORS];
    let (head, _) = accumulate(simd, fold, block, block.cuts.head(), empty);
    whole_ranges(simd, fold, block, entries, counts);
    if let (Some(entry), Some(tail)) = (entries.last_mut(), block.cuts.tail()) {
        let (lanes, _) = accumulate(simd, fold, block, tail, empty);
        *entry = reduce(fold, lanes);
    }
    reduce(fold, head)
}

/// Writes the entry and the count of each whole range of `block`.
#[inline(always)]
pub(super) fn whole_ranges<S: Simd, F: Fold<S>>(
    simd: S,
    fold: &mut F,
    block: Words,
    entries: &mut [F::Entry],
    counts: &mut [i64],
) {
    let words = block.words;
    match block.validity {
        None => Source { simd, words, presence: Full }.by_length(fold, block, entries, counts),
        Some(valid) => {
            Source { simd, words, presence: valid.bits() }.by_length(fold, block, entries, counts)
        }
    }
}

/// Adds `rows` of `block` to `lanes`. Also returns the lane that the first row went to, which for
/// the block's first row is lane 0.
#[inline(always)]
pub(super) fn accumulate<S: Simd, F: Fold<S>>(
    simd: S,
    fold: &mut F,
    block: Words,
    rows: Range<usize>,
    lanes: [F::Lanes; VECTORS],
) -> ([F::Lanes; VECTORS], usize) {
    let (words, mut local, start) = (block.words, *fold, rows.start);
    let ((lanes, _), lead) = match block.validity.map(Validity::bits) {
        None => (
            Source { simd, words, presence: Full }.strides(&mut local, lanes, rows),
            Full::lead(start),
        ),
        Some(presence) => {
            (Source { simd, words, presence }.strides(&mut local, lanes, rows), Bits::lead(start))
        }
    };
    *fold = local;
    (lanes, lead)
}

/// Pairs lanes that are 16 apart, then 8. [`Fold::reduce`] goes on with 4, 2 and 1.
#[inline(always)]
pub(super) fn reduce<S: Simd, F: Fold<S>>(fold: &F, [a, b, c, d]: [F::Lanes; VECTORS]) -> F::Entry {
    fold.reduce(F::combine(F::combine(a, c), F::combine(b, d)))
}
