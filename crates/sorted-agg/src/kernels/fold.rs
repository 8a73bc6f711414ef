//! The SIMD loop that sums and extremes share.
//!
//! A range is read in strides of four eight-lane vectors, counted from its first row. Lane `i`
//! of the 32 takes rows `i`, `i + 32` and so on, whatever the hardware's width.
//!
//! What makes ragged ranges slow is the mispredicted end of a loop, so the last stride is never
//! a loop: it reads on into the next range and masks those rows out, with the same mask that
//! hides nulls. When a block's ranges are short, each gets just one or two such vectors, and no
//! branch depends on its length unless it is unusually long. The masks also give the counts.

use std::ops::Range;

use fearless_simd::{i64x8, mask64x8, prelude::*};
use prefetch_index::prefetch_index;

use crate::{
    block::Words,
    validity::{Full, Presence, low_bits},
};

pub(super) const LANES: usize = 8;
pub(super) const VECTORS: usize = 4;
pub(super) const STRIDE: usize = LANES * VECTORS;

// The mean rows per range up to which one and two vectors hold nearly all ranges of Poisson
// lengths. Set by `cargo xtask bench whole`.
const ONE_VECTOR_ROWS: usize = 4;
const TWO_VECTOR_ROWS: usize = 12;

/// How far ahead memory is asked for. The hardware manages alone on a plain scan, but not while
/// branches on ragged ranges are mispredicted. Set by `cargo xtask bench whole`.
const PREFETCH_ROWS: usize = 1024;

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
    let head = accumulate(simd, fold, block, block.cuts.head(), empty);
    whole_ranges(simd, fold, block, entries, counts);
    if let (Some(entry), Some(tail)) = (entries.last_mut(), block.cuts.tail()) {
        let lanes = accumulate(simd, fold, block, tail, empty);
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

/// Adds `rows` of `block` to `lanes`, the first row to the first lane.
#[inline(always)]
pub(super) fn accumulate<S: Simd, F: Fold<S>>(
    simd: S,
    fold: &mut F,
    block: Words,
    rows: Range<usize>,
    lanes: [F::Lanes; VECTORS],
) -> [F::Lanes; VECTORS] {
    let (words, mut local) = (block.words, *fold);
    let (lanes, _) = match block.validity {
        None => Source { simd, words, presence: Full }.strides(&mut local, lanes, rows),
        Some(valid) => {
            Source { simd, words, presence: valid.bits() }.strides(&mut local, lanes, rows)
        }
    };
    *fold = local;
    lanes
}

/// Pairs lanes that are 16 apart, then 8. [`Fold::reduce`] goes on with 4, 2 and 1.
#[inline(always)]
pub(super) fn reduce<S: Simd, F: Fold<S>>(fold: &F, [a, b, c, d]: [F::Lanes; VECTORS]) -> F::Entry {
    fold.reduce(F::combine(F::combine(a, c), F::combine(b, d)))
}

/// Consecutive ranges, by offsets that count from `base` rows before the block.
#[derive(Clone, Copy)]
struct Ranges<'a> {
    offsets: &'a [usize],
    base: usize,
}

impl Ranges<'_> {
    #[inline(always)]
    fn part(self, ranges: Range<usize>) -> Self {
        Self { offsets: &self.offsets[ranges.start..=ranges.end], ..self }
    }
}

/// The words of a block, and which of them are values.
#[derive(Clone, Copy)]
pub(super) struct Source<'a, S, P> {
    simd: S,
    words: &'a [i64],
    presence: P,
}

