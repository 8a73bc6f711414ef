//! Groups rows that come in any order, by hashing their keys and their buckets' labels.
//!
//! Threads work in *rounds*. At first each takes a share of the round's rows into a table of its
//! own, and the tables are merged at the end. Once one outgrows the cache, the keys are split
//! among the threads by their hashes, and from then on each group is in one table only. So memory
//! is the groups, and a round for each thread.
//!
//! Shares and hashes are fixed, so floats repeat exactly for the same input and threads. Every
//! group knows its first row, which [orders](order) the result however the work was split.

mod load;
mod order;
mod shard;

use std::{mem, ops::Range, sync::Arc};

use arrow_array::RecordBatch;
use bucket_index::{Grid, Labeler};

use self::{load::Load, shard::Shard};
use crate::{
    Error,
    plan::{Plan, Stage},
    settings::Settings,
    table::Table,
};

// These are set by `cargo xtask bench groups`.

/// The rows that a table takes at a time.
const PIECE_ROWS: usize = 8192;
/// Rounds that bring few new groups grow up to this many times as long, to wait less for one another.
const MAX_ROUND_GROWTH: usize = 4;
/// A stream starts a round early once it holds this many bytes for each thread.
const ROUND_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub(crate) struct Engine {
    plan: Arc<Plan>,
    shards: Vec<Shard>,
    /// One for each shard's thread. They are `None` in a group-by.
    labelers: Vec<Option<Labeler>>,
    is_partitioned: bool,
    round_growth: usize,
    /// The bytes of the batches that wait for a round.
    waiting_bytes: usize,
}

/// The groups of `table`.
pub(crate) fn run(table: &Table) -> Result<Vec<RecordBatch>, Error> {
    let mut engine = Engine::new(table.plan.clone(), table.anchored_grid()?)?;
    engine.consume(table)?;
    engine.finish()
}

impl Engine {
    pub(crate) fn new(plan: Arc<Plan>, grid: Option<Grid>) -> Result<Self, Error> {
        let (shards, labelers) =
            (vec![Shard::new(&plan)?], vec![grid.map(Labeler::new).transpose()?]);
        Ok(Self {
            plan,
            shards,
            labelers,
            is_partitioned: false,
            round_growth: 1,
            waiting_bytes: 0,
        })
    }

    /// Consumes and clears `table`, which `batch` was just pushed to, if it holds a round.
    pub(crate) fn offer(&mut self, table: &mut Table, batch: &RecordBatch) -> Result<(), Error> {
        self.waiting_bytes += batch.get_array_memory_size();
        let Settings { threads, tuning, .. } = &self.plan.settings;
        let is_full = |count: usize| {
            count == 1
                || table.rows() / count >= tuning.round_rows.get()
                || self.waiting_bytes / count >= ROUND_BYTES
        };
        // Counting the threads starts them, which a short stream need not.
        let is_short =
            self.plan.threads_worth(table.rows(), true) <= 1 && self.waiting_bytes < ROUND_BYTES;
        if threads.is_single() || (!is_short && is_full(threads.count())) {
            self.consume(table)?;
            table.clear();
        }
        Ok(())
    }

    /// Adds the rows or states of `table`. Rows must come after all that were added before.
    pub(crate) fn consume(&mut self, table: &Table) -> Result<(), Error> {
        self.waiting_bytes = 0;
        let worth = self.plan.threads_worth(table.rows(), true);
        while worth > 1
            && !self.is_partitioned
            && self.shards.len() < self.plan.settings.threads.count()
        {
            self.shards.push(Shard::new(&self.plan)?);
            self.labelers.push(self.labelers[0].clone());
        }
        let (mut rows, tuning) = (0..table.rows(), self.plan.settings.tuning);
        while !rows.is_empty() {
            let len = tuning.round_rows.get().saturating_mul(self.round_growth * self.shards.len());
            let (round, before) =
                (rows.start..rows.end.min(rows.start.saturating_add(len)), self.groups());
            rows.start = round.end;
            if self.is_partitioned {
                self.partitioned_round(table, round)?;
                continue;
            }
            self.local_round(table, round.clone())?;
            let is_settling = 2 * (self.groups() - before) < round.len();
            self.round_growth =
                if is_settling { MAX_ROUND_GROWTH.min(2 * self.round_growth) } else { 1 };
            if self.shards.len() > 1
                && self.shards.iter().any(|shard| shard.len() > tuning.cached_groups)
            {
                self.partition()?;
            }
        }
        Ok(())
    }

