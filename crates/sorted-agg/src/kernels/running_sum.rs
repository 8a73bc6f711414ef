//! Wrapping sums of short ranges, as differences of a running sum.
//!
//! One pass writes the sum of all rows before each row. A range then costs a subtraction,
//! whatever its length. Floats cannot do this, because their subtraction rounds.

use fearless_simd::{Level, dispatch, prelude::*};
use prefetch_index::prefetch_index;

use super::fold::PREFETCH_ROWS;
use crate::{
    block::Words,
    validity::{Full, Presence},
};

/// The rows whose validity one read covers, in whole vectors.
const GROUP: usize = 32;

#[derive(Debug, Clone, Default)]
pub(super) struct RunningSum {
    /// Entry `i` is the sum of the values before row `i`.
    before: Vec<i64>,
    ranks: Vec<(u64, usize)>,
}

impl RunningSum {
    /// Writes the sums of the ranges that start in `block`, and the counts of the whole ones.
    ///
    /// Returns the head's sum, and the bits set in any word once `bias` is added to it.
    pub(super) fn sum(
        &mut self,
        level: Level,
        block: Words,
        bias: i64,
        sums: &mut [i128],
        counts: &mut [i64],
    ) -> (i128, i64) {
        self.before.resize(self.before.len().max(block.words.len() + 9), 0);
        // The scan's stores then start on cache lines.
        let skip = self.before[1..].as_ptr().align_offset(64).min(7);
        let before = &mut self.before[skip..][..=block.words.len()];
        before[0] = 0;
        let seen = dispatch!(level, simd => match block.validity {
            None => scan(simd, block.words, Full, bias, &mut before[1..]),
            Some(validity) => scan(simd, block.words, validity.bits(), bias, &mut before[1..]),
        });
        dispatch!(level, _ => match block.validity {
            None => subtract(before, block, sums, counts, #[inline(always)] |row| row),
            Some(validity) => {
                let ranks = validity.ranks(&mut self.ranks);
                subtract(before, block, sums, counts, #[inline(always)] |row| ranks.before(row));
            }
        });
        if let (Some(sum), Some(tail)) = (sums.last_mut(), block.cuts.tail()) {
            *sum = before[tail.end].wrapping_sub(before[tail.start]).into();
        }
        (before[block.cuts.head().end].into(), seen)
    }
}

/// Writes the sum of the values up to and including each row.
#[inline(always)]
fn scan<S: Simd>(
    simd: S,
    words: &[i64],
    presence: impl Presence,
    bias: i64,
    through: &mut [i64],
) -> i64 {
    let lanes = S::i64s::LEN;
    let (zero, biases) = (S::i64s::splat(simd, 0), S::i64s::splat(simd, bias));
    let (groups, tail) = words.as_chunks::<GROUP>();
    let (group_sums, tail_sums) = through.as_chunks_mut::<GROUP>();
    let (mut total, mut seen) = (zero, zero);
    for ((group, sums), bytes) in groups.iter().zip(group_sums).zip(presence.strides(0)) {
        (0..GROUP).step_by(8).for_each(|row| prefetch_index(group, row + PREFETCH_ROWS));
        for at in (0..GROUP).step_by(lanes) {
            let words = S::i64s::from_slice(simd, &group[at..at + lanes]);
            seen |= words + biases;
            let mut within = S::mask64s::from_bitmask(simd, (bytes[at / 8] >> (at % 8)).into())
                .select(words, zero);
            within += within.shift_elements_right::<1>(0);
            within += within.shift_elements_right::<2>(0);
            within += within.shift_elements_right::<4>(0);
            (total + within).store_slice(&mut sums[at..at + lanes]);
            total += within[lanes - 1];
        }
    }
    let (mut total, mut seen) = (total[0], seen.as_slice().iter().fold(0, |all, bits| all | bits));
    let bits = presence.at(words.len() - tail.len());
    for (row, (&word, sum)) in tail.iter().zip(tail_sums).enumerate() {
        seen |= word.wrapping_add(bias);
        total = total.wrapping_add(if bits >> row & 1 == 1 { word } else { 0 });
        *sum = total;
    }
    seen
}

#[inline(always)]
fn subtract(
    before: &[i64],
    block: Words,
    sums: &mut [i128],
    counts: &mut [i64],
    count_before: impl Fn(usize) -> usize,
) {
    let Some((first, ends)) = block.cuts.starts.split_first() else { return };
    let base = block.cuts.base;
    let mut start = (before[first - base], count_before(first - base));
    for ((sum, count), end) in sums.iter_mut().zip(counts).zip(ends) {
        let end = (before[end - base], count_before(end - base));
        (*sum, *count) = (end.0.wrapping_sub(start.0).into(), (end.1 - start.1) as i64);
        start = end;
    }
}
