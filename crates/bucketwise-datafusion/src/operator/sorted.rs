//! Groups rows that are ordered on all keys, without hashing. Only the last group stays open.

use std::{cell::LazyCell, iter, sync::Arc};

use datafusion::{
    arrow::{
        array::{ArrayRef, RecordBatch},
        compute::{concat, take_record_batch},
    },
    error::Result,
    logical_expr::EmitTo,
};
use sorted_agg::{Aggregator, Chunk, Offsets, Seam};

use super::{Batches, Job, Operator, memory_of, row_equality, runs::Finder, slices};
use crate::{aggregates::Accumulator, error::external};

pub(super) struct Sorted {
    job: Arc<Job>,
    finder: Finder,
    aggregators: Vec<Aggregator>,
    accumulators: Vec<Accumulator>,
    /// The keys of the open group, once there is one.
    open: Option<Vec<ArrayRef>>,
    batch_rows: usize,
}

impl Sorted {
    pub(super) fn new(job: Arc<Job>, batch_rows: usize) -> Result<Self> {
        Ok(Self {
            finder: Finder::new(job.keys.clone()),
            aggregators: job.aggregates.plans().map(Aggregator::of_plan).collect(),
            accumulators: job.aggregates.accumulators()?,
            open: None,
            batch_rows,
            job,
        })
    }

    /// Adds the rows, and gives the keys of all groups that are then held.
    fn add(&mut self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        let runs = self.finder.find(batch)?;
        let (seam, closed) = match self.open.take() {
            Some(open) if row_equality(&open, &runs.keys)?(0, 0) => (Seam::Joined, None),
            closed => (Seam::Cut, closed),
        };

        let offsets = Offsets::new(runs.offsets).map_err(external)?;
        for (own, column) in self.aggregators.iter_mut().zip(self.job.aggregates.columns(batch)?) {
            let chunk = column.as_ref().map_or(Chunk::absent(batch.num_rows()), Chunk::from);
            own.update(&[chunk], offsets, seam).map_err(external)?;
        }

        let first = usize::from(closed.is_some());
        let (ids, ends) = (LazyCell::new(|| runs.ids(first)), LazyCell::new(|| runs.ends(first)));
        let times = self.job.keys[0].buckets.as_ref().map(|buckets| &buckets.times);
        for own in &mut self.accumulators {
            if times.is_some_and(|times| own.picks_an_end_by(times))
                && let Some((rows, ids)) = &*ends
            {
                own.update(&take_record_batch(batch, rows)?, ids, first + runs.len())?;
            } else {
                own.update(batch, &ids, first + runs.len())?;
            }
        }

        let Some(closed) = closed else { return Ok(runs.keys.clone()) };
        closed.iter().zip(&runs.keys).map(|(closed, new)| Ok(concat(&[closed, new])?)).collect()
    }

    /// Gives the leading groups, which have `keys`.
    fn take(&mut self, keys: Vec<ArrayRef>, which: EmitTo) -> Result<Batches> {
        let (groups, batch_rows) = (keys[0].len(), self.batch_rows);
        let mut native = Vec::new();
        for own in &mut self.aggregators {
            native.extend(own.take(groups).map_err(external)?);
        }
        let foreign = self.accumulators.iter_mut().map(|own| own.emit(which));
        let foreign = foreign.collect::<Result<Vec<_>>>()?;
        let all = self.job.batch(keys, self.job.aggregates.assemble(&native, foreign))?;
        let starts = (0..groups).step_by(batch_rows);
        Ok(Box::new(starts.map(move |start| Ok(all.slice(start, batch_rows.min(groups - start))))))
    }
}

impl Operator for Sorted {
    fn push(&mut self, batch: &RecordBatch) -> Result<Batches> {
        let keys = self.add(batch)?;
        let last = keys[0].len() - 1;
        self.open = Some(slices(&keys, last..last + 1));
        match last {
            0 => Ok(Box::new(iter::empty())),
            _ => self.take(slices(&keys, 0..last), EmitTo::First(last)),
        }
    }

    fn finish(mut self: Box<Self>) -> Result<Batches> {
        match self.open.take() {
            Some(keys) => self.take(keys, EmitTo::All),
            None => Ok(Box::new(iter::empty())),
        }
    }

    fn groups(&self) -> usize {
        self.open.iter().len()
    }

    fn memory_usage(&self) -> usize {
        self.finder.memory_usage()
            + self.aggregators.iter().map(Aggregator::memory_usage).sum::<usize>()
            + self.accumulators.iter().map(Accumulator::memory_usage).sum::<usize>()
            + self.open.as_deref().map_or(0, memory_of)
    }
}
