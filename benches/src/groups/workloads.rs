//! Seeded tables, and what is asked of each.

use std::{num::NonZeroUsize, sync::Arc, time::Duration};

use arrow_array::*;
use arrow_select::take::{take, take_record_batch};
use bucketwise::{Agg, Aggregated, GroupBy, Resample};
use rand::{RngExt, SeedableRng, distr::Alphanumeric, rngs::SmallRng, seq::SliceRandom};

use crate::workload::Spacing;

const CHUNK_ROWS: usize = 100_000;

/// A question, and how to draw its table.
pub(super) struct Workload {
    /// Its family, a slash, and its own name.
    pub(super) name: &'static str,
    /// The seconds in a bucket, if it is a resample.
    pub(super) every: Option<u64>,
    pub(super) by: &'static [&'static str],
    pub(super) aggs: &'static [&'static str],
    draw: fn(&mut Draw) -> Columns,
}

pub(super) type Columns = Vec<(&'static str, ArrayRef)>;
type Names = &'static [&'static str];

const fn group_by(
    name: &'static str,
    by: Names,
    aggs: Names,
    draw: fn(&mut Draw) -> Columns,
) -> Workload {
    Workload { name, every: None, by, aggs, draw }
}

const fn resample(
    name: &'static str,
    seconds: u64,
    by: Names,
    aggs: Names,
    draw: fn(&mut Draw) -> Columns,
) -> Workload {
    Workload { name, every: Some(seconds), by, aggs, draw }
}

const IDS: Names = &["id1", "id2", "id3", "id4", "id5", "id6"];
const BARS: Names = &["price:first", "price:max", "price:min", "price:last", "size:sum"];
const SUM: Names = &["v:sum"];

pub(super) const WORKLOADS: &[Workload] = &[
    group_by("group-by/h2o-q1", &["id1"], &["v1:sum"], Draw::h2o),
    group_by("group-by/h2o-q2", &["id1", "id2"], &["v1:sum"], Draw::h2o),
    group_by("group-by/h2o-q3", &["id3"], &["v1:sum", "v3:mean"], Draw::h2o),
    group_by("group-by/h2o-q4", &["id4"], &["v1:mean", "v2:mean", "v3:mean"], Draw::h2o),
    group_by("group-by/h2o-q5", &["id6"], &["v1:sum", "v2:sum", "v3:sum"], Draw::h2o),
    group_by("group-by/h2o-q10", IDS, &["v3:sum", "v3:size"], Draw::h2o),
    group_by("group-by/sum-by-1k", &["k"], SUM, |draw| draw.by_random(1000)),
    group_by("group-by/sum-by-100k", &["k"], SUM, |draw| draw.by_random(100_000)),
    group_by("group-by/sum-by-5M", &["k"], SUM, |draw| draw.by_random(5_000_000)),
    group_by("group-by/sum-by-urls", &["k"], SUM, Draw::by_urls),
    resample("bars/500-symbols", 60, &["symbol"], BARS, |draw| draw.ticks(500)),
    resample("bars/50k-symbols", 60, &["symbol"], BARS, |draw| draw.ticks(50_000)),
    resample("shuffled/mean-1s", 1, &[], &["price:mean"], |draw| draw.shuffled_ticks(1)),
    resample("shuffled/bars-500-symbols", 60, &["symbol"], BARS, |draw| draw.shuffled_ticks(500)),
    group_by("other/sum-by-2", &["k"], SUM, |draw| draw.by_random(2)),
    group_by("other/sum-by-runs", &["k"], SUM, Draw::by_runs),
    group_by(
        "other/nullable-extremes",
        &["id4", "id5"],
        &["gaps:min", "gaps:max", "gaps:count"],
        Draw::h2o,
    ),
    group_by("other/median-and-std", &["id4", "id5"], &["v3:median", "v3:std"], Draw::h2o),
    group_by("other/n-unique", &["id1"], &["id6:n_unique"], Draw::h2o),
];

impl Workload {
    pub(super) fn aggs(&self) -> Vec<Agg> {
        self.aggs.iter().map(|agg| agg.parse().expect("a valid aggregate")).collect()
    }

    /// Its table, with only the columns that it reads.
    pub(super) fn table(&self, rows: usize) -> RecordBatch {
        let (mut columns, aggs) = ((self.draw)(&mut Draw::new(rows)), self.aggs());
        columns.retain(|(name, _)| {
            *name == "time"
                || self.by.contains(name)
                || aggs.iter().any(|agg| agg.column() == *name)
        });
        RecordBatch::try_from_iter(columns).expect("the columns are equally long")
    }

    /// What answers it on `threads` threads.
    pub(super) fn runner(&self, threads: usize) -> impl Fn(&[RecordBatch]) -> Aggregated + use<> {
        let threads = NonZeroUsize::new(threads).expect("not zero");
        let group_by = self
            .aggs()
            .into_iter()
            .fold(GroupBy::keys(self.by.iter().copied()), GroupBy::agg)
            .threads(threads);
        let resample = self.every.map(|seconds| {
            let request = self
                .by
                .iter()
                .copied()
                .fold(Resample::every(Duration::from_secs(seconds).into()), Resample::by);
            self.aggs().into_iter().fold(request, Resample::agg).threads(threads)
        });
        move |batches| {
            resample
                .as_ref()
                .map_or_else(|| group_by.run(batches), |request| request.run(batches))
                .expect("a valid request")
        }
    }
}

