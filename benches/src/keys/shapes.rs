//! Seeded key columns.

use std::sync::Arc;

use arrow_array::*;
use arrow_schema::DataType;
use arrow_select::take::take;
use rand::{RngExt, SeedableRng, distr::Alphanumeric, rngs::SmallRng};

use crate::workload::with_nulls;

pub(super) const BATCH_ROWS: usize = 8192;

/// Key columns, cut into batches.
pub(super) struct Input {
    pub(super) batches: Vec<Vec<ArrayRef>>,
    pub(super) rows: usize,
}

impl Input {
    pub(super) fn new(columns: &[ArrayRef]) -> Self {
        let rows = columns[0].len();
        let batch = |start| {
            columns.iter().map(|column| column.slice(start, BATCH_ROWS.min(rows - start))).collect()
        };
        Self { batches: (0..rows).step_by(BATCH_ROWS).map(batch).collect(), rows }
    }

    pub(super) fn types(&self) -> Vec<DataType> {
        self.batches[0].iter().map(|column| column.data_type().clone()).collect()
    }
}

/// Draws the columns of a shape.
pub(super) struct Draw {
    rng: SmallRng,
    rows: usize,
}

type Shape = fn(&mut Draw) -> Vec<ArrayRef>;

/// Each named for its keys and the number that there are to draw from.
pub(super) const SHAPES: &[(&str, Shape)] = &[
    ("random-u64/16", |draw| vec![draw.random(16)]),
    ("random-u64/1k", |draw| vec![draw.random(1000)]),
    ("random-u64/100k", |draw| vec![draw.random(100_000)]),
    ("random-u64/1M", |draw| vec![draw.random(1_000_000)]),
    ("random-u64/5M", |draw| vec![draw.random(5_000_000)]),
    ("dense-u64/1k", |draw| vec![draw.dense(1000)]),
    ("dense-u64/100k", |draw| vec![draw.dense(100_000)]),
    ("dense-u64/5M", |draw| vec![draw.dense(5_000_000)]),
    ("5-byte-string/100", |draw| vec![draw.text(100, 5, DataType::Utf8)]),
    ("12-byte-string/100k", |draw| vec![draw.text(100_000, 12, DataType::Utf8)]),
    ("40-byte-string/100k", |draw| vec![draw.text(100_000, 40, DataType::Utf8)]),
    ("two-5-byte-strings/10k", |draw| {
        vec![draw.text(100, 5, DataType::Utf8), draw.text(100, 5, DataType::Utf8)]
    }),
    ("two-i32/10k", |draw| vec![draw.small(100), draw.small(100)]),
    ("5-byte-view/100", |draw| vec![draw.text(100, 5, DataType::Utf8View)]),
    ("12-byte-view/100k", |draw| vec![draw.text(100_000, 12, DataType::Utf8View)]),
    ("40-byte-view/100k", |draw| vec![draw.text(100_000, 40, DataType::Utf8View)]),
    ("dictionary/1k", |draw| vec![draw.dictionary(1000)]),
    ("nullable-u64/100k", |draw| {
        vec![with_nulls(1, cast::AsArray::as_primitive::<types::UInt64Type>(&draw.random(100_000)))]
    }),
    ("skewed-u64/1M", |draw| vec![draw.skewed(1_000_000)]),
    ("runs-u64/1M", |draw| vec![draw.runs(1_000_000)]),
    ("six-mixed/100k", |draw| draw.mixed(100_000)),
];

impl Draw {
    pub(super) fn new(seed: u64, rows: usize) -> Self {
        Self { rng: SmallRng::seed_from_u64(seed), rows }
    }

    pub(super) fn words(&mut self, count: usize) -> UInt64Array {
        UInt64Array::from_iter_values((0..count).map(|_| self.rng.random()))
    }

    /// Rows that are each one of `pool`, at random.
    pub(super) fn uniform(&mut self, pool: &dyn Array) -> ArrayRef {
        pick(pool, &self.picks(pool.len()))
    }

    pub(super) fn random(&mut self, keys: usize) -> ArrayRef {
        let pool = self.words(keys);
        self.uniform(&pool)
    }

    fn picks(&mut self, keys: usize) -> Int32Array {
        Int32Array::from_iter_values((0..self.rows).map(|_| self.rng.random_range(0..keys as i32)))
    }

    fn dense(&mut self, keys: u64) -> ArrayRef {
        self.uniform(&UInt64Array::from_iter_values(0..keys))
    }

    fn small(&mut self, keys: usize) -> ArrayRef {
        Arc::new(self.picks(keys))
    }

    /// Random letters and digits, which share no prefix to pack away.
    fn strings(&mut self, count: usize, bytes: usize) -> StringArray {
        let mut one = || {
            (&mut self.rng)
                .sample_iter(Alphanumeric)
                .take(bytes)
                .map(char::from)
                .collect::<String>()
        };
        StringArray::from_iter_values((0..count).map(|_| one()))
    }

    fn text(&mut self, keys: usize, bytes: usize, layout: DataType) -> ArrayRef {
        let pool = self.strings(keys, bytes);
        let rows = self.uniform(&pool);
        match layout {
            DataType::Utf8View => {
                Arc::new(StringViewArray::from(cast::AsArray::as_string::<i32>(&rows)))
            }
            _ => rows,
        }
    }

    fn dictionary(&mut self, keys: usize) -> ArrayRef {
        Arc::new(DictionaryArray::new(self.picks(keys), Arc::new(self.strings(keys, 12))))
    }

    /// Log-uniform ranks, so that a few keys are most rows.
    fn skewed(&mut self, keys: usize) -> ArrayRef {
        let ranks =
            (0..self.rows).map(|_| (keys as f64).powf(self.rng.random()) as i32 - 1).collect();
        pick(&self.words(keys), &ranks)
    }

    /// Nine rows in ten repeat the one before.
    fn runs(&mut self, keys: usize) -> ArrayRef {
        let mut rank = 0;
        let mut next = |_| {
            if self.rng.random_ratio(1, 10) {
                rank = self.rng.random_range(0..keys as i32);
            }
            rank
        };
        let ranks = (0..self.rows).map(&mut next).collect();
        pick(&self.words(keys), &ranks)
    }

    fn mixed(&mut self, keys: usize) -> Vec<ArrayRef> {
        let mut pool = Self::new(self.rng.random(), keys);
        let floats = Float64Array::from_iter_values(
            pool.picks(1000).values().iter().map(|&rank| f64::from(rank) / 4.0),
        );
        let columns = [
            pool.text(100, 5, DataType::Utf8),
            pool.text(10_000, 12, DataType::Utf8),
            pool.small(100),
            pool.random(1000),
            Arc::new(floats),
            with_nulls(1, &pool.picks(365).reinterpret_cast::<types::Date32Type>()),
        ];
        let picks = self.picks(keys);
        columns.iter().map(|column| pick(column, &picks)).collect()
    }
}

fn pick(pool: &dyn Array, ranks: &Int32Array) -> ArrayRef {
    take(pool, ranks, None).expect("the ranks are in range")
}
