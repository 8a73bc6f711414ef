//! The description of a resample, which every front end fills in.

use std::{num::NonZeroUsize, str::FromStr};

use agg_core::Options;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::SchemaRef;
use bucket_index::GridSpec;

use super::{ResampleStream, Resampled, plan::Plan};
use crate::{
    Agg, Clock, Error, Moment, Nan, Origin, Overflow, Rule, Search, Side, SimdLevel, Span, Zone,
    columns::{schemas_of, to_batches},
    threads::Threads,
};

/// A request to put rows into time buckets and aggregate each bucket.
///
/// The result has the time column, under its own name and type, then the aggregates. It has one
/// row per bucket that holds a row, in time order. Rows whose time is null are left out and
/// counted. Nothing in it depends on how the input is cut, on the threads or on the hardware.
///
/// A column may be absent from some batches, where it acts as nulls, and may change type between
/// them (see [`common_type`](agg_core::common_type)).
#[derive(Debug, Clone)]
#[must_use]
pub struct Resample {
    pub(super) grid: GridSpec,
    pub(super) on: Option<String>,
    pub(super) aggs: Vec<Agg>,
    pub(super) options: Options,
    pub(super) order: Order,
    pub(super) threads: Threads,
    pub(super) tuning: Tuning,
}

impl Resample {
    /// Starts a request for buckets of `rule`.
    pub fn every(rule: Rule) -> Self {
        Self {
            grid: GridSpec::new(rule),
            on: None,
            aggs: Vec::new(),
            options: Options::default(),
            order: Order::default(),
            threads: Threads::default(),
            tuning: Tuning::default(),
        }
    }

    /// Names the time column. The default is the only column of timestamps or dates.
    pub fn on(mut self, column: impl Into<String>) -> Self {
        self.on = Some(column.into());
        self
    }

    /// Adds an aggregate. Those of one column share a single read of it.
    pub fn agg(mut self, agg: Agg) -> Self {
        self.aggs.push(agg);
        self
    }

    /// Sets the edge that belongs to a bucket. The default is left, or right for an origin at the
    /// data's end.
    pub fn closed(mut self, side: Side) -> Self {
        self.grid.closed = Some(side);
        self
    }

    /// Sets the edge that names a bucket. The default is as for [`closed`](Self::closed).
    pub fn label(mut self, side: Side) -> Self {
        self.grid.label = Some(side);
        self
    }

    /// Sets the point that edges are counted from. The default is the epoch.
    pub fn origin(mut self, origin: Origin) -> Self {
        self.grid.origin = origin;
        self
    }

    /// Moves every edge.
    pub fn offset(mut self, offset: Span) -> Self {
        self.grid.offset = Some(offset);
        self
    }

    /// Sets the zone of the grid and of the labels. Unzoned timestamps are then read as UTC.
    pub fn tz(mut self, zone: Zone) -> Self {
        self.grid.zone = Some(zone);
        self
    }

    /// Sets what a fixed width means where clocks change. The default is the wall clock.
    pub fn clock(mut self, clock: Clock) -> Self {
        self.grid.clock = clock;
        self
    }

    /// Leaves out the rows before `start`. Labels stay on the grid.
    pub fn start(mut self, start: Moment) -> Self {
        self.grid.start = Some(start);
        self
    }

    /// Leaves out the rows at `end` and after.
    pub fn end(mut self, end: Moment) -> Self {
        self.grid.end = Some(end);
        self
    }

    /// Makes a result null if it has fewer values than this. The default is 1; at 0, a sum of
    /// nothing is 0.
    pub fn min_count(mut self, min_count: usize) -> Self {
        self.options.min_count = min_count;
        self
    }

    /// Sets what NaN means. By default it propagates.
    pub fn nan(mut self, nan: Nan) -> Self {
        self.options.nan = nan;
        self
    }

    /// Sets what happens to a sum that its type cannot hold. By default it is an error.
    pub fn overflow(mut self, overflow: Overflow) -> Self {
        self.options.overflow = overflow;
        self
    }

