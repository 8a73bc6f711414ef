//! The order check, at the speed of reading.

use fearless_simd::{Level, dispatch, prelude::*};

/// The first of `times` that is below the one before it, starting from `previous`.
pub(crate) fn first_descent(level: Level, previous: i64, times: &[i64]) -> Option<usize> {
    if times.first().is_some_and(|&first| first < previous) {
        return Some(0);
    }
    if dispatch!(level, simd => is_sorted(simd, times)) {
        return None;
    }
    times.windows(2).position(|pair| pair[1] < pair[0]).map(|at| at + 1)
}

#[inline(always)]
fn is_sorted<S: Simd>(simd: S, times: &[i64]) -> bool {
    let lanes = S::i64s::LEN;
    let later = times.get(1..).unwrap_or_default().chunks_exact(lanes);
    let tail = times.len().saturating_sub(later.remainder().len() + 1);
    let mut descends = S::mask64s::splat(simd, false);
    for (earlier, later) in times.chunks_exact(lanes).zip(later) {
        descends |= S::i64s::from_slice(simd, later).simd_lt(S::i64s::from_slice(simd, earlier));
    }
    descends.all_false() && times[tail..].is_sorted()
}
