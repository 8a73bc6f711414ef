//! Where windows end, and the panes that they are made of.
//!
//! Window `k` starts at edge `k`. Ends never decrease with `k`, so the windows that hold a point
//! are consecutive. Cutting time at every start and every end gives *panes*, each wholly inside or
//! outside of every window.

use std::sync::Arc;

use super::{
    dates::{Dates, add_months},
    edges::{Edges, FOREVER, Pair, passed},
};
use crate::{span::floor_div, zone::WallClock};

#[derive(Debug)]
pub(super) struct Windowing {
    pub(super) starts: Edges,
    pub(super) length: Length,
    /// Whether every end is also a start.
    pub(super) is_aligned: bool,
    /// The ticks in a day, where there are days.
    pub(super) day: i128,
}

/// How a window's end follows from its start.
#[derive(Debug)]
pub(super) enum Length {
    /// It is this many edges later.
    Buckets(i128),
    /// It is this many ticks later.
    Elapsed(i128),
    /// With the start numbered among the `starts`, it is `months` after the same one of the `ends`.
    Wall { starts: Box<Dates>, ends: Box<Dates>, months: i64, clock: WallClock },
    /// The end for each of the listed edges.
    Listed(Vec<i128>),
}

/// A window, and how the next ones follow.
#[derive(Debug, Clone, Copy)]
pub(super) struct Frame {
    pub(super) start: i128,
    pub(super) end: i128,
    /// The distance to the next start.
    pub(super) step: i128,
    /// The windows that start before this are this one, moved by whole steps.
    pub(super) even_until: i128,
}

impl Windowing {
    /// Whether each window is one bucket.
    pub(super) fn is_plain(&self) -> bool {
        matches!(self.length, Length::Buckets(1))
    }

    pub(super) fn panes(self: &Arc<Self>) -> Edges {
        if self.is_aligned { self.starts.clone() } else { Edges::Panes(self.clone()) }
    }

    /// The last window that starts at or before `point`.
    pub(super) fn frame(&self, point: i128) -> Frame {
        let pair = self.starts.around(point);
        let (start, step) = (pair.left, pair.width());
        // With how far the end can move along with the start.
        let (end, room) = match &self.length {
            Length::Buckets(1) => (pair.right, FOREVER),
            Length::Buckets(count) => {
                let end = self.starts.advance(start, *count);
                let next = self.starts.around(end);
                (end, if next.width() == step { next.even_until - end } else { 0 })
            }
            Length::Elapsed(ticks) => (start + ticks, FOREVER),
            Length::Wall { starts, ends, months, clock } => {
                let era = clock.era(start);
                let wall = self.end_wall(starts.number(era.reached(start)), ends, *months);
                let (end, later) = clock.locate(wall);
                let is_steady = *months == 0
                    && era.reached(start) == start + era.offset
                    && wall == end + later.offset;
                (
                    end,
                    if is_steady { later.end.map_or(FOREVER, |until| until - 1 - end) } else { 0 },
                )
            }
            Length::Listed(ends) => {
                let Edges::Listed(edges) = &self.starts else {
                    unreachable!("the layout pairs them")
                };
                (passed(edges, start).checked_sub(1).map_or(start, |at| ends[at]), 0)
            }
        };
        Frame { start, end, step, even_until: pair.even_until.min(start + room + 1) }
    }

    #[inline(always)]
    pub(super) fn next(&self, frame: Frame) -> Frame {
        let (start, end) = (frame.start + frame.step, frame.end + frame.step);
        if start < frame.even_until { Frame { start, end, ..frame } } else { self.frame(start) }
    }

    /// The last window that ends at or before `point`. The one after it ends later.
    pub(super) fn last_ended(&self, point: i128) -> Frame {
        let mut high = self.frame(point);
        if high.end <= point {
            return high;
        }
        // Windows are about as long as one another, so one length back is a good guess.
        let (mut guess, mut reach) = (point - (high.end - high.start), high.step);
        let mut low = loop {
            match self.frame(guess) {
                frame if frame.end <= point => break frame,
                frame => (high, guess, reach) = (frame, frame.start - reach, 2 * reach),
            }
        };
        reach = low.step;
        while low.start + low.step < high.start {
            let middle = (low.start + reach).min(low.start.midpoint(high.start));
            match self.frame(middle.max(low.start + low.step)) {
                frame if frame.end <= point => (low, reach) = (frame, (2 * reach).min(FOREVER)),
                frame => high = frame,
            }
        }
        low
    }

    /// The first moment of the last day of the window at `start`.
    pub(super) fn last_day(&self, start: i128) -> i128 {
        let Edges::Calendar(calendar) = &self.starts else {
            unreachable!("only calendars have one")
        };
        let number = calendar.number(start);
        let end = match &self.length {
            Length::Buckets(count) => calendar.dates.wall(number + count),
            Length::Wall { ends, months, .. } => self.end_wall(number, ends, *months),
            Length::Elapsed(_) | Length::Listed(_) => {
                unreachable!("the layout asks for whole days")
            }
        };
        calendar.clock.to_instant(end - self.day)
    }

    pub(super) fn pane_around(&self, point: i128) -> Pair {
        let (starts, ended) = (self.starts.around(point), self.last_ended(point));
        Pair::uneven(starts.left.max(ended.end), starts.right.min(self.next(ended).end))
    }

    /// As [`Edges::list`], for the panes.
    pub(super) fn list_panes(
        &self,
        mut edge: i128,
        count: usize,
        last: i128,
        edges: &mut Vec<i64>,
    ) {
        let (mut starting, mut ending) = (self.frame(edge), self.last_ended(edge));
        while edges.len() < count && edge <= last {
            while starting.start + starting.step <= edge {
                starting = self.next(starting);
            }
            while ending.end <= edge {
                ending = self.next(ending);
            }
            let (start, step) = (starting.start + starting.step, starting.step);
            let [first, second] = [start.min(ending.end), start.max(ending.end)];
            // While both keep one spacing, starts and ends take turns.
            let take_turns = ending.step == step && first < second && second < first + step;
            let turns = if take_turns {
                (starting.even_windows().min(ending.even_windows()) - 1).min(count as i128 / 2)
            } else {
                0
            };
            if turns > 1 && second + turns * step < i64::MAX.into() {
                let edge = |nth: i64| {
                    [first, second]
                        .map(|own| (own as i64).wrapping_add(nth.wrapping_mul(step as i64)))
                };
                edges.extend((0..turns as i64).flat_map(edge));
                return;
            }
            let Ok(first) = first.try_into() else { break };
            edges.push(first);
            edge = first.into();
        }
    }

    fn end_wall(&self, number: i128, ends: &Dates, months: i64) -> i128 {
        if months == 0 {
            ends.wall(number)
        } else {
            add_months(ends.wall(number), months, self.day)
        }
    }
}

impl Frame {
    /// The windows that have its spacing, itself included.
    pub(super) fn even_windows(&self) -> i128 {
        let ticks = self.even_until - self.start;
        if ticks <= self.step { 1 } else { floor_div(ticks - 1, self.step) + 1 }
    }
}
