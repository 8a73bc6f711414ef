//! Seeded random queries, on random tables and settings, give DataFusion's own answers.

mod common;

use std::sync::Arc;

use common::{Sessions, block_on, run};
use datafusion::{
    arrow::{
        array::*,
        compute::{SortColumn, SortOptions, cast, lexsort_to_indices, take_record_batch},
        datatypes::{DataType, TimeUnit},
    },
    execution::memory_pool::{FairSpillPool, GreedyMemoryPool, MemoryConsumer, MemoryPool},
    prelude::{SessionConfig, col},
};
use proptest::prelude::*;
use rand::{RngExt, rngs::SmallRng};
use testkit::pick;

const KEYS: &[&str] = &[
    "k",
    "k % 3",
    "arrow_cast(k % 100, 'Int8')",
    "arrow_cast(abs(k), 'UInt32')",
    "k > 2",
    "big",
    "arrow_cast(k, 'Decimal128(20, 2)')",
    "arrow_cast(k, 'Decimal256(50, 0)')",
    "odd",
    "arrow_cast(odd, 'Float32')",
    "text",
    "arrow_cast(text, 'Utf8')",
    "arrow_cast(text, 'LargeUtf8')",
    "arrow_cast(text, 'BinaryView')",
    "arrow_cast(arrow_cast(text, 'Utf8'), 'Dictionary(Int32, Utf8)')",
    "arrow_cast(k, 'Dictionary(Int64, Int64)')",
    "cast(time as date)",
    "time",
    "make_array(k)",
    "struct(k, text)",
    "interval '1 day' * k",
];

const BUCKETS: &[&str] = &[
    "date_bin(interval '1 second', time)",
    "date_bin(interval '7 minutes', time)",
    "date_bin(interval '1500 milliseconds', time)",
    "date_bin(interval '1 day', time)",
    "date_bin(interval '7 days', time, timestamp '2001-02-03 04:05:06')",
    "date_bin(interval '1 hour', time, timestamp '2001-02-03 04:05:06.0000007')",
    "date_bin(interval '1 month', time)",
    "date_bin(interval '5 months', time, timestamp '2000-01-31 12:00:00')",
    "date_bin(interval '1 year', time, timestamp '1960-02-29')",
    "time_bucket(interval '1 hour', time)",
    "time_bucket('1d', time, 'America/Havana')",
    "time_bucket(interval '1 week', time, interval '6 hours')",
    "time_bucket('ME', time)",
    "time_bucket('B', time, 'Asia/Tokyo')",
];

/// None depends on the order in which partitions meet. `x` is exact in any order of additions.
const AGGREGATES: &[&str] = &[
    "count(*)",
    "count(x)",
    "count(text)",
    "count(null)",
    "count(distinct k)",
    "sum(k)",
    "sum(big)",
    "sum(x)",
    "sum(x * 0)",
    "sum(arrow_cast(abs(k), 'UInt16'))",
    "sum(arrow_cast(x, 'Float32'))",
    "sum(arrow_cast(k, 'Decimal128(20, 2)'))",
    "sum(arrow_cast(big, 'Duration(Second)')) is null",
    "sum(x / 0) filter (where x != 0)",
    "sum(case when k = 1 then x * 1e308 * 1e308 * sign(x) end) > 0",
    "sum(100 / k) filter (where k != 0)",
    "count(*) filter (where x > 0)",
    "avg(x)",
    "avg(k)",
    "avg(arrow_cast(k, 'Int32'))",
    "avg(arrow_cast(k, 'Decimal128(20, 2)'))",
    "min(odd)",
    "max(odd)",
    "max(arrow_cast(odd, 'Float32'))",
    "min(big)",
    "max(k)",
    "min(k > 1)",
    "min(time)",
    "max(time)",
    "min(text)",
    "max(x)",
    "median(x)",
    "bit_xor(big)",
    "bool_or(x > 3)",
    "round(var_pop(x), 3) >= 0",
    "first_value(x order by time, row)",
    "last_value(text order by time, row)",
    "first_value(x order by time desc, row)",
    "last_value(x order by time, row) ignore nulls",
    "array_agg(k order by row)",
    "sum(distinct k)",
];

