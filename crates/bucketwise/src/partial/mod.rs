//! The two phases: each partition's states as plain batches, and their merge.

mod format;

use std::{num::NonZeroUsize, sync::Arc};

use arrow_array::{RecordBatch, UInt32Array};
use arrow_schema::SchemaRef;
use arrow_select::take::take_record_batch;

pub(crate) use format::{Stored, describe, schema};

use crate::{
    Aggregated, Error,
    plan::{Plan, Stage},
    table::Table,
};

/// A row's number is its partition's, above this many bits for its place there.
const ROW_BITS: u32 = 40;
const PARTITIONS: u32 = 1 << (62 - ROW_BITS);

/// The number of a partition, within the limit.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Partition(u32);

impl Partition {
    pub(crate) fn new(number: u32) -> Result<Self, Error> {
        if number < PARTITIONS {
            Ok(Self(number))
        } else {
            Err(Error::Partition { number, limit: PARTITIONS })
        }
    }

    pub(crate) fn first_row(self) -> u64 {
        u64::from(self.0) << ROW_BITS
    }
}

/// `states` as a table, to be merged into the next `stage`. `plan` is the request's plan for an
/// input schema.
pub(crate) fn table(
    states: &[RecordBatch],
    request: &str,
    stage: Stage,
    plan: impl FnOnce(SchemaRef) -> Result<Plan, Error>,
) -> Result<Table, Error> {
    let mut plan = plan(format::input_schema(states, request)?)?;
    plan.stage = stage;
    let plan = Arc::new(plan);
    let states = states.iter().map(|batch| format::checked(&plan, batch));
    Ok(Table::of_states(plan.clone(), states.collect::<Result<Vec<_>, _>>()?))
}

/// Not the seed that threads deal by, or each part would go to one of them.
const SPLITTING_SEED: u64 = 0x73_706c_6974;

/// The states in `table`, by the hashes of their keys.
pub(crate) fn split(table: &Table, parts: NonZeroUsize) -> Result<Vec<Aggregated>, Error> {
    let plan = &*table.plan;
    if plan.keys.is_empty() {
        return Err(Error::NoKeys);
    }
    let (hasher, end) = (plan.grouper(plan.key_types())?, Stored::first_rows(plan));
    let (mut rows, mut batches) = (vec![Vec::new(); parts.get()], vec![Vec::new(); parts.get()]);
    for piece in table.pieces(0..table.rows(), u32::MAX as usize) {
        let columns = piece.columns.into_iter().flatten().collect();
        let batch = RecordBatch::try_new(plan.schema(Stage::Partial).clone(), columns)?;
        hasher.partition(
            &batch.columns()[end - plan.keys.len()..end],
            SPLITTING_SEED,
            &mut rows,
        )?;
        for (rows, batches) in rows.iter().zip(&mut batches) {
            batches.push(take_record_batch(&batch, &UInt32Array::from(rows.clone()))?);
        }
    }
    Ok(batches.into_iter().map(|batches| Aggregated::new(plan, batches, 0)).collect())
}
