//! The description of a resample, which every front end fills in.

use std::{num::NonZeroUsize, ops::RangeInclusive, str::FromStr, sync::Arc};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::SchemaRef;
use bucket_index::{Grid, GridSpec, OrderCheck};

use super::{
    ResampleStream,
    outlet::{Groups, Outlet},
    timeline,
};
use crate::{
    Aggregated, Clock, Error, Fill, Moment, Origin, Rule, Side, Span, Weekmask, Zone,
    fill::Fills,
    hashed, interrupt,
    partial::{self, Partition},
    plan::{Plan, Stage},
    settings::{MAX_ROWS, Settings, setters},
    table::Table,
};

/// A request to put rows into time buckets and aggregate each bucket.
///
/// The result has the time column, under its own name and type, then any keys, then the
/// aggregates. It has one row per bucket and key that holds a row, unless the others are
/// [filled](Self::fill): in time order, and within a
/// bucket in the order in which the keys' rows first come. Rows whose time is null are left out
/// and counted. `first` and `last` go by time, and then by row.
///
/// For sorted input without keys, sums and means of floats do not depend on how the input is cut,
/// on the threads or on the hardware. Other floats agree to rounding.
///
/// A column may be absent from some batches, where it acts as nulls, and may change type between
/// them (see [`common_type`](agg_core::common_type)).
#[derive(Debug, Clone)]
#[must_use]
pub struct Resample {
    pub(super) grid: GridSpec,
    pub(super) on: Option<String>,
    pub(super) order: Order,
    pub(super) extent: Option<RangeInclusive<i64>>,
    pub(super) fills: Fills,
    pub(super) max_rows: usize,
    settings: Settings,
}

impl Resample {
    /// Starts a request for buckets of `rule`.
    pub fn every(rule: Rule) -> Self {
        Self {
            grid: GridSpec::new(rule),
            on: None,
            order: Order::default(),
            extent: None,
            fills: Fills::default(),
            max_rows: MAX_ROWS,
            settings: Settings::default(),
        }
    }

    /// Names the time column. The default is the only column of timestamps or dates.
    pub fn on(mut self, column: impl Into<String>) -> Self {
        self.on = Some(column.into());
        self
    }

    /// Adds a key column. All keys share one grid, and null is a key.
    pub fn by(mut self, column: impl Into<String>) -> Self {
        self.settings.by.push(column.into());
        self
    }

    setters!();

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

    /// Makes each bucket a window that reaches from its edge for `period`, so that they overlap or
    /// leave rows out. Every window that holds a row is given, and its right label is its own end.
    pub fn period(mut self, period: Rule) -> Self {
        self.grid.period = Some(period);
        self
    }

    /// Sets the weekdays that a rule of working days counts. The default is Monday to Friday.
    pub fn weekmask(mut self, mask: Weekmask) -> Self {
        self.grid.weekmask = Some(mask);
        self
    }

    /// Adds a date that a rule of working days does not count.
    pub fn holiday(mut self, date: Moment) -> Self {
        self.grid.holidays.push(date);
        self
    }

    /// Keeps the buckets without rows, from the [start](Self::start) or else each key's first row
    /// to the [end](Self::end) or else its last. Their counts are 0, their sums are those of no
    /// values, and their other outputs take `fill`. Within a bucket they follow the real rows.
    pub fn fill(mut self, fill: Fill) -> Self {
        self.fills.all = Some(fill);
        self
    }

    /// As [`fill`](Self::fill), for the aggregate or output called `name`, even a count or a sum.
    /// It overrides that.
    pub fn fill_output(mut self, name: impl Into<String>, fill: Fill) -> Self {
        self.fills.named.push((name.into(), fill));
        self
    }

    /// Fills no further than `buckets` from the value that is drawn on, or for a constant from the
    /// last row. A line is drawn only over gaps that are no longer. The other buckets stay empty.
    pub fn fill_limit(mut self, buckets: usize) -> Self {
        self.fills.limit = Some(buckets);
        self
    }

    /// Limits the rows that fills and windows may add beyond those of the input, or in a merge
    /// beyond those of the states. The default is 100 million.
    pub fn max_rows(mut self, rows: usize) -> Self {
        self.max_rows = rows;
        self
    }

    /// Says what is known about the order of the times. By default nothing is.
    pub fn order(mut self, order: Order) -> Self {
        self.order = order;
        self
    }

    /// Fixes an origin that is taken from the data, by the least and greatest of the
    /// [extents](Self::extent) of all partitions. [`partial`](Self::partial) needs that.
    pub fn anchor(mut self, extent: RangeInclusive<i64>) -> Self {
        self.extent = Some(extent);
        self
    }

    /// Resamples `batches` as one table.
    ///
    /// # Errors
    ///
    /// Those of [`stream`](Self::stream) and of [`ResampleStream`]'s methods.
    pub fn run(&self, batches: &[RecordBatch]) -> Result<Aggregated, Error> {
        run(self.plan(&self.settings.schemas_of(batches))?, batches)
    }

    /// Resamples all that `reader` gives, through a [`stream`](Self::stream).
    ///
    /// # Errors
    ///
    /// The reader fails, or as [`run`](Self::run).
    pub fn run_reader(&self, mut reader: impl RecordBatchReader) -> Result<Aggregated, Error> {
        let mut stream = self.stream(&[reader.schema()])?;
        reader.try_for_each(|batch| interrupt::check().and_then(|()| stream.push(&batch?)))?;
        stream.finish()
    }