pub(super) fn chunks(table: &RecordBatch) -> Vec<RecordBatch> {
    let rows = table.num_rows();
    (0..rows)
        .step_by(CHUNK_ROWS)
        .map(|start| table.slice(start, CHUNK_ROWS.min(rows - start)))
        .collect()
}

pub(super) struct Draw {
    rng: SmallRng,
    rows: usize,
}

impl Draw {
    pub(super) fn new(rows: usize) -> Self {
        Self { rng: SmallRng::seed_from_u64(4), rows }
    }

    /// From 1 to `most`.
    fn integers(&mut self, most: i32) -> Int32Array {
        Int32Array::from_iter_values((0..self.rows).map(|_| self.rng.random_range(1..=most)))
    }

    fn floats(&mut self) -> Float64Array {
        Float64Array::from_iter_values((0..self.rows).map(|_| self.rng.random_range(0.0..100.0)))
    }

    fn uniform(&mut self, pool: &dyn Array) -> ArrayRef {
        let picks = self.integers(pool.len() as i32).unary::<_, types::Int32Type>(|pick| pick - 1);
        take(pool, &picks, None).expect("the picks are in range")
    }

    fn word(&mut self, len: usize) -> String {
        (&mut self.rng).sample_iter(Alphanumeric).take(len).map(char::from).collect()
    }

    /// The group-by table of the db-benchmark, and one column with nulls.
    pub(super) fn h2o(&mut self) -> Columns {
        let names = |count, digits| {
            StringArray::from_iter_values((1..=count).map(|id| format!("id{id:0digits$}")))
        };
        let (few, many) = (names(100, 3), names(100_000, 10));
        let mut columns = vec![
            ("id1", self.uniform(&few)),
            ("id2", self.uniform(&few)),
            ("id3", self.uniform(&many)),
        ];
        for (name, most) in [("id4", 100), ("id5", 100), ("id6", 100_000), ("v1", 5), ("v2", 15)] {
            columns.push((name, Arc::new(self.integers(most))));
        }
        let floats = self.floats();
        columns
            .extend([("gaps", crate::workload::with_nulls(1, &floats)), ("v3", Arc::new(floats))]);
        columns
    }

    fn by_random(&mut self, keys: usize) -> Columns {
        let pool = Int64Array::from_iter_values((0..keys).map(|_| self.rng.random()));
        vec![("k", self.uniform(&pool)), ("v", Arc::new(self.floats()))]
    }

    /// Each key has 200 rows in a row, on average.
    fn by_runs(&mut self) -> Columns {
        let mut key = 0;
        let mut next = |_| {
            key = if self.rng.random_ratio(1, 200) { self.rng.random() } else { key };
            key
        };
        let keys = Int64Array::from_iter_values((0..self.rows).map(&mut next));
        vec![("k", Arc::new(keys)), ("v", Arc::new(self.floats()))]
    }

    /// Half the rows, log-uniform over a tenth as many strings of 28 to 88 bytes.
    pub(super) fn by_urls(&mut self) -> Columns {
        let count = self.rows / 10;
        self.rows /= 2;
        let url = |_| {
            let len = self.rng.random_range(8..=68);
            format!("https://example.com/{}", self.word(len))
        };
        let pool = StringArray::from_iter_values((0..count).map(url));
        let ranks: Int32Array =
            (0..self.rows).map(|_| (count as f64).powf(self.rng.random()) as i32 - 1).collect();
        vec![
            ("k", take(&pool, &ranks, None).expect("the ranks are in range")),
            ("v", Arc::new(self.floats())),
        ]
    }

    /// Poisson arrivals, with symbols of three to five characters.
    pub(super) fn ticks(&mut self, symbols: usize) -> Columns {
        let pool =
            StringArray::from_iter_values((0..symbols).map(|number| self.word(3 + number % 3)));
        let times = TimestampNanosecondArray::from(Spacing::Poisson.times(self.rows));
        vec![
            ("time", Arc::new(times)),
            ("symbol", self.uniform(&pool)),
            ("price", Arc::new(self.floats())),
            ("size", Arc::new(self.floats())),
        ]
    }

    pub(super) fn shuffled_ticks(&mut self, symbols: usize) -> Columns {
        let (columns, mut order) = (self.ticks(symbols), (0..self.rows as u32).collect::<Vec<_>>());
        order.shuffle(&mut self.rng);
        let table =
            RecordBatch::try_from_iter(columns.clone()).expect("the columns are equally long");
        let table = take_record_batch(&table, &UInt32Array::from(order)).expect("the rows exist");
        columns.iter().map(|(name, _)| (*name, table[*name].clone())).collect()
    }
}
