//! Exact sums of integers.
//!
//! Lanes add with wrapping, and meanwhile note whether any word is large. If none is, nothing in
//! the block can have wrapped. Otherwise a second pass sums the words' upper halves, which tells
//! how often each sum did.

use agg_core::{WordKind, primitive::Primitive};
use fearless_simd::{Level, dispatch, i64x8, mask64x8, prelude::*};

use super::{
    fold::{self, Fold},
    running_sum::RunningSum,
};
use crate::{block::Words, cursor::BLOCK_ROWS};

/// A block of words below 2 to this power sums without overflow.
const SMALL_BITS: u32 = 62 - BLOCK_ROWS.ilog2();

/// A running sum beats a fold of each range up to this many rows per range. Set by
/// `cargo xtask bench whole`.
const RUNNING_SUM_ROWS: usize = 24;

#[derive(Debug, Clone, Default)]
pub(crate) struct IntegerSum {
    running: RunningSum,
    upper_halves: Vec<i64>,
    upper_sums: Vec<i128>,
}

impl IntegerSum {
    pub(crate) fn update(
        &mut self,
        level: Level,
        block: Words,
        sums: &mut [i128],
        counts: &mut [i64],
    ) {
        let (open, rest) = block.cuts.entries(sums);
        let counts = block.cuts.entries(counts).1;
        let (mut head, all_small) = wrapping_sums(level, &mut self.running, block, rest, counts);
        if !all_small {
            let upper_head = self.sum_upper_halves(level, block, counts);
            for (sum, upper) in
                rest.iter_mut().zip(&self.upper_sums).chain([(&mut head, &upper_head)])
            {
                // The lower halves sum to less than 2^64, so their wrapped sum is their sum.
                *sum = (upper << 32) + i128::from((*sum - (upper << 32)) as u64);
            }
        }
        open.merge(head);
    }

    fn sum_upper_halves(&mut self, level: Level, block: Words, counts: &mut [i64]) -> i128 {
        let extension = if block.kind == WordKind::Signed { -1 } else { u32::MAX.into() };
        self.upper_halves.resize(block.words.len(), 0);
        dispatch!(level, _ => {
            for (half, word) in self.upper_halves.iter_mut().zip(block.words) {
                *half = word >> 32 & extension;
            }
        });
        self.upper_sums.resize(counts.len(), 0);
        wrapping_sums(
            level,
            &mut self.running,
            Words { words: &self.upper_halves, ..block },
            &mut self.upper_sums,
            counts,
        )
        .0
    }
}

/// Writes the sums after the head to `rest`. Returns the head's, and whether all are exact.
fn wrapping_sums(
    level: Level,
    running: &mut RunningSum,
    block: Words,
    rest: &mut [i128],
    counts: &mut [i64],
) -> (i128, bool) {
    let bias = if block.kind == WordKind::Signed { 1 << (SMALL_BITS - 1) } else { 0 };
    let (head, seen) = if block.words.len() <= rest.len() * RUNNING_SUM_ROWS {
        running.sum(level, block, bias, rest, counts)
    } else {
        dispatch!(level, simd => {
            let mut sum = WrappingSum { bias: i64x8::splat(simd, bias), seen: i64x8::splat(simd, 0) };
            let head = fold::all_ranges(simd, &mut sum, block, rest, counts);
            (head, sum.seen.as_slice().iter().fold(0, |all, bits| all | bits))
        })
    };
    (head, seen >> SMALL_BITS == 0)
}

#[derive(Clone, Copy)]
struct WrappingSum<S: Simd> {
    /// Makes every small word non-negative.
    bias: i64x8<S>,
    /// The bits set in any biased word. Masked words count too, which at worst costs time.
    seen: i64x8<S>,
}

impl<S: Simd> Fold<S> for WrappingSum<S> {
    type Lanes = i64x8<S>;
    type Entry = i128;

    #[inline(always)]
    fn empty(&self) -> i64x8<S> {
        i64x8::splat(self.bias.simd, 0)
    }

    #[inline(always)]
    fn add(&mut self, lanes: i64x8<S>, words: i64x8<S>, mask: mask64x8<S>) -> i64x8<S> {
        self.seen |= words + self.bias;
        lanes + mask.select(words, self.empty())
    }

    #[inline(always)]
    fn combine(a: i64x8<S>, b: i64x8<S>) -> i64x8<S> {
        a + b
    }

    #[inline(always)]
    fn reduce(&self, lanes: i64x8<S>) -> i128 {
        lanes.reduce_sum().into()
    }
}
