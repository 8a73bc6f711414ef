//! The SIMD loop that sums and extremes share.
//!
//! A range is read in strides of four eight-lane vectors, counted from its first row. Lane `i`
//! of the 32 takes rows `i`, `i + 32` and so on, whatever the hardware's width.
//!
//! What makes ragged ranges slow is the mispredicted end of a loop, so the last stride is never
//! a loop: it reads on into the next range and masks those rows out, with the same mask that
//! hides nulls. When a block's ranges are short, each gets just one or two such vectors, and no
//! branch depends on its length unless it is unusually long.

use std::ops::Range;

use fearless_simd::{i64x8, mask64x8, prelude::*};

use crate::{
    block::Words,
    validity::{Full, Presence, low_bits},
};

pub(super) const LANES: usize = 8;
pub(super) const VECTORS: usize = 4;
pub(super) const STRIDE: usize = LANES * VECTORS;

// The mean rows per range up to which one and two vectors hold nearly all ranges of Poisson
// lengths. Set by `cargo xtask bench sweep`.
const ONE_VECTOR_ROWS: usize = 4;
const TWO_VECTOR_ROWS: usize = 12;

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

    /// The entry for more than [`MAX_ROWS`](Self::MAX_ROWS) rows.
    #[inline(always)]
    fn long(&mut self, source: Source<S, impl Presence>, rows: Range<usize>) -> Self::Entry {
        source.fold(self, rows)
    }
}

/// Writes the entries of the ranges that start in `block`, and returns that of its head.
#[inline(always)]
pub(super) fn all_ranges<S: Simd, F: Fold<S>>(
    simd: S,
    fold: &mut F,
    block: Words,
    entries: &mut [F::Entry],
) -> F::Entry {
    let head = one_range(simd, fold, block, block.cuts.head());
    whole_ranges(simd, fold, block, entries);
    if let (Some(entry), Some(tail)) = (entries.last_mut(), block.cuts.tail()) {
        *entry = one_range(simd, fold, block, tail);
    }
    head
}

/// Writes the entry of each whole range of `block`.
#[inline(always)]
pub(super) fn whole_ranges<S: Simd, F: Fold<S>>(
    simd: S,
    fold: &mut F,
    block: Words,
    entries: &mut [F::Entry],
) {
    let words = block.words;
    match block.validity {
        None => by_length(Source { simd, words, presence: Full }, fold, block, entries),
        Some(valid) => {
            by_length(Source { simd, words, presence: valid.bits() }, fold, block, entries)
        }
    }
}

/// Adds `rows` of `block` to `lanes`, the first row to the first lane.
#[inline(always)]
pub(super) fn accumulate<S: Simd, F: Fold<S>>(
    simd: S,
    fold: &mut F,
    block: Words,
    rows: Range<usize>,
    lanes: [F::Lanes; VECTORS],
) -> [F::Lanes; VECTORS] {
    let words = block.words;
    simd.vectorize(
        #[inline(always)]
        || {
            let mut local = *fold;
            let lanes = match block.validity {
                None => Source { simd, words, presence: Full }.strides(&mut local, lanes, rows),
                Some(valid) => {
                    Source { simd, words, presence: valid.bits() }.strides(&mut local, lanes, rows)
                }
            };
            *fold = local;
            lanes
        },
    )
}

/// The entry for `rows` of `block`.
#[inline(always)]
fn one_range<S: Simd, F: Fold<S>>(
    simd: S,
    fold: &mut F,
    block: Words,
    rows: Range<usize>,
) -> F::Entry {
    let lanes = accumulate(simd, fold, block, rows, [fold.empty(); VECTORS]);
    reduce(fold, lanes)
}

/// Pairs lanes that are 16 apart, then 8. [`Fold::reduce`] goes on with 4, 2 and 1.
#[inline(always)]
pub(super) fn reduce<S: Simd, F: Fold<S>>(fold: &F, [a, b, c, d]: [F::Lanes; VECTORS]) -> F::Entry {
    fold.reduce(F::combine(F::combine(a, c), F::combine(b, d)))
}