    /// All groups, in order, at the plan's stage.
    pub(crate) fn finish(mut self) -> Result<Vec<RecordBatch>, Error> {
        let elsewhere = self.groups() - self.shards[0].len();
        if !self.is_partitioned && elsewhere > self.plan.settings.tuning.cached_groups {
            self.partition()?;
        } else if !self.is_partitioned && self.shards.len() > 1 {
            let others = self.shards.split_off(1);
            let states = self.states_of(&others)?;
            self.local_round(&states, 0..states.rows())?;
        }
        order::batches(&self.plan, &self.shards)
    }

    fn groups(&self) -> usize {
        self.shards.iter().map(Shard::len).sum()
    }

    /// Each shard takes a share of the rows.
    fn local_round(&mut self, table: &Table, rows: Range<usize>) -> Result<(), Error> {
        let jobs = shares(rows, self.shards.len()).zip(&mut self.shards).zip(&mut self.labelers);
        let done = self.plan.settings.threads.map(jobs, |((rows, shard), labeler)| {
            table.pieces(rows, PIECE_ROWS).try_for_each(|piece| {
                let load = Load::new(table, piece, labeler.as_mut())?;
                shard.add(&table.plan, &load, load.kept().as_ref())
            })
        });
        done.map(drop)
    }

    /// The threads first sort the rows by their shard, and then each fills one shard.
    fn partitioned_round(&mut self, table: &Table, rows: Range<usize>) -> Result<(), Error> {
        let (threads, count, hasher) =
            (&self.plan.settings.threads, self.shards.len(), self.shards[0].keys());
        let dealt =
            threads.map(shares(rows, count).zip(&mut self.labelers), |(rows, labeler)| {
                let deal = |piece| {
                    let load = Load::new(table, piece, labeler.as_mut())?;
                    Ok((load.deal(hasher, count)?, load))
                };
                table
                    .pieces(rows, PIECE_ROWS * count.min(8))
                    .map(deal)
                    .collect::<Result<Vec<_>, Error>>()
            })?;
        let done = threads.map(self.shards.iter_mut().enumerate(), |(number, shard)| {
            dealt
                .iter()
                .flatten()
                .try_for_each(|(hands, load)| shard.add(&table.plan, load, Some(&hands[number])))
        });
        done.map(drop)
    }

    /// Moves every group to the shard that its hash belongs to.
    fn partition(&mut self) -> Result<(), Error> {
        let fresh = self.shards.iter().map(|_| Shard::new(&self.plan)).collect::<Result<_, _>>()?;
        let old = mem::replace(&mut self.shards, fresh);
        let states = self.states_of(&old)?;
        drop(old);
        (self.is_partitioned, self.round_growth) = (true, 1);
        self.consume(&states)
    }

    fn states_of(&self, shards: &[Shard]) -> Result<Table, Error> {
        let jobs = shards.iter().flat_map(|shard| shard.id_ranges().map(move |ids| (shard, ids)));
        let batches = self.plan.settings.threads.map(jobs, |(shard, ids)| {
            shard.batches(&self.plan, Stage::Partial, &ids.collect::<Vec<_>>())
        })?;
        Ok(Table::of_states(self.plan.clone(), batches.into_iter().flatten()))
    }
}

/// `rows`, in `count` consecutive shares.
fn shares(rows: Range<usize>, count: usize) -> impl Iterator<Item = Range<usize>> {
    let len = rows.len().div_ceil(count);
    (0..count).map(move |nth| {
        rows.end.min(rows.start + nth * len)..rows.end.min(rows.start + (nth + 1) * len)
    })
}
