//! Float sums that are the same to the bit, however the column is cut and on any hardware.
//!
//! The order of additions depends on a row's place in its range alone:
//!
//! 1. The range is cut into runs of [`RUN_ROWS`] rows.
//! 2. Within a run, row `i` is added to lane `i % 32`. Nulls add -0.0, which changes nothing.
//! 3. The lanes are added in pairs 16 apart, then 8, 4, 2 and 1.
//! 4. The runs' sums are added in order, with compensation.
//!
//! No lane takes more than 64 rows, so the error is close to that of pairwise summation.
//!
//! A run that a block cuts short carries its lanes over, rotated so that the next row's lane
//! comes first. They are never rotated back: step 3 pairs the same lanes wherever they stand.

use std::ops::Range;

use agg_core::primitive::{Compensated, Primitive};
use fearless_simd::{Level, dispatch, f64x8, i64x8, mask64x8, prelude::*};

use super::fold::{self, Fold, LANES, STRIDE, Source, VECTORS};
use crate::{
    block::{Cuts, Words},
    validity::Presence,
};

/// Part of the definition of a sum: changing it changes results in the last bits.
const RUN_ROWS: usize = 2048;

/// The sum in progress of the range that the last block ended in.
#[derive(Debug, Clone)]
pub(crate) struct FloatSum {
    /// The range that the rest belongs to.
    range: Option<usize>,
    lanes: [f64; STRIDE],
    /// The rows in the lanes.
    rows: usize,
    runs: Compensated,
}

impl Default for FloatSum {
    fn default() -> Self {
        Self { range: None, lanes: [f64::EMPTY; STRIDE], rows: 0, runs: Compensated::EMPTY }
    }
}

impl FloatSum {
    /// The entry of the range in progress is written too, so that it can be finished at any time.
    pub(crate) fn update(
        &mut self,
        level: Level,
        block: Words,
        sums: &mut [f64],
        counts: &mut [i64],
    ) {
        let cuts = block.cuts;
        let (open, rest) = cuts.entries(sums);
        dispatch!(level, simd => {
            self.turn_to(cuts.open);
            *open = self.extend(simd, block, cuts.head());
            fold::whole_ranges(simd, &mut Floats(simd), block, rest, cuts.entries(counts).1);
            if let (Some(entry), Some(tail)) = (rest.last_mut(), cuts.tail()) {
                self.turn_to(cuts.open + cuts.starts.len());
                *entry = self.extend(simd, block, tail);
            }
        });
    }

    /// Passes over a block that holds no values. Its rows still count towards runs and lanes.
    pub(crate) fn skip(&mut self, level: Level, cuts: Cuts, sums: &mut [f64]) {
        let range = cuts.open + cuts.starts.len();
        let rows = cuts.tail().unwrap_or(cuts.head()).len();
        self.turn_to(range);
        if self.rows + rows < RUN_ROWS {
            self.advance(0, rows);
        } else {
            let run = dispatch!(level, simd => fold::reduce(&Floats(simd), self.vectors(simd)));
            self.end_run(run, (self.rows + rows) % RUN_ROWS);
            sums[range] = self.runs.total();
        }
    }

    /// Follows the ranges being renumbered, after the first `ranges` were dropped.
    pub(crate) fn discard(&mut self, ranges: usize) {
        self.range = self.range.and_then(|range| range.checked_sub(ranges));
    }

    #[inline(always)]
    fn turn_to(&mut self, range: usize) {
        if self.range != Some(range) {
            *self = Self { range: Some(range), ..Self::default() };
        }
    }

    /// Adds `rows`, and returns the sum so far.
    #[inline(always)]
    fn extend<S: Simd>(&mut self, simd: S, block: Words, mut rows: Range<usize>) -> f64 {
        loop {
            let part = rows.start..rows.end.min(rows.start + RUN_ROWS - self.rows);
            // Only a block's head has lanes carried in, and its lead is 0.
            let (lanes, lead) =
                fold::accumulate(simd, &mut Floats(simd), block, part.clone(), self.vectors(simd));
            let run = fold::reduce(&Floats(simd), lanes);
            if self.rows + part.len() < RUN_ROWS {
                for (slots, vector) in self.lanes.as_chunks_mut::<LANES>().0.iter_mut().zip(lanes) {
                    vector.store_array(slots);
                }
                self.advance(lead, part.len());
                return self.runs.plus(run).total();
            }
            self.end_run(run, 0);
            rows.start = part.end;
        }
    }

    #[inline(always)]
    fn vectors<S: Simd>(&self, simd: S) -> [f64x8<S>; VECTORS] {
        let [a, b, c, d] = self.lanes.as_chunks::<LANES>().0 else { unreachable!() };
        [(*a).simd_into(simd), (*b).simd_into(simd), (*c).simd_into(simd), (*d).simd_into(simd)]
    }

    /// Notes `rows` more rows, the first of which went to lane `lead`.
    #[inline(always)]
    fn advance(&mut self, lead: usize, rows: usize) {
        let twice = [self.lanes; 2];
        self.lanes.copy_from_slice(&twice.as_flattened()[(lead + rows) % STRIDE..][..STRIDE]);
        self.rows += rows;
    }

    /// Starts a new run, with `rows` rows in it that held no values.
    #[inline(always)]
    fn end_run(&mut self, run: f64, rows: usize) {
        *self = Self { runs: self.runs.plus(run), rows, lanes: [f64::EMPTY; STRIDE], ..*self };
    }
}

#[derive(Clone, Copy)]
struct Floats<S>(S);

impl<S: Simd> Fold<S> for Floats<S> {
    type Lanes = f64x8<S>;
    type Entry = f64;

    const MAX_ROWS: usize = RUN_ROWS;

    #[inline(always)]
    fn empty(&self) -> f64x8<S> {
        f64x8::splat(self.0, f64::EMPTY)
    }

    #[inline(always)]
    fn add(&mut self, lanes: f64x8<S>, words: i64x8<S>, mask: mask64x8<S>) -> f64x8<S> {
        lanes + mask.select(words.bitcast::<f64x8<S>>(), self.empty())
    }

    #[inline(always)]
    fn combine(a: f64x8<S>, b: f64x8<S>) -> f64x8<S> {
        a + b
    }

    #[inline(always)]
    fn reduce(&self, lanes: f64x8<S>) -> f64 {
        let (a, b) = lanes.split();
        let (a, b) = (a + b).split();
        let pair = a + b;
        pair[0] + pair[1]
    }

    #[inline(always)]
    fn long(&mut self, source: Source<S, impl Presence>, rows: Range<usize>) -> (f64, i64) {
        let (mut runs, mut count) = (Compensated::EMPTY, 0);
        for start in rows.clone().step_by(RUN_ROWS) {
            let (run, values) = source.fold(self, start..rows.end.min(start + RUN_ROWS));
            (runs, count) = (runs.plus(run), count + values);
        }
        (runs.total(), count)
    }
}
