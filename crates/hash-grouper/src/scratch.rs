use std::cell::Cell;

use fearless_simd::Level;

use crate::{
    Error, Keys,
    codec::Workspace,
    keys::Rows,
    lanes::Lanes,
    memo::{Memo, Trust},
    runs::Runs,
    select::Selection,
    spec::Spec,
    table::{Context, Probe, Table},
};

/// The working memory of the stages. Keep one per thread, and they allocate nothing per batch,
/// unless a key is nested, or is encoded and has nulls.
///
/// It grows to suit the longest batch. It may hold on to the last batch's arrays until the next,
/// and remembers the ids of a dictionary's entries while the dictionary and the grouper stay the same.
#[derive(Debug, Default)]
pub struct Scratch {
    pub(crate) lanes: Lanes,
    pub(crate) workspace: Workspace,
    pub(crate) probe: Probe,
    /// Some of the keys in `lanes`: the heads of runs, or those of one shard.
    pub(crate) subset: Lanes,
    memo: Memo,
    /// If `lanes` holds only the rows that the memo asks about, how far it may trust the answers.
    trust: Option<Trust>,
    runs: Runs,
    /// Whether the stages work on the heads of runs, and not on every key.
    has_runs: bool,
    /// The table's numbering and groups at the first stage.
    pub(crate) filtered_in: (u64, usize),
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

    /// The first stage, on `rows` of checked `keys`.
    pub(crate) fn filter(
        &mut self,
        spec: &Spec,
        table: &Table,
        keys: &Keys,
        rows: &Rows,
    ) -> Result<(), Error> {
        let Spec { codec, options, .. } = spec;
        let dictionary = Memo::suits(keys);
        let rows = match dictionary {
            Some(values) => {
                self.memo.turn_to(values, table);
                &Rows::List(self.memo.recall(options.simd, &*keys.columns[0], rows))
            }
            None => rows,
        };
        codec.encode(keys, rows, options, &mut self.lanes, &mut self.workspace)?;
        self.filter_lanes(table, spec.context());
        self.trust = dictionary.map(|_| Trust::None);
        Ok(())
    }

    /// The first stage, on the keys in `lanes`.
    pub(crate) fn filter_lanes(&mut self, table: &Table, context: Context) {
        self.trust = None;
        let Self { lanes, subset, runs, .. } = self;
        let may_skip =
            (!table.is_cheap() || self.probe.brought_many) && !lanes.has_long(context.shape);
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
        let trust = if table.is_frozen() { Trust::All } else { Trust::Present };
        self.trust = self.trust.map(|_| trust);
    }

    /// The third stage. Returns how many keys reached it.
    pub(crate) fn insert(&mut self, table: &mut Table, context: Context) -> Result<usize, Error> {
        let (keys, probe) = self.keys();
        table.insert(context, keys, probe)
    }

    /// What the stages so far know of each row.
    pub(crate) fn ids(&mut self, level: Level) -> &[u32] {
        let mut ids = self.probe.ids();
        if self.has_runs {
            ids = self.runs.spread(level, ids, self.lanes.len);
        }
        self.trust.map_or(ids, |trust| self.memo.spread(ids, trust))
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
        scratch.memo.release();
        // While the thread is ending there is nowhere to keep it.
        let _ = SCRATCH.try_with(|kept| kept.set(Some(scratch)));
        result
    }
}
