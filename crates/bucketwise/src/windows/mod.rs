//! What follows the last merge: windows, the carry of `twmean`, and fills.
//!
//! The engines give the states of *panes*, one for each bucket and key with rows, in time order.
//! Without a period every window is one pane, so one path serves all three.
//!
//! Panes are counted as they are added, and the result is made only as it is asked for. So a
//! result that is too large is refused before any of it exists, and a large one need not be held.

pub(crate) mod census;
mod chains;
mod held;
mod panes;
mod schedule;

use std::{collections::VecDeque, ops::Range, sync::Arc};

use arrow_array::{ArrayRef, RecordBatch, cast::AsArray, types::Int64Type};
use arrow_select::concat::concat_batches;
use bucket_index::{Grid, Windows};
use hash_grouper::Grouper;

use self::{
    census::{Census, InputRows},
    panes::Panes,
    schedule::{Round, Schedule},
};
use crate::{
    Error,
    fill::Filler,
    interrupt,
    output::{Head, even_batches, in_fitting_batches},
    partial::Stored,
    plan::{Plan, Stage},
};

#[derive(Debug)]
pub(crate) struct Finisher {
    plan: Arc<Plan>,
    grid: Grid,
    keys: KeyIds,
    /// For the panes and the rows of the result, and for the clock, which runs ahead.
    windows: Windows,
    clock: Windows,
    /// The time of the last pane.
    latest: i64,
    /// The number of the first window that may still get a pane.
    open: u64,
    census: Census,
    /// The panes that are counted, and not yet in the schedule.
    queue: VecDeque<Queued>,
    schedule: Schedule,
    panes: Panes,
    /// With the labels of its rows, and for `twmean` their edges.
    round: Round,
    labels: Vec<i64>,
    edges: Vec<Range<i128>>,
    filler: Option<Filler>,
    ready: VecDeque<RecordBatch>,
}

/// The ids of keys. Without key columns, the only one is 0.
#[derive(Debug)]
pub(crate) struct KeyIds(Option<Grouper>);

#[derive(Debug)]
struct Queued {
    /// The numbers of the windows that hold each pane.
    windows: Vec<Range<u64>>,
    keys: Vec<u32>,
    /// Their first rows, and then their states.
    columns: Vec<ArrayRef>,
    stage: Stage,
}

impl Finisher {
    /// One for the anchored `grid`, whose first window is the first that holds `time`.
    pub(crate) fn new(plan: Arc<Plan>, grid: Grid, time: i64) -> Result<Self, Error> {
        let time = time.clamp(*grid.range().start(), *grid.range().end());
        let windows = grid.windows(time);
        let keys = (!plan.keys.is_empty()).then(|| plan.grouper(plan.key_types()));
        Ok(Self {
            keys: KeyIds(keys.transpose()?),
            clock: windows.clone(),
            latest: time,
            open: 0,
            census: Census::new(&plan, || windows.clone().holding(*grid.range().end()).end),
            queue: VecDeque::new(),
            schedule: Schedule::new(plan.keys.len()),
            panes: Panes::new(&plan)?,
            round: Round { ends: plan.holds_values().then(Vec::new), ..Round::default() },
            labels: Vec::new(),
            edges: Vec::new(),
            filler: plan.fill.as_ref().map(|_| Filler::new(plan.clone(), windows.clone())),
            ready: VecDeque::new(),
            windows,
            plan,
            grid,
        })
    }

    /// Adds a batch of states that need no merging, and that follow all earlier ones.
    pub(crate) fn add(&mut self, batch: &RecordBatch, stage: Stage) -> Result<(), Error> {
        let (head, columns) = batch.columns().split_at(Stored::first_rows(&self.plan));
        let (mut times, mut latest, last) =
            (Stored::labels(&head[0])?, self.latest, *self.grid.range().end());
        for time in &mut times {
            // Labels are in range and in order, unless the order was trusted and wrong.
            latest = latest.max(self.grid.tick_of(*time).min(last));
            *time = latest;
        }
        let windows = self.windows.holding_each(&times);
        let Some(Range { start, end }) = windows.last() else { return Ok(()) };
        if *end == u64::MAX {
            return Err(Error::TooManyWindows);
        }
        (self.latest, self.open) = (latest, self.open.max(*start));
        let (mut keys, first_rows) =
            (vec![0; windows.len()], columns[0].as_primitive::<Int64Type>().values());
        self.keys.0.iter_mut().try_for_each(|ids| ids.consume(&head[1..], &mut keys))?;
        self.census.add(&windows, &keys, first_rows, self.keys.len());
        self.queue.push_back(Queued { windows, keys, columns: columns.to_vec(), stage });
        Ok(())
    }

