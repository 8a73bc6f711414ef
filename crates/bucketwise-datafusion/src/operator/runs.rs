//! Finds the runs of equal keys in ordered batches.

use agg_core::{WordType, compacted};
use bucket_index::{BucketIndex, Indexer, SimdLevel, Times};
use datafusion::{
    arrow::{
        array::{ArrayRef, RecordBatch, UInt64Array},
        compute::{partition, take},
    },
    error::Result,
};

use crate::key::{Key, evaluate};

pub(super) struct Finder {
    keys: Vec<Key>,
    /// If the only key is a time's bucket.
    indexer: Option<Indexer>,
    index: BucketIndex,
    offsets: Vec<usize>,
}

/// The runs of one batch.
pub(super) struct Runs<'a> {
    /// Each run's first row, and then the number of rows.
    pub(super) offsets: &'a [usize],
    /// One row for each run.
    pub(super) keys: Vec<ArrayRef>,
    /// If the runs are buckets, their times, which never decrease.
    times: Option<ArrayRef>,
}

impl Finder {
    pub(super) fn new(keys: Vec<Key>) -> Self {
        let indexer = match &keys[..] {
            [Key { buckets: Some(buckets), .. }] => Some(Indexer::new(buckets.grid.clone())),
            _ => None,
        };
        Self { keys, indexer, index: BucketIndex::default(), offsets: Vec::new() }
    }

    pub(super) fn find(&mut self, batch: &RecordBatch) -> Result<Runs<'_>> {
        if let times @ Some(_) = self.index(batch)? {
            let labels = WordType::write(self.index.labels().into(), None, &self.keys[0].data_type);
            return Ok(Runs { offsets: self.index.offsets(), keys: vec![labels], times });
        }
        let columns = self.keys.iter_mut().map(|key| key.evaluate(batch));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        self.offsets.clear();
        self.offsets.extend(partition(&columns)?.ranges().iter().map(|run| run.start));
        let firsts = UInt64Array::from_iter_values(self.offsets.iter().map(|&row| row as u64));
        self.offsets.push(batch.num_rows());
        let keys = columns.iter().map(|column| Ok(compacted(take(column, &firsts, None)?)));
        Ok(Runs { offsets: &self.offsets, keys: keys.collect::<Result<_>>()?, times: None })
    }

    pub(super) fn memory_usage(&self) -> usize {
        self.index.allocated_bytes() + self.offsets.capacity() * size_of::<usize>()
    }

    /// Maps the batch to buckets and gives its times, unless some are null, descend or are out of range.
    fn index(&mut self, batch: &RecordBatch) -> Result<Option<ArrayRef>> {
        let (Some(indexer), Some(buckets)) = (&mut self.indexer, &self.keys[0].buckets) else {
            return Ok(None);
        };
        let column = evaluate(&buckets.times, batch)?;
        let indexed = Times::new(column.data_type(), [&*column])
            .and_then(|times| indexer.index_into(&times, &mut self.index));
        let offsets = self.index.offsets();
        let is_whole = indexed.is_ok() && offsets[offsets.len() - 1] - offsets[0] == column.len();
        Ok(is_whole.then_some(column))
    }
}

impl Runs<'_> {
    pub(super) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Each row's group, if the first run is the group `first`.
    pub(super) fn ids(&self, first: usize) -> Vec<usize> {
        let mut ids = Vec::with_capacity(self.offsets[self.len()]);
        (first..).zip(&self.offsets[1..]).for_each(|(id, &end)| ids.resize(end, id));
        ids
    }

    /// If the runs are buckets: the rows that have their bucket's first or last time, and their groups.
    pub(super) fn ends(&self, first: usize) -> Option<(UInt64Array, Vec<usize>)> {
        let (times, mut widened) = (self.times.as_ref()?, Vec::new());
        let words = WordType::of(times.data_type())?;
        let ticks = words.read(SimdLevel::new(), times, 0..times.len(), &mut widened);
        let (mut rows, mut ids) = (Vec::new(), Vec::new());
        for (id, run) in (first..).zip(self.offsets.windows(2)) {
            let (start, end) = (run[0], run[1]);
            let head = (start..end).find(|&row| ticks[row] != ticks[start]).unwrap_or(end);
            let tail = (head..end).rfind(|&row| ticks[row] != ticks[end - 1]);
            rows.extend(
                (start..head).chain(tail.map_or(head, |row| row + 1)..end).map(|row| row as u64),
            );
            ids.resize(rows.len(), id);
        }
        Some((rows.into(), ids))
    }
}
