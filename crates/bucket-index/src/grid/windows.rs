//! A grid's windows one after another, empty ones included.

use std::ops::Range;

use super::{Grid, Side, shift, windowing::Frame};
use crate::{Error, Naming};

/// A cursor on a grid's windows, which only moves forwards.
///
/// Window `k` reaches from edge `k` for the grid's [period](crate::GridSpec::period). Without one,
/// the windows are the buckets. Neither starts nor ends ever decrease, so the windows that hold a
/// time are consecutive. Seeking costs nothing for the windows that it passes.
///
/// ```
/// use arrow_schema::DataType;
/// use bucket_index::{Grid, GridSpec};
///
/// let spec = GridSpec { period: Some("25".parse()?), ..GridSpec::new("10".parse()?) };
/// let mut windows = Grid::new(&spec, &DataType::Int64)?.windows(100);
/// assert_eq!(windows.get().ticks, 80..105);
/// windows.step();
/// assert_eq!(windows.label()?, 90);
/// # Ok::<(), bucket_index::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Windows {
    grid: Grid,
    frame: Frame,
    number: i128,
}

/// One of a grid's [`Windows`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Window {
    /// How many windows it is past the one that the cursor was made on.
    pub number: i128,
    /// Its edges, which the column's type may be unable to hold.
    pub edges: Range<i128>,
    /// The times that it holds: from edge to edge, or one later if it is closed on the right.
    pub ticks: Range<i128>,
}

impl Grid {
    /// A cursor on the first window that holds `time`, or else on the first after it.
    pub fn windows(&self, time: i64) -> Windows {
        let frame = self.windowing.next(self.windowing.last_ended(self.point(time)));
        Windows { grid: self.clone(), frame, number: 0 }
    }
}

impl Windows {
    /// The window that it stands on.
    #[inline(always)]
    pub fn get(&self) -> Window {
        let (Frame { start, end, .. }, shift) = (self.frame, shift(self.grid.closed));
        Window { number: self.number, edges: start..end, ticks: start + shift..end + shift }
    }

    /// That window's label, in the column's ticks.
    ///
    /// # Errors
    ///
    /// The column's type cannot hold it.
    #[inline(always)]
    pub fn label(&self) -> Result<i64, Error> {
        let label = match (self.grid.label, self.grid.naming) {
            (Side::Left, _) => self.frame.start,
            (Side::Right, Naming::Edge) => self.frame.end,
            (Side::Right, Naming::LastDay) => self.grid.windowing.last_day(self.frame.start),
        };
        self.grid.fitting(label).map_err(|label| self.unfit(label))
    }

    /// Moves to the next window.
    #[inline(always)]
    pub fn step(&mut self) {
        self.frame = self.grid.windowing.next(self.frame);
        self.number += 1;
    }

    /// Passes the windows that are over before `time`.
    #[inline(always)]
    pub fn seek(&mut self, time: i64) {
        let point = self.grid.point(time);
        if self.frame.end <= point && !self.slide(self.frame.end, point) {
            self.jump(|own| own.frame.end <= point, |own| own.grid.windowing.last_ended(point));
        }
    }

    /// Passes the windows that have begun by `time`.
    #[inline(always)]
    pub fn seek_past(&mut self, time: i64) {
        let point = self.grid.point(time);
        if self.frame.start <= point && !self.slide(self.frame.start, point) {
            self.jump(|own| own.frame.start <= point, |own| own.grid.windowing.frame(point));
        }
    }

    /// Takes `edge` past `point`, if that is a matter of even steps.
    #[inline(always)]
    fn slide(&mut self, edge: i128, point: i128) -> bool {
        let Some((steps, ticks)) = self.frame.steps_past(edge, point) else { return false };
        self.frame.start += ticks;
        self.frame.end += ticks;
        self.number += steps;
        true
    }

    /// Takes a step, and if it `is_behind` even then, moves past the `last` window that is.
    #[inline(never)]
    fn jump(&mut self, is_behind: impl Fn(&Self) -> bool, last: impl Fn(&Self) -> Frame) {
        self.step();
        if is_behind(self) {
            let last = last(self);
            self.number += self.grid.windowing.starts.count(self.frame.start, last.start);
            self.frame = last;
            self.step();
        }
    }

    #[cold]
    fn unfit(&self, label: i128) -> Error {
        Error::WindowOutOfRange { label, data_type: self.grid.label_type().clone() }
    }
}
