//! Walks a column's chunks and a grid's stretches side by side.

use fearless_simd::Level;

use crate::{
    BucketIndex, Error, Grid, Search, Times,
    grid::{Listing, Stretch, Walk},
    search::{OrderWatch, Pilot, ROOM, Rows},
    times::Run,
};

/// The rows that are checked and searched together: 64 KiB, so that whichever comes second finds
/// them in cache. Set by `cargo xtask bench whole`.
const CHECKED_ROWS: usize = 8192;

/// A listing has up to this many times the buckets that held rows in the one before, so that empty
/// buckets add little to the cost. Set by `cargo xtask bench calendars`, as is the next.
const LISTING_GROWTH: usize = 8;
/// Its least and greatest length.
const LISTED_BUCKETS: (usize, usize) = (8, 1024);

/// Whether the [`Indexer`] verifies that times never decrease.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum OrderCheck {
    /// Reads every time, also those out of range, and fails at the first that goes backwards.
    #[default]
    Checked,
    /// Takes the order on trust, and so need not read most times. Unsorted times then give
    /// meaningless buckets, but valid offsets, and never a panic.
    Trusted,
}

/// Finds the buckets of sorted times on a [`Grid`].
///
/// The result never depends on the search, the SIMD level or how the column is cut.
#[derive(Debug, Clone)]
pub struct Indexer {
    grid: Grid,
    order: OrderCheck,
    search: Search,
    simd: Level,
}

impl Indexer {
    /// An indexer that checks order, adapts its search, and uses the best SIMD level at hand.
    pub fn new(grid: Grid) -> Self {
        Self { grid, order: OrderCheck::Checked, search: Search::Adaptive, simd: Level::new() }
    }

    /// Sets whether order is checked.
    #[must_use]
    pub fn with_order_check(self, order: OrderCheck) -> Self {
        Self { order, ..self }
    }

    /// Forces one search.
    #[must_use]
    pub fn with_search(self, search: Search) -> Self {
        Self { search, ..self }
    }

    /// Forces a SIMD level.
    #[must_use]
    pub fn with_simd(self, simd: Level) -> Self {
        Self { simd, ..self }
    }

    /// The grid.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// Fixes an origin taken from the data; see [`Grid::anchor`].
    pub fn anchor(&mut self, extent: std::ops::RangeInclusive<i64>) {
        self.grid.anchor(extent);
    }

    /// Maps `times` to their buckets. Equal times are fine, also across chunks.
    ///
    /// The first call with a row in range fixes an origin taken from the data.
    ///
    /// # Errors
    ///
    /// The times are not of the grid's type or go backwards, or a label does not fit that type.
    pub fn index(&mut self, times: &Times) -> Result<BucketIndex, Error> {
        let mut index = BucketIndex::default();
        self.index_into(times, &mut index)?;
        Ok(index)
    }

    /// As [`index`](Self::index), reusing the memory of `index`. On failure it is left empty.
    pub fn index_into(&mut self, times: &Times, index: &mut BucketIndex) -> Result<(), Error> {
        let result = self.fill(times, index);
        if result.is_err() {
            index.reset(0);
        }
        index.close(*result.as_ref().unwrap_or(&0));
        result.map(drop)
    }

    /// Adds the buckets' labels and first rows, and returns the row after the last bucket.
    fn fill(&mut self, times: &Times, index: &mut BucketIndex) -> Result<usize, Error> {
        if times.data_type() != self.grid.column_type() {
            let (expected, found) = (self.grid.column_type().clone(), times.data_type().clone());
            return Err(Error::TypeMismatch { expected, found });
        }
        if !self.grid.is_anchored()
            && let Some(extent) = self.grid.extent(times)
        {
            self.grid.anchor(extent);
        }
        let (first, last) = (times.first().unwrap_or(0), times.last().unwrap_or(0));
        index.reset(self.grid.buckets_between(first, last).min(times.len()) + ROOM);

        let pilot = Pilot::new(self.search, self.simd);
        let mut scan = Scan {
            grid: &self.grid,
            index,
            pilot,
            stretch: None,
            listing: Listing::default(),
            before_stretch: 0,
            last_time: last,
            end: None,
        };
        match self.order {
            OrderCheck::Checked => scan.checked(self.simd, times.runs())?,
            OrderCheck::Trusted => scan.trusted(times.runs())?,
        }
        Ok(if scan.index.is_empty() { 0 } else { scan.end.unwrap_or(times.len()) })
    }
}

