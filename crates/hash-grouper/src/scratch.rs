use std::cell::Cell;

use crate::{
    Error,
    codec::Workspace,
    lanes::Lanes,
    runs::Runs,
    select::Selection,
    table::{Context, Probe, Table},
};

/// The working memory of the stages. Keep one per thread, and they allocate nothing per batch,
/// unless a key is nested, or is encoded and has nulls.
///
/// It grows to suit the longest batch. It may hold on to the last batch's arrays until the next.
#[derive(Debug, Default)]
pub struct Scratch {
    pub(crate) lanes: Lanes,
    pub(crate) workspace: Workspace,
    pub(crate) probe: Probe,
    /// Some of the keys in `lanes`: the heads of runs, or those of one shard.
    pub(crate) subset: Lanes,
    runs: Runs,
    /// Whether the stages work on the heads of runs, and not on every key.
    has_runs: bool,
    /// The groups that there were in the first stage, and their numbering in the second.
    pub(crate) filtered_at: usize,
    pub(crate) found_in: u64,
    /// For the stages' reports.
    pub(crate) selection: Selection,
    pub(crate) rows: Vec<u32>,
    pub(crate) recalled: Vec<u32>,
    pub(crate) hashes: Vec<u64>,
    /// Each key's shard.
    pub(crate) homes: Vec<u32>,
}

impl Scratch {
    /// An empty scratch.
    pub fn new() -> Self {
        Self::default()
    }

    /// The first stage, on the keys in `lanes`.
    pub(crate) fn filter(&mut self, table: &Table, context: Context) {
        let Self { lanes, subset, runs, .. } = self;
        let may_skip = !table.is_cheap() && !lanes.has_long(context.shape);
        let heads =
            may_skip.then(|| runs.find(context.options.simd, lanes.keys(context.shape), lanes.len));
        self.has_runs =
            heads.flatten().map(|heads| subset.gather(context.shape, lanes, heads)).is_some();
        let (keys, probe) = self.keys();
        table.filter(context, keys, probe);
    }

    /// The second stage.
    pub(crate) fn find(&mut self, table: &Table, context: Context) {
        let (keys, probe) = self.keys();
        table.find(context, keys, probe);
    }

    /// The third stage. Returns how many keys reached it.
    pub(crate) fn insert(&mut self, table: &mut Table, context: Context) -> Result<usize, Error> {
        let (keys, probe) = self.keys();
        table.insert(context, keys, probe)
    }

    /// What the stages so far know of each key in `lanes`.
    pub(crate) fn ids(&mut self) -> &[u32] {
        if self.has_runs {
            self.runs.spread(self.probe.ids(), self.lanes.len)
        } else {
            self.probe.ids()
        }
    }

    fn keys(&mut self) -> (&Lanes, &mut Probe) {
        (if self.has_runs { &self.subset } else { &self.lanes }, &mut self.probe)
    }

    /// Lends this thread's own scratch, so that a table need not have one and can be tiny.
    pub(crate) fn lend<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        thread_local! {
            static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
        }
        let mut scratch = SCRATCH.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let result = work(&mut scratch);
        scratch.lanes.release();
        scratch.subset.release();
        // While the thread is ending there is nowhere to keep it.
        let _ = SCRATCH.try_with(|kept| kept.set(Some(scratch)));
        result
    }
}
