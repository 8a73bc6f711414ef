//! The arithmetic of `twmean`: values that each hold until the next.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

/// What is needed of some values that follow one another in time.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Trail {
    /// The values. With none, the other fields mean nothing.
    count: i64,
    /// The times of the first and the last, and the last itself.
    first: i64,
    last: i64,
    value: f64,
    /// The integral from the one to the other.
    area: f64,
}

/// Sums that do not wait for one another: a vector of them at the widest SIMD level.
const LANES: usize = 8;

impl Trail {
    #[inline(always)]
    pub(crate) fn of(time: i64, value: f64) -> Self {
        Self { count: 1, first: time, last: time, value, area: 0.0 }
    }

    /// The trail of `values` at sorted `times`.
    #[inline(always)]
    pub(crate) fn of_all(times: &[i64], values: &[f64]) -> Self {
        let (Some((&last, earlier)), Some(&value)) = (times.split_last(), values.last()) else {
            return Self::default();
        };
        let step =
            |row: usize| held(values[row], times[row + 1].wrapping_sub(times[row]) as u64 as f64);
        let (mut lanes, whole) = ([0.0; LANES], earlier.len() / LANES * LANES);
        for start in (0..whole).step_by(LANES) {
            let (times, values) = (&times[start..start + LANES + 1], &values[start..start + LANES]);
            for lane in 0..LANES {
                lanes[lane] +=
                    held(values[lane], times[lane + 1].wrapping_sub(times[lane]) as u64 as f64);
            }
        }
        let rest = (whole..earlier.len()).fold(0.0, |area, row| area + step(row));
        let area = if whole == 0 { rest } else { rest + lanes.iter().sum::<f64>() };
        Self { count: times.len() as i64, first: times[0], last, value, area }
    }

    /// This trail followed by a `later` one.
    #[inline(always)]
    #[must_use]
    pub(crate) fn then(self, later: Self) -> Self {
        if self.count == 0 || later.count == 0 {
            return if self.count == 0 { later } else { self };
        }
        let between = held(self.value, later.first.wrapping_sub(self.last) as u64 as f64);
        Self {
            count: self.count + later.count,
            first: self.first,
            area: self.area + between + later.area,
            ..later
        }
    }

    /// The value that holds after it.
    #[inline(always)]
    pub(crate) fn last_value(self) -> Option<f64> {
        (self.count > 0).then_some(self.value)
    }

    /// The mean between `edges`, which are around it, if a value `carried` in from before them.
    /// `None` if the values cover no time, or are fewer than `min_count`.
    #[inline(always)]
    pub(crate) fn mean(
        self,
        carried: Option<f64>,
        edges: &Range<i128>,
        min_count: usize,
    ) -> Option<f64> {
        if self.count == 0 {
            return carried.filter(|_| min_count <= 1);
        }
        let lead = carried.map_or(0.0, |_| ticks(edges.start, self.first.into()));
        let covered = lead + ticks(self.first.into(), edges.end);
        let area = held(carried.unwrap_or(0.0), lead)
            + self.area
            + held(self.value, ticks(self.last.into(), edges.end));
        (covered > 0.0 && self.count as usize + usize::from(lead > 0.0) >= min_count)
            .then(|| area / covered)
    }
}

/// A value that holds for no time adds nothing, even if it is infinite.
#[inline(always)]
fn held(value: f64, ticks: f64) -> f64 {
    if ticks > 0.0 { value * ticks } else { 0.0 }
}

/// The 128-bit conversion is a library call, which most buckets can do without.
#[inline(always)]
fn ticks(from: i128, to: i128) -> f64 {
    #[cold]
    #[inline(never)]
    fn wide(ticks: i128) -> f64 {
        ticks as f64
    }
    i64::try_from(to - from).map_or_else(|_| wide(to - from), |ticks| ticks as f64)
}
