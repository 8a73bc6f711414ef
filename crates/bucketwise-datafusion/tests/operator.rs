//! Which operator runs, when it gives its groups, and what it does with memory.

mod common;

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use common::{Sessions, run};
use datafusion::{
    arrow::{
        array::{ArrayRef, Int64Array, RecordBatch, TimestampSecondArray},
        datatypes::SchemaRef,
    },
    catalog::streaming::StreamingTable,
    execution::{
        SendableRecordBatchStream, TaskContext,
        memory_pool::{GreedyMemoryPool, MemoryPool},
    },
    functions_aggregate::min_max::max_udaf,
    physical_plan::{stream::RecordBatchStreamAdapter, streaming::PartitionStream},
    prelude::{SessionConfig, col},
};
use futures::{StreamExt, stream};

/// A row a second from `start`, with `groups` scattered values of `k`.
fn rows(start: i64, len: i64, groups: i64) -> RecordBatch {
    let seconds = || start..start + len;
    let keys = seconds().map(|row| (row % groups).wrapping_mul(0x2545_f491_4f6c_dd1d));
    RecordBatch::try_from_iter([
        ("time", Arc::new(TimestampSecondArray::from_iter_values(seconds())) as ArrayRef),
        ("k", Arc::new(Int64Array::from_iter_values(keys))),
        ("v", Arc::new(Int64Array::from_iter_values(seconds()))),
    ])
    .unwrap()
}

/// With the table `t` in time order, in as many partitions as are asked for.
fn sessions(partitions: usize, len: i64, groups: i64, limit: Option<usize>) -> Sessions {
    let config = SessionConfig::new().with_target_partitions(partitions).with_batch_size(1024);
    let pool = || limit.map(|bytes| Arc::new(GreedyMemoryPool::new(bytes)) as Arc<dyn MemoryPool>);
    let sessions = Sessions::with_pools(config, pool);
    let parts = (0..partitions as i64).map(|part| vec![rows(part * len, len, groups)]);
    sessions.register("t", parts.collect(), vec![vec![col("time").sort(true, false)]]);
    sessions
}

#[tokio::test]
async fn explain_names_the_operator_and_its_method() {
    let sessions = sessions(1, 5000, 7, None);
    for (query, expected) in [
        ("select k, sum(v) from t group by 1", "BucketwiseExec: method=hash, mode=Single"),
        ("select distinct k from t", "method=hash"),
        ("select time, sum(v) from t group by 1", "method=runs"),
        ("select date_bin('1 minute', time), sum(v) from t group by 1", "method=buckets"),
        ("select date_bin('1 month', time), sum(v) from t group by 1", "method=buckets"),
        (
            "select time_bucket('1d', time, 'Asia/Kolkata'), avg(v) from t group by 1",
            "method=buckets",
        ),
        ("select date_bin('1 minute', time), k, sum(v) from t group by 1, 2", "method=hash"),
        ("select sum(v) from t", "AggregateExec"),
        ("select k, sum(v) from t group by rollup(k)", "AggregateExec"),
        ("select k, max(v) from t group by 1 order by 2 desc limit 2", "AggregateExec"),
        ("select distinct arrow_cast(v % 9, 'Dictionary(Int8, Int64)') from t", "AggregateExec"),
        ("select distinct make_array(k) from t", "AggregateExec"),
    ] {
        let plan = sessions.agreed(query).await.explain();
        assert!(plan.contains(expected), "{query}\n{plan}");
    }
}

#[tokio::test]
async fn explain_analyze_has_the_usual_metrics() {
    let sessions = sessions(2, 5000, 7, None);
    let plan =
        run(&sessions.ours, "explain analyze select k, sum(v) from t group by 1").await.unwrap();
    let partial = plan.rows[0][1].lines().find(|line| line.contains("mode=Partial")).unwrap();
    for metric in [
        "output_rows=14",
        "elapsed_compute=",
        "handed_over=0",
        "output_rows_skew=",
        "reduction_factor=",
    ] {
        assert!(partial.contains(metric), "{partial}");
    }
}

#[tokio::test]
async fn a_function_is_known_by_its_type_and_not_its_name() {
    let sessions = sessions(2, 100, 1, None);
    sessions.ours.register_udaf(max_udaf().as_ref().clone().with_aliases(["sum"]));
    let answer = run(&sessions.ours, "select sum(v) from t group by k").await.unwrap();
    assert!(answer.is_ours());
    assert_eq!(answer.rows, [["199"]]);
}

#[tokio::test]
async fn a_partial_stage_gives_up_on_distinct_keys() {
    let sessions = sessions(2, 120_000, i64::MAX, None);
    let answer = sessions
        .agreed("select count(*), sum(n) from (select k, sum(v) n from t group by 1)")
        .await;
    assert_eq!(answer.handed_over(), [0, 2]);
    let skipped = answer.nodes()[1].metrics().unwrap().sum_by_name("skipped_aggregation_rows");
    assert!(skipped.unwrap().as_usize() > 30_000);
}