/// One pass over a column.
struct Scan<'a> {
    grid: &'a Grid,
    index: &'a mut BucketIndex,
    pilot: Pilot,
    /// Stands on the last bucket found, from the first row in range on.
    stretch: Option<Stretch>,
    listing: Listing,
    /// The buckets that were found before it.
    before_stretch: usize,
    last_time: i64,
    /// The first row past the range, once it is met.
    end: Option<usize>,
}

impl Scan<'_> {
    fn checked(&mut self, simd: Level, runs: &[Run]) -> Result<(), Error> {
        let mut previous = i64::MIN;
        for run in runs {
            let (mut rest, before_run) = (run.rows(), previous);
            while !rest.times.is_empty() {
                let block = rest.take(CHECKED_ROWS);
                let mut watch = OrderWatch::new(previous, block.times);
                // Galloping reads too little to check as it goes, and gains from a warm cache.
                if !self.pilot.is_galloping() || watch.finish(simd) {
                    self.feed(block, &mut watch)?;
                }
                if !watch.finish(simd) {
                    return Err(run.unsorted(before_run));
                }
                (rest, previous) =
                    (rest.skip(block.times.len()), block.times[block.times.len() - 1]);
            }
        }
        Ok(())
    }

    fn trusted(&mut self, mut runs: &[Run]) -> Result<(), Error> {
        while let [run, later @ ..] = runs {
            self.feed(run.rows(), &mut { OrderWatch::IDLE })?;
            let hopped = match &mut self.stretch {
                Some(Stretch { walk: Walk::Even(at), limit }) => {
                    self.pilot.hop(at, *limit, later, self.index)
                }
                Some(Stretch { walk: Walk::Listed, limit }) => {
                    self.listing.walk(|at| self.pilot.hop(at, *limit, later, self.index))
                }
                None => 0,
            };
            runs = &later[hopped..];
        }
        Ok(())
    }

    fn feed(&mut self, mut rows: Rows, watch: &mut OrderWatch) -> Result<(), Error> {
        while let Some(&last) = rows.times.last() {
            let Some(stretch) = self.stretch.as_mut().filter(|s| rows.times[0] <= s.limit) else {
                rows = self.enter(rows)?;
                continue;
            };
            let limit = stretch.limit;
            let inside = if last <= limit { rows.times.len() } else { rows.count_through(limit) };
            let (inside, after) = rows.split_at(inside);
            match &mut stretch.walk {
                Walk::Even(cursor) => self.pilot.run(cursor, inside, self.index, watch),
                Walk::Listed => {
                    self.listing.walk(|at| self.pilot.run(at, inside, self.index, watch))
                }
            }
            rows = after;
        }
        Ok(())
    }

    /// Starts a stretch at the first of `rows` that is in range, and returns the rows after it.
    fn enter<'t>(&mut self, rows: Rows<'t>) -> Result<Rows<'t>, Error> {
        let (range, time) = (self.grid.range(), rows.times[0]);
        if self.end.is_some() || time > *range.end() {
            self.end.get_or_insert(rows.first);
            self.stretch = None;
            return Ok(rows.skip(rows.times.len()));
        }
        if time < *range.start() {
            return Ok(rows.skip(rows.count_through(range.start() - 1)));
        }
        let found =
            self.index.len() - std::mem::replace(&mut self.before_stretch, self.index.len());
        let most = (found * LISTING_GROWTH).clamp(LISTED_BUCKETS.0, LISTED_BUCKETS.1);
        let stretch = self.grid.stretch(time, &mut self.listing, most, self.last_time);
        let (label, stretch) = stretch.map_err(|label| {
            let data_type = self.grid.label_type().clone();
            Error::LabelOutOfRange { row: rows.first, label, data_type }
        })?;
        // A stretch may end inside a bucket, which the next one then continues.
        if self.index.labels().last() != Some(&label) {
            self.index.append(ROOM, |sink| sink.push(label, rows.first));
        }
        self.stretch = Some(stretch);
        Ok(rows.skip(1))
    }
}
