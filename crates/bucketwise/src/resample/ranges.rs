//! Buckets without keys, whose rows are ranges for `sorted-agg`.

use std::ops::Range;

use arrow_array::RecordBatch;
use bucket_index::BucketIndex;
use sorted_agg::{Aggregator, Chunk, Offsets, Seam};

use super::worker::{Buckets, pieces};
use crate::{
    Error,
    composed::Composed,
    output::{Head, ids_of},
    plan::{Measure, Plan, Stage},
    table::{Part, Table},
};

#[derive(Debug)]
pub(super) struct Ranges {
    /// Of the buckets that the aggregators hold.
    labels: Vec<i64>,
    aggregators: Vec<Aggregator>,
    composed: Composed,
    stage: Stage,
}

impl Ranges {
    pub(super) fn new(plan: &Plan, stage: Stage) -> Result<Self, Error> {
        let aggregator = |measure: &Measure| {
            Aggregator::of_plan(measure.plan_at(stage).clone()).with_simd(plan.settings.tuning.simd)
        };
        let aggregators = plan.measures.iter().map(aggregator).collect();
        Ok(Self {
            labels: Vec::new(),
            aggregators,
            stage,
            composed: Composed::new(plan, stage.arrival())?,
        })
    }

    /// Updates the composed aggregates, for an index whose first bucket is the one held at `first_bucket`.
    fn add_composed(
        &mut self,
        table: &Table,
        first_row: usize,
        index: &BucketIndex,
        first_bucket: usize,
    ) -> Result<(), Error> {
        self.composed.resize(self.labels.len());
        pieces(table, first_row, index).try_for_each(|(piece, buckets)| {
            let ranges = buckets.map(|(bucket, rows)| ((first_bucket + bucket) as u32, rows));
            self.composed.update_ranges(&table.plan, self.stage, &piece, ranges)
        })
    }

    fn take(&mut self, plan: &Plan, stage: Stage, buckets: usize) -> Result<RecordBatch, Error> {
        let later = self.labels.split_off(buckets);
        let labels = std::mem::replace(&mut self.labels, later);
        // All rows of one bucket are merged already, so any number within the partition will do.
        let row = plan.first_row as i64;
        let first_rows = if stage == Stage::Finished { Vec::new() } else { vec![row; buckets] };
        let mut composed = Vec::new();
        if !self.composed.is_empty() {
            composed = self.composed.read(&ids_of(0..buckets), stage)?;
            self.composed.discard(buckets)?;
        }
        let head = Head { labels, keys: Vec::new(), first_rows, groups: buckets };
        head.with_arrays(plan, stage, composed, |measure| {
            let aggregator = &mut self.aggregators[measure];
            let arrays = match stage {
                Stage::Partial | Stage::Settled => aggregator.take_states(buckets, row),
                Stage::Finished => aggregator.take(buckets),
            };
            arrays.map_err(cause)
        })
    }
}

impl Buckets for Ranges {
    fn labels(&self) -> &[i64] {
        &self.labels
    }

    fn add(&mut self, table: &Table, rows: Range<usize>, index: &BucketIndex) -> Result<(), Error> {
        let labels = index.labels();
        let seam = if self.labels.last() == labels.first() { Seam::Joined } else { Seam::Cut };
        self.labels.extend_from_slice(&labels[usize::from(seam == Seam::Joined)..]);

        let offsets = Offsets::new(index.offsets()).expect("an index's offsets increase");
        let parts: Vec<_> = table.parts(rows.clone()).collect();
        let mut chunks = Vec::with_capacity(parts.len());
        for (measure, aggregator) in table.plan.measures.iter().zip(&mut self.aggregators) {
            chunks.clear();
            chunks.extend(parts.iter().map(|(part, rows)| chunk(part, measure, rows.clone())));
            let updated = aggregator.update(&chunks, offsets, seam);
            updated.map_err(|error| {
                Error::values(&table.plan.columns[measure.column].name, cause(error))
            })?;
        }
        if self.composed.is_empty() {
            return Ok(());
        }
        self.add_composed(table, rows.start, index, self.labels.len() - labels.len())
    }

    fn emit(
        &mut self,
        plan: &Plan,
        stage: Stage,
        groups: usize,
        batches: &mut Vec<RecordBatch>,
    ) -> Result<(), Error> {
        let open = self.labels.len() - groups;
        loop {
            let takeable = self.aggregators.iter().map(Aggregator::takeable);
            let buckets = takeable.fold(self.labels.len() - open, usize::min);
            // Taking no buckets still lets the aggregators drop their input.
            let batch = self.take(plan, stage, buckets)?;
            batches.extend((buckets > 0).then_some(batch));
            if self.labels.len() == open {
                return Ok(());
            }
        }
    }
}

fn chunk<'a>(part: &'a Part, measure: &Measure, rows: Range<usize>) -> Chunk<'a> {
    let Some(array) = &part.columns[measure.column] else { return Chunk::absent(rows.len()) };
    let partner = measure.partner.and_then(|partner| part.columns[partner].as_ref());
    partner.into_iter().fold(Chunk::rows_of(array, rows), Chunk::with_partner)
}

/// The plan rules out the errors that are the driver's own.
fn cause(error: sorted_agg::Error) -> agg_core::Error {
    match error {
        sorted_agg::Error::Aggregate(cause) => cause,
        other => agg_core::Error::Arrow(other.into()),
    }
}
