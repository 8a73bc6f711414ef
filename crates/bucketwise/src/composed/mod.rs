//! The aggregates that are no primitive of a kernel: `n_unique` and `twmean`.
//!
//! Their columns follow those of the measures, in that order.

pub(crate) mod steps;
pub(crate) mod trail;
pub(crate) mod uniques;

use std::ops::Range;

use arrow_array::ArrayRef;

use self::{steps::Steps, uniques::Uniques};
use crate::{
    Error,
    plan::{Arrival, Plan, Stage},
    table::Piece,
};

#[derive(Debug)]
pub(crate) struct Composed {
    uniques: Vec<Uniques>,
    steps: Vec<Steps>,
    ids: Vec<u32>,
}

impl Composed {
    pub(crate) fn new(plan: &Plan, arrival: Arrival) -> Result<Self, Error> {
        let steps = plan.steps.iter().map(|_| Steps::new(plan, arrival)).collect();
        Ok(Self { uniques: Uniques::all(plan)?, steps, ids: Vec::new() })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.uniques.is_empty() && self.steps.is_empty()
    }

    /// Adds groups, up to `groups` in all.
    pub(crate) fn resize(&mut self, groups: usize) {
        self.uniques.iter_mut().for_each(|uniques| uniques.resize(groups));
        self.steps.iter_mut().for_each(|steps| steps.resize(groups));
    }

    /// Adds each row of the planned `columns` to the group with its id.
    pub(crate) fn update(
        &mut self,
        plan: &Plan,
        columns: &[Option<ArrayRef>],
        ids: &[u32],
        first_row: u64,
    ) -> Result<(), Error> {
        for (steps, &column) in self.steps.iter_mut().zip(&plan.steps) {
            let rows = ids.iter().enumerate().map(|(row, &id)| (id, row..row + 1));
            steps.update(columns, column, first_row, rows)?;
        }
        count(&mut self.uniques, plan, columns, ids, Uniques::update)
    }

    /// As [`update`](Self::update), for consecutive `ranges` of rows, each with its group.
    /// They will be read at `stage`.
    pub(crate) fn update_ranges(
        &mut self,
        plan: &Plan,
        stage: Stage,
        piece: &Piece,
        ranges: impl Iterator<Item = (u32, Range<usize>)> + Clone,
    ) -> Result<(), Error> {
        for (steps, &column) in self.steps.iter_mut().zip(&plan.steps) {
            steps.update(&piece.columns, column, piece.first_row, ranges.clone())?;
        }
        self.ids.clear();
        if !self.uniques.is_empty() {
            ranges.for_each(|(id, rows)| self.ids.resize(rows.end, id));
        }
        let update =
            if stage == Stage::Finished { Uniques::update_in_order } else { Uniques::update };
        count(&mut self.uniques, plan, &piece.columns, &self.ids, update)
    }

    /// Merges each of some `stored` groups into the group with its id.
    pub(crate) fn merge(&mut self, stored: &[ArrayRef], ids: &[u32]) -> Result<(), Error> {
        let (lists, later) = stored.split_at(self.uniques.len());
        self.steps.iter_mut().zip(later).for_each(|(steps, lists)| steps.merge(lists, ids));
        self.uniques
            .iter_mut()
            .zip(lists)
            .try_for_each(|(uniques, lists)| uniques.merge(lists, ids))
    }

    /// The columns of the groups with these `ids`.
    pub(crate) fn read(&self, ids: &[u32], stage: Stage) -> Result<Vec<ArrayRef>, Error> {
        let uniques = self.uniques.iter().map(|uniques| uniques.read(ids, stage));
        uniques.chain(self.steps.iter().map(|steps| steps.read(ids, stage))).collect()
    }

    /// Drops the first `groups` groups, whose rows must all have come before those of the others.
    pub(crate) fn discard(&mut self, groups: usize) -> Result<(), Error> {
        self.steps.iter_mut().for_each(|steps| steps.discard(groups));
        self.uniques.iter_mut().try_for_each(|uniques| uniques.discard(groups))
    }
}

fn count(
    all: &mut [Uniques],
    plan: &Plan,
    columns: &[Option<ArrayRef>],
    ids: &[u32],
    update: fn(&mut Uniques, ArrayRef, &[u32]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut pairs = all.iter_mut().zip(&plan.uniques);
    pairs.try_for_each(|(uniques, key)| update(uniques, key.array(columns, ids.len())?, ids))
}
