//! The vector scan: compute every row's bucket, and keep the rows where it changes.
//!
//! With `x` the ticks since the start of the open bucket and `w` the width, a row lies
//! `floor(x / w)` buckets on. No SIMD unit divides integers, so the scan works in `f64`: it
//! multiplies `y = x + (w + 1) / 2` by the reciprocal of `w` and rounds to the nearest integer,
//! which gives one more than that.
//!
//! This is exact for `x` and `w` up to 2^50, which every even stretch keeps to. The true `y / w`
//! is at least `1 / 2w` from any tie. The reciprocal and the product are each off by a relative
//! 2^-53 at most, which moves it by under `2 * 2^-53 * 1.5 * 2^50 / w = 3 / 8w`.
//!
//! Integers become floats, and floats are rounded, by adding 2^52, above which doubles are one
//! apart. Unlike a conversion, that is as cheap on AVX2 and NEON as on AVX-512. The sum's
//! exponent is always the same, so the row can ride in those bits, and one compress keeps both:
//!
//! ```text
//!  63        52 51                         0
//! |    row     | 1 + buckets since the open |
//! ```

use fearless_simd::{Level, dispatch, prelude::*};

use super::{OrderWatch, ROOM, Rows, Sink, WINDOW, linear, order::shift_in};
use crate::grid::{Cursor, EvenCursor};

const MANTISSA_BITS: u32 = 52;
const MANTISSA: i64 = (1 << MANTISSA_BITS) - 1;
const TWO_TO_52: f64 = (1_u64 << MANTISSA_BITS) as f64;
const TWO_TO_52_BITS: i64 = TWO_TO_52.to_bits() as i64;

/// The rows that the bits above the mantissa can number, and whose results stay in cache.
const MAX_ROWS: usize = 2048;

#[inline(never)]
pub(super) fn scan(
    level: Level,
    cursor: &mut EvenCursor,
    rows: Rows,
    sink: &mut Sink,
    watch: &mut OrderWatch,
) -> usize {
    if rows.times.len() < WINDOW {
        return linear::scan_singly(cursor, rows, sink);
    }
    let before = sink.len();
    let done = dispatch!(level, simd => {
        let done = find_changes(simd, *cursor, rows.take(MAX_ROWS), sink, watch);
        unpack(*cursor, rows.first, sink.since(before));
        done
    });
    if cursor.last() < rows.times[done - 1] {
        *cursor = cursor.jump(rows.times[done - 1]);
    }
    done
}

/// Adds a packed word, in place of a label, for each row that starts a bucket.
#[inline(always)]
fn find_changes<S: Simd>(
    simd: S,
    open: EvenCursor,
    rows: Rows,
    sink: &mut Sink,
    watch: &mut OrderWatch,
) -> usize {
    let lanes = S::i64s::LEN;
    let bias =
        S::i64s::splat(simd, TWO_TO_52_BITS.wrapping_sub(open.last().wrapping_sub(open.width - 1)));
    let to_y = S::f64s::splat(simd, TWO_TO_52 - (open.width as f64 + 1.0) / 2.0);
    let reciprocal = S::f64s::splat(simd, (open.width as f64).recip());
    let mut previous = S::i64s::splat(simd, TWO_TO_52_BITS + 1);
    let mut row = S::i64s::from_fn(simd, |lane| (lane as i64) << MANTISSA_BITS);
    let mut done = 0;
    watch.in_registers(
        simd,
        #[inline(always)]
        |watch| {
            sink.locally(
                #[inline(always)]
                |sink| {
                    for window in rows.times.as_chunks::<WINDOW>().0 {
                        if !sink.has_room(ROOM) {
                            break;
                        }
                        watch.lead(window);
                        let free = &mut sink.free().0[..WINDOW];
                        let mut found = 0;
                        for times in window.chunks_exact(lanes) {
                            let y = S::f64s::from_bytes(
                                (S::i64s::from_slice(simd, times) + bias).to_bytes(),
                            ) - to_y;
                            let buckets =
                                S::i64s::from_bytes(y.mul_add(reciprocal, TWO_TO_52).to_bytes());
                            let changes = buckets.simd_ne(shift_in::<S>(previous, buckets));
                            (buckets & MANTISSA | row)
                                .compress(changes)
                                .store_slice(&mut free[found..][..lanes]);
                            found += (changes.to_bitmask().count_ones() as usize).min(lanes);
                            previous = buckets;
                            row += (lanes as i64) << MANTISSA_BITS;
                        }
                        sink.keep(found);
                        done += WINDOW;
                    }
                },
            )
        },
    );
    done
}

/// Turns packed words into labels and first rows.
#[inline(always)]
fn unpack(open: EvenCursor, first_row: usize, (labels, starts): (&mut [i64], &mut [usize])) {
    let width = open.width as f64;
    let label_bias = open.label().wrapping_sub(open.width).wrapping_sub(TWO_TO_52_BITS);
    for (label, start) in labels.iter_mut().zip(starts) {
        let packed = *label;
        let buckets = f64::from_bits((packed & MANTISSA | TWO_TO_52_BITS) as u64) - TWO_TO_52;
        *label = ((buckets * width + TWO_TO_52).to_bits() as i64).wrapping_add(label_bias);
        *start = first_row + (packed >> MANTISSA_BITS) as usize;
    }
}