fn table(rng: &mut SmallRng) -> RecordBatch {
    let rows = pick(rng, &[0, 1, 5, 70, 300, 300, 3000, 3000]);
    let (groups, nulls) = (pick(rng, &[1, 4, 50, 100_000]), pick(rng, &[0.0, 0.0, 0.1, 0.9]));
    let mut numbers = |most: i64| -> Int64Array {
        (0..rows)
            .map(|_| (!rng.random_bool(nulls)).then(|| rng.random_range(-most / 2..=most / 2)))
            .collect()
    };
    let odd =
        [0.0, -0.0, f64::NAN, -f64::NAN, f64::from_bits(0x7ffc << 48), f64::INFINITY, -1.5, 2.0];
    let text =
        |k: i64| format!("{}{k}", if k % 3 == 0 { "a text that is not inlined " } else { "" });
    let floats =
        |numbers: Int64Array, of: &dyn Fn(i64) -> f64| -> Float64Array { numbers.unary(of) };
    let mut columns: Vec<(_, ArrayRef)> = vec![
        ("k", Arc::new(numbers(groups))),
        ("big", Arc::new(numbers(i64::MAX))),
        ("x", Arc::new(floats(numbers(100), &|number| number as f64 / 4.0))),
        ("odd", Arc::new(floats(numbers(8), &|number| odd[number.rem_euclid(8) as usize]))),
        (
            "text",
            Arc::new(numbers(groups).iter().map(|k| k.map(text)).collect::<StringViewArray>()),
        ),
        ("row", Arc::new(Int64Array::from_iter_values(0..rows as i64))),
    ];
    let spans = [100, 100_000, 100_000_000, 6_000_000_000].map(&mut numbers);
    let seconds =
        cast(&pick(rng, &spans), &DataType::Timestamp(TimeUnit::Second, Some("UTC".into())));
    let unit = pick(rng, &[TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Nanosecond]);
    let zone = pick(rng, &[None, Some("+05:30".into()), Some("America/New_York".into())]);
    columns.push(("time", cast(&seconds.unwrap(), &DataType::Timestamp(unit, zone)).unwrap()));
    RecordBatch::try_from_iter_with_nullable(
        columns.into_iter().map(|(name, array)| (name, array, true)),
    )
    .unwrap()
}

/// Registers the table `t`, in partitions and perhaps in some order.
fn register(sessions: &Sessions, rng: &mut SmallRng) {
    let whole = table(rng);
    let order: &[&str] =
        pick(rng, &[&[][..], &[], &["time"], &["time"], &["time", "row"], &["k"], &["text", "k"]]);
    let options = SortOptions::new(rng.random_ratio(1, 5), rng.random());
    let sorted = |part: RecordBatch| {
        let column =
            |name: &&str| SortColumn { values: part[*name].clone(), options: Some(options) };
        match lexsort_to_indices(&order.iter().map(column).collect::<Vec<_>>(), None) {
            Ok(rows) => take_record_batch(&part, &rows).unwrap(),
            Err(_) => part,
        }
    };
    let count = rng.random_range(1..=3);
    let partitions = (0..count).map(|number| {
        let [start, end] = [number, number + 1].map(|number| whole.num_rows() * number / count);
        let part = sorted(whole.slice(start, end - start));
        testkit::cut(rng, part.num_rows())
            .into_iter()
            .map(|rows| part.slice(rows.start, rows.len()))
            .collect()
    });
    let exprs = order.iter().map(|name| col(*name).sort(!options.descending, options.nulls_first));
    sessions.register(
        "t",
        partitions.collect(),
        Vec::from_iter((!order.is_empty()).then(|| exprs.collect())),
    );
}

