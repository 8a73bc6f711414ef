//! Zoned and calendar rules, each beside a fixed one with as many rows per bucket.

use std::sync::Arc;

use arrow_array::{
    RecordBatch, TimestampMicrosecondArray,
    cast::AsArray,
    types::{Int64Type, TimestampMicrosecondType},
};
use bucketwise::{
    Resample, Rule, Span,
    bucket_index::{Grid, GridSpec, Labeler},
};

use super::on_one_thread;
use crate::{
    Harness,
    harness::contender,
    workload::{ROWS, Spacing, integers},
};

const DAY: f64 = 86_400.0;
const MONTH: f64 = 365.2425 / 12.0 * DAY;
const ZONE: Option<&str> = Some("America/New_York");

/// Each with its mean width in seconds.
const RULES: [(&str, Option<&str>, f64); 10] = [
    ("1s", ZONE, 1.0),
    ("1h", ZONE, 3600.0),
    ("1d", ZONE, DAY),
    ("1w", ZONE, 7.0 * DAY),
    ("W-FRI", ZONE, 7.0 * DAY),
    ("1mo", None, MONTH),
    ("1mo", ZONE, MONTH),
    ("ME", ZONE, MONTH),
    ("B", None, 1.4 * DAY),
    ("B", ZONE, 1.4 * DAY),
];

/// A million Poisson rows, summed. With few rows a month, they span thousands of years.
pub fn calendars(harness: &mut Harness) {
    for (rule, zone, seconds) in RULES {
        for rows_per_bucket in [1000.0, 100.0, 10.0] {
            let place = if zone.is_some() { "zoned" } else { "unzoned" };
            let Some(cell) = harness.cell(format!("calendars/{rule}/{place}/{rows_per_bucket}"))
            else {
                continue;
            };
            let batches = batches(seconds / rows_per_bucket);
            let fixed = GridSpec::new(Rule::Fixed(Span::Nanos((seconds * 1e6) as i128 * 1000)));
            let own = GridSpec {
                zone: zone.map(|name| name.parse().expect("a zone")),
                ..GridSpec::new(rule.parse().expect("a rule"))
            };
            let contenders = [("fixed", fixed), ("bucketwise", own)].map(|(name, spec)| {
                let request = spec
                    .zone
                    .iter()
                    .cloned()
                    .fold(Resample::every(spec.rule.clone()), Resample::tz);
                let (request, batches) = (on_one_thread(request, &["v:sum"]), &batches);
                let result = request.run(batches).and_then(|result| result.concat());
                cell.check(
                    name,
                    result.is_ok_and(|result| sums(&result) == expected(&spec, batches)),
                );
                contender(name, move || request.run(batches))
            });
            cell.race(contenders.into());
        }
    }
}

/// Rows that are `gap` seconds apart on average, from 1970 on.
fn batches(gap: f64) -> Vec<RecordBatch> {
    let times = Spacing::Poisson.times(ROWS);
    let micros = times.iter().map(|time| ((time - times[0]) as f64 * gap) as i64);
    let times = Arc::new(TimestampMicrosecondArray::from_iter_values(micros));
    let table =
        RecordBatch::try_from_iter([("time", times as _), ("v", Arc::new(integers(1, ROWS)) as _)]);
    let table = table.expect("the columns are equally long");
    (0..ROWS).step_by(100_000).map(|start| table.slice(start, 100_000)).collect()
}

fn sums(batch: &RecordBatch) -> Vec<(i64, i64)> {
    let labels =
        batch.column(0).as_primitive::<TimestampMicrosecondType>().values().iter().copied();
    labels.zip(batch.column(1).as_primitive::<Int64Type>().values().iter().copied()).collect()
}

/// Row by row, with labels that the tests compare with a walk of the clock.
fn expected(spec: &GridSpec, batches: &[RecordBatch]) -> Vec<(i64, i64)> {
    let table = testkit::concat(batches);
    let labeler = Grid::new(spec, table.column(0).data_type()).and_then(Labeler::new);
    let labels = labeler.and_then(|mut own| own.label(table.column(0))).expect("the labels fit");
    let rows: Vec<_> =
        labels.values().iter().zip(table.column(1).as_primitive::<Int64Type>().values()).collect();
    rows.chunk_by(|a, b| a.0 == b.0)
        .map(|bucket| (*bucket[0].0, bucket.iter().map(|row| row.1).sum()))
        .collect()
}