    /// Opens a stream for batches that each have one of `schemas`.
    ///
    /// Its memory is bounded under [`Order::Sorted`] and [`Order::Trusted`], and otherwise follows
    /// the result.
    ///
    /// # Errors
    ///
    /// A column is missing or of the wrong type, a setting does not suit the time column, or two
    /// results have one name.
    pub fn stream(&self, schemas: &[SchemaRef]) -> Result<ResampleStream, Error> {
        ResampleStream::new(self.plan(&self.settings.schemas_with(schemas))?)
    }

    /// The least and greatest time of `batches` that is in range, in ticks of the time column.
    ///
    /// # Errors
    ///
    /// As [`stream`](Self::stream), or a time does not fit.
    pub fn extent(&self, batches: &[RecordBatch]) -> Result<Option<RangeInclusive<i64>>, Error> {
        let mut table = Table::new(Arc::new(self.plan(&self.settings.schemas_of(batches))?));
        batches.iter().try_for_each(|batch| table.push(batch))?;
        let times = table.all_times()?;
        Ok(table.plan.timeline.as_ref().and_then(|timeline| timeline.grid.unsorted_extent(&times)))
    }

    /// The states of `batches`, which are one `partition` of a larger table, for [`merge`](Self::merge).
    ///
    /// Number the partitions in the order of their rows, each with a number of its own below 2^22.
    /// They need not be in time order, nor aligned with buckets. The [order](Self::order) speaks
    /// of each alone.
    ///
    /// # Errors
    ///
    /// The number is too high, or an origin from the data has no [anchor](Self::anchor). Or as
    /// [`run`](Self::run), except that no sum overflows yet.
    pub fn partial(&self, batches: &[RecordBatch], partition: u32) -> Result<Aggregated, Error> {
        run(self.partial_plan(&self.settings.schemas_of(batches), partition)?, batches)
    }

    /// As [`partial`](Self::partial), through a [`stream`](Self::stream).
    ///
    /// # Errors
    ///
    /// As those two.
    pub fn partial_stream(
        &self,
        schemas: &[SchemaRef],
        partition: u32,
    ) -> Result<ResampleStream, Error> {
        ResampleStream::new(self.partial_plan(&self.settings.schemas_with(schemas), partition)?)
    }

    /// Splits `states` by their keys into `parts` that can each be merged alone, for a result that is
    /// too large for one machine. A key is in the same part for all states of one release.
    ///
    /// # Errors
    ///
    /// There are no keys, or as [`combine`](Self::combine).
    pub fn split(
        &self,
        states: &[RecordBatch],
        parts: NonZeroUsize,
    ) -> Result<Vec<Aggregated>, Error> {
        partial::split(&self.table_of(Stage::Partial, states)?, parts)
    }

    /// Merges `states` into fewer states, for a merge in several steps.
    ///
    /// # Errors
    ///
    /// As [`merge`](Self::merge), except that no sum overflows yet.
    pub fn combine(&self, states: &[RecordBatch]) -> Result<Aggregated, Error> {
        self.merge_to(Stage::Partial, states)
    }

    /// Merges `states`, in any order, and finishes them.
    ///
    /// # Errors
    ///
    /// There are none, or they are damaged, of another request or format version, or of columns
    /// whose types differ. Or a sum overflows, or the result passes [`max_rows`](Self::max_rows).
    pub fn merge(&self, states: &[RecordBatch]) -> Result<Aggregated, Error> {
        self.merge_to(Stage::Finished, states)
    }

    fn merge_to(&self, stage: Stage, states: &[RecordBatch]) -> Result<Aggregated, Error> {
        let table = self.table_of(stage, states)?;
        let grid = anchored_grid(&table.plan)?;
        let groups = Groups {
            batches: hashed::run(&table, Some(grid.clone()))?,
            stage: table.plan.engine_stage(),
        };
        let batches = Outlet::new(table.plan.clone()).all(grid, groups, table.rows())?;
        Ok(Aggregated::new(&table.plan, batches, 0))
    }

    fn table_of(&self, stage: Stage, states: &[RecordBatch]) -> Result<Table, Error> {
        let request = partial::describe(&self.settings, Some(&timeline::describe(self)));
        partial::table(states, &request, stage, |input| {
            let times = input.fields().first().map(|field| field.name());
            match self.on.as_ref().zip(times).filter(|(own, theirs)| own != theirs) {
                Some((own, theirs)) => Err(Error::OtherRequest {
                    found: format!("on {theirs:?}"),
                    expected: format!("on {own:?}"),
                }),
                None => self.plan(&[input]),
            }
        })
    }

    fn plan(&self, schemas: &[SchemaRef]) -> Result<Plan, Error> {
        Plan::new(&self.settings, Some(timeline::timeline(self, schemas)?), schemas)
    }

    fn partial_plan(&self, schemas: &[SchemaRef], partition: u32) -> Result<Plan, Error> {
        let plan = self.plan(schemas)?.partial(Partition::new(partition)?);
        anchored_grid(&plan).map(|_| plan)
    }
}

fn anchored_grid(plan: &Plan) -> Result<Grid, Error> {
    let grid = plan.timeline.as_ref().map(|timeline| &timeline.grid);
    grid.filter(|grid| grid.is_anchored()).cloned().ok_or(Error::OpenOrigin)
}

fn run(plan: Plan, batches: &[RecordBatch]) -> Result<Aggregated, Error> {
    let mut stream = ResampleStream::holding(plan);
    batches.iter().try_for_each(|batch| stream.push(batch))?;
    stream.finish()
}

/// What the caller knows about the order of the times. Parses from `any`, `sorted` and `trusted`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Order {
    /// Nothing. The result is always right: sorted input takes the fast path, and other input is
    /// hashed. A stream holds the states of all buckets until the end.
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

impl Order {
    pub(super) fn check(self) -> OrderCheck {
        if self == Self::Trusted { OrderCheck::Trusted } else { OrderCheck::Checked }
    }
}
