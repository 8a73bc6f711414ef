use std::ops::Range;

use crate::{Position, Times, search::Sink};

/// The buckets that hold rows: each one's label, and where its rows start and end.
///
/// ```text
/// times    09:00 09:20 09:40 | 11:05 11:30 | 12:00      hourly buckets
/// labels   09:00               11:00         12:00      10:00 is empty, so it is absent
/// offsets  0                   3             5      6
/// ```
///
/// Offsets count rows over the whole column, whatever its chunks, so one index serves every
/// column of a table. It can be refilled with [`Indexer::index_into`](crate::Indexer::index_into).
#[derive(Debug, Clone)]
pub struct BucketIndex {
    // Both vectors run past `len`: the scans store whole vectors, and keep only what they need.
    labels: Vec<i64>,
    offsets: Vec<usize>,
    len: usize,
}

impl BucketIndex {
    /// The number of buckets.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether no row is in range.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Each bucket's label, in the column's ticks, increasing.
    pub fn labels(&self) -> &[i64] {
        &self.labels[..self.len]
    }

    /// Each bucket's first row, then the row after the last bucket.
    ///
    /// Rows before the first offset and from the last one on are out of range.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets[..=self.len]
    }

    /// Each bucket's rows.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = Range<usize>> {
        self.offsets().windows(2).map(|pair| pair[0]..pair[1])
    }

    /// Each bucket's rows as chunks and offsets of `times`.
    pub fn positions(&self, times: &Times) -> impl ExactSizeIterator<Item = Range<Position>> {
        self.rows().map(|rows| times.position(rows.start)..times.position(rows.end))
    }

    /// The bytes allocated, which follow the smaller of rows and buckets.
    pub fn allocated_bytes(&self) -> usize {
        self.labels.capacity() * size_of::<i64>() + self.offsets.capacity() * size_of::<usize>()
    }

    /// Forgets the buckets, and allocates for `slots` of them if that is more than it has.
    pub(crate) fn reset(&mut self, slots: usize) {
        self.len = 0;
        self.labels.reserve_exact(slots.saturating_sub(self.labels.len()));
        self.offsets.reserve_exact(slots.saturating_sub(self.offsets.len()));
    }

    /// Lets `fill` add buckets to a sink with at least `room` free slots.
    #[inline(always)]
    pub(crate) fn append<R>(&mut self, room: usize, fill: impl FnOnce(&mut Sink) -> R) -> R {
        if self.labels.len() < self.len + room {
            self.grow(room);
        }
        let mut sink = Sink::new(&mut self.labels, &mut self.offsets, self.len);
        let result = fill(&mut sink);
        self.len = sink.len();
        result
    }

    /// Initialises a cache-sized piece at a time, so that slots which gaps in the data leave
    /// unused are never touched.
    #[cold]
    fn grow(&mut self, room: usize) {
        const PIECE: usize = 1024;
        let slots = (self.len + PIECE).min(self.labels.capacity()).max(self.len + room);
        self.labels.resize(slots, 0);
        self.offsets.resize(slots, 0);
    }

    /// Ends the last bucket before `row`.
    pub(crate) fn close(&mut self, row: usize) {
        match self.offsets.get_mut(self.len) {
            Some(offset) => *offset = row,
            None => self.offsets.push(row),
        }
    }
}

impl Default for BucketIndex {
    fn default() -> Self {
        Self { labels: Vec::new(), offsets: vec![0], len: 0 }
    }
}

impl PartialEq for BucketIndex {
    fn eq(&self, other: &Self) -> bool {
        self.labels() == other.labels() && self.offsets() == other.offsets()
    }
}

impl Eq for BucketIndex {}
