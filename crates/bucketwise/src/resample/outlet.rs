//! Where a resample's groups wait to be taken, and become its result on the way.

use std::{collections::VecDeque, sync::Arc};

use arrow_array::RecordBatch;
use bucket_index::Grid;

use crate::{
    Error,
    partial::Stored,
    plan::{Plan, Stage},
    windows::{Finisher, census::InputRows},
};

#[derive(Debug)]
pub(super) struct Outlet {
    plan: Arc<Plan>,
    /// Groups that are the result as they are.
    ready: VecDeque<RecordBatch>,
    /// For a plan with a sequel, once its first window is known.
    finisher: Option<Box<Finisher>>,
}

/// What an engine gives.
#[derive(Debug)]
pub(super) struct Groups {
    pub(super) batches: Vec<RecordBatch>,
    pub(super) stage: Stage,
}

impl Outlet {
    pub(super) fn new(plan: Arc<Plan>) -> Self {
        Self { plan, ready: VecDeque::new(), finisher: None }
    }

    /// Adds the next groups on `grid`, which have all their rows.
    pub(super) fn add(
        &mut self,
        grid: &Grid,
        Groups { batches, stage }: Groups,
    ) -> Result<(), Error> {
        if !self.plan.has_sequel() {
            for batch in batches {
                self.ready.push_back(if stage == self.plan.stage {
                    batch
                } else {
                    Stored::finish(&self.plan, &batch)?
                });
            }
            return Ok(());
        }
        if self.finisher.is_none() && grid.is_anchored() && !grid.range().is_empty() {
            let first = match batches.iter().find(|batch| batch.num_rows() > 0) {
                _ if self.plan.fill.as_ref().is_some_and(|fill| fill.has_start) => {
                    *grid.range().start()
                }
                Some(batch) => grid.tick_of(Stored::labels(&batch.column(0).slice(0, 1))?[0]),
                None => return Ok(()),
            };
            self.finisher = Some(Box::new(Finisher::new(self.plan.clone(), grid.clone(), first)?));
        }
        let Some(finisher) = &mut self.finisher else { return Ok(()) };
        batches.iter().try_for_each(|batch| finisher.add(batch, stage))
    }

    /// Learns that the buckets which are over before `time` have all been added.
    pub(super) fn advance(&mut self, time: i64) {
        self.finisher.iter_mut().for_each(|finisher| finisher.advance(time));
    }

    /// Adds the last groups.
    pub(super) fn close(&mut self, mut grid: Grid, groups: Groups) -> Result<(), Error> {
        // With no time in range, the range itself stands for the data.
        grid.anchor(grid.range());
        self.add(&grid, groups)?;
        self.finisher.iter_mut().for_each(|finisher| finisher.close());
        Ok(())
    }

    /// The next batch of the result that is certain.
    pub(super) fn next(&mut self, input_rows: InputRows) -> Result<Option<RecordBatch>, Error> {
        match &mut self.finisher {
            Some(finisher) => finisher.next(input_rows).inspect_err(|_| self.finisher = None),
            None => Ok(self.ready.pop_front()),
        }
    }

    /// The result of all `groups`.
    pub(super) fn all(
        mut self,
        grid: Grid,
        groups: Groups,
        input_rows: usize,
    ) -> Result<Vec<RecordBatch>, Error> {
        self.close(grid, groups)?;
        std::iter::from_fn(|| self.next(InputRows::InAll(input_rows)).transpose()).collect()
    }
}
