//! One thread's share of a sorted resample: consecutive rows in, finished buckets out.
//!
//! It takes a slab of rows at a time, maps the slab to buckets once, and has every column
//! aggregated over that one mapping. The last bucket stays open, since more rows may join it.

use std::{
    fmt::Debug,
    ops::{Range, RangeInclusive},
};

use arrow_array::RecordBatch;
use bucket_index::{BucketIndex, Grid, Indexer, OrderCheck};

use super::{bars::Bars, ranges::Ranges};
use crate::{
    Error, interrupt,
    plan::{Plan, Stage},
    table::{Piece, Table},
};

/// Finished groups become a batch once there are this many, while their states are in cache.
/// Set by `cargo xtask bench whole`.
const BATCH_BUCKETS: usize = 4096;
/// They also do after this many rows, which bounds the decoded input that their states hold.
const BATCH_ROWS: usize = 4 << 20;
/// Long buckets make small mappings, so their slabs grow, by this factor at most.
const MAX_SLAB_GROWTH: usize = 8;
/// The rows whose keys are looked up at a time. Set by `cargo xtask bench groups`.
const PIECE_ROWS: usize = 8192;

#[derive(Debug)]
pub(super) struct Worker {
    indexer: Indexer,
    check: OrderCheck,
    pub(super) stage: Stage,
    index: BucketIndex,
    buckets: Box<dyn Buckets>,
    pub(super) finished: Vec<RecordBatch>,
}

/// The groups that a worker holds, in the order of the result.
pub(super) trait Buckets: Debug + Send + Sync {
    /// Each group's label.
    fn labels(&self) -> &[i64];

    /// Adds `rows` of `table`, which `index` maps to one bucket or more.
    fn add(&mut self, table: &Table, rows: Range<usize>, index: &BucketIndex) -> Result<(), Error>;

    /// Moves the first `groups` groups to `batches`.
    fn emit(
        &mut self,
        plan: &Plan,
        stage: Stage,
        groups: usize,
        batches: &mut Vec<RecordBatch>,
    ) -> Result<(), Error>;

    /// The groups in the last bucket.
    fn open(&self) -> usize {
        self.labels().len().min(1)
    }
}

/// Which of the buckets held are finished.
#[derive(Debug, Clone, Copy)]
pub(super) enum Finished {
    AllButTheLast,
    All,
}

impl Worker {
    pub(super) fn new(
        plan: &Plan,
        grid: Grid,
        check: OrderCheck,
        stage: Stage,
    ) -> Result<Self, Error> {
        let (indexer, tuning) = (Indexer::new(grid).with_order_check(check), plan.settings.tuning);
        Ok(Self {
            indexer: indexer.with_search(tuning.search).with_simd(tuning.simd),
            check,
            stage,
            index: BucketIndex::default(),
            buckets: match plan.keys[..] {
                [] => Box::new(Ranges::new(plan, stage)?),
                _ => Box::new(Bars::new(plan, stage)?),
            },
            finished: Vec::new(),
        })
    }

    /// Another like it, with no rows.
    pub(super) fn sibling(&self, plan: &Plan) -> Result<Self, Error> {
        Self::new(plan, self.grid().clone(), self.check, self.stage)
    }

    pub(super) fn grid(&self) -> &Grid {
        self.indexer.grid()
    }

    pub(super) fn anchor(&mut self, extent: RangeInclusive<i64>) {
        self.indexer.anchor(extent);
    }

    pub(super) fn consume(&mut self, table: &Table, rows: Range<usize>) -> Result<(), Error> {
        let (mut start, mut emitted_at) = (rows.start, rows.start);
        let mut previous = start.checked_sub(1).map(|row| table.time_at(row)).transpose()?;
        let least_rows = table.plan.settings.tuning.slab_rows.get();
        let mut slab_rows = least_rows;
        while start < rows.end {
            interrupt::check()?;
            let end = rows.end.min(start.saturating_add(slab_rows));
            let times = table.times(start..end)?;
            if self.check == OrderCheck::Checked && times.first() < previous {
                return Err(table.time_error(start, bucket_index::Error::Unsorted { row: 0 }));
            }
            previous = times.last();
            let indexed = self.indexer.index_into(&times, &mut self.index);
            indexed.map_err(|cause| table.time_error(start, cause))?;
            let held = self.buckets.labels().len();
            if !self.index.is_empty() {
                self.buckets.add(table, start..end, &self.index)?;
            }
            let begun = self.buckets.labels().len() - held;
            if held + begun > BATCH_BUCKETS || end - emitted_at >= BATCH_ROWS {
                self.emit(&table.plan, Finished::AllButTheLast)?;
                emitted_at = end;
            }
            let rows_per_batch = (end - start).saturating_mul(BATCH_BUCKETS) / begun.max(1);
            slab_rows =
                rows_per_batch.clamp(least_rows, least_rows.saturating_mul(MAX_SLAB_GROWTH));
            start = end;
        }
        Ok(())
    }

    /// Moves groups into [`finished`](Self::finished).
    pub(super) fn emit(&mut self, plan: &Plan, which: Finished) -> Result<(), Error> {
        let open = match which {
            Finished::AllButTheLast => self.buckets.open(),
            Finished::All => 0,
        };
        self.buckets.emit(plan, self.stage, self.buckets.labels().len() - open, &mut self.finished)
    }
}

/// The rows that `index` maps, which counts from `first_row` of `table`, a few at a time. Each
/// piece comes with its buckets: their places in the index, and their rows in the piece.
pub(super) fn pieces<'a>(
    table: &'a Table,
    first_row: usize,
    index: &'a BucketIndex,
) -> impl Iterator<Item = (Piece, impl Iterator<Item = (usize, Range<usize>)> + Clone)> {
    let offsets = index.offsets();
    table.pieces(first_row + offsets[0]..first_row + offsets[index.len()], PIECE_ROWS).map(
        move |piece| {
            let (start, end) = (piece.rows.start - first_row, piece.rows.end - first_row);
            let first = offsets.partition_point(|&offset| offset <= start) - 1;
            let buckets = (first..index.len()).take_while(move |&bucket| offsets[bucket] < end);
            let rows = move |bucket: usize| {
                offsets[bucket].max(start) - start..offsets[bucket + 1].min(end) - start
            };
            (piece, buckets.map(move |bucket| (bucket, rows(bucket))))
        },
    )
}
