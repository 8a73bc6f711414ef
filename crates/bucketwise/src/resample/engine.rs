//! Shares sorted rows among workers.
//!
//! Rows are cut only where buckets end, so no state is ever merged across threads, and float sums
//! are the same on any number of them. The first share continues the open bucket, and the worker
//! of the last share holds the next one.

use std::{mem, sync::Arc};

use arrow_array::RecordBatch;
use bucket_index::{Grid, OrderCheck};

use super::worker::{Finished, Worker};
use crate::{
    Error,
    plan::{Plan, Stage},
    table::Table,
};

/// Several shares per thread even out late starts and uneven data.
const SHARES_PER_THREAD: usize = 4;

#[derive(Debug)]
pub(super) struct Engine {
    plan: Arc<Plan>,
    worker: Worker,
}

impl Engine {
    pub(super) fn new(
        plan: Arc<Plan>,
        grid: Grid,
        check: OrderCheck,
        stage: Stage,
    ) -> Result<Self, Error> {
        Ok(Self { worker: Worker::new(&plan, grid, check, stage)?, plan })
    }

    pub(super) fn grid(&self) -> &Grid {
        self.worker.grid()
    }

    /// The form that it gives groups in.
    pub(super) fn stage(&self) -> Stage {
        self.worker.stage
    }

    /// Adds the rows of `table`, which follow all earlier ones.
    pub(super) fn consume(&mut self, table: &Table) -> Result<(), Error> {
        if !self.grid().is_anchored()
            && let Some(extent) = self.grid().extent(&table.all_times()?)
        {
            self.worker.anchor(extent);
        }
        match self.cut(table)? {
            cuts if cuts.is_empty() => self.worker.consume(table, 0..table.rows()),
            cuts => self.consume_shares(table, &cuts),
        }
    }

    pub(super) fn emit(&mut self, which: Finished) -> Result<(), Error> {
        self.worker.emit(&self.plan, which)
    }

    /// The batches emitted since the last call.
    pub(super) fn take(&mut self) -> Vec<RecordBatch> {
        mem::take(&mut self.worker.finished)
    }

    /// All batches not yet taken, with the open bucket.
    pub(super) fn finish(mut self) -> Result<Vec<RecordBatch>, Error> {
        self.emit(Finished::All)?;
        Ok(self.take())
    }

    fn consume_shares(&mut self, table: &Table, cuts: &[usize]) -> Result<(), Error> {
        let shares = [0].iter().chain(cuts).zip(cuts.iter().copied().chain([table.rows()]));
        let workers = (0..=cuts.len()).map(|_| self.worker.sibling(&self.plan));
        let mut workers = workers.collect::<Result<Vec<_>, _>>()?;
        mem::swap(&mut workers[0], &mut self.worker);

        let outcomes = self.plan.settings.threads.map(
            workers.into_iter().zip(shares),
            |(mut worker, (&start, end))| {
                let which =
                    if end < table.rows() { Finished::All } else { Finished::AllButTheLast };
                let outcome = worker
                    .consume(table, start..end)
                    .and_then(|()| worker.emit(&table.plan, which));
                if let Err(Error::Interrupted) = outcome {
                    return Err(Error::Interrupted);
                }
                // Only the last worker goes on, so the others' tables are freed at once.
                Ok((
                    mem::take(&mut worker.finished),
                    (end == table.rows()).then_some(worker),
                    outcome,
                ))
            },
        )?;

        for (finished, worker, outcome) in outcomes {
            if let Some(worker) = worker {
                self.worker.finished = mem::replace(&mut self.worker, worker).finished;
            }
            self.worker.finished.extend(finished);
            outcome?;
        }
        Ok(())
    }

    /// The rows at which the shares after the first start: each the first row of a bucket.
    fn cut(&self, table: &Table) -> Result<Vec<usize>, Error> {
        let is_hashed = !self.plan.keys.is_empty() || !self.plan.uniques.is_empty();
        let worth = match is_hashed {
            true => self.plan.threads_worth_hashing(table.rows()),
            false => self.plan.threads_worth(table.rows()),
        };
        let shares = match if worth > 1 { self.plan.settings.threads.count() } else { 1 } {
            1 => 1,
            threads => worth.min(threads * SHARES_PER_THREAD).min(table.rows()),
        };
        let mut cuts = Vec::new();
        for share in 1..shares {
            let cut = self.next_bucket(table, table.rows() / shares * share - 1)?;
            if cut < table.rows() && cuts.last().is_none_or(|&last| last < cut) {
                cuts.push(cut);
            }
        }
        Ok(cuts)
    }

    /// The first row after `row` that is in another bucket.
    fn next_bucket(&self, table: &Table, row: usize) -> Result<usize, Error> {
        let last = self.grid().bucket_end(table.time_at(row)?);
        let (mut low, mut high) = (row + 1, table.rows());
        while low < high {
            let middle = low.midpoint(high);
            if table.time_at(middle)? <= last {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(low)
    }
}
