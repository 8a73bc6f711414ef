//! Where the edges of each kind of grid fall.
//!
//! Every kind answers one question: which edges lie around a point, and for how long do they
//! keep that spacing? A new calendar rule is one more variant that answers it. The arithmetic is
//! in 128 bits, so edges beyond the column's type are ordinary numbers.

use std::sync::Arc;

use crate::zone::{Period, WallClock};

#[derive(Debug, Clone)]
pub(super) enum Edges {
    /// Evenly spaced instants.
    Even(Lattice),
    /// Evenly spaced wall times.
    Local(LocalEdges),
    /// At least two, strictly increasing.
    Listed(Arc<[i128]>),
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
const FOREVER: i128 = 1 << 110;

impl Edges {
    /// The edges with `left <= point < right`. Listed edges give their nearest pair.
    pub(super) fn around(&self, point: i128) -> Pair {
        match self {
            Self::Even(lattice) => {
                let left = lattice.floor(point);
                Pair { left, right: left + lattice.width, even_until: FOREVER }
            }
            Self::Local(local) => local.around(point),
            Self::Listed(edges) => {
                let at = listed_bucket(edges, point);
                Pair { left: edges[at], right: edges[at + 1], even_until: edges[at + 1] }
            }
        }
    }
}

/// The number of the listed bucket nearest to `point`.
pub(super) fn listed_bucket(edges: &[i128], point: i128) -> usize {
    edges[1..edges.len() - 1].partition_point(|&edge| edge <= point)
}

/// The points `origin + k * width`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Lattice {
    pub(super) origin: i128,
    pub(super) width: i128,
}

impl Lattice {
    pub(super) fn floor(self, point: i128) -> i128 {
        point - (point - self.origin).rem_euclid(self.width)
    }

    pub(super) fn ceil(self, point: i128) -> i128 {
        self.floor(point + self.width - 1)
    }
}

/// Which passes of a repeated wall time are edges.
#[derive(Debug, Clone, Copy)]
pub(super) enum Folds {
    /// For days, so that one date is one bucket.
    FirstPass,
    /// For shorter widths, so that the repeated hour is two buckets.
    BothPasses,
}

/// A lattice on a zone's wall clock.
///
/// Within a period of the zone it is a lattice of instants. Edges that the clock skips merge
/// into one, at the transition.
#[derive(Debug, Clone)]
pub(super) struct LocalEdges {
    pub(super) wall: Lattice,
    pub(super) clock: WallClock,
    pub(super) folds: Folds,
}

impl LocalEdges {
    fn around(&self, point: i128) -> Pair {
        let period = self.clock.period(point);
        let (left, right) = (self.at_or_before(point, period), self.after(point, period));
        let instants = self.instants(period);
        let last_edge = period.end.map_or(FOREVER, |end| instants.floor(end - 1));
        let is_regular = right - left == instants.width && right < last_edge;
        Pair { left, right, even_until: if is_regular { last_edge } else { right } }
    }

    fn at_or_before(&self, mut point: i128, mut period: Period) -> i128 {
        loop {
            let edge = self.instants(period).floor(point);
            match period.start {
                Some(start) if edge < start + self.repeated(period) => {
                    if self.skips_an_edge(start, period) {
                        return start;
                    }
                    point = start - 1;
                    period = self.clock.period(point);
                }
                _ => return edge,
            }
        }
    }

    fn after(&self, point: i128, mut period: Period) -> i128 {
        let mut from = point + 1;
        loop {
            from = period.start.map_or(from, |start| from.max(start + self.repeated(period)));
            let edge = self.instants(period).ceil(from);
            match period.end {
                Some(end) if end <= edge => {
                    period = self.clock.period(end);
                    if self.skips_an_edge(end, period) {
                        return end;
                    }
                    from = end;
                }
                _ => return edge,
            }
        }
    }

    fn instants(&self, period: Period) -> Lattice {
        Lattice { origin: self.wall.origin - period.offset, ..self.wall }
    }

    /// How long the period's start holds no edges, because it repeats wall times.
    fn repeated(&self, period: Period) -> i128 {
        match self.folds {
            Folds::FirstPass => (-period.jump).max(0),
            Folds::BothPasses => 0,
        }
    }

    /// Whether the clock jumped over an edge at the period's `start`.
    fn skips_an_edge(&self, start: i128, period: Period) -> bool {
        self.instants(period).ceil(start - period.jump) < start
    }
}
