//! What follows the last merge: windows, the carry of `twmean`, and fills.
//!
//! The engines give the states of *panes*, one for each bucket and key with rows, in time order.
//! Without a period every window is one pane, so one path serves all three.
//!
//! Panes are counted as they are added, and the result is made only as it is asked for. So a
//! result that is too large is refused before any of it exists, and a large one need not be held.

pub(crate) mod census;
mod held;
mod panes;
mod schedule;

use std::{collections::VecDeque, ops::Range, sync::Arc};

use arrow_array::{ArrayRef, RecordBatch, cast::AsArray, types::Int64Type};
use arrow_select::concat::concat_batches;
use bucket_index::Grid;
use hash_grouper::Grouper;

use self::{
    census::Census,
    panes::Panes,
    schedule::{Round, Schedule},
};
use crate::{
    Error,
    fill::Filler,
    output::{Head, batch_ranges, in_fitting_batches},
    partial::Stored,
    plan::{Plan, Stage},
};

#[derive(Debug)]
pub(crate) struct Finisher {
    plan: Arc<Plan>,
    grid: Grid,
    keys: KeyIds,
    census: Census,
    /// The panes that are counted, and not yet in the schedule.
    queue: VecDeque<Queued>,
    /// The time of the last of them.
    latest: i64,
    /// No pane that is yet to be added is before this. `None` once none is.
    clock: Option<i64>,
    schedule: Schedule,
    panes: Panes,
    round: Round,
    filler: Option<Filler>,
    ready: VecDeque<RecordBatch>,
}

/// The ids of keys. Without key columns, the only one is 0.
#[derive(Debug)]
pub(crate) struct KeyIds(Option<Grouper>);

#[derive(Debug)]
struct Queued {
    /// A time in each pane.
    ticks: Vec<i64>,
    keys: Vec<u32>,
    /// Their first rows, and then their states.
    columns: Vec<ArrayRef>,
}

impl Finisher {
    /// One for the anchored `grid`, whose first window is the first that holds `time`.
    pub(crate) fn new(plan: Arc<Plan>, grid: Grid, time: i64) -> Result<Self, Error> {
        let time = time.clamp(*grid.range().start(), *grid.range().end());
        let windows = grid.windows(time);
        let keys = (!plan.keys.is_empty()).then(|| plan.grouper(plan.key_types()));
        Ok(Self {
            keys: KeyIds(keys.transpose()?),
            census: Census::new(&plan, &grid, &windows),
            queue: VecDeque::new(),
            latest: time,
            clock: Some(time),
            panes: Panes::new(&plan)?,
            round: Round::default(),
            filler: plan.fill.as_ref().map(|_| Filler::new(plan.clone(), windows.clone())),
            schedule: Schedule::new(&plan, windows),
            ready: VecDeque::new(),
            plan,
            grid,
        })
    }

    /// Adds a batch of states that need no merging, and that follow all earlier ones.
    pub(crate) fn add(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        let (head, columns) = batch.columns().split_at(Stored::first_rows(&self.plan));
        let (mut ticks, mut keys) = (Stored::labels(&head[0])?, vec![0; batch.num_rows()]);
        // Labels are in range and in order, unless the order was trusted and wrong.
        let last = *self.grid.range().end();
        for tick in &mut ticks {
            self.latest = self.latest.max(self.grid.tick_of(*tick).min(last));
            *tick = self.latest;
        }
        self.advance(self.latest);
        self.keys.0.iter_mut().try_for_each(|ids| ids.consume(&head[1..], &mut keys))?;
        self.census.add(
            &ticks,
            &keys,
            columns[0].as_primitive::<Int64Type>().values(),
            self.keys.len(),
        );
        self.queue.extend((!ticks.is_empty()).then(|| Queued {
            ticks,
            keys,
            columns: columns.to_vec(),
        }));
        Ok(())
    }

    /// Learns that the panes which are over before `time` have all been added.
    pub(crate) fn advance(&mut self, time: i64) {
        let time = time.min(self.grid.range().end().saturating_add(1));
        self.clock = self.clock.map(|clock| clock.max(time));
    }

    /// Learns that all panes have been added.
    pub(crate) fn close(&mut self) {
        self.clock = None;
        self.census.close();
    }

