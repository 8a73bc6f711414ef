//! A grid's windows by their numbers, empty ones included.
//!
//! Each question is answered for a whole run of even windows at once, in 128 bits. The next times
//! or numbers in that run then take a division or a multiplication in 64.

use std::ops::Range;

use strength_reduce::StrengthReducedU64;

use super::{Grid, Side, saturate, shift, windowing::Frame};
use crate::{Error, Naming, search::gallop_forwards, span::floor_div};

/// The ticks that a run may cover, so that differences within it fit 64 bits.
const MAX_RUN_TICKS: i128 = 1 << 62;

/// Numbers a grid's windows from 0, and says which of them hold a time.
///
/// Window `k` reaches from an edge for the grid's [period](crate::GridSpec::period). Without one,
/// the windows are the buckets. Neither starts nor ends ever decrease, so the windows that hold a
/// time are consecutive. Those that a call skips cost nothing.
///
/// The times that it is asked about must never decrease, and nor must the numbers. Otherwise the
/// answers are meaningless.
///
/// ```
/// use arrow_schema::DataType;
/// use bucket_index::{Grid, GridSpec};
///
/// let spec = GridSpec { period: Some("25".parse()?), ..GridSpec::new("10".parse()?) };
/// let mut windows = Grid::new(&spec, &DataType::Int64)?.windows(100);
/// assert_eq!(windows.holding(100), 0..3);
/// assert_eq!(windows.edges(0), 80..105);
/// assert_eq!(windows.labels(&[0, 2])?, [80, 100]);
/// # Ok::<(), bucket_index::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Windows {
    grid: Grid,
    /// The windows that have ended by the latest time, and those that have begun.
    ended: Count,
    begun: Count,
    /// The run of the latest number.
    run: Run,
}

#[derive(Debug, Clone, Copy)]
struct Count {
    /// The first window that had not been counted when the rest was worked out.
    next: Frame,
    number: i128,
    /// Up to the time `limit`, the count is `base` and one more for each `step` since `from`.
    limit: Option<i64>,
    base: u64,
    from: i64,
    step: StrengthReducedU64,
}

#[derive(Debug, Clone, Copy)]
struct Run {
    frame: Frame,
    first: u64,
    len: u64,
    /// The first label, and how many of them the column's type holds.
    label: i128,
    labelled: u64,
}

impl Grid {
    /// Its windows, of which number 0 is the first that holds `time`, or else the first after it.
    pub fn windows(&self, time: i64) -> Windows {
        let next = self.windowing.next(self.windowing.last_ended(self.point(time)));
        let count = Count {
            next,
            number: 0,
            limit: None,
            base: 0,
            from: 0,
            step: StrengthReducedU64::new(1),
        };
        Windows { run: self.run(next, 0), grid: self.clone(), ended: count, begun: count }
    }

    fn run(&self, frame: Frame, first: u64) -> Run {
        let (label, len) = match (self.label, self.naming) {
            (Side::Left, _) => (frame.start, frame.even_windows()),
            (Side::Right, Naming::Edge) => (frame.end, frame.even_windows()),
            (Side::Right, Naming::LastDay) => (self.windowing.last_day(frame.start), 1),
        };
        let room = |label: i64| {
            floor_div(i128::from(*self.time_type.ticks.end()) - i128::from(label), frame.step) + 1
        };
        let [len, labelled] =
            [len, self.fitting(label).map_or(0, room).min(len)].map(saturate_count);
        Run { frame, first, len, label, labelled }
    }
}

impl Windows {
    /// The numbers of the windows that hold `time`. They stop growing at `u64::MAX`.
    pub fn holding(&mut self, time: i64) -> Range<u64> {
        self.ended.reach(&self.grid, time, Side::Right);
        self.begun.reach(&self.grid, time, Side::Left);
        self.ended.at(time)..self.begun.at(time)
    }