#[inline(always)]
fn by_length<S: Simd, F: Fold<S>>(
    source: Source<S, impl Presence>,
    fold: &mut F,
    block: Words,
    entries: &mut [F::Entry],
) {
    let [first, .., last] = *block.cuts.starts else { return };
    let (rows, ranges) = (last - first, block.cuts.starts.len() - 1);
    if rows <= ranges * ONE_VECTOR_ROWS {
        each_range::<1, _, _>(source, fold, block, entries);
    } else if rows <= ranges * TWO_VECTOR_ROWS {
        each_range::<2, _, _>(source, fold, block, entries);
    } else {
        each_range::<0, _, _>(source, fold, block, entries);
    }
}

/// Gives each range `SHORT` masked vectors if it fits them, and else the full strides.
#[inline(always)]
fn each_range<const SHORT: usize, S: Simd, F: Fold<S>>(
    source: Source<S, impl Presence>,
    fold: &mut F,
    block: Words,
    entries: &mut [F::Entry],
) {
    // A function of its own for each variant, so that its registers are allocated for it alone.
    source.simd.vectorize(
        #[inline(always)]
        || {
            let mut local = *fold;
            for (entry, rows) in entries.iter_mut().zip(block.cuts.whole()) {
                let len = rows.end - rows.start;
                *entry = match source.words.get(rows.start..rows.start + SHORT * LANES) {
                    Some(words) if SHORT > 0 && len <= SHORT * LANES => source.short(
                        &mut local,
                        words,
                        source.presence.at(rows.start) & low_bits(len),
                    ),
                    _ if len <= F::MAX_ROWS => source.fold(&mut local, rows),
                    _ => local.long(source, rows),
                };
            }
            *fold = local;
        },
    );
}

/// The words of a block, and which of them are values.
#[derive(Clone, Copy)]
pub(super) struct Source<'a, S, P> {
    simd: S,
    words: &'a [i64],
    presence: P,
}

impl<S: Simd, P: Presence> Source<'_, S, P> {
    #[inline(always)]
    pub(super) fn fold<F: Fold<S>>(self, fold: &mut F, rows: Range<usize>) -> F::Entry {
        let lanes = self.strides(fold, [fold.empty(); VECTORS], rows);
        reduce(fold, lanes)
    }

    /// Equals [`fold`](Self::fold) to the bit, because the lanes that it leaves out are empty.
    #[inline(always)]
    fn short<F: Fold<S>>(self, fold: &mut F, words: &[i64], bits: u64) -> F::Entry {
        let mut lanes = self.vector(fold, fold.empty(), words, bits, 0);
        if words.len() > LANES {
            lanes = F::combine(lanes, self.vector(fold, fold.empty(), words, bits, 1));
        }
        fold.reduce(lanes)
    }

    #[inline(always)]
    fn strides<F: Fold<S>>(
        self,
        fold: &mut F,
        mut lanes: [F::Lanes; VECTORS],
        rows: Range<usize>,
    ) -> [F::Lanes; VECTORS] {
        let mut row = rows.start;
        for words in self.words[rows.clone()].as_chunks::<STRIDE>().0 {
            lanes = self.stride(fold, lanes, words, self.presence.at(row));
            row += STRIDE;
        }
        let bits = self.presence.at(row) & low_bits(rows.end - row);
        match self.words[row..].first_chunk() {
            Some(words) => self.stride(fold, lanes, words, bits),
            None => self.stride(fold, lanes, &padded(&self.words[row..]), bits),
        }
    }

    #[inline(always)]
    fn stride<F: Fold<S>>(
        self,
        fold: &mut F,
        [a, b, c, d]: [F::Lanes; VECTORS],
        words: &[i64; STRIDE],
        bits: u64,
    ) -> [F::Lanes; VECTORS] {
        [
            self.vector(fold, a, words, bits, 0),
            self.vector(fold, b, words, bits, 1),
            self.vector(fold, c, words, bits, 2),
            self.vector(fold, d, words, bits, 3),
        ]
    }

    #[inline(always)]
    fn vector<F: Fold<S>>(
        self,
        fold: &mut F,
        lanes: F::Lanes,
        words: &[i64],
        bits: u64,
        vector: usize,
    ) -> F::Lanes {
        let words = i64x8::from_slice(self.simd, &words[vector * LANES..][..LANES]);
        fold.add(lanes, words, mask64x8::from_bitmask(self.simd, bits >> (vector * LANES)))
    }
}

/// The end of a block, with room to read a whole stride.
#[inline(always)]
fn padded(words: &[i64]) -> [i64; STRIDE] {
    let mut stride = [0; STRIDE];
    stride[..words.len()].copy_from_slice(words);
    stride
}
