//! Floats, narrow types and several aggregates at once, on more rows than the cache holds.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, RecordBatch,
    types::{Float32Type, Float64Type, Int32Type},
};
use bucketwise::{Agg, Resample};
use testkit::model;

use super::resamplers;
use crate::{
    Harness,
    workload::{Regime, Spacing, Timeline, integers, with_nulls},
};

const ROWS: usize = 10_000_000;

type Columns = fn() -> Vec<ArrayRef>;

/// Ten million Poisson ticks in chunks of 100,000.
pub fn ticks(harness: &mut Harness) {
    let cases: [(&str, f64, Columns, &[&str]); 5] = [
        ("mean/10", 10.0, || vec![Arc::new(prices(1))], &["v0:mean"]),
        ("mean-with-nulls/1000", 1000.0, || vec![with_nulls(1, &prices(1))], &["v0:mean"]),
        (
            "ohlc-and-volume/100",
            100.0,
            || vec![Arc::new(prices(1)), Arc::new(prices(2))],
            &["v0:ohlc", "v1:sum"],
        ),
        (
            "five-of-one-column/300",
            300.0,
            || vec![with_nulls(1, &prices(1))],
            &["v0:count", "v0:sum", "v0:mean", "v0:min", "v0:max"],
        ),
        ("f32-mean-and-i32-max/60", 60.0, narrow_columns, &["v0:mean", "v1:max"]),
    ];
    for (name, rows_per_bucket, columns, aggs) in cases {
        let Some(cell) = harness.cell(format!("ticks/{name}")) else { continue };
        let regime = Regime { name: "ticks", rows_per_bucket, chunk_rows: 100_000 };
        let timeline = Timeline::new(regime, Spacing::Poisson, ROWS);
        let batches = timeline.batches(&columns());
        let aggs: Vec<Agg> =
            aggs.iter().map(|agg| agg.parse().expect("a valid aggregate")).collect();
        let expected = expected(&timeline, &batches[..2], &aggs);
        let request = aggs.into_iter().fold(Resample::every(timeline.rule()), Resample::agg);
        let contenders = resamplers(&cell, &request, &batches, |result| {
            let leading = result.slice(0, expected[0].len());
            leading.columns()[1..] == expected
        });
        cell.race(contenders);
    }
}

/// Quarters, whose sums are exact in any order.
fn prices(seed: u64) -> arrow_array::Float64Array {
    integers(seed, ROWS).unary::<_, Float64Type>(|number| number as f64 / 4.0)
}

fn narrow_columns() -> Vec<ArrayRef> {
    vec![
        Arc::new(prices(1).unary::<_, Float32Type>(|price| price as f32)),
        Arc::new(integers(2, ROWS).unary::<_, Int32Type>(|number| number as i32)),
    ]
}

/// The naive model's answer for the buckets that end within `batches`.
fn expected(timeline: &Timeline, batches: &[RecordBatch], aggs: &[Agg]) -> Vec<ArrayRef> {
    let times = timeline.slices()[..batches.len()].concat();
    let is_start =
        |&row: &usize| row == 0 || times[row] / timeline.width != times[row - 1] / timeline.width;
    let offsets: Vec<_> = (0..times.len()).filter(is_start).collect();
    let groups: Vec<Vec<_>> = offsets.windows(2).map(|pair| (pair[0]..pair[1]).collect()).collect();
    let table = testkit::concat(batches);
    let of = |agg: &Agg| {
        model::aggregate(
            &table[agg.column()],
            &groups,
            agg.function().name(),
            model::Rules::default(),
        )
    };
    aggs.iter().flat_map(|agg| of(agg).expect("the sums fit")).collect()
}
