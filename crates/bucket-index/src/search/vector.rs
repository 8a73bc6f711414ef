//! The vector scan: compute every row's label, and keep the rows where it changes.
//!
//! With `x` the ticks since the start of the open bucket and `w` the width, a row lies
//! `floor(x / w)` buckets on. No SIMD unit divides integers, so the scan computes
//! `floor(x * r + r / 2)` in `f64`, with `r` the rounded reciprocal of `w`.
//!
//! That is exact for `x < 2^50`, which every even stretch keeps to. The true value,
//! `(x + 1/2) / w`, is at least `1 / 2w` from any integer. It is rounded at most three times (the
//! reciprocal, the product, the sum), by a relative 2^-53 each, so it moves by under
//! `3 * 2^-53 * 2^50 / w = 3 / 8w`, which is too little to cross one.
//!
//! Integers become floats and back by adding the bits of 2^52, where doubles are one apart.
//! Unlike a conversion instruction, that is as cheap on AVX2 and NEON as on AVX-512.

use fearless_simd::{Level, dispatch, prelude::*};

use super::{Rows, Sink, linear};
use crate::grid::{Cursor, EvenCursor};

const TWO_TO_52: f64 = (1_u64 << 52) as f64;
const TWO_TO_52_BITS: i64 = TWO_TO_52.to_bits() as i64;

/// Rows between two looks at the sink's room.
const GROUP: usize = 32;

pub(super) fn scan(level: Level, cursor: &mut EvenCursor, rows: Rows, sink: &mut Sink) -> usize {
    if rows.times.len() < GROUP {
        return linear::scan(cursor, rows, sink);
    }
    let done = dispatch!(level, simd => scan_groups(simd, *cursor, rows, sink));
    if cursor.last() < rows.times[done - 1] {
        *cursor = cursor.jump(rows.times[done - 1]);
    }
    done
}

#[inline(always)]
fn scan_groups<S: Simd>(simd: S, open: EvenCursor, rows: Rows, sink: &mut Sink) -> usize {
    let lanes = S::i64s::LEN;
    let labeller = Labeller::new(simd, open);
    let mut previous = S::i64s::splat(simd, open.label());
    let mut row = S::i64s::from_fn(simd, |lane| (rows.first + lane) as i64);
    let mut done = 0;
    sink.locally(
        #[inline(always)]
        |sink| {
            for group in rows.times.as_chunks::<GROUP>().0 {
                if !sink.has_room(GROUP) {
                    break;
                }
                let (free_labels, free_starts) = sink.free(GROUP);
                let mut found = 0;
                for times in group.chunks_exact(lanes) {
                    let labels = labeller.label(S::i64s::from_slice(simd, times));
                    let changes = labels.simd_ne(shift_in::<S>(previous, labels));
                    labels.compress(changes).store_slice(&mut free_labels[found..][..lanes]);
                    let starts = row.compress(changes);
                    for (slot, &start) in free_starts[found..].iter_mut().zip(starts.as_slice()) {
                        *slot = start as usize;
                    }
                    found += (changes.to_bitmask().count_ones() as usize).min(lanes);
                    previous = labels;
                    row += lanes as i64;
                }
                sink.keep(found);
                done += GROUP;
            }
        },
    );
    done
}

/// Moves `current` up one lane, and fills the first with the last of `previous`.
#[inline(always)]
fn shift_in<S: Simd>(previous: S::i64s, current: S::i64s) -> S::i64s {
    match S::i64s::LEN {
        2 => previous.slide::<1>(current),
        4 => previous.slide::<3>(current),
        _ => previous.slide::<7>(current),
    }
}

struct Labeller<S: Simd> {
    /// Turns a time into the bits of `2^52 + x`.
    time_bias: S::i64s,
    /// Turns the bits of `2^52 + buckets * width` into a label.
    label_bias: S::i64s,
    width: S::f64s,
    reciprocal: S::f64s,
    half_reciprocal: S::f64s,
}

impl<S: Simd> Labeller<S> {
    #[inline(always)]
    fn new(simd: S, open: EvenCursor) -> Self {
        let bucket_start = open.last().wrapping_sub(open.width - 1);
        let width = open.width as f64;
        Self {
            time_bias: S::i64s::splat(simd, TWO_TO_52_BITS.wrapping_sub(bucket_start)),
            label_bias: S::i64s::splat(simd, open.label().wrapping_sub(TWO_TO_52_BITS)),
            width: S::f64s::splat(simd, width),
            reciprocal: S::f64s::splat(simd, width.recip()),
            half_reciprocal: S::f64s::splat(simd, width.recip() / 2.0),
        }
    }

    #[inline(always)]
    fn label(&self, times: S::i64s) -> S::i64s {
        let ticks = S::f64s::from_bytes((times + self.time_bias).to_bytes()) - TWO_TO_52;
        let buckets = ticks.mul_add(self.reciprocal, self.half_reciprocal).floor();
        S::i64s::from_bytes(buckets.mul_add(self.width, TWO_TO_52).to_bytes()) + self.label_bias
    }
}
