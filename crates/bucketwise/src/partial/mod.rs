//! The two phases: each partition's states as plain batches, and their merge.

mod format;

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

pub(crate) use format::{Stored, describe, schema};

use crate::{
    Error,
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
