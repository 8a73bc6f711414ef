//! One thread's share of a resample: consecutive rows in, finished buckets out.
//!
//! It takes a slab of rows at a time, maps the slab to buckets once, and has every column
//! aggregated over that one mapping. The last bucket stays open, since more rows may join it.

use std::ops::{Range, RangeInclusive};

use arrow_array::RecordBatch;
use arrow_cast::display::array_value_to_string;
use bucket_index::{BucketIndex, Grid, Indexer, OrderCheck};
use sorted_agg::{Aggregator, Offsets, Seam};

use super::{plan::Plan, table::Table};
use crate::{Error, TimeText};

/// Finished buckets become a batch once there are this many, while their states are in cache.
/// Set by `cargo xtask bench whole`.
const BATCH_BUCKETS: usize = 4096;
/// They also do after this many rows, which bounds the decoded input that their states hold.
const BATCH_ROWS: usize = 4 << 20;
/// Long buckets make small mappings, so their slabs grow, by this factor at most.
const MAX_SLAB_GROWTH: usize = 8;

#[derive(Debug)]
pub(super) struct Worker {
    indexer: Indexer,
    check: OrderCheck,
    index: BucketIndex,
    /// The labels of the buckets that the aggregators hold.
    labels: Vec<i64>,
    aggregators: Vec<Aggregator>,
    pub(super) finished: Vec<RecordBatch>,
}

/// Which of the buckets held are finished.
#[derive(Debug, Clone, Copy)]
pub(super) enum Finished {
    AllButTheLast,
    All,
}

impl Worker {
    pub(super) fn new(plan: &Plan, grid: Grid, check: OrderCheck) -> Self {
        let indexer = Indexer::new(grid).with_order_check(check);
        Self {
            indexer: indexer.with_search(plan.tuning.search).with_simd(plan.tuning.simd),
            check,
            index: BucketIndex::default(),
            labels: Vec::new(),
            aggregators: plan.aggregators.clone(),
            finished: Vec::new(),
        }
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
        let least_rows = table.plan.tuning.slab_rows.get();
        let mut slab_rows = least_rows;
        while start < rows.end {
            let end = rows.end.min(start.saturating_add(slab_rows));
            let times = table.times(start..end)?;
            if self.check == OrderCheck::Checked && times.first() < previous {
                return Err(table.time_error(start, bucket_index::Error::Unsorted { row: 0 }));
            }
            previous = times.last();
            let indexed = self.indexer.index_into(&times, &mut self.index);
            indexed.map_err(|cause| table.time_error(start, cause))?;
            self.aggregate(table, start..end)?;
            if self.labels.len() > BATCH_BUCKETS || end - emitted_at >= BATCH_ROWS {
                self.emit(&table.plan, Finished::AllButTheLast)?;
                emitted_at = end;
            }
            let rows_per_batch =
                (end - start).saturating_mul(BATCH_BUCKETS) / self.index.len().max(1);
            slab_rows =
                rows_per_batch.clamp(least_rows, least_rows.saturating_mul(MAX_SLAB_GROWTH));
            start = end;
        }
        Ok(())
    }

    /// Moves buckets out of the aggregators and into [`finished`](Self::finished).
    pub(super) fn emit(&mut self, plan: &Plan, which: Finished) -> Result<(), Error> {
        let open = match which {
            Finished::AllButTheLast => self.labels.len().min(1),
            Finished::All => 0,
        };
        loop {
            let takeable = self.aggregators.iter_mut().map(Aggregator::takeable);
            let buckets = takeable.fold(self.labels.len() - open, usize::min);
            // Taking no buckets still lets the aggregators drop their input.
            let batch = self.take(plan, buckets)?;
            if buckets > 0 {
                self.finished.push(batch);
            }
            if self.labels.len() == open {
                return Ok(());
            }
        }
    }

    fn aggregate(&mut self, table: &Table, rows: Range<usize>) -> Result<(), Error> {
        let labels = self.index.labels();
        let Some(first) = labels.first() else { return Ok(()) };
        let seam = if self.labels.last() == Some(first) { Seam::Joined } else { Seam::Cut };
        self.labels.extend_from_slice(&labels[usize::from(seam == Seam::Joined)..]);

        let offsets = Offsets::new(self.index.offsets()).expect("an index's offsets increase");
        let pieces: Vec<_> = table.pieces(rows).collect();
        let mut chunks = Vec::with_capacity(pieces.len());
        for (column, aggregator) in self.aggregators.iter_mut().enumerate() {
            chunks.clear();
            chunks.extend(pieces.iter().map(|(part, rows)| part.chunk(column, rows.clone())));
            let updated = aggregator.update(&chunks, offsets, seam);
            updated.map_err(|cause| Error::values(&table.plan.values[column].name, cause))?;
        }
        Ok(())
    }

    fn take(&mut self, plan: &Plan, buckets: usize) -> Result<RecordBatch, Error> {
        let mut results = Vec::with_capacity(self.aggregators.len());
        for (column, aggregator) in plan.values.iter().zip(&mut self.aggregators) {
            results.push(match aggregator.take(buckets) {
                Ok(arrays) => arrays,
                Err(sorted_agg::Error::Aggregate(agg_core::Error::Overflow {
                    group,
                    data_type,
                })) => {
                    let bucket = label_text(&plan.grid, self.labels[group])?;
                    return Err(Error::Overflow { name: column.name.clone(), bucket, data_type });
                }
                Err(cause) => return Err(Error::values(&column.name, cause)),
            });
        }
        let later = self.labels.split_off(buckets);
        let labels = plan.grid.label_array(std::mem::replace(&mut self.labels, later));
        let outputs = plan.outputs.iter().map(|&(column, output)| results[column][output].clone());
        Ok(RecordBatch::try_new(
            plan.schema.clone(),
            [labels].into_iter().chain(outputs).collect(),
        )?)
    }
}

fn label_text(grid: &Grid, label: i64) -> Result<String, Error> {
    let Some(writer) = TimeText::new(grid.label_type())? else {
        return Ok(array_value_to_string(&grid.label_array(vec![label]), 0)?);
    };
    let mut text = String::new();
    writer.write(label, &mut text);
    Ok(text)
}
