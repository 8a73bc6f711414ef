//! Groups rows that come in any order, by hashing their keys and their buckets' labels.
//!
//! Threads work in *rounds*. At first each takes a share of the round's rows into a table of its
//! own, and the tables are merged at the end. Once one outgrows the cache, the keys are split
//! among the threads by their hashes, and from then on each group is in one table only. So memory
//! is the groups, and a round for each thread.
//!
//! Shares and hashes are fixed, so floats repeat exactly for the same input and threads. Every
//! group knows its first row, which [orders](order) the result however the work was split.

mod firsts;
mod forecast;
mod joined;
mod load;
mod order;
mod shard;

use std::{mem, ops::Range, sync::Arc};

use arrow_array::RecordBatch;
use bucket_index::{Grid, Labeler};

use self::{firsts::Firsts, joined::joined, load::Load, shard::Shard};
use crate::{Error, output::batch_ranges, plan::Plan, settings::Settings, table::Table};

// These are set by `cargo xtask bench groups`.

/// The rows that a table takes at a time.
const PIECE_ROWS: usize = 8192;
/// Rounds that bring few new groups grow up to this many times as long, to wait less for one another.
const MAX_ROUND_GROWTH: usize = 4;
/// With fewer rows than this for each group, merging tables takes longer than splitting keys.
const MIN_ROWS_PER_LOCAL_GROUP: usize = 16;
/// Splitting keys doubles the work while the tables are small, so fewer threads gain nothing by it.
const MIN_THREADS_TO_SPLIT_EARLY: usize = 3;
/// Keys may stop coming at any time, so no more than this many times the groups are anticipated.
const MAX_ANTICIPATION: f64 = 8.0;
/// A guess that is just too low would cost a whole growth.
const HEADROOM: f64 = 1.02;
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
    /// The rows of the whole input, if they are known.
    rows: Option<usize>,
    /// The bytes of the batches that wait for a round.
    waiting_bytes: usize,
}

/// The groups of `table`, in a resample on the anchored `grid`.
pub(crate) fn run(table: &Table, grid: Option<Grid>) -> Result<Vec<RecordBatch>, Error> {
    let mut engine = Engine::new(table.plan.clone(), grid)?;
    engine.rows = Some(table.rows());
    engine.consume(table)?;
    engine.gather()?;
    order::batches(&table.plan, &engine.shards, Firsts::of(table))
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
            rows: None,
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
            self.plan.threads_worth_hashing(table.rows()) <= 1 && self.waiting_bytes < ROUND_BYTES;
        if threads.is_single() || (!is_short && is_full(threads.count())) {
            self.consume(table)?;
            table.clear();
        }
        Ok(())
    }

    /// Adds the rows or states of `table`. Rows must come after all that were added before.
    pub(crate) fn consume(&mut self, table: &Table) -> Result<(), Error> {
        self.waiting_bytes = 0;
        let (mut rows, tuning) = (0..table.rows(), self.plan.settings.tuning);
        let is_worth_threads = self.plan.threads_worth_hashing(table.rows()) > 1;
        if self.shards.len() == 1 && is_worth_threads && self.plan.settings.threads.count() > 1 {
            rows.start = self.start_threads(table)?;
        }
        while !rows.is_empty() {
            let len = tuning.round_rows.get().saturating_mul(self.round_growth * self.shards.len());
            let (round, before) =
                (rows.start..rows.end.min(rows.start.saturating_add(len)), self.groups());
            rows.start = round.end;
            match self.is_partitioned {
                true => self.partitioned_round(table, round.clone())?,
                false => self.local_round(table, round.clone())?,
            }
            let novelty = (self.groups() - before) as f64 / round.len() as f64;
            if self.is_partitioned || self.shards.len() == 1 {
                self.anticipate(novelty, rows.len())?;
            } else if self.shards.iter().any(|shard| shard.len() > tuning.cached_groups) {
                self.partition()?;
            } else {
                self.round_growth =
                    if novelty < 0.5 { MAX_ROUND_GROWTH.min(2 * self.round_growth) } else { 1 };
            }
        }
        Ok(())
    }

    /// All groups, in order, at the plan's engine stage.
    pub(crate) fn finish(mut self) -> Result<Vec<RecordBatch>, Error> {
        self.gather()?;
        order::batches(&self.plan, &self.shards, None)
    }

    /// Merges what the threads have of one group.
    fn gather(&mut self) -> Result<(), Error> {
        let elsewhere = self.groups() - self.shards[0].len();
        if !self.is_partitioned && elsewhere > self.plan.settings.tuning.cached_groups {
            self.partition()?;
        } else if !self.is_partitioned && self.shards.len() > 1 {
            let others = self.shards.split_off(1);
            let states = self.states_of(&others)?;
            self.local_round(&states, 0..states.rows())?;
        }
        Ok(())
    }

    fn groups(&self) -> usize {
        self.shards.iter().map(Shard::len).sum()
    }

    /// Gives every thread a shard. If the leading rows of `table` show that merging the threads'
    /// own tables would cost too much, it splits the keys at once, or keeps to one thread.
    /// Returns the rows that it took.
    fn start_threads(&mut self, table: &Table) -> Result<usize, Error> {
        let tuning = self.plan.settings.tuning;
        let sample = table.rows().min(PIECE_ROWS).min(tuning.round_rows.get());
        self.local_round(table, 0..sample)?;
        let (groups, threads) =
            (forecast::keys(sample, self.groups()), self.plan.settings.threads.count());
        let local_groups = groups.min(tuning.cached_groups);
        let is_dear = self.rows.is_some_and(|rows| rows / MIN_ROWS_PER_LOCAL_GROUP < local_groups);
        if is_dear && threads < MIN_THREADS_TO_SPLIT_EARLY {
            return Ok(sample);
        }
        for _ in 1..threads {
            self.shards.push(Shard::new(&self.plan)?);
            self.labelers.push(self.labelers[0].clone());
        }
        // States that hold their values cost as much to merge as they did to gather.
        if is_dear || groups > tuning.cached_groups || self.plan.holds_values() {
            self.partition()?;
        }
        Ok(sample)
    }

    /// Makes room at once for the groups that `rows` more rows will bring, if a share
    /// of `novelty` of the last rows began groups. It saves moving them at each growth.
    fn anticipate(&mut self, novelty: f64, rows: usize) -> Result<(), Error> {
        let growth = forecast::growth(self.groups(), novelty, rows);
        if self.groups() > self.plan.settings.tuning.cached_groups
            && (2.0..MAX_ANTICIPATION).contains(&growth)
        {
            self.plan.settings.threads.map(&mut self.shards, |shard| {
                shard.reserve((shard.len() as f64 * growth * HEADROOM) as usize);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Each shard takes a share of the rows.
    fn local_round(&mut self, table: &Table, rows: Range<usize>) -> Result<(), Error> {
        let jobs = shares(rows, self.shards.len()).zip(&mut self.shards).zip(&mut self.labelers);
        let done = self.plan.settings.threads.map(jobs, |((rows, shard), labeler)| {
            joined(table.pieces(rows, PIECE_ROWS), PIECE_ROWS).try_for_each(|piece| {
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
                joined(table.pieces(rows, PIECE_ROWS * count.min(8)), PIECE_ROWS)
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
        let jobs = shards
            .iter()
            .flat_map(|shard| batch_ranges(shard.len()).map(move |groups| (shard, groups)));
        let batches = self
            .plan
            .settings
            .threads
            .map(jobs, |(shard, groups)| shard.states(&self.plan, groups))?;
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
