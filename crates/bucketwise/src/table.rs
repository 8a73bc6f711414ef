//! The input as the engines see it: the planned columns, in the planned types, with no null times.

use std::{ops::Range, sync::Arc};

use agg_core::decoded_type;
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch, new_null_array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::SchemaRef;
use arrow_select::filter::FilterBuilder;
use bucket_index::Times;

use crate::{
    Error, columns,
    plan::{Key, Plan},
};

/// Batches that count as one table.
#[derive(Debug)]
pub(crate) struct Table {
    pub(crate) plan: Arc<Plan>,
    pub(crate) content: Content,
    parts: Vec<Part>,
    rows: usize,
    /// The rows ever pushed, those that were cleared or had a null time among them.
    input_rows: usize,
    null_times: usize,
    /// For the last schema seen.
    binding: Option<Binding>,
}

/// What the rows of a table are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Content {
    Input,
    /// Groups, in the columns of the [stored format](crate::partial).
    States,
}

/// Where a schema has the planned columns.
#[derive(Debug)]
struct Binding {
    schema: SchemaRef,
    places: Vec<Option<usize>>,
    /// Whether all have their planned types, so that none need be looked at.
    is_exact: bool,
}

/// What is left of one batch.
#[derive(Debug)]
pub(crate) struct Part {
    /// `None` where the batch lacks the column.
    pub(crate) columns: Vec<Option<ArrayRef>>,
    /// Its rows in the table.
    rows: Range<usize>,
    /// The batch's first row in the input.
    input_start: usize,
    /// The batch's rows that had a time, if some did not.
    kept: Option<BooleanBuffer>,
}

/// A few rows of one part.
#[derive(Debug)]
pub(crate) struct Piece {
    pub(crate) columns: Vec<Option<ArrayRef>>,
    /// Its rows in the table.
    pub(crate) rows: Range<usize>,
    /// A number for its first row, from which the others count on. They increase with the input.
    pub(crate) first_row: u64,
}

impl Table {
    pub(crate) fn new(plan: Arc<Plan>) -> Self {
        let content = Content::Input;
        Self {
            plan,
            content,
            parts: Vec::new(),
            rows: 0,
            input_rows: 0,
            null_times: 0,
            binding: None,
        }
    }

    /// A table of checked `states`.
    pub(crate) fn of_states(
        plan: Arc<Plan>,
        states: impl IntoIterator<Item = RecordBatch>,
    ) -> Self {
        let mut table = Self { content: Content::States, ..Self::new(plan) };
        for batch in states {
            table.append(
                batch.columns().iter().cloned().map(Some).collect(),
                batch.num_rows(),
                None,
            );
        }
        table
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    pub(crate) fn input_rows(&self) -> usize {
        self.input_rows
    }

    pub(crate) fn null_times(&self) -> usize {
        self.null_times
    }

    /// Appends `batch`, or on failure changes nothing.
    pub(crate) fn push(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        if self.binding.as_ref().is_none_or(|binding| binding.schema != *batch.schema_ref()) {
            self.binding = Some(self.bind(batch.schema())?);
        }
        let binding = self.binding.as_ref().expect("it was just bound");
        let arrays = binding.places.iter().map(|place| place.map(|at| batch.column(at).clone()));
        let (mut arrays, is_timed) = (arrays.collect::<Vec<_>>(), self.plan.timeline.is_some());
        if !binding.is_exact {
            for (place, (column, array)) in self.plan.columns.iter().zip(&mut arrays).enumerate() {
                let convert = |array| {
                    if is_timed && place == 0 { column.cast(array) } else { column.conform(array) }
                };
                *array = array.as_ref().map(convert).transpose()?;
            }
        }

        let nulls = arrays[0].as_ref().filter(|_| is_timed).and_then(|times| times.nulls());
        let kept = nulls.filter(|nulls| nulls.null_count() > 0).map(|nulls| nulls.inner().clone());
        if let Some(kept) = &kept {
            let filter =
                FilterBuilder::new(&BooleanArray::new(kept.clone(), None)).optimize().build();
            for array in arrays.iter_mut().flatten() {
                *array = filter.filter(array)?;
            }
        }
        self.append(arrays, batch.num_rows(), kept);
        Ok(())
    }

    /// Lets go of the rows. Later ones are still numbered on from them.
    pub(crate) fn clear(&mut self) {
        self.parts.clear();
        self.rows = 0;
    }

    /// As [`clear`](Self::clear), for a table of one `batch` that is to count as never pushed.
    pub(crate) fn retract(&mut self, batch: &RecordBatch) {
        self.input_rows -= batch.num_rows();
        self.null_times -= batch.num_rows() - self.rows;
        self.clear();
    }

    /// The times of `rows`, in a resample.
    pub(crate) fn times(&self, rows: Range<usize>) -> Result<Times<'_>, Error> {
        let fail = |cause| self.time_error(rows.start, cause);
        let mut times = Times::new(&self.plan.columns[0].data_type, []).map_err(fail)?;
        for (part, within) in self.parts(rows.clone()) {
            times
                .push(part.columns[0].as_ref().expect("every batch has times"), within)
                .map_err(fail)?;
        }
        Ok(times)
    }

