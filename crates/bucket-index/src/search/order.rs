//! The order check, at the speed of reading.
//!
//! Checking waits on memory and searching on arithmetic, so the two are best done at once. The
//! scans move an [`OrderWatch`] one window on for each window of their own. The indexer has it
//! finish whatever they leave, so that no check depends on a scan.

use fearless_simd::{Level, dispatch, prelude::*};

use super::{WINDOW, prefetch_ahead};

/// Checks the order of some times, a window at a time.
#[derive(Debug, Clone, Copy)]
pub(crate) struct OrderWatch<'a> {
    unchecked: &'a [i64],
    /// The time before those.
    previous: i64,
    has_descended: bool,
}

impl<'a> OrderWatch<'a> {
    /// Has nothing to check, for when order is trusted.
    pub(crate) const IDLE: Self = Self { unchecked: &[], previous: i64::MIN, has_descended: false };

    #[inline]
    pub(crate) fn new(previous: i64, times: &'a [i64]) -> Self {
        // What does not fill a window is checked now, while the windows are being fetched.
        let (odd, unchecked) = times.split_at(times.len() % WINDOW);
        let later = odd.get(1..).unwrap_or_default();
        let has_descended = odd.iter().zip(later).fold(false, |any, (a, b)| any | (b < a));
        Self {
            unchecked,
            previous: odd.last().copied().unwrap_or(previous),
            has_descended: has_descended || odd.first().is_some_and(|&first| first < previous),
        }
    }

    /// Checks the rest, and says whether all the times are in order.
    #[inline]
    pub(crate) fn finish(&mut self, level: Level) -> bool {
        if !self.unchecked.is_empty() {
            dispatch!(level, simd => self.in_registers(simd, #[inline(always)] |watch| {
                while watch.state.unchecked.len() >= WINDOW {
                    watch.step();
                }
            }));
        }
        !self.has_descended
    }

    /// Lends the watch to a SIMD loop.
    #[inline(always)]
    pub(super) fn in_registers<S: Simd, R>(
        &mut self,
        simd: S,
        scan: impl FnOnce(&mut VectorWatch<'a, S>) -> R,
    ) -> R {
        let previous = S::i64s::splat(simd, self.previous);
        let mut watch = VectorWatch { state: *self, previous };
        let result = scan(&mut watch);
        *self =
            Self { previous: watch.previous.to_array().as_ref()[S::i64s::LEN - 1], ..watch.state };
        result
    }
}

/// An [`OrderWatch`] inside a SIMD loop.
pub(super) struct VectorWatch<'a, S: Simd> {
    state: OrderWatch<'a>,
    previous: S::i64s,
}

impl<S: Simd> VectorWatch<'_, S> {
    /// Keeps ahead of a scan that is at `window`: by checking, or with nothing to check by fetching.
    #[inline(always)]
    pub(super) fn lead(&mut self, window: &[i64; WINDOW]) {
        if self.state.unchecked.len() < WINDOW {
            prefetch_ahead(window);
        }
        self.step();
    }

    /// Checks one more window, if there is one.
    #[inline(always)]
    fn step(&mut self) {
        let Some((window, rest)) = self.state.unchecked.split_first_chunk::<WINDOW>() else {
            return;
        };
        prefetch_ahead(window);
        let mut descents = S::mask64s::splat(self.previous.token(), false);
        for times in window.chunks_exact(S::i64s::LEN) {
            let times = S::i64s::from_slice(self.previous.token(), times);
            // Loading the times again, one row back, would straddle every cache line.
            let earlier = shift_in::<S>(self.previous, times);
            descents |= times.simd_lt(earlier);
            self.previous = times;
        }
        self.state.unchecked = rest;
        self.state.has_descended |= descents.any_true();
    }
}

/// Moves `current` up one lane, and fills the first with the last of `previous`.
#[inline(always)]
pub(super) fn shift_in<S: Simd>(previous: S::i64s, current: S::i64s) -> S::i64s {
    match S::i64s::LEN {
        2 => previous.slide::<1>(current),
        4 => previous.slide::<3>(current),
        _ => previous.slide::<7>(current),
    }
}

/// The first of `times` that is below the one before it, starting from `previous`.
#[cold]
pub(crate) fn first_descent(previous: i64, times: &[i64]) -> usize {
    [previous]
        .iter()
        .chain(times)
        .zip(times)
        .take_while(|(earlier, later)| earlier <= later)
        .count()
}
