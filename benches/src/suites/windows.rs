//! Overlapping windows beside plain buckets, and fills beside ten times as many.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, Int64Array, RecordBatch,
    cast::AsArray,
    types::{Float64Type, Int64Type, TimestampNanosecondType},
};
use bucketwise::{Agg, Fill, Resample, Rule, Span};
use testkit::model;

use super::on_one_thread;
use crate::{
    Harness,
    harness::contender,
    workload::{ROWS, Regime, Spacing, Timeline, integers},
};

/// The rows of each result that are compared with the naive model's.
const CHECKED_ROWS: usize = 12;

/// A million Poisson rows: `v0` is quarters, whose sums are exact, and `v1` one of `keys` keys.
fn ticks(rows_per_bucket: f64, rows: usize, keys: i64) -> (Timeline, Vec<RecordBatch>) {
    let timeline = Timeline::new(
        Regime { name: "", rows_per_bucket, chunk_rows: 100_000 },
        Spacing::Poisson,
        rows,
    );
    let prices = integers(1, rows).unary::<_, Float64Type>(|number| number as f64 / 4.0);
    let keys = integers(2, rows).unary::<_, Int64Type>(|number| number.rem_euclid(keys));
    let batches = timeline.batches(&[Arc::new(prices), Arc::new(keys)]);
    (timeline, batches)
}

fn by_keys(rule: Rule, keys: i64, aggs: &[&str]) -> Resample {
    (keys > 1)
        .then_some("v1")
        .into_iter()
        .fold(on_one_thread(Resample::every(rule), aggs), Resample::by)
}

/// Windows that are a hundred buckets long, and a hundred and a half.
pub fn windows(harness: &mut Harness) {
    let cases: [(&str, i64, &[&str], &[f64]); 4] = [
        ("mean", 1, &["v0:mean"], &[1000.0, 100.0, 10.0, 1.0]),
        ("ohlc-and-sum", 1, &["v0:ohlc", "v0:sum"], &[100.0, 10.0]),
        ("std", 1, &["v0:std"], &[10.0]),
        ("mean-by-500", 500, &["v0:mean"], &[5000.0]),
    ];
    for (name, keys, aggs, densities) in cases {
        for &rows_per_bucket in densities {
            let Some(cell) = harness.cell(format!("windows/{name}/{rows_per_bucket}")) else {
                continue;
            };
            let (timeline, batches) = ticks(rows_per_bucket, ROWS, keys);
            let contenders =
                [("plain", 2), ("bucketwise", 200), ("unaligned", 201)].map(|(name, halves)| {
                    let (period, batches) = (timeline.width * halves / 2, &batches);
                    let request = by_keys(timeline.rule(), keys, aggs)
                        .period(Rule::Fixed(Span::Nanos(period.into())));
                    let result = request.run(batches).and_then(|result| result.concat());
                    cell.check(
                        name,
                        result.is_ok_and(|result| is_right(&result, batches, period, aggs)),
                    );
                    contender(name, move || request.run(batches))
                });
            cell.race(contenders.into());
        }
    }
}

/// The same rows, filled to about a million rows and to ten million.
pub fn fills(harness: &mut Harness) {
    for way in ["null", "previous", "next", "linear"] {
        for keys in [1, 500] {
            let Some(cell) = harness.cell(format!("fills/{way}/{keys}-keys")) else { continue };
            let (timeline, batches) = ticks(0.1 * keys as f64, ROWS / 10, keys);
            let Ok(fill) = way.parse::<Fill>();
            let contenders = [("once", timeline.width), ("tenfold", timeline.width / 10)].map(
                |(name, width)| {
                    let (plain, batches) = (
                        by_keys(Rule::Fixed(Span::Nanos(width.into())), keys, &["v0:mean"]),
                        &batches,
                    );
                    let request = plain.clone().fill(fill.clone());
                    let [real, all] = [&plain, &request]
                        .map(|own| own.run(batches).and_then(|own| own.concat()).expect("it runs"));
                    let has_values = all["v0_mean"].null_count()
                        == if fill == Fill::Null { all.num_rows() - real.num_rows() } else { 0 };
                    cell.check(name, has_values && all.num_rows() == spanned(&real, width));
                    contender(name, move || request.run(batches))
                },
            );
            cell.race(contenders.into());
        }
    }
}

fn times(batch: &RecordBatch) -> &[i64] {
    batch["time"].as_primitive::<TimestampNanosecondType>().values()
}

/// Each row's key, which is 0 in a result without keys.
fn keys(batch: &RecordBatch) -> Int64Array {
    batch
        .column_by_name("v1")
        .map_or_else(|| vec![0; batch.num_rows()].into(), |keys| keys.as_primitive().clone())
}

/// The buckets from each key's first to its last.
fn spanned(real: &RecordBatch, width: i64) -> usize {
    let mut spans = std::collections::HashMap::new();
    for (&key, &time) in keys(real).values().iter().zip(times(real)) {
        spans.entry(key).or_insert([time; 2])[1] = time;
    }
    spans.values().map(|[first, last]| ((last - first) / width + 1) as usize).sum()
}

fn is_right(result: &RecordBatch, batches: &[RecordBatch], period: i64, aggs: &[&str]) -> bool {
    let table = testkit::concat(batches);
    let (own_keys, all_keys, all_times) = (keys(result), keys(&table), times(&table));
    (0..result.num_rows()).step_by(result.num_rows() / CHECKED_ROWS).all(|row| {
        let window = times(result)[row]..times(result)[row] + period;
        let is_member = |&at: &usize| {
            window.contains(&all_times[at]) && all_keys.value(at) == own_keys.value(row)
        };
        let members = [(0..table.num_rows()).filter(is_member).collect()];
        let of = |agg: &&str| {
            let function = agg.parse::<Agg>().expect("a valid aggregate").function();
            model::aggregate(&table["v0"], &members, function.name(), model::Rules::default())
                .expect("floats fit")
        };
        let expected: Vec<ArrayRef> = aggs.iter().flat_map(of).collect();
        let value = |array: &ArrayRef, row| {
            array.as_primitive::<Float64Type>().iter().nth(row).flatten().unwrap_or(0.0)
        };
        let found = &result.columns()[result.num_columns() - expected.len()..];
        found
            .iter()
            .zip(&expected)
            .all(|(own, theirs)| (value(own, row) - value(theirs, 0)).abs() < 1e-6)
    })
}
