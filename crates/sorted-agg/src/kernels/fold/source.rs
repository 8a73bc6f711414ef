//! The loops of a fold over one block.

use std::ops::Range;

use fearless_simd::{i64x8, mask64x8, prelude::*};
use prefetch_index::prefetch_index;

use super::{Fold, LANES, PREFETCH_ROWS, STRIDE, VECTORS, reduce};
use crate::{
    block::Words,
    validity::{Presence, low_bits},
};

// The mean rows per range up to which one and two vectors hold nearly all ranges of Poisson
// lengths. Set by `cargo xtask bench whole`.
const ONE_VECTOR_ROWS: usize = 4;
const TWO_VECTOR_ROWS: usize = 12;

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
pub(crate) struct Source<'a, S, P> {
    pub(super) simd: S,
    pub(super) words: &'a [i64],
    pub(super) presence: P,
}

impl<S: Simd, P: Presence> Source<'_, S, P> {
    /// The entry and the count of `rows`.
    #[inline(always)]
    pub(in crate::kernels) fn fold<F: Fold<S>>(
        self,
        fold: &mut F,
        rows: Range<usize>,
    ) -> (F::Entry, i64) {
        let (lanes, count) = self.strides(fold, [fold.empty(); VECTORS], rows);
        (reduce(fold, lanes), count)
    }

    /// Picks the loop that suits the block's whole ranges.
    #[inline(always)]
    pub(super) fn by_length<F: Fold<S>>(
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
                    let rows = end - ranges.base - start;
                    too_long = 2 * too_long + u64::from(SHORT * LANES < rows);
                    (*entry, *count) = self.short::<SHORT, F>(&mut local, start, rows % 64);
                    start += rows;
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
        let mut lanes = self.vector(fold, fold.empty(), words, 0, bits as u8);
        if SHORT > 1 {
            lanes =
                F::combine(lanes, self.vector(fold, fold.empty(), words, 1, (bits >> LANES) as u8));
        }
        (fold.reduce(lanes), bits.count_ones().into())
    }

    /// Adds `rows` to `lanes`, starting at lane [`Presence::lead`], and counts their values.
    #[inline(always)]
    pub(super) fn strides<F: Fold<S>>(
        self,
        fold: &mut F,
        mut lanes: [F::Lanes; VECTORS],
        rows: Range<usize>,
    ) -> ([F::Lanes; VECTORS], i64) {
        let lead = P::lead(rows.start);
        let (mut row, mut count) = (rows.start - lead, 0);
        let mut wanted = !low_bits(lead);
        if lead > 0 && row + STRIDE <= rows.end {
            let bits = self.presence.at(row) & wanted & low_bits(STRIDE);
            lanes = self.masked_stride(fold, lanes, row, bits);
            (row, count, wanted) = (row + STRIDE, bits.count_ones().into(), u64::MAX);
        }
        let strides = self.words[row..rows.end].as_chunks::<STRIDE>().0;
        for (words, bytes) in strides.iter().zip(self.presence.strides(row)) {
            lanes = self.stride(fold, lanes, words, bytes);
            count += i64::from(u32::from_le_bytes(*bytes).count_ones());
        }
        row += strides.len() * STRIDE;
        let bits = self.presence.at(row) & wanted & low_bits(rows.end - row);
        (self.masked_stride(fold, lanes, row, bits), count + i64::from(bits.count_ones()))
    }

    /// Adds the rows from `row` on that `bits` selects. They may be the block's last.
    #[inline(always)]
    fn masked_stride<F: Fold<S>>(
        self,
        fold: &mut F,
        lanes: [F::Lanes; VECTORS],
        row: usize,
        bits: u64,
    ) -> [F::Lanes; VECTORS] {
        let bytes = &(bits as u32).to_le_bytes();
        match self.words[row..].first_chunk() {
            Some(words) => self.stride(fold, lanes, words, bytes),
            None if bits == 0 => lanes,
            None => self.stride(fold, lanes, padded(self.words, row, &mut [0; 2 * STRIDE]), bytes),
        }
    }

    #[inline(always)]
    fn stride<F: Fold<S>>(
        self,
        fold: &mut F,
        [a, b, c, d]: [F::Lanes; VECTORS],
        words: &[i64; STRIDE],
        bytes: &[u8; VECTORS],
    ) -> [F::Lanes; VECTORS] {
        [
            self.vector(fold, a, words, 0, bytes[0]),
            self.vector(fold, b, words, 1, bytes[1]),
            self.vector(fold, c, words, 2, bytes[2]),
            self.vector(fold, d, words, 3, bytes[3]),
        ]
    }

    #[inline(always)]
    fn vector<F: Fold<S>>(
        self,
        fold: &mut F,
        lanes: F::Lanes,
        words: &[i64],
        vector: usize,
        bits: u8,
    ) -> F::Lanes {
        prefetch_index(words, vector * LANES + PREFETCH_ROWS);
        let words = i64x8::from_slice(self.simd, &words[vector * LANES..][..LANES]);
        fold.add(lanes, words, mask64x8::from_bitmask(self.simd, bits.into()))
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
