//! Edges on a zone's wall clock.

use super::{
    dates::Dates,
    edges::{FOREVER, Lattice, Pair},
};
use crate::zone::{Era, WallClock};

/// A lattice of wall times, less than whole days apart.
///
/// Within an era it is a lattice of instants. A repeated wall time is an edge in both passes, and
/// edges that the clock skips merge into one, at the transition.
#[derive(Debug, Clone)]
pub(super) struct LocalEdges {
    pub(super) wall: Lattice,
    pub(super) clock: WallClock,
}

impl LocalEdges {
    pub(super) fn around(&self, point: i128) -> Pair {
        let era = self.clock.era(point);
        in_era(self.wall, era, self.at_or_before(point, era), self.after(point, era))
    }

    fn at_or_before(&self, mut point: i128, mut era: Era) -> i128 {
        loop {
            let edge = instants(self.wall, era).floor(point);
            match era.start {
                Some(start) if edge < start => {
                    if self.skips_an_edge(start, era) {
                        return start;
                    }
                    point = start - 1;
                    era = self.clock.era(point);
                }
                _ => return edge,
            }
        }
    }

    fn after(&self, point: i128, mut era: Era) -> i128 {
        let mut from = point + 1;
        loop {
            let edge = instants(self.wall, era).ceil(from);
            match era.end {
                Some(end) if end <= edge => {
                    era = self.clock.era(end);
                    if self.skips_an_edge(end, era) {
                        return end;
                    }
                    from = end;
                }
                _ => return edge,
            }
        }
    }

    /// Whether the clock jumped over an edge at the era's `start`.
    fn skips_an_edge(&self, start: i128, era: Era) -> bool {
        instants(self.wall, era).ceil(start - era.jump) < start
    }
}

/// Dates on a wall clock. Each is an edge when the clock first reaches it, so one date is one
/// bucket, and dates that the clock skips merge.
#[derive(Debug, Clone)]
pub(super) struct CalendarEdges {
    pub(super) dates: Dates,
    pub(super) clock: WallClock,
}

impl CalendarEdges {
    pub(super) fn around(&self, point: i128) -> Pair {
        let era = self.clock.era(point);
        let number = self.dates.number(era.reached(point));
        let [left, right] = [number, number + 1].map(|number| self.instant(number, era));
        self.dates
            .as_even()
            .map_or(Pair::uneven(left, right), |wall| in_era(wall, era, left, right))
    }

    /// The number of the last date that the clock has reached by `point`.
    pub(super) fn number(&self, point: i128) -> i128 {
        self.dates.number(self.clock.era(point).reached(point))
    }

    /// The edges after `from` up to `to`, which are both edges.
    pub(super) fn count(&self, from: i128, to: i128) -> i128 {
        let (mut count, mut era) = (self.number(to) - self.number(from), self.clock.era(from));
        while let Some(end) = era.end.filter(|&end| end <= to) {
            era = self.clock.era(end);
            count -= (self.number(end) - self.number(end - 1) - 1).max(0);
        }
        count
    }

    pub(super) fn edge(&self, number: i128) -> i128 {
        self.clock.to_instant(self.dates.wall(number))
    }

    /// As [`Edges::list`](super::Edges::list), with each wall time moved `back` by a day at most.
    pub(super) fn list(
        &self,
        edge: i128,
        back: i128,
        count: usize,
        last: i128,
        edges: &mut Vec<i64>,
    ) {
        // Offsets stay within two days.
        let (first, margin) = (self.number(edge) + 1, 2 * self.clock.day());
        let (mut end, room) = (self.dates.number(last + margin) + 2, i128::from(i64::MAX) - margin);
        if edge - 2 * margin < i64::MIN.into() {
            end = first;
        } else if room < self.dates.wall(end - 1) {
            end = self.dates.number(room) + 1;
        }
        edges.clear();
        edges.resize((end - first).clamp(0, count as i128) as usize, 0);
        self.dates.list(first, back, edges);
        if self.clock.to_instants(edges) {
            edges.dedup();
        }
    }

    /// The edge of a date, which is likely to be in `era`.
    fn instant(&self, number: i128, era: Era) -> i128 {
        let wall = self.dates.wall(number);
        let own = wall - era.offset;
        let is_first = era.start.is_none_or(|start| own >= start.max(start - era.jump));
        if is_first && era.end.is_none_or(|end| own < end) {
            own
        } else {
            self.clock.to_instant(wall)
        }
    }
}

fn instants(wall: Lattice, era: Era) -> Lattice {
    Lattice { origin: wall.origin - era.offset, ..wall }
}

/// Two edges of `wall`, whose spacing goes on to the end of `era` if they are in it.
fn in_era(wall: Lattice, era: Era, left: i128, right: i128) -> Pair {
    let last_edge = era.end.map_or(FOREVER, |end| instants(wall, era).floor(end - 1));
    let is_inside = era.start.is_none_or(|start| start <= left) && right < last_edge;
    let is_regular = is_inside && right - left == wall.width;
    Pair { left, right, even_until: if is_regular { last_edge } else { right } }
}