    /// As [`holding`](Self::holding), for each of `times`.
    pub fn holding_each(&mut self, mut times: &[i64]) -> Vec<Range<u64>> {
        let mut all = Vec::with_capacity(times.len());
        while let Some(&first) = times.first() {
            self.holding(first);
            let (ended, begun, own) = (self.ended, self.begun, times);
            let count = gallop_forwards(own, |&time| Some(time) <= ended.limit.min(begun.limit));
            all.extend(own[..count].iter().map(move |&time| ended.at(time)..begun.at(time)));
            times = &own[count..];
        }
        all
    }

    /// The edges of a window, which the column's type may be unable to hold.
    #[inline(always)]
    pub fn edges(&mut self, number: u64) -> Range<i128> {
        if number.wrapping_sub(self.run.first) >= self.run.len {
            self.move_to(number);
        }
        let ticks = i128::from(number.saturating_sub(self.run.first)) * self.run.frame.step;
        self.run.frame.start + ticks..self.run.frame.end + ticks
    }

    /// The labels of the windows with these `numbers`, in the column's ticks.
    ///
    /// # Errors
    ///
    /// The column's type cannot hold one.
    pub fn labels(&mut self, mut numbers: &[u64]) -> Result<Vec<i64>, Error> {
        let mut labels = Vec::with_capacity(numbers.len());
        while let Some(&number) = numbers.first() {
            if number.wrapping_sub(self.run.first) >= self.run.labelled {
                self.move_to(number);
            }
            let Run { label, first, labelled, frame, .. } = self.run;
            if labelled == 0 {
                return Err(Error::WindowOutOfRange {
                    label,
                    data_type: self.grid.label_type().clone(),
                });
            }
            let own;
            (own, numbers) = numbers
                .split_at(gallop_forwards(numbers, |own| own.saturating_sub(first) < labelled));
            let ticks = |number: &u64| number.wrapping_sub(first).wrapping_mul(frame.step as u64);
            labels.extend(
                own.iter().map(|number| (label as i64).wrapping_add_unsigned(ticks(number))),
            );
        }
        Ok(labels)
    }

    #[inline(never)]
    fn move_to(&mut self, number: u64) {
        let (Run { frame, first, .. }, windowing) = (self.run, &self.grid.windowing);
        let frame = match number.saturating_sub(first) {
            1 => windowing.next(frame),
            steps => windowing.frame(windowing.starts.advance(frame.start, steps.into())),
        };
        self.run = self.grid.run(frame, number.max(first));
    }
}

impl Count {
    /// The count at a `time` up to the limit.
    #[inline(always)]
    fn at(&self, time: i64) -> u64 {
        self.base.saturating_add(time.wrapping_sub(self.from) as u64 / self.step)
    }

    /// Takes the limit to `time` or beyond. It counts the windows whose edge on `side` has passed.
    fn reach(&mut self, grid: &Grid, time: i64, side: Side) {
        if Some(time) <= self.limit {
            return;
        }
        let (windowing, point) = (&grid.windowing, grid.point(time));
        let edge = |frame: Frame| if side == Side::Left { frame.start } else { frame.end };
        if edge(self.next) <= point {
            (self.next, self.number) = (windowing.next(self.next), self.number + 1);
        }
        if edge(self.next) <= point {
            let last = if side == Side::Left {
                windowing.frame(point)
            } else {
                windowing.last_ended(point)
            };
            self.number += windowing.starts.count(self.next.start, last.start) + 1;
            self.next = windowing.next(last);
        }
        let (first, step, time) =
            (edge(self.next) + shift(grid.closed), self.next.step, i128::from(time));
        let more = self.next.even_windows() - 1;
        let (from, step, until) = match more > 0 && first - step <= time && step < MAX_RUN_TICKS {
            true => (first - step, step as u64, first + more * step),
            false => (time, 1 << 63, first),
        };
        self.limit = Some(saturate((until - 1).min(time + MAX_RUN_TICKS)));
        (self.base, self.from, self.step) =
            (saturate_count(self.number), from as i64, StrengthReducedU64::new(step));
    }
}

fn saturate_count(count: i128) -> u64 {
    count.try_into().unwrap_or(u64::MAX)
}
