//! All aggregates of a request, for groups that are known by their ids.

use arrow_array::{ArrayRef, RecordBatch};
use grouped_agg::{Aggregator, Values};

use crate::{
    Error,
    output::Head,
    partial::Stored,
    plan::{Plan, Stage},
    uniques::Uniques,
};

#[derive(Debug)]
pub(crate) struct Tally {
    aggregator: Aggregator,
    uniques: Vec<Uniques>,
}

impl Tally {
    pub(crate) fn new(plan: &Plan) -> Result<Self, Error> {
        let aggregator = Aggregator::new(plan.measures.iter().map(|measure| measure.plan.clone()));
        Ok(Self {
            aggregator: aggregator.with_simd(plan.settings.tuning.simd),
            uniques: Uniques::all(plan)?,
        })
    }

    /// Adds groups, up to `groups` in all.
    pub(crate) fn resize(&mut self, groups: usize) -> Result<(), Error> {
        self.uniques.iter_mut().for_each(|uniques| uniques.resize(groups));
        Ok(self.aggregator.resize(groups)?)
    }

    /// Adds each row of the planned `columns` to the group with its id.
    pub(crate) fn update(
        &mut self,
        plan: &Plan,
        columns: &[Option<ArrayRef>],
        ids: &[u32],
        first_row: u64,
    ) -> Result<(), Error> {
        let values = plan.measures.iter().map(|measure| Values {
            array: columns[measure.column].as_ref(),
            partner: measure.partner.and_then(|partner| columns[partner].as_ref()),
        });
        self.aggregator.update(&values.collect::<Vec<_>>(), ids, first_row)?;
        let mut pairs = self.uniques.iter_mut().zip(&plan.uniques);
        pairs.try_for_each(|(uniques, key)| uniques.update(key.array(columns, ids.len())?, ids))
    }

    /// Merges each of some stored groups into the group with its id.
    pub(crate) fn merge(&mut self, stored: &Stored, ids: &[u32]) -> Result<(), Error> {
        self.aggregator.merge(&stored.states, ids)?;
        self.uniques
            .iter_mut()
            .zip(&stored.uniques)
            .try_for_each(|(uniques, lists)| uniques.merge(lists, ids))
    }

    /// The groups with these `ids`, which `head` names.
    pub(crate) fn batch(
        &self,
        plan: &Plan,
        stage: Stage,
        head: Head,
        ids: &[u32],
    ) -> Result<RecordBatch, Error> {
        let uniques = self.uniques.iter().map(|uniques| uniques.read(ids, stage));
        head.with_states(
            plan,
            stage,
            &self.aggregator.states(ids)?,
            uniques.collect::<Result<_, _>>()?,
        )
    }

    /// Drops the first `groups` groups, whose rows must all have come before those of the others.
    pub(crate) fn discard(&mut self, groups: usize) -> Result<(), Error> {
        self.aggregator.discard(groups)?;
        self.uniques.iter_mut().try_for_each(|uniques| uniques.discard(groups))
    }
}
