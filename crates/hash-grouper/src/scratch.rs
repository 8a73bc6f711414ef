use std::cell::Cell;

use crate::{codec::Workspace, lanes::Lanes, runs::Runs, select::Selection, table::Probe};

/// The working memory of the stages. Keep one per thread, and they allocate nothing per batch.
///
/// It grows to suit the longest batch. It may hold on to the last batch's arrays until the next.
#[derive(Debug, Default)]
pub struct Scratch {
    pub(crate) lanes: Lanes,
    pub(crate) workspace: Workspace,
    pub(crate) probe: Probe,
    /// Some of the keys in `lanes`: the heads of runs, or those of one shard.
    pub(crate) subset: Lanes,
    pub(crate) runs: Runs,
    /// The groups that there were in the first stage, and their numbering in the second.
    pub(crate) filtered_at: usize,
    pub(crate) found_in: u64,
    /// For the stages' reports.
    pub(crate) selection: Selection,
    pub(crate) rows: Vec<u32>,
    pub(crate) recalled: Vec<u32>,
    pub(crate) hashes: Vec<u64>,
    pub(crate) shards: Vec<Vec<u32>>,
}

impl Scratch {
    /// An empty scratch.
    pub fn new() -> Self {
        Self::default()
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
