//! The engine behind a push-and-take interface. The in-memory call uses it too.

use std::{ops::RangeInclusive, sync::Arc};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use arrow_select::concat::concat_batches;
use bucket_index::OrderCheck;

use super::{Order, engine::Engine, plan::Plan, sort, table::Table, worker::Finished};
use crate::Error;

/// The result of a resample: one row per bucket, in time order.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Resampled {
    /// The time column, then the aggregates.
    pub schema: SchemaRef,
    /// The buckets. Where the batches are cut is not specified, and there may be none.
    pub batches: Vec<RecordBatch>,
    /// The rows that were left out because their time is null.
    pub null_times: usize,
}

impl Resampled {
    /// The buckets as one batch.
    ///
    /// # Errors
    ///
    /// A column holds more than 2 GiB of strings.
    pub fn concat(&self) -> Result<RecordBatch, Error> {
        Ok(concat_batches(&self.schema, &self.batches)?)
    }
}

/// A resample that takes its input a batch at a time. See [`Resample::stream`](super::Resample::stream).
///
/// Under [`Order::Sorted`] and [`Order::Trusted`] it holds one open bucket, and the finished ones
/// until they are [taken](Self::take). Under [`Order::Any`] no bucket is certain before the end,
/// so it holds the columns that it needs until then. So it does for an origin at the data's end,
/// unless the input was [surveyed](Self::survey).
#[derive(Debug)]
pub struct ResampleStream {
    table: Table,
    /// `None` while the input is held.
    engine: Option<Engine>,
    /// The first and last time in range that a survey has seen.
    surveyed: Option<RangeInclusive<i64>>,
    /// No later row may be before this.
    clock: i64,
    has_failed: bool,
}

impl ResampleStream {
    pub(super) fn new(plan: Plan) -> Self {
        let mut stream = Self::holding(plan);
        if !stream.table.plan.follows_end {
            stream.start_engine();
        }
        stream
    }

    pub(super) fn holding(plan: Plan) -> Self {
        let table = Table::new(Arc::new(plan));
        Self { table, engine: None, surveyed: None, clock: i64::MIN, has_failed: false }
    }

    /// The schema of the result.
    pub fn schema(&self) -> &SchemaRef {
        &self.table.plan.schema
    }

    /// The names of the input's columns that are read: the time column first, and each once.
    pub fn input_columns(&self) -> impl Iterator<Item = &str> {
        let plan = &self.table.plan;
        let values = plan.values.iter().filter(|column| column.name != plan.time.name);
        [&plan.time].into_iter().chain(values).map(|column| column.name.as_str())
    }

    /// Whether a [survey](Self::survey) would keep the stream's memory bounded.
    pub fn wants_survey(&self) -> bool {
        self.engine.is_none() && self.table.plan.order != Order::Any && self.table.rows() == 0
    }

    /// Looks at `batch` in a first pass, to find an origin that lies at the data's end.
    ///
    /// Survey all of the input, or none of it, before pushing any. Only the time column is needed.
    ///
    /// # Errors
    ///
    /// The time column is missing, or does not fit the stream's schemas.
    pub fn survey(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        let mut table = Table::new(self.table.plan.clone());
        table.push(batch)?;
        if let Some(extent) = table.plan.grid.extent(&table.times(0..table.rows())?) {
            let first = *self.surveyed.as_ref().unwrap_or(&extent).start();
            self.surveyed = Some(first..=*extent.end());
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
            let times = table.times(0..table.rows())?;
            if times.check_order(clock).is_err() {
                return Ok(false);
            }
            clock = times.last().unwrap_or(clock);
            table.clear();
        }
        Ok(true)
    }

    /// Adds the rows of `batch`.
    ///
    /// # Errors
    ///
    /// A batch with a late row, or with a column that does not fit the stream's schemas, is
    /// refused whole, and the stream can go on. After a sum or a label overflows it cannot, though
    /// earlier buckets can still be taken.
    pub fn push(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        self.check_alive()?;
        if self.surveyed.is_some() && self.wants_survey() {
            self.start_engine();
        }
        self.table.push(batch)?;
        if self.engine.is_none() {
            return Ok(());
        }
        self.clock = self.check_order().inspect_err(|_| self.table.retract(batch))?;
        let clock = self.clock;
        let outcome = self.drive(|engine, table| {
            engine.consume(table)?;
            let is_past_the_range = clock > *engine.grid().range().end();
            engine.emit(if is_past_the_range { Finished::All } else { Finished::AllButTheLast })
        });
        self.table.clear();
        outcome
    }

