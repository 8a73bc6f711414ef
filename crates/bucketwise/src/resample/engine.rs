//! Shares sorted rows among workers.
//!
//! Rows are cut only where buckets end, so no state is ever merged across threads, and float sums
//! are the same on any number of them. The first share continues the open bucket, and the worker
//! of the last share holds the next one.

use std::{
    mem,
    ops::{Range, RangeInclusive},
    sync::Arc,
};

use arrow_array::RecordBatch;
use bucket_index::{Grid, OrderCheck};

use super::{
    plan::Plan,
    table::Table,
    worker::{Finished, Worker},
};
use crate::Error;

/// Several shares per thread even out late starts and uneven data.
const SHARES_PER_THREAD: usize = 4;

#[derive(Debug)]
pub(super) struct Engine {
    plan: Arc<Plan>,
    check: OrderCheck,
    worker: Worker,
}

struct Share {
    rows: Range<usize>,
    worker: Worker,
    outcome: Result<(), Error>,
}

impl Engine {
    pub(super) fn new(plan: Arc<Plan>, check: OrderCheck) -> Self {
        Self { worker: Worker::new(&plan, plan.grid.clone(), check), plan, check }
    }

    pub(super) fn grid(&self) -> &Grid {
        self.worker.grid()
    }

    pub(super) fn anchor(&mut self, extent: RangeInclusive<i64>) {
        self.worker.anchor(extent);
    }

    /// Adds the rows of `table`, which follow all earlier ones.
    pub(super) fn consume(&mut self, table: &Table) -> Result<(), Error> {
        if !self.grid().is_anchored()
            && let Some(extent) = self.grid().extent(&table.times(0..table.rows())?)
        {
            self.anchor(extent);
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

    fn consume_shares(&mut self, table: &Table, cuts: &[usize]) -> Result<(), Error> {
        let starts = [0].iter().chain(cuts).copied();
        let share = |(start, end)| Share {
            rows: start..end,
            worker: Worker::new(&self.plan, self.grid().clone(), self.check),
            outcome: Ok(()),
        };
        let ends = cuts.iter().copied().chain([table.rows()]);
        let mut shares: Vec<_> = starts.zip(ends).map(share).collect();
        mem::swap(&mut shares[0].worker, &mut self.worker);

        self.plan.threads.for_each(&mut shares, |Share { rows, worker, outcome }| {
            let which =
                if rows.end < table.rows() { Finished::All } else { Finished::AllButTheLast };
            *outcome =
                worker.consume(table, rows.clone()).and_then(|()| worker.emit(&table.plan, which));
        })?;

        for Share { mut worker, outcome, .. } in shares {
            worker.finished.splice(..0, self.take());
            self.worker = worker;
            outcome?;
        }
        Ok(())
    }

    /// The rows at which the shares after the first start: each the first row of a bucket.
    fn cut(&self, table: &Table) -> Result<Vec<usize>, Error> {
        let values = table.rows().saturating_mul(self.plan.values.len() + 1);
        let worth = values / self.plan.tuning.values_per_thread;
        let shares = match if worth > 1 { self.plan.threads.count() } else { 1 } {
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
