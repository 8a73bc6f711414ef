//! Whole SQL queries on tables in memory, in stock DataFusion and with our operators.

use std::{sync::Arc, time::Instant};

use arrow_array::{ArrayRef, RecordBatch, UInt32Array, cast::AsArray, types::Float64Type};
use arrow_cast::cast;
use arrow_schema::DataType;
use arrow_select::take::take;
use bucketwise_datafusion::{WithBucketwise, time_bucket};
use datafusion::{
    datasource::MemTable,
    execution::SessionStateBuilder,
    prelude::{SessionConfig, SessionContext, col},
};
use tokio::runtime::{Builder, Runtime};

use super::{
    RUNS, THREADS, rows,
    workloads::{Columns, Draw},
};
use crate::Harness;

/// DataFusion's own.
const BATCH_ROWS: usize = 8192;
/// Quick queries are run for at least this long.
const SECONDS: f64 = 1.0;

/// A table `t`, and the named queries on it.
struct Subject {
    draw: fn(usize) -> Columns,
    /// The column that it is declared to be ordered by.
    order: Option<&'static str>,
    queries: &'static [(&'static str, &'static str)],
}

const SUBJECTS: &[Subject] = &[
    Subject {
        draw: |rows| Draw::new(rows).ticks(500),
        order: Some("time"),
        queries: &[
            ("ordered/mean-10", "select date_bin('10 milliseconds', time), avg(price) from t group by 1"),
            ("ordered/mean-100", "select date_bin('100 milliseconds', time), avg(price) from t group by 1"),
            ("ordered/mean-1k", "select date_bin('1 second', time), avg(price) from t group by 1"),
            (
                "ordered/extremes-1k-in-order",
                "select date_bin('1 second', time), min(price), max(price), sum(size), count(*) from t group by 1 order by 1",
            ),
            (
                "ordered/ohlc-1k",
                "select date_bin('1 second', time), first_value(price order by time), max(price), min(price),
                 last_value(price order by time), sum(size) from t group by 1",
            ),
            ("ordered/monthly", "select date_bin('1 month', time), sum(size) from t group by 1"),
            ("ordered/zoned-minutes", "select time_bucket('1min', time, 'America/New_York'), avg(price) from t group by 1"),
            ("other/bars-500-symbols", "select date_bin('1 minute', time), symbol, max(price), min(price), sum(size) from t group by 1, 2"),
            ("other/short-bars", "select date_bin('1 second', time), symbol, sum(size) from t group by 1, 2"),
            ("other/ordered-std", "select date_bin('1 second', time), stddev(price) from t group by 1"),
            ("other/ordered-distinct-keys", "select time, sum(size) from t group by 1"),
        ],
    },
    Subject {
        draw: |rows| Draw::new(rows).h2o(),
        order: None,
        queries: &[
            ("h2o/q1", "select id1, sum(v1) from t group by 1"),
            ("h2o/q2", "select id1, id2, sum(v1) from t group by 1, 2"),
            ("h2o/q3", "select id3, sum(v1), avg(v3) from t group by 1"),
            ("h2o/q4", "select id4, avg(v1), avg(v2), avg(v3) from t group by 1"),
            ("h2o/q5", "select id6, sum(v1), sum(v2), sum(v3) from t group by 1"),
            ("h2o/q6", "select id4, id5, median(v3), stddev(v3) from t group by 1, 2"),
            ("h2o/q7", "select id3, max(v1) - min(v2) from t group by 1"),
            ("h2o/q9", "select id2, id4, corr(v1, v2) * corr(v1, v2) from t group by 1, 2"),
            ("h2o/q10", "select id1, id2, id3, id4, id5, id6, sum(v3), count(*) from t group by 1, 2, 3, 4, 5, 6"),
            ("other/distinct", "select distinct id3, id4 from t"),
            ("other/count-distinct", "select id1, count(distinct id6) from t group by 1"),
            ("other/filter", "select id4, sum(v3) filter (where v1 > 2), count(*) filter (where v2 = 1) from t group by 1"),
            ("other/nulls", "select id4, id5, min(gaps), avg(gaps), count(gaps) from t group by 1, 2"),
            ("other/boolean-key", "select v1 > 2, count(*) from t group by 1"),
            ("other/float-keys", "select v3, count(*) from t group by 1"),
            ("other/text-extremes", "select id4, min(id3) from t group by 1"),
        ],
    },
    Subject {
        draw: |rows| Draw::new(rows).by_urls(),
        order: None,
        queries: &[("other/urls", "select k, sum(v) from t group by 1")],
    },
    Subject {
        draw: |rows| Draw::new(rows).shuffled_ticks(1),
        order: None,
        queries: &[("other/shuffled-mean", "select date_bin('1 second', time), avg(price) from t group by 1")],
    },
    Subject {
        draw: |_| Draw::new(5000).h2o(),
        order: None,
        queries: &[("other/5000-rows", "select id1, sum(v1), avg(v3) from t group by 1")],
    },
];

