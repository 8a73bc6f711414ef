//! Seeded inputs.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, Int64Array, PrimitiveArray, RecordBatch,
    TimestampNanosecondArray,
};
use arrow_buffer::NullBuffer;
use bucketwise::{Rule, Span};
use rand::{RngExt, SeedableRng, rngs::SmallRng};

/// The rows of every cell in the matrix.
pub(crate) const ROWS: usize = 1_000_000;
/// The mean nanoseconds from one row to the next.
const GAP: f64 = 1e6;
/// 2024-01-01.
const START: i64 = 1_704_067_200_000_000_000;
const NULL_SHARE: f64 = 0.2;

/// How long buckets and chunks are.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Regime {
    pub(crate) name: &'static str,
    pub(crate) rows_per_bucket: f64,
    pub(crate) chunk_rows: usize,
}

pub(crate) const REGIMES: [Regime; 5] = [
    Regime { name: "Dense-1k", rows_per_bucket: 1000.0, chunk_rows: 100_000 },
    Regime { name: "Dense-100", rows_per_bucket: 100.0, chunk_rows: 100_000 },
    Regime { name: "Dense-10", rows_per_bucket: 10.0, chunk_rows: 100_000 },
    Regime { name: "Spanning", rows_per_bucket: 10_000.0, chunk_rows: 2_000 },
    Regime { name: "Empty", rows_per_bucket: 0.1, chunk_rows: 100_000 },
];

/// How rows are spread over time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Spacing {
    Even,
    Poisson,
    /// Poisson, at a rate that jumps every 5,000 rows on average, within a factor of 256.
    Bursty,
}

impl Spacing {
    pub(crate) const ALL: [Self; 3] = [Self::Even, Self::Poisson, Self::Bursty];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Even => "even",
            Self::Poisson => "poisson",
            Self::Bursty => "bursty",
        }
    }

    /// Times that span `rows * GAP`, whatever the spacing.
    pub(crate) fn times(self, rows: usize) -> Vec<i64> {
        let mut rng = SmallRng::seed_from_u64(1);
        let (mut pace, mut elapsed) = (1.0, 0.0);
        let mut times = Vec::with_capacity(rows);
        for _ in 0..rows {
            times.push(elapsed);
            if self == Self::Bursty && rng.random_ratio(1, 5_000) {
                pace = rng.random_range(-4.0..4.0_f64).exp2();
            }
            elapsed +=
                if self == Self::Even { 1.0 } else { -(1.0 - rng.random::<f64>()).ln() * pace };
        }
        let scale = rows as f64 * GAP / elapsed;
        times.into_iter().map(|time| START + (time * scale) as i64).collect()
    }
}

/// A chunked time column and the width of its buckets.
#[derive(Debug)]
pub(crate) struct Timeline {
    pub(crate) chunks: Vec<TimestampNanosecondArray>,
    pub(crate) width: i64,
}

impl Timeline {
    pub(crate) fn new(regime: Regime, spacing: Spacing, rows: usize) -> Self {
        let times = spacing.times(rows);
        let chunks = times.chunks(regime.chunk_rows).map(|chunk| chunk.to_vec().into()).collect();
        Self { chunks, width: (regime.rows_per_bucket * GAP).round() as i64 }
    }

    pub(crate) fn rule(&self) -> Rule {
        Rule::Fixed(Span::Nanos(self.width.into()))
    }

    pub(crate) fn slices(&self) -> Vec<&[i64]> {
        self.chunks.iter().map(|chunk| chunk.values().as_ref()).collect()
    }

    /// Every edge from before the first row to after the last, for the baselines that store them.
    pub(crate) fn edges(&self) -> Vec<i64> {
        let times = self.slices().concat();
        let (first, last) = (times[0] / self.width, times[times.len() - 1] / self.width);
        (first..=last + 1).map(|bucket| bucket * self.width).collect()
    }

    /// One batch per chunk: `time`, then `columns` as `v0`, `v1` and so on.
    pub(crate) fn batches(&self, columns: &[ArrayRef]) -> Vec<RecordBatch> {
        let mut start = 0;
        let mut batches: Vec<RecordBatch> = Vec::new();
        for times in &self.chunks {
            let values = columns.iter().enumerate();
            let values = values
                .map(|(at, column)| (format!("v{at}"), column.slice(start, times.len()), true));
            let time = ("time".to_owned(), Arc::new(times.clone()) as ArrayRef, false);
            let batch = RecordBatch::try_from_iter_with_nullable([time].into_iter().chain(values));
            let batch = batch.expect("the columns are equally long");
            // As from a reader, the batches share one schema.
            let schema = batches.first().unwrap_or(&batch).schema();
            batches.push(batch.with_schema(schema).expect("the schemas are equal"));
            start += times.len();
        }
        batches
    }
}

pub(crate) fn integers(seed: u64, rows: usize) -> Int64Array {
    let mut rng = SmallRng::seed_from_u64(seed);
    Int64Array::from_iter_values((0..rows).map(|_| rng.random_range(-1_000_000..1_000_000)))
}

/// `array` with a fifth of its rows null, at random.
pub(crate) fn with_nulls<T: ArrowPrimitiveType>(seed: u64, array: &PrimitiveArray<T>) -> ArrayRef {
    let mut rng = SmallRng::seed_from_u64(!seed);
    let nulls: NullBuffer = (0..array.len()).map(|_| !rng.random_bool(NULL_SHARE)).collect();
    Arc::new(PrimitiveArray::<T>::new(array.values().clone(), Some(nulls)))
}