    /// The next batch of the result that is certain. It may have `max_rows` beyond the `input_rows`.
    pub(crate) fn next(&mut self, input_rows: usize) -> Result<Option<RecordBatch>, Error> {
        self.census.check(input_rows, self.schedule.number())?;
        while self.ready.is_empty() {
            if let Some(filler) = &mut self.filler
                && filler.is_in_a_round()
            {
                self.ready.extend(filler.batches(&self.grid, &self.census, &self.keys)?);
                continue;
            }
            let has_more = self.run_round()? || self.load()?;
            self.census.check(input_rows, self.schedule.number())?;
            let Some(filler) =
                self.filler.as_mut().filter(|own| !has_more || own.has_enough(&self.census))
            else {
                if has_more { continue } else { break }
            };
            let certain = (has_more || self.clock.is_some()).then(|| self.schedule.number());
            if !filler.begin_round(&self.census, certain)? && !has_more {
                break;
            }
        }
        Ok(self.ready.pop_front())
    }

    /// Finishes some of the windows whose panes are all in the schedule, if there are any.
    fn run_round(&mut self) -> Result<bool, Error> {
        let clock = self.queue.front().map(|queued| queued.ticks[0]).or(self.clock);
        self.schedule.plan(clock, &mut self.round)?;
        self.panes.link(&self.round.links);
        if self.round.labels.is_empty() {
            return Ok(false);
        }
        let jobs = match self.plan.holds_values() {
            true => self.panes.shares(&self.round, &self.schedule),
            false => batch_ranges(self.round.labels.len()).collect(),
        };
        let batches = self.plan.settings.threads.map(jobs, |rows| {
            let mut batches = Vec::new();
            in_fitting_batches(rows, &|rows| self.batch(rows), &mut batches).map(|()| batches)
        })?;
        let mut batches = batches.concat();
        // Shares of long windows have only a few rows each.
        if self.plan.holds_values()
            && let Ok(all) = concat_batches(self.plan.schema(Stage::Finished), &batches)
        {
            batches = vec![all];
        }
        match &mut self.filler {
            Some(filler) => {
                let Round { windows, labels, keys, .. } = &self.round;
                filler.add(
                    batches,
                    windows.iter().map(|window| window.number),
                    labels,
                    keys,
                    self.keys.len(),
                );
            }
            None => self.ready.extend(batches),
        }
        Ok(true)
    }

    fn batch(&self, rows: Range<usize>) -> Result<RecordBatch, Error> {
        let (states, composed) =
            self.panes.read(&self.plan, &self.round, rows.clone(), &self.schedule);
        let head = Head {
            labels: self.round.labels[rows.clone()].to_vec(),
            keys: self.keys.arrays(&self.round.keys[rows.clone()])?,
            first_rows: Vec::new(),
            groups: rows.len(),
        };
        head.with_states(&self.plan, Stage::Finished, &states, composed)
    }

    /// Moves a batch from the queue to the schedule, if there is one.
    fn load(&mut self) -> Result<bool, Error> {
        let Some(Queued { ticks, keys, columns }) = self.queue.pop_front() else {
            return Ok(false);
        };
        let passed = self.schedule.discard();
        if passed > 0 {
            self.panes.discard(&self.plan, passed)?;
        }
        let first_rows = columns[0].as_primitive::<Int64Type>().values();
        self.schedule.extend(&ticks, &keys, first_rows, self.keys.len())?;
        self.panes.extend(Stored::load(&self.plan, &columns[1..])?, &keys, self.keys.len())?;
        self.forget_keys().map(|()| true)
    }

    /// Keeps only the keys that have panes, if they are few and nothing is carried for the others.
    fn forget_keys(&mut self) -> Result<(), Error> {
        let (plan, held) = (&*self.plan, self.schedule.len());
        let is_free = self.queue.is_empty() && plan.fill.is_none() && plan.steps.is_empty();
        let is_crowded =
            |keys: &&mut Grouper| keys.len() > plan.settings.tuning.cached_groups.max(2 * held);
        if let Some(keys) = self.keys.0.as_mut().filter(is_crowded).filter(|_| is_free) {
            let (old, mut kept) = (self.schedule.keys(), plan.grouper(plan.key_types())?);
            let new = kept.merge_some(keys, &old)?;
            self.schedule.rename(&new, kept.len());
            self.census.rename(&old, &new, kept.len());
            *keys = kept;
        }
        Ok(())
    }
}

impl KeyIds {
    pub(crate) fn len(&self) -> usize {
        self.0.as_ref().map_or(1, Grouper::len)
    }

    /// The key columns for these `ids`.
    pub(crate) fn arrays(&self, ids: &[u32]) -> Result<Vec<ArrayRef>, Error> {
        Ok(self.0.as_ref().map_or(Ok(Vec::new()), |keys| keys.uniques_of(ids))?)
    }
}