#[tokio::test]
async fn under_a_limit_datafusion_takes_over_what_may_grow() {
    let by_key = "select count(*), sum(n) from (select k, sum(v) n from t group by 1)";
    let by_time = "select date_bin('1 minute', time), sum(v) from t group by 1";
    for (partitions, groups, limit, query, handed_over) in [
        (2, 10, 64 << 20, by_key, &[2, 0][..]),
        (2, 150_000, 64 << 20, by_key, &[2, 2]),
        (2, 60_000, 2 << 20, by_key, &[2, 2]),
        (1, 10, 32 << 20, by_key, &[1]),
        (1, 10, 32 << 20, by_time, &[0]),
        (1, 10, 1 << 20, by_time, &[1]),
    ] {
        let sessions = sessions(partitions, 160_000, groups, Some(limit));
        let never_skip =
            "set datafusion.execution.skip_partial_aggregation_probe_ratio_threshold = 1";
        run(&sessions.ours, never_skip).await.unwrap();
        assert_eq!(sessions.agreed(query).await.handed_over(), handed_over, "{groups} {limit}");
        assert_eq!(sessions.ours.runtime_env().memory_pool.reserved(), 0);
    }
}

#[tokio::test]
async fn the_pool_knows_of_the_groups() {
    let sessions = sessions(1, 50_000, i64::MAX, None);
    let query = sessions.ours.sql("select k, sum(v), min(v) from t group by 1").await.unwrap();
    let (mut output, pool) =
        (query.execute_stream().await.unwrap(), &sessions.ours.runtime_env().memory_pool);
    output.next().await.unwrap().unwrap();
    // A key, a count, a sum and two extremes for each, and the index.
    assert!((40..200).contains(&(pool.reserved() / 50_000)), "{}", pool.reserved());
    drop(output);
    assert_eq!(pool.reserved(), 0);
}

/// Batches of 100 seconds, without end.
#[derive(Debug)]
struct Feed {
    schema: SchemaRef,
    batches: Arc<AtomicUsize>,
}

impl PartitionStream for Feed {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let batches = self.batches.clone();
        let next = move || Ok(rows(100 * batches.fetch_add(1, Ordering::Relaxed) as i64, 100, 3));
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), stream::repeat_with(next)))
    }
}

#[tokio::test]
async fn a_bucket_is_given_as_soon_as_a_later_one_begins() {
    for (keys, groups) in [("", 1), (", k", 3)] {
        let (session, schema) = (sessions(1, 1, 1, None).ours, rows(0, 1, 1).schema());
        let feed = Arc::new(Feed { schema: schema.clone(), batches: Arc::default() });
        let table = StreamingTable::try_new(schema, vec![feed.clone()]).unwrap();
        let table =
            table.with_infinite_table(true).with_sort_order(vec![col("time").sort(true, false)]);
        session.register_table("feed", Arc::new(table)).unwrap();

        let query = format!(
            "select time_bucket('5min', time), median(v), count(*) from feed group by 1{keys}"
        );
        let mut output = session.sql(&query).await.unwrap().execute_stream().await.unwrap();
        for batches in [4, 7] {
            assert_eq!(output.next().await.unwrap().unwrap().num_rows(), groups);
            assert_eq!(feed.batches.load(Ordering::Relaxed), batches);
        }
    }
}

#[tokio::test]
async fn times_at_the_ends_of_the_range_give_what_date_bin_gives() {
    let sessions = sessions(1, 1, 1, None);
    let ends = [vec![i64::MIN, 0], vec![0, i64::MAX], vec![-5 << 40, 0, 5 << 40]];
    for (number, seconds) in ends.into_iter().enumerate() {
        let times: ArrayRef = Arc::new(TimestampSecondArray::from(seconds));
        let table = vec![vec![RecordBatch::try_from_iter([("time", times)]).unwrap()]];
        sessions.register(&format!("t{number}"), table, vec![vec![col("time").sort(true, false)]]);
        for stride in ["7 seconds", "1 month"] {
            let query = format!(
                "select arrow_cast(bin, 'Int64'), n from \
                 (select date_bin(interval '{stride}', time) bin, count(*) n from t{number} group by 1)"
            );
            let outcome = async |session| {
                run(session, &query)
                    .await
                    .map(|answer| answer.rows)
                    .map_err(|error| error.to_string())
            };
            assert_eq!(outcome(&sessions.ours).await, outcome(&sessions.stock).await, "{query}");
        }
    }
}

#[tokio::test]
async fn ties_in_time_are_settled_as_datafusion_does() {
    let sessions = sessions(1, 1, 1, None);
    let times: ArrayRef =
        Arc::new(TimestampSecondArray::from_iter_values((0..5000).map(|row| row / 7)));
    let table = RecordBatch::try_from_iter([("time", times), ("v", rows(0, 5000, 1)["v"].clone())]);
    sessions.register(
        "ties",
        vec![vec![table.unwrap()]],
        vec![vec![col("time").sort(true, false)]],
    );
    for order in ["", "order by time", "order by time desc", "order by time, v % 3"] {
        let picks = format!("first_value(v {order}), last_value(v {order})");
        let query =
            format!("select date_bin(interval '10 seconds', time), {picks} from ties group by 1");
        assert!(sessions.agreed(&query).await.explain().contains("method=buckets"));
    }
}

#[tokio::test]
async fn an_argument_fails_on_any_row_and_not_only_the_one_picked() {
    let query = "select time_bucket('1min', time), first_value(1 / (v - 30) order by time) from t group by 1";
    let error = run(&sessions(1, 100, 1, None).ours, query).await.err().unwrap();
    assert!(error.to_string().contains("Divide by zero"), "{error}");
}

#[tokio::test]
async fn the_input_lets_go_of_its_memory_before_groups_are_given() {
    let session = sessions(1, 50_000, i64::MAX, None).ours;
    let query =
        session.sql("select a.v % 9, count(*) from t a join t b on a.k = b.k group by 1").await;
    let mut output = query.unwrap().execute_stream().await.unwrap();
    output.next().await.unwrap().unwrap();
    assert!(session.runtime_env().memory_pool.reserved() < 100_000);
}