    /// Promises that no later row is before `ticks`, in the time column's unit, and so finishes
    /// the open bucket of an idle feed if it ends by then. A stream that holds its input ignores it.
    ///
    /// # Errors
    ///
    /// The bucket's sum overflows.
    pub fn advance(&mut self, ticks: i64) -> Result<(), Error> {
        self.check_alive()?;
        let before = self.clock;
        self.clock = before.max(ticks);
        self.drive(|engine, _| {
            let last_tick = engine.grid().bucket_end(before).min(*engine.grid().range().end());
            if last_tick < ticks { engine.emit(Finished::All) } else { Ok(()) }
        })
    }

    /// Removes the buckets that are finished.
    pub fn take(&mut self) -> Vec<RecordBatch> {
        self.engine.as_mut().map(Engine::take).unwrap_or_default()
    }

    /// Ends the input, and gives all buckets not yet taken.
    ///
    /// # Errors
    ///
    /// A sum or a label overflows, or held input breaks [`Order::Sorted`].
    pub fn finish(mut self) -> Result<Resampled, Error> {
        self.check_alive()?;
        let batches = match self.engine.take() {
            Some(engine) => drain(engine, |_| Ok(()))?,
            None => resample_held(&self.table)?,
        };
        Ok(Resampled {
            schema: self.schema().clone(),
            batches,
            null_times: self.table.null_times(),
        })
    }

    fn start_engine(&mut self) {
        if self.table.plan.order != Order::Any {
            // `push` checks the order first, so that it can refuse a batch whole.
            let engine =
                self.engine.insert(Engine::new(self.table.plan.clone(), OrderCheck::Trusted));
            self.surveyed.take().into_iter().for_each(|extent| engine.anchor(extent));
        }
    }

    /// Checks the pushed rows against the clock, and returns the clock after them.
    fn check_order(&self) -> Result<i64, Error> {
        let times = self.table.times(0..self.table.rows())?;
        if self.table.plan.order == Order::Sorted {
            times.check_order(self.clock).map_err(|cause| self.table.time_error(0, cause))?;
        }
        Ok(times.last().unwrap_or(self.clock))
    }

    fn drive(
        &mut self,
        step: impl FnOnce(&mut Engine, &Table) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let outcome = self.engine.as_mut().map_or(Ok(()), |engine| step(engine, &self.table));
        self.has_failed = outcome.is_err();
        outcome
    }

    fn check_alive(&self) -> Result<(), Error> {
        if self.has_failed { Err(Error::StreamFailed) } else { Ok(()) }
    }
}

/// Takes the table for sorted, and only sorts it if it proves not to be.
fn resample_held(table: &Table) -> Result<Vec<RecordBatch>, Error> {
    let engine = |check| Engine::new(table.plan.clone(), check);
    let order = table.plan.order;
    let check = if order == Order::Trusted { OrderCheck::Trusted } else { OrderCheck::Checked };
    let error = match drain(engine(check), |engine| engine.consume(table)) {
        Err(error) if order != Order::Trusted && error.may_stem_from_order() => error,
        outcome => return outcome,
    };
    match table.times(0..table.rows())?.check_order(i64::MIN) {
        Ok(()) => Err(error),
        Err(cause) if order == Order::Sorted => Err(table.time_error(0, cause)),
        Err(_) => drain(engine(OrderCheck::Trusted), |engine| sort::consume_sorted(engine, table)),
    }
}

/// Runs the engine's last `step`, and finishes every bucket.
fn drain(
    mut engine: Engine,
    step: impl FnOnce(&mut Engine) -> Result<(), Error>,
) -> Result<Vec<RecordBatch>, Error> {
    step(&mut engine)?;
    engine.emit(Finished::All)?;
    Ok(engine.take())
}