impl<S: Simd, P: Presence> Source<'_, S, P> {
    /// The entry and the count of `rows`.
    #[inline(always)]
    pub(super) fn fold<F: Fold<S>>(self, fold: &mut F, rows: Range<usize>) -> (F::Entry, i64) {
        let (lanes, count) = self.strides(fold, [fold.empty(); VECTORS], rows);
        (reduce(fold, lanes), count)
    }

    #[inline(always)]
    fn by_length<F: Fold<S>>(
        self,
        fold: &mut F,
        block: Words,
        entries: &mut [F::Entry],
        counts: &mut [i64],
    ) {
        let [first, .., last] = *block.cuts.starts else { return };
        let (rows, ranges) = (last - first, block.cuts.starts.len() - 1);
        let ranges_of = Ranges { offsets: block.cuts.starts, base: block.cuts.base };
        if rows <= ranges * ONE_VECTOR_ROWS {
            self.short_ranges::<1, F>(fold, ranges_of, entries, counts);
        } else if rows <= ranges * TWO_VECTOR_ROWS {
            self.short_ranges::<2, F>(fold, ranges_of, entries, counts);
        } else {
            self.any_ranges(fold, ranges_of, entries, counts);
        }
    }

    // These two are never inlined, so that each loop has the registers to itself.

    #[inline(never)]
    fn any_ranges<F: Fold<S>>(
        self,
        fold: &mut F,
        ranges: Ranges,
        entries: &mut [F::Entry],
        counts: &mut [i64],
    ) {
        self.simd.vectorize(
            #[inline(always)]
            move || {
                let mut local = *fold;
                for ((entry, count), pair) in
                    entries.iter_mut().zip(counts).zip(ranges.offsets.windows(2))
                {
                    let rows = pair[0] - ranges.base..pair[1] - ranges.base;
                    (*entry, *count) = match rows.len() <= F::MAX_ROWS {
                        true => self.fold(&mut local, rows),
                        false => local.long(self, rows),
                    };
                }
                *fold = local;
            },
        );
    }

    /// Gives each range `SHORT` masked vectors, and goes back for those that did not fit them.
    #[inline(never)]
    fn short_ranges<const SHORT: usize, F: Fold<S>>(
        self,
        fold: &mut F,
        ranges: Ranges,
        entries: &mut [F::Entry],
        counts: &mut [i64],
    ) {
        let Ranges { offsets, base } = ranges;
        // The last few ranges are too near the block's end to read past.
        let near_end = |start: &&usize| **start - base + SHORT * LANES > self.words.len();
        let short = offsets.len()
            - 1
            - offsets[..offsets.len() - 1].iter().rev().take_while(near_end).count();
        for first in (0..short).step_by(u64::BITS as usize) {
            let group = first..short.min(first + u64::BITS as usize);
            let mut too_long = self.short_group::<SHORT, F>(
                fold,
                ranges.part(group.clone()),
                &mut entries[group.clone()],
                &mut counts[group.clone()],
            );
            while too_long != 0 {
                let at = group.end - 1 - too_long.trailing_zeros() as usize;
                self.any_ranges(
                    fold,
                    ranges.part(at..at + 1),
                    &mut entries[at..],
                    &mut counts[at..],
                );
                too_long &= too_long - 1;
            }
        }
        self.any_ranges(
            fold,
            ranges.part(short..offsets.len() - 1),
            &mut entries[short..],
            &mut counts[short..],
        );
    }

    /// Returns one bit per range, the last one's lowest, set if its results are to be redone.
    #[inline(always)]
    fn short_group<const SHORT: usize, F: Fold<S>>(
        self,
        fold: &mut F,
        ranges: Ranges,
        entries: &mut [F::Entry],
        counts: &mut [i64],
    ) -> u64 {
        self.simd.vectorize(
            #[inline(always)]
            move || {
                let (mut local, mut too_long) = (*fold, 0);
                let mut start = ranges.offsets[0] - ranges.base;
                for ((entry, count), end) in
                    entries.iter_mut().zip(counts).zip(&ranges.offsets[1..])
                {
                    let end = end - ranges.base;
                    too_long = 2 * too_long + u64::from(SHORT * LANES < end - start);
                    (*entry, *count) =
                        self.short::<SHORT, F>(&mut local, start, (end - start) % 64);
                    start = end;
                }
                *fold = local;
                too_long
            },
        )
    }

    /// Equals [`fold`](Self::fold) to the bit, because the lanes that it leaves out are empty.
    #[inline(always)]
    fn short<const SHORT: usize, F: Fold<S>>(
        self,
        fold: &mut F,
        start: usize,
        rows: usize,
    ) -> (F::Entry, i64) {
        let words = &self.words[start..start + SHORT * LANES];
        let bits = self.presence.at(start) & low_bits(rows);
        let mut lanes = self.vector(fold, fold.empty(), words, bits, 0);
        if SHORT > 1 {
            lanes = F::combine(lanes, self.vector(fold, fold.empty(), words, bits, 1));
        }
        (fold.reduce(lanes), bits.count_ones().into())
    }

    #[inline(always)]
    fn strides<F: Fold<S>>(
        self,
        fold: &mut F,
        mut lanes: [F::Lanes; VECTORS],
        rows: Range<usize>,
    ) -> ([F::Lanes; VECTORS], i64) {
        let (mut row, mut count) = (rows.start, 0);
        for words in self.words[rows.clone()].as_chunks::<STRIDE>().0 {
            let bits = self.presence.at(row) & low_bits(STRIDE);
            lanes = self.stride(fold, lanes, words, bits);
            (row, count) = (row + STRIDE, count + i64::from(bits.count_ones()));
        }
        let bits = self.presence.at(row) & low_bits(rows.end - row);
        let lanes = match self.words[row..].first_chunk() {
            Some(words) => self.stride(fold, lanes, words, bits),
            None if bits == 0 => lanes,
            None => self.stride(fold, lanes, padded(self.words, row, &mut [0; 2 * STRIDE]), bits),
        };
        (lanes, count + i64::from(bits.count_ones()))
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
        prefetch_index(words, vector * LANES + PREFETCH_ROWS);
        let words = i64x8::from_slice(self.simd, &words[vector * LANES..][..LANES]);
        fold.add(lanes, words, mask64x8::from_bitmask(self.simd, bits >> (vector * LANES)))
    }
}

/// The last of `words`, from `row` on, with room after them to read a whole stride.
#[inline(always)]
fn padded<'a>(words: &[i64], row: usize, room: &'a mut [i64; 2 * STRIDE]) -> &'a [i64; STRIDE] {
    // A copy of fixed length is a few vector moves, not a call.
    match words.last_chunk::<STRIDE>() {
        Some(last) => room[..STRIDE].copy_from_slice(last),
        None => room[STRIDE - words.len()..STRIDE].copy_from_slice(words),
    }
    room[STRIDE - (words.len() - row)..].first_chunk().expect("half the room is left")
}