    /// Learns that the panes which are over before `time` have all been added.
    pub(crate) fn advance(&mut self, time: i64) {
        let time = time.min(self.grid.range().end().saturating_add(1));
        if time > self.latest {
            self.open = self.open.max(self.clock.holding(time).start);
        }
    }

    /// Learns that all panes have been added.
    pub(crate) fn close(&mut self) {
        self.open = u64::MAX;
        self.census.close();
    }

    /// The next batch of the result that is certain. It may have `max_rows` beyond the `input_rows`.
    pub(crate) fn next(&mut self, input_rows: InputRows) -> Result<Option<RecordBatch>, Error> {
        self.census.check(input_rows, self.open)?;
        while self.ready.is_empty() {
            interrupt::check()?;
            if let Some(filler) = &mut self.filler
                && filler.is_in_a_round()
            {
                self.ready.extend(filler.batches(&self.grid, &self.census, &self.keys)?);
                continue;
            }
            let has_more = self.run_round()? || self.load()?;
            let Some(filler) =
                self.filler.as_mut().filter(|own| !has_more || own.has_enough(&self.census))
            else {
                if has_more { continue } else { break }
            };
            if !filler.begin_round(&self.census, self.schedule.number())? && !has_more {
                break;
            }
        }
        Ok(self.ready.pop_front())
    }

    /// Finishes some of the windows whose panes are all in the schedule, if there are any.
    fn run_round(&mut self) -> Result<bool, Error> {
        let until = self.queue.front().map_or(self.open, |queued| queued.windows[0].start);
        self.schedule.plan(until, &mut self.round);
        self.panes.link(&self.round.links);
        if self.round.numbers.is_empty() {
            return Ok(false);
        }
        self.edges.clear();
        if !self.plan.steps.is_empty() {
            let mut windows = self.windows.clone();
            self.edges.extend(self.round.numbers.iter().map(|&number| windows.edges(number)));
        }
        self.labels = self.windows.labels(&self.round.numbers)?;
        let jobs = match self.plan.holds_values() {
            true => self.panes.shares(&self.round, &self.schedule),
            false => even_batches(self.labels.len()).collect(),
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
            Some(filler) => filler.add(
                batches,
                &self.round.numbers,
                &self.labels,
                &self.round.keys,
                self.keys.len(),
            )?,
            None => self.ready.extend(batches),
        }
        Ok(true)
    }

    fn batch(&self, rows: Range<usize>) -> Result<RecordBatch, Error> {
        let (states, composed) =
            self.panes.read(&self.plan, &self.round, rows.clone(), &self.schedule, &self.edges);
        let head = Head {
            labels: self.labels[rows.clone()].to_vec(),
            keys: self.keys.arrays(&self.round.keys[rows.clone()])?,
            first_rows: Vec::new(),
            groups: rows.len(),
        };
        head.with_states(&self.plan, Stage::Finished, &states, composed)
    }

    /// Moves a batch from the queue to the schedule, if there is one.
    fn load(&mut self) -> Result<bool, Error> {
        let Some(Queued { windows, keys, columns, stage }) = self.queue.pop_front() else {
            return Ok(false);
        };
        let passed = self.schedule.discard();
        if passed > 0 {
            self.panes.discard(&self.plan, passed)?;
        }
        let first_rows = columns[0].as_primitive::<Int64Type>().values();
        self.schedule.extend(&windows, &keys, first_rows, self.keys.len())?;
        self.panes.extend(
            Stored::load(&self.plan, stage, &columns[1..])?,
            &keys,
            self.keys.len(),
        )?;
        self.forget_keys().map(|()| true)
    }

    /// Keeps only the keys that have panes, if they are few and nothing is carried for the others.
    fn forget_keys(&mut self) -> Result<(), Error> {
        let (Some(keys), Some(chains), plan) =
            (&mut self.keys.0, &mut self.schedule.chains, &self.plan)
        else {
            return Ok(());
        };
        let is_free = self.queue.is_empty() && plan.fill.is_none() && plan.steps.is_empty();
        if is_free && keys.len() > plan.settings.tuning.cached_groups.max(2 * chains.len()) {
            let (old, mut kept) = (chains.keys(), plan.grouper(plan.key_types())?);
            let new = kept.merge_some(keys, &old)?;
            chains.rename(&new, kept.len());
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