    pub(crate) fn all_times(&self) -> Result<Times<'_>, Error> {
        self.times(0..self.rows)
    }

    pub(crate) fn time_at(&self, row: usize) -> Result<i64, Error> {
        Ok(self.times(row..row + 1)?.first().expect("the row is in the table"))
    }

    /// The parts that hold `rows`, each with its share of them.
    pub(crate) fn parts(&self, rows: Range<usize>) -> impl Iterator<Item = (&Part, Range<usize>)> {
        let parts = self.parts[self.part_of(rows.start)..].iter();
        parts.take_while(move |part| part.rows.start < rows.end).map(move |part| {
            let Range { start, end } = part.rows;
            (part, rows.start.saturating_sub(start)..end.min(rows.end) - start)
        })
    }

    /// `rows`, at most `step` at a time.
    pub(crate) fn pieces(&self, rows: Range<usize>, step: usize) -> impl Iterator<Item = Piece> {
        self.parts(rows).flat_map(move |(part, within)| {
            within.clone().step_by(step).map(move |start| {
                let len = step.min(within.end - start);
                let slice = |array: &Option<ArrayRef>| match array {
                    Some(array) if len < array.len() => Some(array.slice(start, len)),
                    whole => whole.clone(),
                };
                Piece {
                    columns: part.columns.iter().map(slice).collect(),
                    rows: part.rows.start + start..part.rows.start + start + len,
                    first_row: self.plan.first_row + (part.input_start + start) as u64,
                }
            })
        })
    }

    /// Names the time column in an error about times from `first_row` on, and the input's row.
    pub(crate) fn time_error(&self, first_row: usize, cause: bucket_index::Error) -> Error {
        let cause = cause.map_row(|row| {
            let part = &self.parts[self.part_of(first_row + row)];
            let row = first_row + row - part.rows.start;
            part.input_start
                + part.kept.as_ref().and_then(|kept| kept.set_indices().nth(row)).unwrap_or(row)
        });
        Error::Time { name: self.plan.columns[0].name.clone(), cause }
    }

    fn append(
        &mut self,
        columns: Vec<Option<ArrayRef>>,
        input_rows: usize,
        kept: Option<BooleanBuffer>,
    ) {
        let len = kept.as_ref().map_or(input_rows, BooleanBuffer::count_set_bits);
        if len > 0 {
            let (rows, input_start) = (self.rows..self.rows + len, self.input_rows);
            self.parts.push(Part { columns, rows, input_start, kept });
        }
        self.rows += len;
        self.input_rows += input_rows;
        self.null_times += input_rows - len;
    }

    fn part_of(&self, row: usize) -> usize {
        self.parts.partition_point(|part| part.rows.start <= row).saturating_sub(1)
    }

    fn bind(&self, schema: SchemaRef) -> Result<Binding, Error> {
        let planned = &self.plan.columns;
        let places = planned.iter().map(|column| columns::place_in(&schema, &column.name));
        let places = places.collect::<Result<Vec<_>, _>>()?;
        if self.plan.timeline.is_some() && places[0].is_none() {
            return Err(columns::missing(&planned[0].name, std::slice::from_ref(&schema)));
        }
        let is_exact = planned.iter().zip(&places).all(|(column, place)| {
            place.is_none_or(|at| *schema.field(at).data_type() == column.data_type)
        });
        Ok(Binding { schema, places, is_exact })
    }
}

impl Key {
    /// Its column among `columns` of `rows` rows, as a table of keys takes it.
    pub(crate) fn array(
        &self,
        columns: &[Option<ArrayRef>],
        rows: usize,
    ) -> Result<ArrayRef, Error> {
        Ok(match &columns[self.column] {
            Some(array) if *decoded_type(array.data_type()) == self.data_type => array.clone(),
            Some(array) => arrow_cast::cast(&agg_core::decode(array.clone())?, &self.data_type)?,
            None => new_null_array(&self.data_type, rows),
        })
    }
}

impl Piece {
    pub(crate) fn keys(&self, plan: &Plan) -> Result<Vec<ArrayRef>, Error> {
        plan.keys.iter().map(|key| key.array(&self.columns, self.rows.len())).collect()
    }
}
