//! A group-by in which each row group is folded into states by the thread that decodes it.
//!
//! Its rows are then grouped while they are in cache, and none wait for those of earlier row groups.
//! The states are grouped a second time, so that pays only where they are far fewer than the rows.

use std::{num::NonZeroUsize, sync::Arc};

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use bucketwise::{Aggregated, GroupBy};

use crate::input::{Batches, Scan, Table};

/// In the first batch. Set by `cargo xtask bench survey group-by`.
const MIN_ROWS_PER_GROUP: usize = 3;
/// On average. Smaller ones do not repay the table that each is given.
const MIN_ROWS_PER_ROW_GROUP: usize = 8192;
/// States are combined when they exceed twice their size after the last combining by this much.
const SPARE_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub(crate) struct Folding {
    request: GroupBy,
    schemas: Arc<[SchemaRef]>,
}

impl Folding {
    /// Goes by the first batch of `scan`.
    pub(crate) fn if_worthwhile(request: &GroupBy, table: &Table, scan: &mut Scan) -> Option<Self> {
        let row_groups = table.ample_row_groups()?;
        if table.rows()? / row_groups < MIN_ROWS_PER_ROW_GROUP {
            return None;
        }
        let last = u32::try_from(row_groups - 1).ok()?;
        let folding = Self { request: request.clone(), schemas: table.schemas().into() };
        let batch = scan.peek()?;
        let most = batch.num_rows() / MIN_ROWS_PER_GROUP;
        // Under the last number, so that more row groups than can be numbered fail here.
        let states = folding.fold(Box::new([Ok(batch)].into_iter()), last).ok()?;
        // A nested state holds every value, as for a median, and a nested key is slow to group twice.
        let is_nested = states[0].columns().iter().any(|column| column.data_type().is_nested());
        let groups: usize = states.iter().map(RecordBatch::num_rows).sum();
        (!is_nested && groups <= most).then_some(folding)
    }

    pub(crate) fn run(self, scan: Scan) -> Result<Aggregated> {
        let request = self.request.clone();
        scan.reduce(move |batches, number| self.fold(batches, number)).run(|batches| {
            let (mut states, mut held, mut combined) = (Vec::new(), 0, 0);
            for batch in batches {
                let batch = batch?;
                held += batch.get_array_memory_size();
                states.push(batch);
                if held > 2 * combined + SPARE_BYTES {
                    states = request.combine(&states)?.batches;
                    combined = states.iter().map(RecordBatch::get_array_memory_size).sum();
                    held = combined;
                }
            }
            Ok(request.merge(&states)?)
        })
    }

    fn fold(&self, mut batches: Batches, number: u32) -> Result<Vec<RecordBatch>> {
        let request = self.request.clone().threads(NonZeroUsize::MIN);
        let mut stream = request.partial_stream(&self.schemas, number)?;
        batches.try_for_each(|batch| anyhow::Ok(stream.push(&batch?)?))?;
        Ok(stream.finish()?.batches)
    }
}
