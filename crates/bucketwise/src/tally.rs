//! All aggregates of a request, for groups that are known by their ids.

use arrow_array::{ArrayRef, RecordBatch};
use grouped_agg::{Aggregator, Values};

use crate::{
    Error,
    composed::Composed,
    output::{Head, arranged},
    partial::Stored,
    plan::{Arrival, Measure, Plan, Stage},
};

#[derive(Debug)]
pub(crate) struct Tally {
    aggregator: Aggregator,
    composed: Composed,
}

impl Tally {
    pub(crate) fn new(plan: &Plan, arrival: Arrival) -> Result<Self, Error> {
        let plans = plan.measures.iter().map(|measure| measure.plan.clone());
        let aggregator =
            Aggregator::new(plans.map(|own| {
                if arrival == Arrival::InTimeOrder { own.in_time_order() } else { own }
            }));
        Ok(Self {
            aggregator: aggregator.with_simd(plan.settings.tuning.simd),
            composed: Composed::new(plan, arrival)?,
        })
    }

    /// Makes room for `groups` in all.
    pub(crate) fn reserve(&mut self, groups: usize) -> Result<(), Error> {
        Ok(self.aggregator.reserve(groups)?)
    }

    /// Adds groups, up to `groups` in all.
    pub(crate) fn resize(&mut self, groups: usize) -> Result<(), Error> {
        self.composed.resize(groups);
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
        self.composed.update(plan, columns, ids, first_row)
    }

    /// Merges each of some stored groups into the group with its id.
    pub(crate) fn merge(&mut self, stored: &Stored, ids: &[u32]) -> Result<(), Error> {
        self.aggregator.merge(&stored.states, ids)?;
        self.composed.merge(&stored.composed, ids)
    }

    /// Does at once what the first read would.
    pub(crate) fn prepare(&self) {
        self.aggregator.prepare();
    }

    /// The groups with these `ids`, which `head` names.
    pub(crate) fn batch(
        &self,
        plan: &Plan,
        stage: Stage,
        head: Head,
        ids: &[u32],
    ) -> Result<RecordBatch, Error> {
        head.with_states(
            plan,
            stage,
            &self.aggregator.states(ids)?,
            self.composed.read(ids, stage)?,
        )
    }

    /// The finished aggregates of the groups with these `ids`, with no head. An error names none.
    pub(crate) fn results(&self, plan: &Plan, ids: &[u32]) -> Result<Vec<ArrayRef>, Error> {
        let (composed, states) =
            (self.composed.read(ids, Stage::Finished)?, self.aggregator.states(ids)?);
        let finish = |(measure, states): (&Measure, _)| {
            measure.plan.finish(plan.settings.tuning.simd, states, ids.len())
        };
        let measures =
            plan.measures.iter().zip(&states).map(finish).collect::<Result<Vec<_>, _>>()?;
        arranged(plan, &measures, &composed)
    }

    /// Drops the first `groups` groups, whose rows must all have come before those of the others.
    pub(crate) fn discard(&mut self, groups: usize) -> Result<(), Error> {
        self.aggregator.discard(groups)?;
        self.composed.discard(groups)
    }
}
