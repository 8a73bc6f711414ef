//! Takes rows by their number from columns that lie in several batches.

use arrow_array::{Array, ArrayRef, RecordBatch, UInt64Array, new_null_array};
use arrow_schema::ArrowError;
use arrow_select::{interleave::interleave, take::take};

/// A row's batch is looked up by its block of this many rows.
const BLOCK_ROWS: usize = 1024;

pub(super) struct Gatherer<'a> {
    batches: &'a [RecordBatch],
    /// Each batch's first row, and then the row count.
    starts: Vec<usize>,
    /// The batch that each block starts in.
    blocks: Vec<usize>,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(batches: &'a [RecordBatch]) -> Self {
        let (mut starts, mut blocks) = (vec![0], Vec::new());
        for (number, batch) in batches.iter().enumerate() {
            let end = starts[number] + batch.num_rows();
            starts.push(end);
            blocks.resize(end.div_ceil(BLOCK_ROWS), number);
        }
        Self { batches, starts, blocks }
    }

    /// The `rows` of the columns at `places`. A null row gives nulls.
    pub(super) fn gather(
        &self,
        places: &[usize],
        rows: &UInt64Array,
    ) -> Result<Vec<ArrayRef>, ArrowError> {
        if let [batch] = self.batches
            && batch.num_rows() > 0
        {
            return places.iter().map(|&place| take(batch.column(place), rows, None)).collect();
        }
        let nowhere = (self.batches.len(), 0);
        let positions: Vec<_> =
            rows.iter().map(|row| row.map_or(nowhere, |row| self.position(row as usize))).collect();
        let column = |&place: &usize| {
            let null = (rows.null_count() > 0)
                .then(|| new_null_array(self.batches[0].column(place).data_type(), 1));
            let sources = self.batches.iter().map(|batch| batch.column(place)).chain(&null);
            interleave(&sources.map(AsRef::as_ref).collect::<Vec<_>>(), &positions)
        };
        places.iter().map(column).collect()
    }

    fn position(&self, row: usize) -> (usize, usize) {
        let mut batch = self.blocks[row / BLOCK_ROWS];
        while self.starts[batch + 1] <= row {
            batch += 1;
        }
        (batch, row - self.starts[batch])
    }
}
