//! The engines behind a push-and-take interface. The in-memory call uses it too.

use std::{mem, ops::RangeInclusive, sync::Arc};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use bucket_index::{Grid, OrderCheck};

use super::{
    Order,
    engine::Engine,
    outlet::{Groups, Outlet},
    worker::Finished,
};
use crate::{
    Aggregated, Error, hashed,
    plan::{Plan, Stage},
    table::Table,
    windows::census::InputRows,
};

/// A resample that takes its input a batch at a time. See [`Resample::stream`](super::Resample::stream).
///
/// Under [`Order::Sorted`] and [`Order::Trusted`] it holds the open bucket, and the finished ones
/// until they are [taken](Self::take). Under [`Order::Any`] no bucket is certain before the end,
/// so it holds the states of all until then.
///
/// If its origin is taken from data that it has yet to see, it holds the input itself, unless that
/// was [surveyed](Self::survey).
#[derive(Debug)]
pub struct ResampleStream {
    table: Table,
    grid: Grid,
    order: Order,
    mode: Mode,
    outlet: Outlet,
    expected_rows: Option<usize>,
    /// The least and greatest time in range that a survey has seen.
    surveyed: Option<RangeInclusive<i64>>,
    is_surveyed: bool,
    /// No later row may be before this.
    clock: i64,
    has_failed: bool,
}

#[derive(Debug)]
enum Mode {
    /// The table keeps all input until the end.
    Holding,
    /// Under [`Order::Any`] the engine gives states, in case a late row needs them.
    Sorted(Box<Engine>),
    Hashed(hashed::Engine),
    /// The input has ended, and all groups are in the outlet.
    Closed,
}

impl ResampleStream {
    pub(super) fn new(plan: Plan) -> Result<Self, Error> {
        let follows_end = plan.timeline.as_ref().is_some_and(|timeline| timeline.follows_end);
        let mut stream = Self::holding(plan);
        if stream.grid.is_anchored() || !(follows_end || stream.order == Order::Any) {
            stream.start()?;
        }
        Ok(stream)
    }

    pub(super) fn holding(plan: Plan) -> Self {
        let timeline = plan.timeline.as_ref().expect("a resample has times");
        let (grid, order, mode) = (timeline.grid.clone(), timeline.order, Mode::Holding);
        let table = Table::new(Arc::new(plan));
        Self {
            outlet: Outlet::new(table.plan.clone()),
            table,
            grid,
            order,
            mode,
            expected_rows: None,
            surveyed: None,
            is_surveyed: false,
            clock: i64::MIN,
            has_failed: false,
        }
    }

    /// The schema of the result.
    pub fn schema(&self) -> &SchemaRef {
        self.table.plan.result_schema()
    }

    /// The names of the input's columns that are read: the time column first, and each once.
    pub fn input_columns(&self) -> impl Iterator<Item = &str> {
        self.table.plan.columns.iter().map(|column| column.name.as_str())
    }

    /// Says how many rows the input has in all. [`max_rows`](super::Resample::max_rows) then counts
    /// from those, and not from the rows so far, so a range that is too long is refused at once.
    pub fn expect_rows(&mut self, rows: usize) {
        self.expected_rows = Some(rows);
    }

    /// Whether a [survey](Self::survey) would spare the stream from holding its input.
    pub fn wants_survey(&self) -> bool {
        matches!(self.mode, Mode::Holding) && self.table.rows() == 0
    }

    /// Looks at `batch` in a first pass, to find an origin that is taken from the data.
    ///
    /// Survey all of the input, or none of it, before pushing any. Only the time column is needed.
    ///
    /// # Errors
    ///
    /// The time column is missing, or does not fit the stream's schemas.
    pub fn survey(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        let mut table = Table::new(self.table.plan.clone());
        table.push(batch)?;
        self.is_surveyed = true;
        if let Some(own) = self.grid.unsorted_extent(&table.all_times()?) {
            let known = self.surveyed.as_ref().unwrap_or(&own);
            self.surveyed = Some(*known.start().min(own.start())..=*known.end().max(own.end()));
        }
        Ok(())
    }

