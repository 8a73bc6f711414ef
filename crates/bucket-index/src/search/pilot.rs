//! Chooses the search, again and again along the column.
//!
//! The scans cost the same per row whatever they find, so they run a step at a time and the
//! buckets of one step choose the search for the next. Galloping costs per miss, so it runs until
//! its misses have cost more than a scan would have.
//!
//! The thresholds are where the forced searches cross in `cargo xtask bench sweep`.

use fearless_simd::Level;

use super::{
    OrderWatch, ROOM, Rows, Search, Sink,
    gallop::{self, Pace, Stop},
    linear, vector,
};
use crate::{BucketIndex, grid::Cursor, times::Run};

/// The rows that a scan takes before the choice is made again.
const STEP_ROWS: usize = 2048;
/// Galloping beats the linear scan from this many rows per uneven bucket.
const GALLOP_ROWS: usize = 200;
/// The linear scan beats the vector scan from this many rows per uneven bucket.
const LINEAR_ROWS: usize = 20;
/// Galloping beats the vector scan from this many rows per even bucket.
const EVEN_GALLOP_ROWS: usize = 4;
/// This many buckets of one length in a row suggest evenly spaced times.
const EVEN_BUCKETS: usize = 6;

#[derive(Debug)]
pub(crate) struct Pilot {
    current: Search,
    is_forced: bool,
    simd: Level,
    pace: Pace,
}

impl Pilot {
    pub(crate) fn new(search: Search, simd: Level) -> Self {
        let is_forced = search != Search::Adaptive;
        let (current, min_length, miss_rows) = match search {
            Search::Adaptive => (Search::Gallop, EVEN_GALLOP_ROWS, GALLOP_ROWS),
            forced => (forced, 0, 0),
        };
        Self {
            current,
            is_forced,
            simd,
            pace: Pace { length: 1, error: 0, min_length, miss_rows, rival_row: 0 },
        }
    }

    pub(crate) fn is_galloping(&self) -> bool {
        self.current == Search::Gallop
    }

    /// Adds the buckets that start among `rows`, which lie within the cursor's stretch.
    #[inline(always)]
    pub(crate) fn run<C: Cursor>(
        &mut self,
        cursor: &mut C,
        mut rows: Rows,
        index: &mut BucketIndex,
        watch: &mut OrderWatch,
    ) {
        while rows.times.last().is_some_and(|&last| cursor.last() < last) {
            let done = index.append(ROOM, |sink| self.step(cursor, rows, sink, watch));
            rows = rows.skip(done);
        }
    }

    /// Deals with the leading `runs` that long buckets span, and returns how many they are.
    pub(crate) fn hop<C: Cursor>(
        &mut self,
        cursor: &mut C,
        limit: i64,
        runs: &[Run],
        index: &mut BucketIndex,
    ) -> usize {
        if !self.is_galloping() {
            return 0;
        }
        index.append(ROOM, |sink| gallop::hop(cursor, &mut self.pace, limit, runs, sink))
    }

    #[inline(always)]
    fn step<C: Cursor>(
        &mut self,
        cursor: &mut C,
        rows: Rows,
        sink: &mut Sink,
        watch: &mut OrderWatch,
    ) -> usize {
        if self.is_galloping() {
            let (done, stop) = gallop::search(cursor, &mut self.pace, rows, sink);
            if let Stop::Outrun = stop {
                self.current = scan_for(self.pace.length);
            }
            return done;
        }
        let rows = if self.is_forced { rows } else { rows.take(STEP_ROWS) };
        let before = sink.len();
        let done = match (self.current, cursor.as_even()) {
            (Search::Vector, Some(even)) => vector::scan(self.simd, even, rows, sink, watch),
            _ => linear::scan(self.simd, cursor, rows, sink, watch),
        };
        if !self.is_forced {
            self.choose(sink.starts(), sink.len() - before, rows.first + done);
        }
        done
    }

    /// Chooses from the `found` buckets that the scan up to `row` added to `starts`.
    #[inline(always)]
    fn choose(&mut self, starts: &[usize], found: usize, row: usize) {
        let recent = &starts[starts.len().saturating_sub(found.max(EVEN_BUCKETS / 2) + 1)..];
        let length = (row - recent[0]) / recent.len();
        let even_length = even_length(starts).filter(|&length| length >= EVEN_GALLOP_ROWS);
        if even_length.is_some() || length >= GALLOP_ROWS {
            self.current = Search::Gallop;
            self.pace = Pace {
                length: even_length.unwrap_or(length),
                error: 0,
                rival_row: row,
                ..self.pace
            };
        } else {
            self.current = scan_for(length);
        }
    }
}

fn scan_for(length: usize) -> Search {
    if length >= LINEAR_ROWS { Search::Linear } else { Search::Vector }
}

/// The length that the last finished buckets share, if they do.
#[inline(always)]
fn even_length(starts: &[usize]) -> Option<usize> {
    let recent = starts.last_chunk::<{ EVEN_BUCKETS + 1 }>()?;
    let length = recent[1] - recent[0];
    let differences = recent.windows(2).fold(0, |any, pair| any | ((pair[1] - pair[0]) ^ length));
    (differences == 0).then_some(length)
}