/// Every query with one partition and thread, and with two.
pub fn sql(harness: &mut Harness) {
    let rows = rows(harness);
    for subject in SUBJECTS {
        let mut table = None;
        for (name, query) in subject.queries {
            for (threads, suffix) in THREADS {
                let Some(cell) = harness.cell(format!("sql/{name}/{suffix}")) else { continue };
                let batches = table.get_or_insert_with(|| batches((subject.draw)(rows)));
                let runtime = Builder::new_multi_thread().worker_threads(threads).build();
                let runtime = runtime.expect("threads can be started");
                let sessions = sessions(batches, subject.order, threads);
                let [ours, stock] =
                    sessions.each_ref().map(|own| totals(&run(&runtime, own, query)));
                let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-7 * b.abs();
                cell.check("bucketwise", ours.iter().zip(&stock).all(is_close));

                let (mut best, mut rounds, begun) = ([f64::INFINITY; 2], 0, Instant::now());
                while rounds < RUNS || begun.elapsed().as_secs_f64() < SECONDS {
                    for (best, session) in best.iter_mut().zip(&sessions) {
                        let start = Instant::now();
                        drop(run(&runtime, session, query));
                        *best = best.min(start.elapsed().as_secs_f64() * 1e3);
                    }
                    rounds += 1;
                }
                cell.figure("bucketwise", best[0]);
                cell.figure("datafusion", best[1]);
            }
        }
    }
}

/// As DataFusion reads them from Parquet: strings are views, and each batch has its own buffers.
fn batches(columns: Columns) -> Vec<RecordBatch> {
    let rows = columns[0].1.len();
    let batch = |start: usize| {
        let part = |column: &ArrayRef| {
            let rows = (start..rows.min(start + BATCH_ROWS)).map(|row| row as u32);
            let own = take(column, &UInt32Array::from_iter_values(rows), None);
            let target = if column.data_type().is_string() {
                &DataType::Utf8View
            } else {
                column.data_type()
            };
            own.and_then(|own| cast(&own, target)).expect("the rows exist")
        };
        RecordBatch::try_from_iter_with_nullable(
            columns.iter().map(|(name, all)| (name, part(all), true)),
        )
    };
    (0..rows)
        .step_by(BATCH_ROWS)
        .map(batch)
        .collect::<Result<_, _>>()
        .expect("the columns are equally long")
}

/// Ours, and a stock one that also has `time_bucket`.
fn sessions(batches: &[RecordBatch], order: Option<&str>, threads: usize) -> [SessionContext; 2] {
    let config = SessionConfig::new().with_target_partitions(threads);
    let builder = || SessionStateBuilder::new().with_config(config.clone()).with_default_features();
    [builder().with_bucketwise(), builder()].map(|builder| {
        let session = SessionContext::from(builder.build());
        session.register_udf(time_bucket().as_ref().clone());
        let partitions = batches.chunks(batches.len().div_ceil(threads)).map(<[_]>::to_vec);
        let table =
            MemTable::try_new(batches[0].schema(), partitions.collect()).expect("one schema");
        let orders = order.iter().map(|&name| vec![col(name).sort(true, false)]);
        session
            .register_table("t", Arc::new(table.with_sort_order(orders.collect())))
            .expect("a new name");
        session
    })
}

fn run(runtime: &Runtime, session: &SessionContext, query: &'static str) -> Vec<RecordBatch> {
    let session = session.clone();
    // On a worker, so that no further thread takes part.
    let task = runtime.spawn(async move { session.sql(query).await?.collect().await });
    runtime.block_on(task).expect("no panic").expect("a valid query")
}

/// The rows, and the sum of each column that is numbers or times.
fn totals(batches: &[RecordBatch]) -> Vec<f64> {
    let mut totals = vec![0.0; 1 + batches[0].num_columns()];
    for batch in batches {
        totals[0] += batch.num_rows() as f64;
        let columns = totals[1..].iter_mut().zip(batch.columns());
        for (total, column) in columns.filter(|(_, column)| column.data_type().is_primitive()) {
            let floats = cast(column, &DataType::Float64).expect("a number or a time");
            *total += floats.as_primitive::<Float64Type>().iter().flatten().sum::<f64>();
        }
    }
    totals
}
