//! The states of the panes that the schedule holds, for every aggregate.

use std::{ops::Range, sync::Arc};

use agg_core::{Links, Slider, SlidingStates, States};
use arrow_array::{ArrayRef, Float64Array};

use super::{
    held::{Distinct, Lists},
    schedule::{Round, Schedule},
};
use crate::{
    Error,
    composed::{steps, trail::Trail},
    output::BATCH_GROUPS,
    partial::Stored,
    plan::Plan,
};

/// The held values that one thread reads at a time: 512 KiB, which stays in its own cache.
const SHARE_VALUES: usize = 64 * 1024;

#[derive(Debug)]
pub(super) struct Panes {
    measures: Vec<(SlidingStates, Option<Lists<f64>>)>,
    uniques: Vec<Distinct>,
    trails: Vec<Trails>,
}

#[derive(Debug, Default)]
struct Trails {
    /// Each with the value that it carries in.
    panes: Slider<(Option<f64>, Trail)>,
    /// By key: its latest value.
    carried: Vec<Option<f64>>,
}

#[inline(always)]
fn follow(earlier: (Option<f64>, Trail), later: (Option<f64>, Trail)) -> (Option<f64>, Trail) {
    (earlier.0, earlier.1.then(later.1))
}

impl Panes {
    pub(super) fn new(plan: &Plan) -> Result<Self, Error> {
        let measures = plan.measures.iter().map(|measure| {
            (
                SlidingStates::new(&measure.plan),
                measure.plan.new_states().collected.map(|_| Lists::new()),
            )
        });
        let uniques = plan.uniques.iter().map(|key| Distinct::new(plan, key.data_type.clone()));
        Ok(Self {
            measures: measures.collect(),
            uniques: uniques.collect::<Result<_, _>>()?,
            trails: plan.steps.iter().map(|_| Trails::default()).collect(),
        })
    }

    /// Adds panes in time order, of `key_count` keys in all.
    pub(super) fn extend(
        &mut self,
        stored: Stored,
        keys: &[u32],
        key_count: usize,
    ) -> Result<(), Error> {
        for ((sliding, values), states) in self.measures.iter_mut().zip(stored.states) {
            if let Some((values, new)) = values.as_mut().zip(states.collected.as_ref()) {
                values.extend(&new.values, new.lens.iter().copied());
            }
            sliding.extend(states);
        }
        let (lists, trails) = stored.composed.split_at(self.uniques.len());
        for (Trails { panes, carried }, column) in self.trails.iter_mut().zip(trails) {
            carried.resize(key_count, None);
            panes.extend(steps::trails(column).into_iter().zip(keys).map(|(trail, &key)| {
                let before = carried[key as usize];
                carried[key as usize] = trail.last_value().or(before);
                (before, trail)
            }));
        }
        self.uniques.iter_mut().zip(lists).try_for_each(|(distinct, lists)| distinct.extend(lists))
    }

    pub(super) fn link(&mut self, links: &Links) {
        self.measures.iter_mut().for_each(|(sliding, _)| sliding.link(links));
        self.trails.iter_mut().for_each(|trails| trails.panes.link(links, follow));
    }

    /// Cuts the rows of `round` by the values that they hold.
    pub(super) fn shares(&self, round: &Round, schedule: &Schedule) -> Vec<Range<usize>> {
        let values = |pane| {
            let numbers = self
                .measures
                .iter()
                .flat_map(|(_, values)| values)
                .map(|values| values.of(pane).len());
            numbers
                .chain(self.uniques.iter().map(|distinct| distinct.ids.of(pane).len()))
                .sum::<usize>()
        };
        // Counting distinct values starts by clearing a mark for each.
        let most = self.uniques.iter().map(Distinct::len).fold(SHARE_VALUES, usize::max);
        let (mut shares, mut start, mut held) = (Vec::new(), 0, 0);
        for (end, &ends) in (1..).zip(round.ends.iter().flatten()) {
            held += schedule.members(ends).map(values).sum::<usize>();
            if held >= most || end - start == BATCH_GROUPS || end == round.parts.len() {
                shares.push(start..end);
                (start, held) = (end, 0);
            }
        }
        shares
    }

    /// The states of each measure, and the other aggregates finished, for `rows` of `round`. Only
    /// `twmean` needs the `edges` of the round's windows.
    pub(super) fn read(
        &self,
        plan: &Plan,
        round: &Round,
        rows: Range<usize>,
        schedule: &Schedule,
        edges: &[Range<i128>],
    ) -> (Vec<States>, Vec<ArrayRef>) {
        let parts = &round.parts[rows.clone()];
        let members = || {
            round.ends.iter().flat_map(|all| &all[rows.clone()]).map(|&ends| schedule.members(ends))
        };
        let states = self.measures.iter().map(|(sliding, values)| {
            let mut states = sliding.read(parts);
            states.collected = values.as_ref().map(|values| values.collect(members()));
            states
        });
        let counts =
            self.uniques.iter().map(|distinct| Arc::new(distinct.count(members())) as ArrayRef);
        let means = self.trails.iter().map(|trails| {
            let windows = trails.panes.read(parts, follow).into_iter().zip(&edges[rows.clone()]);
            let means = windows.map(|((carried, trail), edges)| {
                trail.mean(carried, edges, plan.settings.options.min_count)
            });
            Arc::new(Float64Array::from_iter(means)) as ArrayRef
        });
        (states.collect(), counts.chain(means).collect())
    }

    pub(super) fn discard(&mut self, plan: &Plan, panes: usize) -> Result<(), Error> {
        for (sliding, values) in &mut self.measures {
            sliding.discard(panes)?;
            values.iter_mut().for_each(|values| values.discard(panes));
        }
        self.trails.iter_mut().for_each(|trails| trails.panes.discard(panes));
        self.uniques.iter_mut().try_for_each(|distinct| distinct.discard(plan, panes))
    }
}
