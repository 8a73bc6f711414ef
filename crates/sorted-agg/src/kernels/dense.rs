//! The primitives that work on plain slices: moments, compensated and weighted sums, peaks, and
//! collected values.
//!
//! A block's nulls are squeezed out first, so that none of these needs a mask.

use std::ops::Range;

use agg_core::{
    FloatReader, States, lend,
    primitive::{End, Moments, Peak, Primitive, Weighted},
};
use arrow_array::Array;
use fearless_simd::{Level, dispatch};

use super::{fold::LANES, position::Rows};
use crate::{
    block::{Cuts, Words},
    validity::{Presence, Validity},
};

/// Working memory.
#[derive(Debug, Clone, Default)]
pub(crate) struct Dense {
    readers: [FloatReader; 2],
    floats: [Vec<f64>; 2],
    words: [Vec<i64>; 2],
    starts: Vec<usize>,
}

impl Dense {
    pub(crate) fn update_floats(
        &mut self,
        level: Level,
        block: Rows,
        weights: Option<&dyn Array>,
        states: &mut States,
    ) {
        let States { compensated, moments, weighted, collected, .. } = states;
        if compensated.is_none() && moments.is_none() && weighted.is_none() && collected.is_none() {
            return;
        }
        let ([reader, other_reader], [kept, others_kept]) = (&mut self.readers, &mut self.floats);
        let len = block.cuts.rows;
        let values = reader.read(level, block.array, block.first..block.first + len);
        let values = squeeze(block.validity, values, kept);
        let cuts = squeeze_cuts(level, block.validity, block.cuts, &mut self.starts);
        if let Some(sums) = compensated {
            // In order, since in lanes the large terms that cancel would be kept apart.
            cuts.for_each(sums, |sum, rows| {
                *sum = values[rows].iter().fold(*sum, |sum, &value| sum.plus(value))
            });
        }
        if let Some(moments) = moments {
            let remainders =
                other_reader.remainders(level, block.array, block.first..block.first + len);
            match remainders.map(|remainders| squeeze(block.validity, remainders, others_kept)) {
                Some(rest) => merge_each(level, cuts, moments, |rows| {
                    spread(&values[rows.clone()], &rest[rows], |rest| rest)
                }),
                None => merge_each(
                    level,
                    cuts,
                    moments,
                    #[inline(always)]
                    |rows| spread(&values[rows.clone()], &values[rows], |_| -0.0),
                ),
            }
        }
        if let Some((sums, weights)) = weighted.as_mut().zip(weights) {
            let weights =
                squeeze(block.validity, other_reader.read(level, weights, 0..len), others_kept);
            merge_each(
                level,
                cuts,
                sums,
                #[inline(always)]
                |rows| {
                    let (values, weights) = (&values[rows.clone()], &weights[rows]);
                    Weighted {
                        products: sum(values, weights, |value, weight| value * weight),
                        weights: sum(weights, weights, |weight, _| weight),
                    }
                },
            );
        }
        if let Some(collected) = collected {
            collected.values.extend_from_slice(values);
            cuts.for_each(&mut collected.lens, |len, rows| *len += rows.len());
        }
    }

    pub(crate) fn update_peaks(
        &mut self,
        level: Level,
        block: Words,
        times: &[i64],
        states: &mut States,
    ) {
        if states.lows.is_none() && states.highs.is_none() {
            return;
        }
        let [kept, kept_times] = &mut self.words;
        let words = squeeze(block.validity, block.words, kept);
        let times = squeeze(block.validity, times, kept_times);
        let cuts = squeeze_cuts(level, block.validity, block.cuts, &mut self.starts);
        for (end, peaks) in [(End::Least, &mut states.lows), (End::Greatest, &mut states.highs)] {
            let Some(peaks) = peaks else { continue };
            let rank = move |word| Peak::rank(block.kind, end, word);
            // Two passes without a branch, both of which vectorise.
            merge_each(
                level,
                cuts,
                peaks,
                #[inline(always)]
                |rows| {
                    let (mut peak, words) = (Peak::EMPTY, &words[rows.clone()]);
                    for &word in words {
                        peak.rank = peak.rank.min(rank(word));
                    }
                    for (&word, &time) in words.iter().zip(&times[rows]) {
                        peak.time =
                            peak.time.min(if rank(word) == peak.rank { time } else { i64::MAX });
                    }
                    peak
                },
            );
        }
    }
}

/// The `values` of the valid rows.
fn squeeze<'a, T: Copy + Default>(
    validity: Option<&Validity>,
    values: &'a [T],
    scratch: &'a mut Vec<T>,
) -> &'a [T] {
    let Some(bits) = validity.map(Validity::bits) else { return values };
    let (kept, mut len) = (lend(scratch, values.len()), 0);
    for (values, first) in values.chunks(32).zip((0..).step_by(32)) {
        let mut bits = bits.at(first);
        for &value in values {
            kept[len] = value;
            (len, bits) = (len + (bits & 1) as usize, bits >> 1);
        }
    }
    &kept[..len]
}

/// How the ranges cut the valid rows.
fn squeeze_cuts<'a>(
    level: Level,
    validity: Option<&Validity>,
    cuts: Cuts<'a>,
    scratch: &'a mut Vec<usize>,
) -> Cuts<'a> {
    let Some(validity) = validity else { return cuts };
    let (ends, mut rows) = (lend(scratch, cuts.starts.len() + 1), 0);
    dispatch!(level, _ => Cuts { open: 0, ..cuts }.for_each(ends, #[inline(always)] |end, range| {
        rows += validity.count(range);
        *end = rows;
    }));
    Cuts { open: cuts.open, starts: &ends[..cuts.starts.len()], base: 0, rows }
}

#[inline(always)]
fn merge_each<P: Primitive>(
    level: Level,
    cuts: Cuts,
    entries: &mut [P],
    of: impl Fn(Range<usize>) -> P,
) {
    dispatch!(level, _ => cuts.for_each(entries, #[inline(always)] |entry, rows| entry.merge(of(rows))));
}

/// The sum of `term` over the pairs of `a` and `b`, in lanes.
#[inline(always)]
fn sum(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [f64::EMPTY; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    let tail: f64 = a_tail.iter().zip(b_tail).map(|(&a, &b)| term(a, b)).sum();
    tail + lanes.iter().sum::<f64>()
}

/// The moments of `values`, to each of which `extra` of its entry in `others` is added.
#[inline(always)]
fn spread(values: &[f64], others: &[f64], extra: impl Fn(f64) -> f64) -> Moments {
    let Some(&base) = values.first() else { return Moments::EMPTY };
    let (count, distance) = (values.len() as f64, |value: f64, other| value - base + extra(other));
    let mean = sum(values, others, distance) / count;
    let squares = sum(values, others, |value, other| (distance(value, other) - mean).powi(2));
    Moments { count, base, mean, squares }
}
