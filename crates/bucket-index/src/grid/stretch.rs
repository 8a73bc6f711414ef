//! The grid as the searches see it: a stretch of buckets at a time, in 64 bits.
//!
//! All that is awkward about a grid (zones, closed sides, overflow, labels that do not fit) is
//! settled here, once per stretch. Within one, a bucket is its label and its last tick. Even
//! buckets are then stepped through by addition, and uneven ones are listed a few at a time.

use super::{Edges, Grid, Pair, Side, saturate, shift};
use crate::Naming;

/// The ticks that a stretch of even buckets may cover. The vector scan is exact within it.
///
/// A column spans at most 2^64 ticks, so the limit adds no more than 2^14 stretches to it.
const MAX_EVEN_SPAN: i128 = 1 << 50;

/// The buckets from one time up to `limit`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Stretch {
    pub(crate) walk: Walk,
    /// The last tick that `walk` may be moved to. It need not end a bucket.
    pub(crate) limit: i64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Walk {
    Even(EvenCursor),
    /// The buckets are in the [`Listing`].
    Listed,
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

/// A stretch of uneven buckets.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    /// The last of them only stops the cursor.
    buckets: Vec<Bucket>,
    /// The one that the cursor stands on.
    at: usize,
    /// Room for the edges, and for labels that are none of them.
    edges: Vec<i64>,
    labels: Vec<i64>,
}

#[derive(Debug, Clone, Copy)]
struct Bucket {
    label: i64,
    last: i64,
}

impl Listing {
    /// Lets `search` move a cursor along.
    #[inline(always)]
    pub(crate) fn walk<R>(&mut self, search: impl FnOnce(&mut ListedCursor) -> R) -> R {
        let mut cursor =
            ListedCursor { own: self.buckets[self.at], later: &self.buckets[self.at + 1..] };
        let result = search(&mut cursor);
        self.at = self.buckets.len() - 1 - cursor.later.len();
        result
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct ListedCursor<'a> {
    own: Bucket,
    later: &'a [Bucket],
}

impl Cursor for ListedCursor<'_> {
    #[inline(always)]
    fn label(&self) -> i64 {
        self.own.label
    }

    #[inline(always)]
    fn last(&self) -> i64 {
        self.own.last
    }

    #[inline(always)]
    fn next(self) -> Self {
        self.later.split_first().map_or(self, |(&own, later)| Self { own, later })
    }

    #[inline(always)]
    fn jump(self, time: i64) -> Self {
        let passed = crate::search::gallop_forwards(self.later, |bucket| bucket.last < time);
        Self { later: &self.later[passed..], ..self }.next()
    }
}

impl Grid {
    /// The label of the bucket of `time` and the stretch that starts with it, or as an error a label
    /// that does not fit. Uneven buckets go to `listing`: up to `most`, and none past `last_time`.
    ///
    /// A stretch ends before any label can overflow; the next one reports it.
    pub(crate) fn stretch(
        &self,
        time: i64,
        listing: &mut Listing,
        most: usize,
        last_time: i64,
    ) -> Result<(i64, Stretch), i128> {
        let pair = self.pair_of(time);
        let first = Bucket { label: self.fitting_label(&pair)?, last: self.last_tick(pair.right) };
        let (walk, limit) = if self.edges.is_mostly_even() {
            let Bucket { label, last } = first;
            let cursor = EvenCursor { label, last, width: saturate(pair.right - pair.left) };
            let span =
                MAX_EVEN_SPAN.min(i128::from(*self.time_type.ticks.end()) - i128::from(label) + 1);
            (Walk::Even(cursor), self.last_tick(pair.even_until.min(pair.left + span)).max(last))
        } else {
            (Walk::Listed, self.list(first, &pair, listing, most, last_time))
        };
        Ok((first.label, Stretch { walk, limit: limit.min(*self.range.end()) }))
    }

    /// Lists the `first` bucket, which lies between `pair`, and some after it. Returns their last tick.
    fn list(
        &self,
        first: Bucket,
        pair: &Pair,
        listing: &mut Listing,
        most: usize,
        last_time: i64,
    ) -> i64 {
        let (Listing { buckets, at, edges, labels }, last) = (listing, self.point(last_time));
        let most = if first.last < last_time { most } else { 0 };
        self.edges.list(pair.right, most, last, edges);
        let labels = match &self.edges {
            _ if self.has_windows() || self.label == Side::Left => {
                let ahead = if self.has_windows() { shift(self.closed) as i64 } else { 0 };
                labels.clear();
                labels.push(saturate(pair.right + i128::from(ahead)));
                labels.extend(edges.iter().map(|edge| edge.saturating_add(ahead)));
                &*labels
            }
            Edges::Calendar(calendar) if self.naming == Naming::LastDay => {
                calendar.list(pair.right, self.windowing.day, most, last, labels);
                &*labels
            }
            _ => &*edges,
        };
        let fitting =
            &labels[..labels.partition_point(|label| label <= self.time_type.ticks.end())];
        let before = 1 - shift(self.closed) as i64;
        buckets.clear();
        buckets.push(first);
        buckets.extend(
            fitting.iter().zip(&*edges).map(|(&label, edge)| Bucket { label, last: edge - before }),
        );
        let limit = buckets[buckets.len() - 1].last;
        buckets.push(Bucket { label: 0, last: i64::MAX });
        *at = 0;
        limit
    }
}
