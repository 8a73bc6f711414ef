//! Groups as record batches, finished or as states.

use std::{ops::Range, sync::Arc};

use agg_core::{States, needs_fewer_rows};
use arrow_array::{Array, ArrayRef, Int64Array, RecordBatch, make_array};
use arrow_cast::display::array_value_to_string;
use arrow_schema::{ArrowError, DataType, FieldRef, SchemaRef};
use arrow_select::concat::concat_batches;

use crate::{
    Error, TimeText,
    plan::{Plan, Source, Stage},
};

/// The groups that are finished at a time, while their states are in cache. Set by
/// `cargo xtask bench groups`.
pub(crate) const BATCH_GROUPS: usize = 8192;

/// The result of a resample or a group-by, or its states.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Aggregated {
    /// The time column if there is one, the keys, and then the aggregates or their states.
    pub schema: SchemaRef,
    /// One row per group. Where the batches are cut is not specified. There may be none, except
    /// that states always have one, to carry their schema.
    pub batches: Vec<RecordBatch>,
    /// The rows that this call left out because their time is null.
    pub null_times: usize,
}

impl Aggregated {
    pub(crate) fn new(plan: &Plan, mut batches: Vec<RecordBatch>, null_times: usize) -> Self {
        let schema = plan.result_schema().clone();
        if plan.stage == Stage::Partial && batches.is_empty() {
            batches.push(RecordBatch::new_empty(schema.clone()));
        }
        Self { schema, batches, null_times }
    }

    /// The groups as one batch.
    ///
    /// # Errors
    ///
    /// A column holds more than 2 GiB of strings.
    pub fn concat(&self) -> Result<RecordBatch, Error> {
        Ok(concat_batches(&self.schema, &self.batches)?)
    }
}

/// What tells some groups apart.
#[derive(Debug)]
pub(crate) struct Head {
    /// Empty in a group-by.
    pub(crate) labels: Vec<i64>,
    pub(crate) keys: Vec<ArrayRef>,
    /// The number of each group's first row. Only states need them.
    pub(crate) first_rows: Vec<i64>,
    pub(crate) groups: usize,
}

impl Head {
    /// As [`with_arrays`](Self::with_arrays), for one set of `states` per measure.
    pub(crate) fn with_states(
        self,
        plan: &Plan,
        stage: Stage,
        states: &[States],
        composed: Vec<ArrayRef>,
    ) -> Result<RecordBatch, Error> {
        let groups = self.groups;
        self.with_arrays(plan, stage, composed, |number| {
            let (own, states) = (plan.measures[number].plan_at(stage), &states[number]);
            match stage {
                Stage::Partial | Stage::Settled => own.store(states, groups),
                Stage::Finished => own.finish(plan.settings.tuning.simd, states, groups),
            }
        })
    }

    /// The batch of these groups, with the arrays that `measure` gives for each one's number.
    pub(crate) fn with_arrays(
        self,
        plan: &Plan,
        stage: Stage,
        composed: Vec<ArrayRef>,
        mut measure: impl FnMut(usize) -> Result<Vec<ArrayRef>, agg_core::Error>,
    ) -> Result<RecordBatch, Error> {
        let labels = plan.timeline.as_ref().map(|timeline| timeline.grid.label_array(self.labels));
        let mut columns: Vec<_> = labels.into_iter().chain(self.keys).collect();
        let arrays =
            |number| measure(number).map_err(|cause| explain(plan, number, &columns, cause));
        let measures = (0..plan.measures.len()).map(arrays).collect::<Result<Vec<_>, _>>()?;
        let schema = plan.schema(stage);
        if stage != Stage::Finished {
            columns.push(Arc::new(Int64Array::from(self.first_rows)));
            columns.extend(measures.into_iter().flatten().chain(composed));
        } else {
            columns.extend(arranged(plan, &measures, &composed)?);
        }
        Ok(RecordBatch::try_new(schema.clone(), columns)?)
    }
}

