//! The request to aggregate by key, and its stream.

use std::{num::NonZeroUsize, sync::Arc};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::SchemaRef;

use crate::{
    Aggregated, Error, hashed, interrupt,
    partial::{self, Partition},
    plan::{Plan, Stage},
    settings::{Settings, setters},
    table::Table,
};

/// A request to put rows into groups by their keys, and aggregate each group.
///
/// The result has the keys, then the aggregates. It has one row per key, in order of first
/// appearance, on any number of threads. Null is a key, the two zeros are one, and so are all
/// NaNs. `first` and `last` go by row. Floats agree to rounding between thread counts, and repeat
/// exactly for the same batches and count.
///
/// A column may be absent from some batches, where it acts as nulls, and may change type between
/// them (see [`common_type`](agg_core::common_type)).
#[derive(Debug, Clone)]
#[must_use]
pub struct GroupBy {
    settings: Settings,
}

impl GroupBy {
    /// Starts a request for the groups of these key columns. With none, all rows are one group.
    pub fn keys(columns: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            settings: Settings {
                by: columns.into_iter().map(Into::into).collect(),
                ..Settings::default()
            },
        }
    }

    setters!();

    /// Groups `batches` as one table.
    ///
    /// # Errors
    ///
    /// Those of [`stream`](Self::stream) and of [`GroupByStream`]'s methods.
    pub fn run(&self, batches: &[RecordBatch]) -> Result<Aggregated, Error> {
        run(self.plan(&self.settings.schemas_of(batches))?, batches)
    }

    /// Groups all that `reader` gives, through a [`stream`](Self::stream).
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
    /// # Errors
    ///
    /// A column is missing or of the wrong type, or two results have one name.
    pub fn stream(&self, schemas: &[SchemaRef]) -> Result<GroupByStream, Error> {
        GroupByStream::new(self.plan(&self.settings.schemas_with(schemas))?)
    }

    /// The states of `batches`, which are one `partition` of a larger table, for [`merge`](Self::merge).
    ///
    /// Number the partitions in the order of their rows, each with a number of its own below 2^22.
    ///
    /// # Errors
    ///
    /// The number is too high, or as [`run`](Self::run), except that no sum overflows yet.
    pub fn partial(&self, batches: &[RecordBatch], partition: u32) -> Result<Aggregated, Error> {
        run(
            self.plan(&self.settings.schemas_of(batches))?.partial(Partition::new(partition)?),
            batches,
        )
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
    ) -> Result<GroupByStream, Error> {
        GroupByStream::new(
            self.plan(&self.settings.schemas_with(schemas))?.partial(Partition::new(partition)?),
        )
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
        group(&self.table_of(Stage::Partial, states)?)
    }

    /// Merges `states`, in any order, and finishes them.
    ///
    /// # Errors
    ///
    /// There are none, or they are damaged, of another request or format version, or of columns
    /// whose types differ. Or a sum overflows.
    pub fn merge(&self, states: &[RecordBatch]) -> Result<Aggregated, Error> {
        group(&self.table_of(Stage::Finished, states)?)
    }

    fn table_of(&self, stage: Stage, states: &[RecordBatch]) -> Result<Table, Error> {
        partial::table(states, &partial::describe(&self.settings, None), stage, |input| {
            self.plan(&[input])
        })
    }

    fn plan(&self, schemas: &[SchemaRef]) -> Result<Plan, Error> {
        Plan::new(&self.settings, None, schemas)
    }
}

fn run(plan: Plan, batches: &[RecordBatch]) -> Result<Aggregated, Error> {
    let mut table = Table::new(Arc::new(plan));
    batches.iter().try_for_each(|batch| table.push(batch))?;
    group(&table)
}

fn group(table: &Table) -> Result<Aggregated, Error> {
    Ok(Aggregated::new(&table.plan, hashed::run(table, None)?, 0))
}

/// A group-by that takes its input a batch at a time. See [`GroupBy::stream`].
///
/// It holds the groups, and a fixed number of rows for each thread.
#[derive(Debug)]
pub struct GroupByStream {
    table: Table,
    /// `None` after a failure.
    engine: Option<hashed::Engine>,
}

impl GroupByStream {
    fn new(plan: Plan) -> Result<Self, Error> {
        let plan = Arc::new(plan);
        Ok(Self { engine: Some(hashed::Engine::new(plan.clone(), None)?), table: Table::new(plan) })
    }

    /// The schema of the result.
    pub fn schema(&self) -> &SchemaRef {
        self.table.plan.schema(self.table.plan.stage)
    }

    /// The names of the input's columns that are read, each once.
    pub fn input_columns(&self) -> impl Iterator<Item = &str> {
        self.table.plan.columns.iter().map(|column| column.name.as_str())
    }

    /// Adds the rows of `batch`.
    ///
    /// # Errors
    ///
    /// A batch with a column that does not fit the stream's schemas is refused whole, and the
    /// stream can go on. After the groups pass their limit or the memory, it cannot.
    pub fn push(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        let engine = self.engine.as_mut().ok_or(Error::StreamFailed)?;
        self.table.push(batch)?;
        engine.offer(&mut self.table, batch).inspect_err(|_| self.engine = None)
    }

    /// Ends the input, and gives all groups.
    ///
    /// # Errors
    ///
    /// A sum overflows, or the groups pass their limit or the memory.
    pub fn finish(self) -> Result<Aggregated, Error> {
        let mut engine = self.engine.ok_or(Error::StreamFailed)?;
        engine.consume(&self.table)?;
        Ok(Aggregated::new(&self.table.plan, engine.finish()?, 0))
    }
}