    /// Whether the times of `batches` never decrease, nulls aside. It holds one batch at a time,
    /// needs only the time column, and leaves the stream as it is.
    ///
    /// This settles whether an error that [may stem from order](Error::may_stem_from_order) does.
    ///
    /// # Errors
    ///
    /// A batch is an error, or its time column is missing or does not fit the stream's schemas.
    pub fn is_sorted<E: From<Error>>(
        &self,
        batches: impl IntoIterator<Item = Result<RecordBatch, E>>,
    ) -> Result<bool, E> {
        let (mut table, mut clock) = (Table::new(self.table.plan.clone()), i64::MIN);
        for batch in batches {
            table.push(&batch?)?;
            let Ok(later) = clock_after(&table, clock, OrderCheck::Checked)? else {
                return Ok(false);
            };
            clock = later;
            table.clear();
        }
        Ok(true)
    }

    /// Adds the rows of `batch`.
    ///
    /// # Errors
    ///
    /// A batch with a column that does not fit the stream's schemas, or under [`Order::Sorted`]
    /// with a late row, is refused whole, and the stream can go on. After a sum or a label
    /// overflows it cannot, though earlier buckets can still be taken.
    pub fn push(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        self.check_alive()?;
        if self.is_surveyed && self.wants_survey() {
            self.grid.anchor(self.surveyed.clone().unwrap_or(self.grid.range()));
            self.start()?;
        }
        self.table.push(batch)?;
        if let Mode::Sorted(_) = self.mode {
            match clock_after(&self.table, self.clock, self.order.check()) {
                Ok(Ok(clock)) => self.clock = clock,
                Ok(Err(_)) if self.order == Order::Any => self.fallibly(Self::turn_to_hashing)?,
                Ok(Err(error)) | Err(error) => {
                    self.table.retract(batch);
                    return Err(error);
                }
            }
        }
        self.fallibly(|stream| match &mut stream.mode {
            Mode::Holding | Mode::Closed => Ok(()),
            Mode::Hashed(engine) => engine.offer(&mut stream.table, batch),
            Mode::Sorted(engine) => {
                engine.consume(&stream.table)?;
                stream.table.clear();
                let is_past_the_range = stream.clock > *stream.grid.range().end();
                engine.emit(if is_past_the_range { Finished::All } else { Finished::AllButTheLast })
            }
        })
    }

    /// Promises that no later row is before `ticks`, in the time column's unit, and so finishes
    /// the open bucket of an idle feed if it ends by then. A stream under [`Order::Any`], or one
    /// that holds its input, ignores it.
    ///
    /// # Errors
    ///
    /// The bucket's sum overflows.
    pub fn advance(&mut self, ticks: i64) -> Result<(), Error> {
        self.check_alive()?;
        self.fallibly(|stream| {
            let (Mode::Sorted(engine), Order::Sorted | Order::Trusted) =
                (&mut stream.mode, stream.order)
            else {
                return Ok(());
            };
            let last_tick =
                engine.grid().bucket_end(stream.clock).min(*engine.grid().range().end());
            stream.clock = stream.clock.max(ticks);
            if last_tick < ticks { engine.emit(Finished::All) } else { Ok(()) }
        })
    }

    /// Removes the rows of the result that are certain, a batch at a time. Under [`Order::Any`]
    /// none is until the stream is [closed](Self::close).
    ///
    /// Windows and fills are made only as the iterator is asked for them. A window is certain once
    /// it is over. A fill may have to wait for more: for the key's next row, unless there is an end;
    /// for its next value, if it looks ahead and has no limit; and with keys and a start, for the
    /// end of the input.
    ///
    /// # Errors
    ///
    /// A window's sum or label overflows, or the result so far would pass
    /// [`max_rows`](super::Resample::max_rows) beyond the input so far. The stream cannot go on.
    pub fn take(&mut self) -> impl Iterator<Item = Result<RecordBatch, Error>> {
        let collected = self.collect().err().map(Err);
        let pushed = self.table.input_rows();
        let rows = self
            .expected_rows
            .filter(|&rows| rows >= pushed)
            .map_or(InputRows::SoFar(pushed), InputRows::InAll);
        let next = move || {
            let next = self.outlet.next(rows);
            next.inspect_err(|_| self.has_failed = true).transpose()
        };
        collected.into_iter().chain(std::iter::from_fn(next))
    }

    /// Ends the input, so that the rest of the result can be [taken](Self::take) without holding
    /// all of it.
    ///
    /// # Errors
    ///
    /// A sum or a label overflows, or held input breaks [`Order::Sorted`].
    pub fn close(&mut self) -> Result<(), Error> {
        self.check_alive()?;
        self.fallibly(|stream| {
            let groups = stream.last_groups()?;
            stream.table.clear();
            stream.outlet.close(stream.grid.clone(), groups)
        })
    }

