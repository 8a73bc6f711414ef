//! Buckets by key, on sorted times. A *bar* is one key in one bucket.
//!
//! Keys recur from bucket to bucket, so one table of keys serves them all, and an array leads from
//! a key to its latest bar. Bars are numbered as they begin, so a row begins one if its key's
//! latest is older than the open bucket. No label is ever hashed.

use std::{hint::select_unpredictable, ops::Range};

use agg_core::lend;
use arrow_array::RecordBatch;
use bucket_index::BucketIndex;
use hash_grouper::Grouper;

use super::worker::{Buckets, pieces};
use crate::{
    Error,
    output::{Head, batch_ranges, ids_of, in_fitting_batches},
    plan::{Plan, Stage},
    table::Table,
    tally::Tally,
};

/// After a row that begins a bar, this many at most are taken without a branch.
const STEP_ROWS: usize = 256;

#[derive(Debug)]
pub(super) struct Bars {
    keys: Grouper,
    /// By key: the number of its latest bar. Numbers start at 1, and are never reused.
    latest: Vec<u64>,
    /// The numbers of the first bar that is held, and of the first in the open bucket.
    first_held: u64,
    first_open: u64,
    /// By bar held.
    labels: Vec<i64>,
    key_ids: Vec<u32>,
    first_rows: Vec<i64>,
    tally: Tally,
    /// For the piece in hand: each row's key and then its bar, and the rows that begin bars.
    ids: Vec<u32>,
    beginnings: Vec<(u32, u32)>,
}

impl Bars {
    pub(super) fn new(plan: &Plan, stage: Stage) -> Result<Self, Error> {
        Ok(Self {
            keys: plan.grouper(plan.key_types())?,
            latest: Vec::new(),
            first_held: 1,
            first_open: 1,
            labels: Vec::new(),
            key_ids: Vec::new(),
            first_rows: Vec::new(),
            tally: Tally::new(plan, stage.arrival())?,
            ids: Vec::new(),
            beginnings: Vec::new(),
        })
    }

    /// Turns the key ids of `rows`, which all have `label`, into the ids of their bars.
    fn assign(&mut self, label: i64, rows: Range<usize>, first_row: u64) {
        let next = self.first_held + self.labels.len() as u64;
        if self.labels.last() != Some(&label) {
            self.first_open = next;
        }
        let (latest, beginnings) = (&mut self.latest[..], lend(&mut self.beginnings, rows.len()));
        let (first_held, first_open, mut begun) = (self.first_held, self.first_open, 0);
        for (first, ids) in
            (rows.start as u32..).step_by(STEP_ROWS).zip(self.ids[rows].chunks_mut(STEP_ROWS))
        {
            // Late in a bucket few rows begin a bar, and the others need only read.
            let known = ids.iter_mut().map_while(|id| {
                let bar = latest[*id as usize];
                (bar >= first_open).then(|| *id = (bar - first_held) as u32)
            });
            let known = known.count();
            for (row, id) in (first + known as u32..).zip(&mut ids[known..]) {
                let bar = &mut latest[*id as usize];
                let begins = *bar < first_open;
                *bar = select_unpredictable(begins, next + begun as u64, *bar);
                beginnings[begun] = (row, *id);
                begun += usize::from(begins);
                *id = (*bar - first_held) as u32;
            }
        }
        self.labels.resize(self.labels.len() + begun, label);
        self.key_ids.extend(beginnings[..begun].iter().map(|&(_, key)| key));
        self.first_rows.extend(
            beginnings[..begun].iter().map(|&(row, _)| (first_row + u64::from(row)) as i64),
        );
    }

    fn batch(&self, plan: &Plan, stage: Stage, bars: Range<usize>) -> Result<RecordBatch, Error> {
        let ids = &ids_of(bars.clone());
        let head = Head {
            labels: self.labels[bars.clone()].to_vec(),
            keys: self.keys.uniques_of(&self.key_ids[bars.clone()])?,
            first_rows: if stage != Stage::Finished {
                self.first_rows[bars].to_vec()
            } else {
                Vec::new()
            },
            groups: ids.len(),
        };
        self.tally.batch(plan, stage, head, ids)
    }

    /// Keeps only the keys of the open bucket, whose bars are all that are held.
    fn forget_keys(&mut self, plan: &Plan) -> Result<(), Error> {
        let mut keys = plan.grouper(plan.key_types())?;
        keys.merge_some(&self.keys, &self.key_ids)?;
        self.key_ids = (0..keys.len() as u32).collect();
        self.latest = (self.first_held..).take(keys.len()).collect();
        self.keys = keys;
        Ok(())
    }
}

impl Buckets for Bars {
    fn labels(&self) -> &[i64] {
        &self.labels
    }

    fn add(&mut self, table: &Table, rows: Range<usize>, index: &BucketIndex) -> Result<(), Error> {
        let plan = &*table.plan;
        for (piece, buckets) in pieces(table, rows.start, index) {
            let len = piece.rows.len();
            self.keys.consume(&piece.keys(plan)?, lend(&mut self.ids, len))?;
            self.latest.resize(self.keys.len(), 0);
            buckets.for_each(|(bucket, rows)| {
                self.assign(index.labels()[bucket], rows, piece.first_row)
            });
            Error::check_groups(self.labels.len())?;
            self.tally.resize(self.labels.len())?;
            self.tally.update(plan, &piece.columns, &self.ids[..len], piece.first_row)?;
        }
        Ok(())
    }

    fn emit(
        &mut self,
        plan: &Plan,
        stage: Stage,
        groups: usize,
        batches: &mut Vec<RecordBatch>,
    ) -> Result<(), Error> {
        if groups == 0 {
            return Ok(());
        }
        for bars in batch_ranges(groups) {
            in_fitting_batches(bars, &|bars| self.batch(plan, stage, bars), batches)?;
        }
        let is_crowded =
            self.keys.len() > plan.settings.tuning.cached_groups.max(2 * self.labels.len());
        self.tally.discard(groups)?;
        self.labels.drain(..groups);
        self.key_ids.drain(..groups);
        self.first_rows.drain(..groups);
        self.first_held += groups as u64;
        if is_crowded { self.forget_keys(plan) } else { Ok(()) }
    }

    fn open(&self) -> usize {
        self.labels.len().saturating_sub(self.first_open.saturating_sub(self.first_held) as usize)
    }
}
