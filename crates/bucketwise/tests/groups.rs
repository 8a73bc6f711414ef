//! Groups by key: values that are hard to get right, memory, and errors.

use std::{num::NonZeroUsize, sync::Arc};

use allocation_counter::measure;
use arrow_array::{cast::AsArray, types::Float64Type, *};
use bucketwise::{Fill, GroupBy, Order, Resample, Tuning};

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn integers(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

fn by(key: &str, agg: &str) -> GroupBy {
    GroupBy::keys([key]).agg(agg.parse().unwrap())
}

fn every(width: &str, agg: &str) -> Resample {
    Resample::every(width.parse().unwrap()).on("time").agg(agg.parse().unwrap())
}

/// What both drivers, and a merge of partitions, give for one group of `values`.
fn of_all(agg: &str, values: &[f64]) -> [f64; 3] {
    let table = batch([
        ("time", integers(values.iter().map(|_| 0))),
        ("x", Arc::new(Float64Array::from(values.to_vec()))),
    ]);
    let parts =
        [table.slice(0, values.len() / 2), table.slice(values.len() / 2, values.len().div_ceil(2))];
    let states = (0..).zip(&parts).flat_map(|(number, part)| {
        by("time", agg).partial(std::slice::from_ref(part), number).unwrap().batches
    });
    let results = [
        every("1", agg).run(&parts),
        by("time", agg).run(&parts),
        by("time", agg).merge(&states.collect::<Vec<_>>()),
    ];
    results
        .map(|result| result.unwrap().batches[0].column(1).as_primitive::<Float64Type>().value(0))
}

#[test]
fn fsum_keeps_small_terms_and_infinities() {
    assert_eq!(of_all("x:fsum", &[1e16, 1.0, 1.0, -1e16]), [2.0; 3]);
    assert_eq!(of_all("x:fsum", &[1.0, 1e100, 1.0, -1e100].repeat(1000)), [2000.0; 3]);
    assert_eq!(of_all("x:fsum", &[1.0, f64::INFINITY, 1.0]), [f64::INFINITY; 3]);
}

#[test]
fn variance_survives_a_large_mean_and_a_leading_outlier() {
    let is_near = |found: [f64; 3], expected: f64| {
        found.iter().all(|found| (found / expected - 1.0).abs() < 1e-11)
    };
    let noise: Vec<_> = (0..100_001).map(|row| 1e9 + f64::from(row % 2) / 1024.0).collect();
    assert!(is_near(
        of_all("x:var", &noise),
        50_000.0 * 50_001.0 / (100_001.0 * 100_000.0) / 1024.0 / 1024.0
    ));
    let outlier = [&[1e12][..], &[0.0; 99_999]].concat();
    assert!(is_near(of_all("x:var", &outlier), 1e24 / 1e5));
}

#[test]
fn quantiles_interpolate_without_overflowing() {
    assert_eq!(of_all("x:quantile(0.75)", &[4.0, 1.0, 2.0]), [3.0; 3]);
    assert_eq!(of_all("x:median", &[f64::MAX, f64::MIN]), [0.0; 3]);
    assert_eq!(of_all("x:quantile(1)", &[1.0, f64::INFINITY]), [f64::INFINITY; 3]);
}

#[test]
fn keys_may_be_absent_and_change_type() {
    let (narrow, wide) =
        (Arc::new(Int8Array::from(vec![1, 2])), Arc::new(UInt8Array::from(vec![200, 1])));
    let batches = [
        batch([("k", narrow), ("x", integers([1, 2]))]),
        batch([("x", integers([4]))]),
        batch([("x", integers([8, 16])), ("k", wide)]),
    ];
    let result = by("k", "x:sum").run(&batches).unwrap().concat().unwrap();
    assert_eq!(&*result["k"], &Int16Array::from(vec![Some(1), Some(2), None, Some(200)]));
    assert_eq!(&result["x_sum"], &integers([17, 2, 4, 8]));
}

#[test]
fn the_time_of_an_extreme_is_in_the_zone_of_the_labels() {
    let table = batch([
        ("time", Arc::new(TimestampSecondArray::from(vec![1, 2, 3]))),
        ("x", integers([5, 9, 9])),
    ]);
    let result = every("1d", "at=x:argmax")
        .tz("+02:00".parse().unwrap())
        .run(&[table])
        .unwrap()
        .concat()
        .unwrap();
    assert_eq!(&*result["at"], &TimestampSecondArray::from(vec![2]).with_timezone("+02:00"));
}

#[test]
fn a_streams_memory_follows_its_groups_and_not_its_rows() {
    const ROWS: i64 = 1000;
    let (one, tuning) = (NonZeroUsize::MIN, Tuning { cached_groups: 2000, ..Tuning::default() });
    let rows = |first: i64, time: fn(i64) -> i64| {
        let (all, names) =
            (first..first + ROWS, (first..first + ROWS).map(|row| format!("n{row}")));
        batch([
            ("time", integers(all.clone().map(time))),
            ("k", integers(all)),
            ("name", Arc::new(StringArray::from_iter_values(names))),
        ])
    };
    let peak = |request: &Resample, time: fn(i64) -> i64, batches: i64| {
        let mut stream =
            request.clone().threads(one).tuning(tuning).stream(&[rows(0, time).schema()]).unwrap();
        let push = |number| {
            stream.push(&rows(number * ROWS, time)).unwrap();
            stream.take().for_each(drop);
        };
        measure(|| (0..batches).for_each(push)).bytes_max
    };
    let cases: [(_, fn(_) -> _); 4] = [
        // Every key is new, so those of finished buckets must be forgotten.
        (every("100", "name:last").by("k").order(Order::Sorted), |row| row),
        (
            every("100", "name:n_unique")
                .by("k")
                .period("500".parse().unwrap())
                .order(Order::Sorted),
            |row| row,
        ),
        (every("100", "name:last").fill(Fill::Previous).order(Order::Sorted), |row| row * 150),
        (every("100", "name:last"), |row| row * 7919 % 5000),
    ];
    for (request, time) in cases {
        let short = peak(&request, time, 50);
        assert!(peak(&request, time, 400) <= short + short / 4, "{request:?}");
    }
}

#[test]
fn errors_name_their_cause() {
    let names = Arc::new(StringArray::from(vec!["a\n", "a\n"]));
    let table = batch([("time", integers([0, 1])), ("k", names), ("x", integers([i64::MAX, 1]))]);
    let floats = batch([("x", Arc::new(Float64Array::from(vec![1.0])))]);
    let one = std::slice::from_ref(&table);
    let errors = [
        by("k", "x:sum").run(one).map(drop),
        every("10", "x:sum").by("k").run(one).map(drop),
        by("K", "x:min").run(one).map(drop),
        by("k", "k=x:min").run(one).map(drop),
        by("k", "x:argmin").run(one).map(drop),
        by("k", "x:wmean(k)").run(one).map(drop),
        by("k", "x:wmean(tmie)").run(one).map(drop),
        by("k", "x:fsum").run(one).map(drop),
        by("x", "k:count").run(&[table.clone(), floats]).map(drop),
        "x:wmean".parse::<bucketwise::Agg>().map(drop),
        "x:quantile".parse::<bucketwise::Agg>().map(drop),
    ];
    insta::assert_snapshot!(errors.map(|error| error.unwrap_err().to_string()).join("\n"));
}

#[test]
fn the_variance_of_large_integers_is_exact() {
    let table = batch([
        ("time", integers([0, 0])),
        ("x", integers([1, 3].map(|x| 1_700_000_000_000_000_000 + x))),
    ]);
    let one = std::slice::from_ref(&table);
    for result in [every("1", "x:var").run(one), by("time", "x:var").run(one)] {
        assert_eq!(&*result.unwrap().batches[0]["x_var"], &Float64Array::from(vec![2.0]));
    }
}

#[test]
fn distinct_values_of_an_open_bucket_cost_in_proportion_to_their_number() {
    let allocated = |batches: i64| {
        let rows = |number: i64| {
            batch([("time", integers([0; 100])), ("x", integers(number * 100..(number + 1) * 100))])
        };
        let mut stream = every("1", "x:n_unique").stream(&[rows(0).schema()]).unwrap();
        measure(|| (0..batches).for_each(|number| stream.push(&rows(number)).unwrap())).bytes_total
    };
    assert!(allocated(800) < 6 * allocated(200));
}
