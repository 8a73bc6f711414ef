//! One thread's table: keys, their states, and where each group stands in the result.

use std::ops::Range;

use agg_core::lend;
use arrow_array::{ArrayRef, RecordBatch, UInt32Array, cast::AsArray, types::Int64Type};
use arrow_schema::DataType;
use arrow_select::take::take;
use hash_grouper::Grouper;

use super::load::Load;
use crate::{
    Error,
    output::{Head, ids_of, in_fitting_batches},
    partial::Stored,
    plan::{Arrival, Plan, Stage},
    table::Content,
    tally::Tally,
};

/// A group's label, and then its first row. Results are in this order.
pub(super) type Rank = (i64, i64);

#[derive(Debug)]
pub(super) struct Shard {
    keys: Grouper,
    tally: Tally,
    /// By group. A group-by has no labels.
    labels: Vec<i64>,
    first_rows: Vec<i64>,
    ids: Vec<u32>,
    taken_ids: Vec<u32>,
}

impl Shard {
    pub(super) fn new(plan: &Plan) -> Result<Self, Error> {
        let labels = plan.timeline.iter().map(|_| DataType::Int64);
        Ok(Self {
            keys: plan.grouper(labels.chain(plan.key_types()))?,
            tally: Tally::new(plan, Arrival::Any)?,
            labels: Vec::new(),
            first_rows: Vec::new(),
            ids: Vec::new(),
            taken_ids: Vec::new(),
        })
    }

    pub(super) fn len(&self) -> usize {
        self.keys.len()
    }

    pub(super) fn keys(&self) -> &Grouper {
        &self.keys
    }

    pub(super) fn tally(&self) -> &Tally {
        &self.tally
    }

    #[inline]
    pub(super) fn rank(&self, id: u32) -> Rank {
        (self.labels.get(id as usize).copied().unwrap_or(0), self.first_rows[id as usize])
    }

    /// Makes room for `groups` in all. That only saves time, so a refusal is no failure.
    pub(super) fn reserve(&mut self, groups: usize) {
        let more = groups.saturating_sub(self.len());
        let _ = (
            self.keys.reserve(more),
            self.tally.reserve(groups),
            self.first_rows.try_reserve(more),
        );
    }

    /// Adds `load`, or only these `rows` of it.
    pub(super) fn add(
        &mut self,
        plan: &Plan,
        load: &Load,
        rows: Option<&UInt32Array>,
    ) -> Result<(), Error> {
        let (piece, keys) = (&load.piece, load.keys(rows));
        let all_ids = lend(&mut self.ids, piece.rows.len());
        let new_rows = self.keys.consume_new_rows(keys, all_ids)?;
        self.tally.resize(self.keys.len())?;
        if plan.timeline.is_some() {
            let labels = load.keys[0].as_primitive::<Int64Type>().values();
            self.labels.extend(new_rows.iter().map(|&row| labels[row as usize]));
        }
        let ids = match rows {
            Some(rows) => {
                self.taken_ids.clear();
                self.taken_ids.extend(rows.values().iter().map(|&row| all_ids[row as usize]));
                &self.taken_ids[..]
            }
            None => all_ids,
        };
        let taken =
            |array: &ArrayRef| rows.map_or(Ok(array.clone()), |rows| take(array, rows, None));
        if load.content == Content::Input {
            self.first_rows
                .extend(new_rows.iter().map(|&row| (piece.first_row + u64::from(row)) as i64));
            let columns = piece.columns.iter().enumerate();
            let values = columns.map(|(place, array)| {
                array.as_ref().filter(|_| plan.aggregates(place)).map(taken).transpose()
            });
            // Taken rows are numbered as if they were adjacent, which keeps them in order.
            return self.tally.update(
                plan,
                &values.collect::<Result<Vec<_>, _>>()?,
                ids,
                piece.first_row,
            );
        }
        let columns = piece.columns[Stored::first_rows(plan)..].iter().flatten().map(taken);
        let columns = columns.collect::<Result<Vec<_>, _>>()?;
        self.first_rows.resize(self.keys.len(), i64::MAX);
        for (&id, &row) in ids.iter().zip(columns[0].as_primitive::<Int64Type>().values()) {
            self.first_rows[id as usize] = self.first_rows[id as usize].min(row);
        }
        self.tally.merge(&Stored::load(plan, Stage::Partial, &columns[1..])?, ids)
    }

    /// The states of `groups`, in as many batches as their strings need.
    pub(super) fn states(
        &self,
        plan: &Plan,
        groups: Range<usize>,
    ) -> Result<Vec<RecordBatch>, Error> {
        let mut batches = Vec::new();
        in_fitting_batches(
            groups,
            &|groups| self.batch(plan, Stage::Partial, &ids_of(groups)),
            &mut batches,
        )?;
        Ok(batches)
    }

    pub(super) fn batch(
        &self,
        plan: &Plan,
        stage: Stage,
        ids: &[u32],
    ) -> Result<RecordBatch, Error> {
        let listed = |items: &[i64], is_needed| {
            if is_needed { ids } else { &[] }.iter().map(|&id| items[id as usize]).collect()
        };
        let mut keys = self.keys.uniques_of(ids)?;
        let head = Head {
            labels: listed(&self.labels, plan.timeline.is_some()),
            keys: keys.split_off(keys.len() - plan.keys.len()),
            first_rows: listed(&self.first_rows, stage != Stage::Finished),
            groups: ids.len(),
        };
        self.tally.batch(plan, stage, head, ids)
    }
}
