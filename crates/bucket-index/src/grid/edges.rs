//! Where the edges of each kind of grid fall.
//!
//! Every kind answers one question: which edges lie around a point, and for how long do they
//! keep that spacing? The arithmetic is in 128 bits, so edges beyond the column's type are
//! ordinary numbers.

use std::sync::Arc;

use super::{
    local::{CalendarEdges, LocalEdges},
    windowing::Windowing,
};
use crate::span::floor_div;

#[derive(Debug, Clone)]
pub(super) enum Edges {
    /// Evenly spaced instants.
    Even(Lattice),
    /// Evenly spaced wall times.
    Local(LocalEdges),
    /// Days, weeks, months or working days.
    Calendar(CalendarEdges),
    /// At least two, strictly increasing. The buckets outside them are endless.
    Listed(Arc<[i128]>),
    /// The starts and the ends of windows.
    Panes(Arc<Windowing>),
}

/// Two neighbouring edges.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pair {
    pub(super) left: i128,
    pub(super) right: i128,
    /// Points before this lie between edges that continue the pair's spacing.
    pub(super) even_until: i128,
}

/// Far past any column's end, and far from overflow.
pub(super) const FOREVER: i128 = 1 << 110;

/// Buckets of up to this many days are stepped through between clock changes, and longer ones
/// listed across them. Set by `cargo xtask bench calendars`.
const MAX_STEPPED_DAYS: i128 = 2;

impl Pair {
    #[inline(always)]
    pub(super) fn uneven(left: i128, right: i128) -> Self {
        Self { left, right, even_until: right }
    }

    pub(super) fn width(&self) -> i128 {
        self.right - self.left
    }
}

impl Edges {
    /// The edges with `left <= point < right`.
    pub(super) fn around(&self, point: i128) -> Pair {
        match self {
            Self::Even(lattice) => {
                let left = lattice.floor(point);
                Pair { left, right: left + lattice.width, even_until: FOREVER }
            }
            Self::Local(local) => local.around(point),
            Self::Calendar(calendar) => calendar.around(point),
            Self::Listed(edges) => {
                let (before, after) = edges.split_at(passed(edges, point));
                let left = before.last().copied().unwrap_or(-FOREVER);
                Pair::uneven(left, after.first().copied().unwrap_or(FOREVER))
            }
            Self::Panes(windowing) => windowing.pane_around(point),
        }
    }

    /// Lists the uneven edges after `edge`, which is at least `i64::MIN`: up to about `count` of them, and
    /// few after the first one past `last`. It stops short of any that come near the ends of `i64`.
    pub(super) fn list(&self, edge: i128, count: usize, last: i128, edges: &mut Vec<i64>) {
        edges.clear();
        match self {
            Self::Calendar(calendar) => calendar.list(edge, 0, count, last, edges),
            Self::Listed(all) => {
                let later = all[passed(all, edge)..].iter().take(count);
                edges.extend(later.map_while(|&edge| i64::try_from(edge).ok()));
            }
            Self::Panes(windowing) => windowing.list_panes(edge, count, last, edges),
            Self::Even(_) | Self::Local(_) => unreachable!("they are stepped through"),
        }
    }

    /// The buckets from the edge `from` up to the edge `to`. It costs a step per clock change.
    pub(super) fn count(&self, mut from: i128, to: i128) -> i128 {
        match self {
            Self::Calendar(calendar) => calendar.count(from, to),
            Self::Listed(edges) => (passed(edges, to) - passed(edges, from)) as i128,
            _ => {
                let mut count = 0;
                while from < to {
                    let pair = self.around(from);
                    let until = pair.even_until.min(to);
                    (count, from) = (count + floor_div(until - from, pair.width()), until);
                }
                count
            }
        }
    }

    /// The edge that is `count` buckets after `edge`.
    pub(super) fn advance(&self, mut edge: i128, mut count: i128) -> i128 {
        while count > 0 {
            let (later, steps) = match self {
                Self::Calendar(calendar) => {
                    let later = calendar.edge(calendar.number(edge) + count);
                    (later, calendar.count(edge, later))
                }
                Self::Listed(edges) => {
                    let place = usize::try_from(count - 1)
                        .ok()
                        .and_then(|own| own.checked_add(passed(edges, edge)));
                    (
                        place
                            .and_then(|place| edges.get(place))
                            .copied()
                            .unwrap_or(edges[edges.len() - 1]),
                        count,
                    )
                }
                _ => {
                    let pair = self.around(edge);
                    let steps = floor_div(pair.even_until - edge, pair.width()).min(count);
                    (edge + steps * pair.width(), steps)
                }
            };
            (edge, count) = (later, count - steps);
        }
        edge
    }

    /// Whether buckets keep their spacing for long stretches.
    pub(super) fn is_mostly_even(&self) -> bool {
        match self {
            Self::Even(_) | Self::Local(_) => true,
            Self::Calendar(CalendarEdges { dates, clock }) => dates.as_even().is_some_and(|wall| {
                clock.is_fixed() || wall.width <= MAX_STEPPED_DAYS * clock.day()
            }),
            Self::Listed(_) | Self::Panes(_) => false,
        }
    }

    /// At most the mean width of many buckets, clock changes aside.
    pub(super) fn usual_width(&self) -> i128 {
        match self {
            Self::Even(wall) | Self::Local(LocalEdges { wall, .. }) => wall.width,
            Self::Calendar(calendar) => calendar.dates.usual_width(),
            Self::Listed(edges) => (edges[edges.len() - 1] - edges[0]) / (edges.len() - 1) as i128,
            Self::Panes(windowing) => (windowing.starts.usual_width() / 2).max(1),
        }
    }
}

/// How many of `edges` are at or before `point`.
pub(super) fn passed(edges: &[i128], point: i128) -> usize {
    edges.partition_point(|&edge| edge <= point)
}

/// The points `origin + k * width`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Lattice {
    pub(super) origin: i128,
    pub(super) width: i128,
}

impl Lattice {
    /// The `k` of the last point at or before `point`.
    pub(super) fn number(self, point: i128) -> i128 {
        floor_div(point - self.origin, self.width)
    }

    pub(super) fn at(self, number: i128) -> i128 {
        self.origin + number * self.width
    }

    pub(super) fn floor(self, point: i128) -> i128 {
        self.at(self.number(point))
    }

    pub(super) fn ceil(self, point: i128) -> i128 {
        self.floor(point + self.width - 1)
    }
}