fn query(rng: &mut SmallRng) -> String {
    let mut keys = Vec::from_iter(rng.random_bool(0.5).then(|| pick(rng, BUCKETS)));
    let others = pick(rng, &[0, 0, 1, 2]) + usize::from(keys.is_empty());
    keys.extend((0..others).map(|_| pick(rng, KEYS)));
    let aggregates = (0..rng.random_range(0..5)).map(|_| pick(rng, AGGREGATES));
    let named = keys.iter().copied().chain(aggregates).enumerate();
    let columns: Vec<_> = named.map(|(place, expr)| format!("{expr} as c{place}")).collect();
    let places = (1..=keys.len()).map(|place| place.to_string()).collect::<Vec<_>>().join(", ");
    // With an order to give, the stages keep that of their input.
    let order = if rng.random() { format!("order by {places}") } else { String::new() };
    format!("select {} from t group by {places} {order}", columns.join(", "))
}

fn sessions(rng: &mut SmallRng) -> Sessions {
    let mut config = SessionConfig::new()
        .with_target_partitions(pick(rng, &[1, 1, 2, 5]))
        .with_batch_size(pick(rng, &[7, 64, 1000, 8192]))
        .with_prefer_existing_sort(rng.random());
    let execution = &mut config.options_mut().execution;
    execution.skip_partial_aggregation_probe_rows_threshold = pick(rng, &[10, 100_000]);
    execution.sort_spill_reservation_bytes = 0;
    // Either a tight pool, or a roomy one that a little more makes half full.
    let spare = 1 << rng.random_range(15..22);
    let (limit, taken) = pick(
        rng,
        &[(None, 0), (None, 0), (Some(spare), 0), (Some(1 << 28), (1 << 27) - spare / 16)],
    );
    let is_fair = rng.random();
    Sessions::with_pools(config, || {
        let pool: Arc<dyn MemoryPool> = match is_fair {
            true => Arc::new(FairSpillPool::new(limit?)),
            false => Arc::new(GreedyMemoryPool::new(limit?)),
        };
        let others = MemoryConsumer::new("other queries").register(&pool);
        others.grow(taken);
        std::mem::forget(others);
        Some(pool)
    })
}

fn is_exhausted(error: &impl ToString) -> bool {
    error.to_string().contains("Resources exhausted")
}

proptest! {
    #![proptest_config(testkit::config(150))]

    #[test]
    fn what_finishes_on_stock_gives_the_same_on_ours(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let sessions = sessions(rng);
        register(&sessions, rng);
        let reserved = || sessions.ours.runtime_env().memory_pool.reserved();
        let before = reserved();
        for sql in [(); 4].map(|()| query(rng)) {
            let (stock, ours) = block_on(async { (run(&sessions.stock, &sql).await, run(&sessions.ours, &sql).await) });
            prop_assert_eq!(reserved(), before);
            match (stock, ours) {
                (Ok(stock), Ok(ours)) => {
                    prop_assert_eq!(ours.difference(&stock), None, "{}\n{}", sql, ours.explain());
                }
                (Ok(_), Err(error)) => {
                    prop_assert!(is_exhausted(&error), "{sql}\n{error}");
                    // In a tight pool DataFusion's own operators race for memory, and may lose one
                    // time in a hundred. So only a steady difference is ours.
                    let fails = |session| block_on(run(session, &sql)).is_err();
                    let is_steady = (0..3).all(|_| fails(&sessions.ours))
                        && (0..50).all(|_| !fails(&sessions.stock));
                    prop_assert!(!is_steady, "{sql}\n{error}");
                }
                (Err(error), _) if is_exhausted(&error) => {}
                (Err(error), ours) => {
                    prop_assert_eq!(ours.err().map(|own| own.to_string()), Some(error.to_string()), "{}", sql);
                }
            }
        }
    }
}