    /// Ends the input, and gives all of the result that has not been taken.
    ///
    /// # Errors
    ///
    /// Those of [`close`](Self::close) and [`take`](Self::take).
    pub fn finish(mut self) -> Result<Aggregated, Error> {
        if self.has_failed || !matches!(self.mode, Mode::Closed) {
            self.close()?;
        }
        let batches = self.take().collect::<Result<_, _>>()?;
        Ok(Aggregated::new(&self.table.plan, batches, self.table.null_times()))
    }

    /// Moves the groups that the engine has finished to the outlet.
    fn collect(&mut self) -> Result<(), Error> {
        let (Mode::Sorted(engine), Order::Sorted | Order::Trusted) = (&mut self.mode, self.order)
        else {
            return Ok(());
        };
        let groups = Groups { batches: engine.take(), stage: engine.stage() };
        self.outlet.add(engine.grid(), groups).inspect_err(|_| self.has_failed = true)?;
        if !self.has_failed {
            self.outlet.advance(self.clock);
        }
        Ok(())
    }

    /// All groups that are not yet in the outlet. It leaves the grid anchored as they are.
    fn last_groups(&mut self) -> Result<Groups, Error> {
        let mut stage = self.table.plan.engine_stage();
        let batches = match mem::replace(&mut self.mode, Mode::Closed) {
            Mode::Holding => resample_held(&self.table, &mut self.grid, self.order)?,
            Mode::Sorted(engine) => {
                (self.grid, stage) = (engine.grid().clone(), engine.stage());
                engine.finish()?
            }
            Mode::Hashed(mut engine) => {
                engine.consume(&self.table)?;
                engine.finish()?
            }
            Mode::Closed => Vec::new(),
        };
        Ok(Groups { batches, stage })
    }

    fn start(&mut self) -> Result<(), Error> {
        let plan = self.table.plan.clone();
        let stage = if self.order == Order::Any { Stage::Partial } else { plan.engine_stage() };
        // `push` checks the order first, so that it can refuse a batch whole.
        self.mode = Mode::Sorted(Box::new(Engine::new(
            plan,
            self.grid.clone(),
            OrderCheck::Trusted,
            stage,
        )?));
        Ok(())
    }

    /// Hands the buckets so far over to the engine that takes rows in any order.
    fn turn_to_hashing(&mut self) -> Result<(), Error> {
        let mut hashed = hashed::Engine::new(self.table.plan.clone(), Some(self.grid.clone()))?;
        if let Mode::Sorted(engine) = mem::replace(&mut self.mode, Mode::Holding) {
            hashed.consume(&Table::of_states(self.table.plan.clone(), engine.finish()?))?;
        }
        self.mode = Mode::Hashed(hashed);
        Ok(())
    }

    /// Takes a `step` that the stream cannot go on from if it fails.
    fn fallibly(&mut self, step: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        step(self).inspect_err(|_| self.has_failed = true)
    }

    fn check_alive(&self) -> Result<(), Error> {
        match self.mode {
            _ if self.has_failed => Err(Error::StreamFailed),
            Mode::Closed => Err(Error::StreamClosed),
            _ => Ok(()),
        }
    }
}

/// The clock after the rows of `table`. The inner error names a row that is late.
fn clock_after(table: &Table, clock: i64, check: OrderCheck) -> Result<Result<i64, Error>, Error> {
    let times = table.all_times()?;
    let order = if check == OrderCheck::Checked { times.check_order(clock) } else { Ok(()) };
    Ok(order.map(|()| times.last().unwrap_or(clock)).map_err(|cause| table.time_error(0, cause)))
}

/// Takes the table for sorted, and only hashes it if it proves not to be.
fn resample_held(table: &Table, grid: &mut Grid, order: Order) -> Result<Vec<RecordBatch>, Error> {
    let mut engine =
        Engine::new(table.plan.clone(), grid.clone(), order.check(), table.plan.engine_stage())?;
    let consumed = engine.consume(table);
    let anchored = engine.grid().clone();
    let error = match consumed.and_then(move |()| engine.finish()) {
        Err(error) if order != Order::Trusted && error.may_stem_from_order() => error,
        outcome => return outcome.inspect(|_| *grid = anchored),
    };
    match clock_after(table, i64::MIN, OrderCheck::Checked)? {
        Ok(_) => Err(error),
        Err(late) if order == Order::Sorted => Err(late),
        Err(_) => {
            if !grid.is_anchored() {
                grid.anchor(grid.unsorted_extent(&table.all_times()?).unwrap_or(grid.range()));
            }
            hashed::run(table, Some(grid.clone()))
        }
    }
}