    /// Says what is known about the order of the times. By default nothing is.
    pub fn order(mut self, order: Order) -> Self {
        self.order = order;
        self
    }

    /// Uses at most `count` threads, the caller's among them, instead of the current rayon pool.
    /// Small inputs stay on the calling thread either way.
    pub fn threads(mut self, count: NonZeroUsize) -> Self {
        self.threads = Threads::stated(count);
        self
    }

    /// Overrides choices that affect speed alone.
    pub fn tuning(mut self, tuning: Tuning) -> Self {
        self.tuning = tuning;
        self
    }

    /// Resamples `batches` as one table.
    ///
    /// # Errors
    ///
    /// Those of [`stream`](Self::stream) and of [`ResampleStream`]'s methods.
    pub fn run(&self, batches: &[RecordBatch]) -> Result<Resampled, Error> {
        let mut stream = ResampleStream::holding(Plan::new(self, &schemas_of(batches))?);
        batches.iter().try_for_each(|batch| stream.push(batch))?;
        stream.finish()
    }

    /// Resamples named columns, each of one chunk or more, however differently they are cut.
    ///
    /// # Errors
    ///
    /// The columns differ in length, or as [`run`](Self::run).
    pub fn run_columns(&self, columns: &[(&str, &[ArrayRef])]) -> Result<Resampled, Error> {
        self.run(&to_batches(columns)?)
    }

    /// Resamples all that `reader` gives, through a [`stream`](Self::stream).
    ///
    /// # Errors
    ///
    /// The reader fails, or as [`run`](Self::run).
    pub fn run_reader(&self, mut reader: impl RecordBatchReader) -> Result<Resampled, Error> {
        let mut stream = self.stream(&[reader.schema()])?;
        reader.try_for_each(|batch| stream.push(&batch?))?;
        stream.finish()
    }

    /// Opens a stream for batches that each have one of `schemas`.
    ///
    /// Its memory is bounded under [`Order::Sorted`] and [`Order::Trusted`].
    ///
    /// # Errors
    ///
    /// A column is missing or of the wrong type, a setting does not suit the time column, or two
    /// results have one name.
    pub fn stream(&self, schemas: &[SchemaRef]) -> Result<ResampleStream, Error> {
        Ok(ResampleStream::new(Plan::new(self, schemas)?))
    }
}

/// What the caller knows about the order of the times. Parses from `any`, `sorted` and `trusted`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Order {
    /// Nothing. The result is always right: sorted input takes the fast path, and other input is
    /// sorted first, keeping equal times in row order. A stream holds its input until the end.
    #[default]
    Any,
    /// They never decrease. This is checked, and a late row is an error that names it.
    Sorted,
    /// They never decrease, and this is not checked, so most times are never read. If it is
    /// wrong, so is the result, but nothing panics.
    Trusted,
}

impl FromStr for Order {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "any" => Ok(Self::Any),
            "sorted" => Ok(Self::Sorted),
            "trusted" => Ok(Self::Trusted),
            _ => Err(Error::Parse {
                what: "order",
                text: text.to_owned(),
                hint: "use any, sorted or trusted",
            }),
        }
    }
}

/// Choices that affect speed and never results, for benchmarks and tests.
///
/// The defaults are set by `cargo xtask bench whole`.
#[derive(Debug, Clone, Copy)]
pub struct Tuning {
    /// How buckets are found.
    pub search: Search,
    /// The instruction set.
    pub simd: SimdLevel,
    /// The rows that are mapped at a time where buckets are short, so that the mapping stays in cache.
    pub slab_rows: NonZeroUsize,
    /// The values (rows times columns read) that make it worth waking one more thread.
    pub values_per_thread: NonZeroUsize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            search: Search::Adaptive,
            simd: SimdLevel::new(),
            slab_rows: const { NonZeroUsize::new(64 * 1024).unwrap() },
            values_per_thread: const { NonZeroUsize::new(768 * 1024).unwrap() },
        }
    }
}
