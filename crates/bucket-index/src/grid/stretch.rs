//! The grid as the searches see it: a stretch of buckets at a time, in 64 bits.
//!
//! All that is awkward about a grid (zones, closed sides, overflow, labels that do not fit) is
//! settled here, once per stretch. Within one, a bucket is its label and its last tick.

use super::{Grid, edges::Edges, edges::listed_bucket, saturate, shift};

/// The ticks that a stretch of even buckets may cover. The vector scan is exact within it.
///
/// A column spans at most 2^64 ticks, so the limit adds no more than 2^14 stretches to it.
const MAX_EVEN_SPAN: i128 = 1 << 50;

/// The buckets from one time up to `limit`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stretch<'g> {
    pub(crate) walk: Walk<'g>,
    /// The last tick that `walk` may be moved to. It need not end a bucket.
    pub(crate) limit: i64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Walk<'g> {
    Even(EvenCursor),
    Listed(ListedCursor<'g>),
}

/// Stands on one bucket of a stretch, and moves forwards.
///
/// Times past the stretch, which only wrongly trusted order can bring, give meaningless labels,
/// but [`last`](Self::last) still never decreases. The searches rely on that to end.
pub(crate) trait Cursor: Copy {
    fn label(&self) -> i64;

    /// The last tick in the bucket.
    fn last(&self) -> i64;

    /// The bucket after this one.
    fn next(self) -> Self;

    /// The bucket of `time`, which is past [`last`](Self::last).
    fn jump(self, time: i64) -> Self;

    /// The cursor as one over even buckets, which the vector scan needs.
    #[inline(always)]
    fn as_even(&mut self) -> Option<&mut EvenCursor> {
        None
    }

    /// As [`jump`](Self::jump), but cheaper when there is no empty bucket in between.
    #[inline(always)]
    fn seek(self, time: i64) -> Self {
        let next = self.next();
        if time <= next.last() { next } else { next.jump(time) }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct EvenCursor {
    label: i64,
    last: i64,
    pub(crate) width: i64,
}

impl Cursor for EvenCursor {
    #[inline(always)]
    fn label(&self) -> i64 {
        self.label
    }

    #[inline(always)]
    fn last(&self) -> i64 {
        self.last
    }

    #[inline(always)]
    fn next(self) -> Self {
        // Unlike `saturating_add`, this need not test the sign of the width.
        let last = self.last.checked_add(self.width).unwrap_or(i64::MAX);
        Self { label: self.label.wrapping_add(self.width), last, ..self }
    }

    #[inline(always)]
    fn jump(self, time: i64) -> Self {
        let width = self.width as u64;
        let ticks = time.abs_diff(self.last).div_ceil(width).saturating_mul(width);
        let last = self.last.saturating_add_unsigned(ticks);
        Self { label: self.label.wrapping_add_unsigned(ticks), last, ..self }
    }

    #[inline(always)]
    fn as_even(&mut self) -> Option<&mut EvenCursor> {
        Some(self)
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct ListedCursor<'g> {
    grid: &'g Grid,
    /// From the bucket's left edge on.
    edges: &'g [i128],
}

impl Cursor for ListedCursor<'_> {
    #[inline(always)]
    fn label(&self) -> i64 {
        self.edges.get(shift(self.grid.label) as usize).map_or(0, |&edge| edge as i64)
    }

    #[inline(always)]
    fn last(&self) -> i64 {
        self.edges.get(1).map_or(i64::MAX, |&edge| self.grid.last_tick(edge))
    }

    #[inline(always)]
    fn next(self) -> Self {
        Self { edges: self.edges.get(1..).unwrap_or_default(), ..self }
    }

    fn jump(self, time: i64) -> Self {
        let point = self.grid.point(time);
        let passed = crate::search::gallop_forwards(&self.edges[1..], |&edge| edge <= point);
        Self { edges: &self.edges[passed..], ..self }
    }
}

impl Grid {
    /// The stretch that starts with the bucket of `time`, or its label if that does not fit.
    pub(crate) fn stretch(&self, time: i64) -> Result<Stretch<'_>, i128> {
        let pair = self.edges.around(self.point(time));
        let label = self.label_of(&pair);
        let ticks = &self.time_type.ticks;
        let fitting = i64::try_from(label).ok().filter(|label| ticks.contains(label));
        let (label, max_label) = (fitting.ok_or(label)?, i128::from(*ticks.end()));
        let last = self.last_tick(pair.right);

        // The stretch ends before any label can overflow; the next one reports it.
        let (walk, until) = if let Edges::Listed(edges) = &self.edges {
            let edges = &edges[listed_bucket(edges, pair.left)..];
            let fitting = edges.partition_point(|&edge| edge <= max_label);
            let end = (fitting - shift(self.label) as usize).min(edges.len() - 1);
            (Walk::Listed(ListedCursor { grid: self, edges }), edges[end])
        } else {
            let cursor = EvenCursor { label, last, width: saturate(pair.right - pair.left) };
            let span = MAX_EVEN_SPAN.min(max_label - i128::from(label) + 1);
            (Walk::Even(cursor), pair.even_until.min(pair.left + span))
        };
        Ok(Stretch { walk, limit: self.last_tick(until).max(last).min(*self.range.end()) })
    }
}
