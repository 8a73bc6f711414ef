//! The input as the engine sees it: the planned columns, in the planned types, with no null times.

use std::{ops::Range, sync::Arc};

use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow_buffer::BooleanBuffer;
use arrow_schema::SchemaRef;
use arrow_select::filter::FilterBuilder;
use bucket_index::Times;
use sorted_agg::Chunk;

use super::plan::Plan;
use crate::{Error, columns};

/// Batches that count as one table.
#[derive(Debug)]
pub(super) struct Table {
    pub(super) plan: Arc<Plan>,
    parts: Vec<Part>,
    rows: usize,
    /// The rows ever pushed, those that were cleared or had a null time among them.
    input_rows: usize,
    null_times: usize,
    /// For the last schema seen.
    binding: Option<Binding>,
}

/// Where a schema has the planned columns.
#[derive(Debug)]
struct Binding {
    schema: SchemaRef,
    time: usize,
    values: Vec<Option<usize>>,
    /// Whether all have their planned types, so that none need be looked at.
    is_exact: bool,
}

/// What is left of one batch.
#[derive(Debug)]
pub(super) struct Part {
    pub(super) times: ArrayRef,
    /// `None` where the batch lacks the column.
    pub(super) values: Vec<Option<ArrayRef>>,
    /// Its first row in the table.
    start: usize,
    /// The batch's first row in the input.
    input_start: usize,
    /// The batch's rows that had a time, if some did not.
    kept: Option<BooleanBuffer>,
}

impl Table {
    pub(super) fn new(plan: Arc<Plan>) -> Self {
        Self { plan, parts: Vec::new(), rows: 0, input_rows: 0, null_times: 0, binding: None }
    }

    pub(super) fn rows(&self) -> usize {
        self.rows
    }

    pub(super) fn null_times(&self) -> usize {
        self.null_times
    }

    pub(super) fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// Appends `batch`, or on failure changes nothing.
    pub(super) fn push(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        if self.binding.as_ref().is_none_or(|binding| binding.schema != *batch.schema_ref()) {
            self.binding = Some(self.bind(batch.schema())?);
        }
        let binding = self.binding.as_ref().expect("it was just bound");
        let mut times = batch.column(binding.time).clone();
        let values = binding.values.iter().map(|place| place.map(|at| batch.column(at).clone()));
        let mut values: Vec<_> = values.collect();
        if !binding.is_exact {
            times = self.plan.time.cast(&times)?;
            for (column, array) in self.plan.values.iter().zip(&mut values) {
                *array = array.as_ref().map(|array| column.conform(array)).transpose()?;
            }
        }

        let kept =
            times.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| nulls.inner().clone());
        if let Some(kept) = &kept {
            let filter =
                FilterBuilder::new(&BooleanArray::new(kept.clone(), None)).optimize().build();
            for array in values.iter_mut().flatten().chain([&mut times]) {
                *array = filter.filter(array)?;
            }
        }
        let (start, input_start) = (self.rows, self.input_rows);
        self.rows += times.len();
        self.input_rows += batch.num_rows();
        self.null_times += batch.num_rows() - times.len();
        if !times.is_empty() {
            self.parts.push(Part { times, values, start, input_start, kept });
        }
        Ok(())
    }

    /// Appends columns that are already as planned.
    pub(super) fn push_conformed(&mut self, times: ArrayRef, values: Vec<Option<ArrayRef>>) {
        let (start, input_start) = (self.rows, self.input_rows);
        self.rows += times.len();
        self.input_rows += times.len();
        self.parts.push(Part { times, values, start, input_start, kept: None });
    }

    /// Lets go of the rows. Later ones are still numbered on from them in errors.
    pub(super) fn clear(&mut self) {
        self.parts.clear();
        self.rows = 0;
    }

    /// As [`clear`](Self::clear), for a table of one `batch` that is to count as never pushed.
    pub(super) fn retract(&mut self, batch: &RecordBatch) {
        self.input_rows -= batch.num_rows();
        self.null_times -= batch.num_rows() - self.rows;
        self.clear();
    }

    pub(super) fn times(&self, rows: Range<usize>) -> Result<Times<'_>, Error> {
        let fail = |cause| self.time_error(rows.start, cause);
        let mut times = Times::new(&self.plan.time.data_type, []).map_err(fail)?;
        for (part, within) in self.pieces(rows.clone()) {
            times.push(&*part.times, within).map_err(fail)?;
        }
        Ok(times)
    }

    pub(super) fn time_at(&self, row: usize) -> Result<i64, Error> {
        Ok(self.times(row..row + 1)?.first().expect("the row is in the table"))
    }

    /// The parts that hold `rows`, each with its share of them.
    pub(super) fn pieces(&self, rows: Range<usize>) -> impl Iterator<Item = (&Part, Range<usize>)> {
        let parts = self.parts[self.part_of(rows.start)..].iter();
        parts.take_while(move |part| part.start < rows.end).map(move |part| {
            (
                part,
                rows.start.saturating_sub(part.start)..part.times.len().min(rows.end - part.start),
            )
        })
    }

    /// Names the time column in an error about times from `first_row` on, and the input's row.
    pub(super) fn time_error(&self, first_row: usize, cause: bucket_index::Error) -> Error {
        let cause = cause.map_row(|row| {
            let part = &self.parts[self.part_of(first_row + row)];
            let row = first_row + row - part.start;
            part.input_start
                + part.kept.as_ref().and_then(|kept| kept.set_indices().nth(row)).unwrap_or(row)
        });
        Error::Time { name: self.plan.time.name.clone(), cause }
    }

    pub(super) fn row_of(&self, part: usize, offset: usize) -> usize {
        self.parts[part].start + offset
    }

    fn part_of(&self, row: usize) -> usize {
        self.parts.partition_point(|part| part.start <= row).saturating_sub(1)
    }

    fn bind(&self, schema: SchemaRef) -> Result<Binding, Error> {
        let name = &self.plan.time.name;
        let time = columns::place_in(&schema, name)?;
        let time = time.ok_or_else(|| columns::missing(name, std::slice::from_ref(&schema)))?;
        let values = self.plan.values.iter().map(|column| columns::place_in(&schema, &column.name));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let mut places = self
            .plan
            .values
            .iter()
            .zip(values.iter().copied())
            .chain([(&self.plan.time, Some(time))]);
        let is_exact = places.all(|(column, place)| {
            place.is_none_or(|at| *schema.field(at).data_type() == column.data_type)
        });
        Ok(Binding { schema, time, values, is_exact })
    }
}

impl Part {
    pub(super) fn chunk(&self, column: usize, rows: Range<usize>) -> Chunk<'_> {
        match &self.values[column] {
            Some(array) => Chunk::rows_of(array, rows),
            None => Chunk::absent(rows.len()),
        }
    }
}