/// The finished aggregates, in the order of the request.
pub(crate) fn arranged(
    plan: &Plan,
    measures: &[Vec<ArrayRef>],
    composed: &[ArrayRef],
) -> Result<Vec<ArrayRef>, Error> {
    let fields = plan.schema(Stage::Finished).fields();
    let result = |((_, source), field): (&(_, Source), &FieldRef)| match *source {
        Source::Measure(measure, output) => {
            Ok(in_zone(&measures[measure][output], field.data_type())?)
        }
        Source::Unique(number) => Ok(composed[number].clone()),
        Source::Steps(number) => Ok(composed[plan.uniques.len() + number].clone()),
    };
    plan.outputs.iter().zip(&fields[fields.len() - plan.outputs.len()..]).map(result).collect()
}

/// Adds to `batches` what `make` makes of `groups`: one batch, unless their strings need several.
pub(crate) fn in_fitting_batches(
    groups: Range<usize>,
    make: &impl Fn(Range<usize>) -> Result<RecordBatch, Error>,
    batches: &mut Vec<RecordBatch>,
) -> Result<(), Error> {
    match make(groups.clone()) {
        Err(error) if is_too_large(&error) && groups.len() > 1 => {
            let middle = groups.start.midpoint(groups.end);
            in_fitting_batches(groups.start..middle, make, batches)?;
            in_fitting_batches(middle..groups.end, make, batches)
        }
        batch => batch.map(|batch| batches.push(batch)),
    }
}

fn is_too_large(error: &Error) -> bool {
    match error {
        Error::Keys(hash_grouper::Error::TooLarge) => true,
        Error::Arrow(cause) | Error::Values { cause: agg_core::Error::Arrow(cause), .. } => {
            needs_fewer_rows(cause)
        }
        _ => false,
    }
}

/// The same instants under `data_type`, which differs from the array's at most in its zone.
fn in_zone(array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    if array.data_type() == data_type {
        return Ok(array.clone());
    }
    Ok(make_array(array.to_data().into_builder().data_type(data_type.clone()).build()?))
}

/// Names the column of a `measure` in its error, and for an overflow the group, from its `head`.
fn explain(plan: &Plan, measure: usize, head: &[ArrayRef], cause: agg_core::Error) -> Error {
    let name = &plan.columns[plan.measures[measure].column].name;
    let agg_core::Error::Overflow { group, data_type } = cause else {
        return Error::values(name, cause);
    };
    let mut texts = head.iter().map(|array| text(array, group).unwrap_or_else(|_| "?".to_owned()));
    let bucket = plan.timeline.as_ref().and_then(|_| texts.next());
    Error::Overflow { name: name.clone(), bucket, keys: texts.collect(), data_type }
}

fn text(array: &ArrayRef, row: usize) -> Result<String, Error> {
    let mut text = String::new();
    match TimeText::new(array.data_type())? {
        _ if array.is_null(row) => text.push_str("null"),
        Some(writer) => {
            let one = array.slice(row, 1);
            let ticks = bucket_index::Times::new(array.data_type(), [&*one])?;
            ticks.first().into_iter().for_each(|ticks| writer.write(ticks, &mut text));
        }
        None => text = array_value_to_string(array, row)?,
    }
    Ok(text)
}

/// All of `groups` groups, a batch at a time.
pub(crate) fn batch_ranges(groups: usize) -> impl Iterator<Item = Range<usize>> {
    (0..groups).step_by(BATCH_GROUPS).map(move |start| start..groups.min(start + BATCH_GROUPS))
}

/// As [`batch_ranges`], with what is left over shared among the others.
pub(crate) fn even_batches(groups: usize) -> impl Iterator<Item = Range<usize>> {
    let len = groups.div_ceil((groups / BATCH_GROUPS).max(1)).max(1);
    (0..groups).step_by(len).map(move |start| start..groups.min(start + len))
}

/// The ids of `groups`.
pub(crate) fn ids_of(groups: Range<usize>) -> Vec<u32> {
    (groups.start as u32..groups.end as u32).collect()
}
