//! The three searches for where buckets start, and the choice among them.
//!
//! Each search takes rows within one stretch and a cursor on the bucket of the row before them.
//! It records the buckets that start among the rows, moves the cursor along, and returns how many
//! rows it has dealt with. It may stop early, when the sink is full or it finds itself unsuited;
//! the [`Pilot`] then picks a search for the rest.

mod gallop;
mod linear;
mod order;
mod pilot;
mod sink;
mod vector;

pub(crate) use gallop::gallop_forwards;
pub(crate) use order::{OrderWatch, first_descent};
pub(crate) use pilot::Pilot;
pub(crate) use sink::Sink;

/// The rows that the scans and the order check take at a time.
const WINDOW: usize = 64;

/// The free slots with which every search makes progress.
pub(crate) const ROOM: usize = WINDOW + 1;

/// How far ahead of a scan memory is asked for. Set by `cargo xtask bench whole`.
const PREFETCH_ROWS: usize = 1024;

/// Asks for the cache lines of a later window, which may be past the chunk.
#[inline(always)]
fn prefetch_ahead(window: &[i64; WINDOW]) {
    for row in (0..WINDOW).step_by(8) {
        prefetch_index::prefetch_index(window, PREFETCH_ROWS + row);
    }
}

/// How to find where each bucket starts. All give the same answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Search {
    /// Chooses among the others again and again along the column.
    #[default]
    Adaptive,
    /// Steps through the times 64 at a time, without branching. Suits tens to hundreds of rows
    /// per bucket.
    Linear,
    /// Guesses that a bucket is as long as the one before, and gallops from there on a miss.
    /// Suits long buckets, and evenly spaced times.
    Gallop,
    /// Computes every row's label with SIMD and keeps the changes. Suits short buckets. Uneven
    /// buckets, such as months, get the linear scan instead.
    Vector,
}

/// Consecutive rows of a time column.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub(crate) times: &'a [i64],
    /// The row of `times[0]`, counted over the whole column.
    pub(crate) first: usize,
}

impl Rows<'_> {
    #[inline(always)]
    pub(crate) fn split_at(self, at: usize) -> (Self, Self) {
        (self.take(at), self.skip(at))
    }

    /// At most the first `count` rows.
    #[inline(always)]
    pub(crate) fn take(self, count: usize) -> Self {
        Self { times: &self.times[..count.min(self.times.len())], ..self }
    }

    #[inline(always)]
    pub(crate) fn skip(self, count: usize) -> Self {
        Self { times: &self.times[count..], first: self.first + count }
    }

    /// Counts the leading times that are at most `last`.
    pub(crate) fn count_through(self, last: i64) -> usize {
        gallop_forwards(self.times, |&time| time <= last)
    }
}
