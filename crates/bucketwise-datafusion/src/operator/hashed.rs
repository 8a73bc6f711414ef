//! Groups by hashing.
//!
//! If the input is ordered on some keys, such as the minute among minute and symbol, the table is
//! given out and begun afresh at the last change of those keys in each batch.

use std::{iter, mem, sync::Arc};

use agg_core::compacted;
use datafusion::{
    arrow::{
        array::{ArrayRef, RecordBatch, UInt64Array},
        compute::take,
    },
    error::Result,
    logical_expr::EmitTo,
    physical_plan::aggregates::GroupClusteringMode,
};
use grouped_agg::{Aggregator, Values};
use hash_grouper::{Floats, Grouper, Options};

use super::{Batches, Job, Operator, memory_of, row_equality, slices};
use crate::{aggregates::Accumulator, error::external, key::Key};

pub(super) struct Hashed {
    keys: Vec<Key>,
    table: Table,
    /// The ordered keys of the last row.
    last: Vec<ArrayRef>,
    ids: Ids,
    batch_rows: usize,
}

struct Table {
    job: Arc<Job>,
    grouper: Grouper,
    /// Absent if there is nothing for it to do.
    aggregator: Option<Aggregator>,
    accumulators: Vec<Accumulator>,
}

/// Each row's group, as our kernels take it and as DataFusion's accumulators do.
#[derive(Default)]
struct Ids {
    narrow: Vec<u32>,
    wide: Vec<usize>,
}

impl Hashed {
    pub(super) fn new(job: Arc<Job>, batch_rows: usize) -> Result<Self> {
        let (keys, table) = (job.keys.clone(), Table::new(job)?);
        Ok(Self { keys, table, last: Vec::new(), ids: Ids::default(), batch_rows })
    }

    /// The last row of the batch at which the ordered ones among `keys` change.
    fn last_change(&mut self, keys: &[ArrayRef]) -> Result<Option<usize>> {
        let GroupClusteringMode::Partial(places) = &self.table.job.clustering else {
            return Ok(None);
        };
        let ordered: Vec<_> = places.iter().map(|&place| keys[place].clone()).collect();
        let row = UInt64Array::from(vec![ordered[0].len() as u64 - 1]);
        let last = ordered.iter().map(|key| Ok(compacted(take(key, &row, None)?)));
        let earlier = mem::replace(&mut self.last, last.collect::<Result<_>>()?);

        let is_last = row_equality(&ordered, &self.last)?;
        let (mut low, mut high) = (0, ordered[0].len() - 1);
        while low < high {
            match low.midpoint(high) {
                middle if is_last(middle, 0) => high = middle,
                middle => low = middle + 1,
            }
        }
        Ok((low > 0 || !row_equality(&earlier, &self.last)?(0, 0)).then_some(low))
    }
}

impl Operator for Hashed {
    fn push(&mut self, batch: &RecordBatch) -> Result<Batches> {
        let keys = self.keys.iter_mut().map(|key| key.evaluate(batch));
        let (keys, rows) = (keys.collect::<Result<Vec<_>>>()?, batch.num_rows());
        let Some(change) = self.last_change(&keys)? else {
            self.table.add(batch, &keys, &mut self.ids)?;
            return Ok(Box::new(iter::empty()));
        };
        let mut open = Table::new(self.table.job.clone())?;
        for (table, rows) in [(&mut self.table, 0..change), (&mut open, change..rows)] {
            if !rows.is_empty() {
                let part = batch.slice(rows.start, rows.len());
                table.add(&part, &slices(&keys, rows), &mut self.ids)?;
            }
        }
        mem::replace(&mut self.table, open).drain(self.batch_rows)
    }

    fn finish(self: Box<Self>) -> Result<Batches> {
        self.table.drain(self.batch_rows)
    }

    fn groups(&self) -> usize {
        self.table.grouper.len()
    }

    fn memory_usage(&self) -> usize {
        let Table { grouper, aggregator, accumulators, .. } = &self.table;
        grouper.memory_usage()
            + aggregator.as_ref().map_or(0, Aggregator::memory_usage)
            + accumulators.iter().map(Accumulator::memory_usage).sum::<usize>()
            + size_of_val(&self.ids.narrow[..])
            + size_of_val(&self.ids.wide[..])
            + memory_of(&self.last)
    }
}

impl Table {
    fn new(job: Arc<Job>) -> Result<Self> {
        let types: Vec<_> = job.keys.iter().map(|key| key.data_type.clone()).collect();
        let options = Options::default().floats(Floats::MergeZeros);
        let plans = job.aggregates.plans();
        Ok(Self {
            grouper: Grouper::with_options(&types, options).map_err(external)?,
            aggregator: (plans.len() > 0).then(|| Aggregator::new(plans)),
            accumulators: job.aggregates.accumulators()?,
            job,
        })
    }

    fn add(&mut self, batch: &RecordBatch, keys: &[ArrayRef], ids: &mut Ids) -> Result<()> {
        ids.narrow.resize(batch.num_rows(), 0);
        self.grouper.consume(keys, &mut ids.narrow).map_err(external)?;
        let groups = self.grouper.len();
        if let Some(aggregator) = &mut self.aggregator {
            let columns = self.job.aggregates.columns(batch)?;
            let values =
                columns.iter().map(|array| Values { array: array.as_ref(), partner: None });
            aggregator.resize(groups).map_err(external)?;
            aggregator.update(&values.collect::<Vec<_>>(), &ids.narrow, 0).map_err(external)?;
        }
        if !self.accumulators.is_empty() {
            ids.wide.clear();
            ids.wide.extend(ids.narrow.iter().map(|&id| id as usize));
        }
        self.accumulators.iter_mut().try_for_each(|own| own.update(batch, &ids.wide, groups))
    }

    fn drain(self, batch_rows: usize) -> Result<Batches> {
        let Self { job, grouper, aggregator, accumulators } = self;
        let groups = grouper.len();
        if groups == 0 {
            return Ok(Box::new(iter::empty()));
        }
        let foreign = accumulators.into_iter().map(|mut own| own.emit(EmitTo::All));
        let foreign = foreign.collect::<Result<Vec<_>>>()?;
        Ok(Box::new((0..groups).step_by(batch_rows).map(move |start| {
            let rows = start..groups.min(start.saturating_add(batch_rows));
            let keys = grouper.uniques_in(rows.clone()).map_err(external)?;
            let keys = job.keys.iter().zip(keys).map(|(key, values)| key.output(values));
            let ids: Vec<_> = (rows.start as u32..rows.end as u32).collect();
            let native = aggregator.as_ref().map_or(Ok(Vec::new()), |own| own.finish(&ids));
            let foreign = foreign.iter().map(|columns| slices(columns, rows.clone()));
            let aggregates = job.aggregates.assemble(&native.map_err(external)?, foreign);
            job.batch(keys.collect::<Result<_>>()?, aggregates)
        })))
    }
}
