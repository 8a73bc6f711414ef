//! `distinct`, `is_in` and `join` over record batches.

use std::{assert_matches, num::NonZeroUsize, sync::Arc};

use arrow_array::{cast::AsArray, types::Int64Type, *};
use bucketwise::{How, Join, NullPolicy, distinct, is_in};
use proptest::prelude::*;
use rand::RngExt;

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))
        .unwrap()
}

fn integers(values: impl Into<Int64Array>) -> ArrayRef {
    Arc::new(values.into())
}

fn values(batches: &[RecordBatch], name: &str) -> Vec<Option<i64>> {
    batches.iter().flat_map(|batch| batch[name].as_primitive::<Int64Type>()).collect()
}

/// A table of `key` and the row's number as `row`, cut at random.
fn table(rng: &mut rand::rngs::SmallRng, keys: &[Option<i64>]) -> Vec<RecordBatch> {
    let whole = batch([
        ("key", integers(keys.to_vec())),
        ("row", integers(Vec::from_iter(0..keys.len() as i64))),
    ]);
    testkit::cut(rng, keys.len())
        .into_iter()
        .map(|rows| whole.slice(rows.start, rows.len()))
        .collect()
}

proptest! {
    #![proptest_config(testkit::config(100))]

    #[test]
    fn all_three_agree_with_nested_loops(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let [left, right] = [1500, 1500].map(|most| {
            let (rows, keys) = (testkit::row_count(rng, most), testkit::pick(rng, &[30, 3000]));
            (0..rows).map(|_| rng.random_ratio(9, 10).then(|| rng.random_range(0..keys))).collect::<Vec<_>>()
        });
        let (lefts, rights) = (table(rng, &left), table(rng, &right));
        let rows = |test: &dyn Fn(usize) -> bool| (0..left.len()).filter(|&row| test(row)).map(|row| Some(row as i64)).collect::<Vec<_>>();
        prop_assert_eq!(values(&distinct(&lefts, Some(&["key"])).unwrap(), "row"), rows(&|row| !left[..row].contains(&left[row])));

        let chunks = |batches: &[RecordBatch]| batches.iter().map(|batch| batch["key"].clone()).collect::<Vec<_>>();
        let found = is_in(&chunks(&lefts), &chunks(&rights), NullPolicy::Match).unwrap();
        prop_assert!(found.iter().flatten().eq(left.iter().map(|key| Some(right.contains(key)))));

        let join = |how| Join::on(["key"]).how(how).run(&lefts, &rights).unwrap();
        let matches = |row: usize| (0..right.len()).filter(|&other| left[row].is_some() && left[row] == right[other]).collect::<Vec<_>>();
        prop_assert_eq!(values(&join(How::Semi), "row"), rows(&|row| !matches(row).is_empty()));
        prop_assert_eq!(values(&join(How::Anti), "row"), rows(&|row| matches(row).is_empty()));
        for how in [How::Inner, How::Left] {
            let mut expected = Vec::new();
            for row in 0..left.len() {
                expected.extend(matches(row).into_iter().map(|other| (Some(row as i64), Some(other as i64))));
                expected.extend((how == How::Left && matches(row).is_empty()).then_some((Some(row as i64), None)));
            }
            let joined = join(how);
            prop_assert_eq!((values(&joined, "row"), values(&joined, "row_right")), expected.into_iter().unzip());
        }
    }
}

#[test]
fn threads_keep_the_left_order() {
    let left = [batch([("key", integers(Vec::from_iter((0..300_000).rev())))])];
    let right = [batch([("key", integers(Vec::from_iter((0..100_000).map(|key| key * 3))))])];
    let joined =
        Join::on(["key"]).threads(NonZeroUsize::new(3).unwrap()).run(&left, &right).unwrap();
    assert!(values(&joined, "key").into_iter().eq((0..100_000).rev().map(|key| Some(key * 3))));
}

#[test]
fn keys_meet_across_types_and_encodings() {
    let names: DictionaryArray<types::Int8Type> = ["a", "b", "a"].into_iter().collect();
    let left =
        [batch([("id", Arc::new(Int8Array::from(vec![1, 1, 2]))), ("name", Arc::new(names))])];
    let right = [batch([
        ("name", Arc::new(StringViewArray::from(vec!["a", "a"]))),
        ("id", Arc::new(UInt32Array::from(vec![2, 1]))),
        ("x", integers(vec![20, 10])),
    ])];
    let joined = Join::on(["id", "name"]).how(How::Left).run(&left, &right).unwrap();
    assert_eq!(values(&joined, "x"), [Some(10), None, Some(20)]);
    assert_eq!(joined[0].columns()[..2], *left[0].columns());
}

#[test]
fn distinct_takes_whole_rows_of_uneven_batches() {
    let batches = [
        batch([("a", Arc::new(Int32Array::from(vec![1, 2, 1])))]),
        batch([("b", integers(vec![None, Some(7)])), ("a", integers(vec![2, 2]))]),
    ];
    let rows = distinct(&batches, None).unwrap();
    assert_eq!(
        [values(&rows, "a"), values(&rows, "b")],
        [[Some(1), Some(2), Some(2)], [None, None, Some(7)]]
    );
    assert_eq!(values(&distinct(&batches, Some(&[])).unwrap(), "a"), [Some(1)]);
}

#[test]
fn list_keys_lose_no_digits_either() {
    let integers = ListArray::from_iter_primitive::<Int64Type, _, _>([Some([Some((1 << 53) + 1)])]);
    let floats =
        ListArray::from_iter_primitive::<types::Float64Type, _, _>([Some([Some(2_f64.powi(53))])]);
    let outcome = is_in(&[Arc::new(integers)], &[Arc::new(floats)], NullPolicy::Match);
    assert_matches!(outcome, Err(bucketwise::Error::LossyKey { .. }));
}

#[test]
fn errors_name_their_cause() {
    let many = [batch([("key", integers(vec![1; 100_000]))])];
    let floats = [batch([("key", Arc::new(Float64Array::from(vec![1.0])))])];
    let clashing = [batch([
        ("key", integers(vec![1])),
        ("x", integers(vec![1])),
        ("x_right", integers(vec![1])),
    ])];
    let join = Join::on(["key"]);
    let errors = [
        join.run(&many, &many).unwrap_err(),
        join.run(&many, &floats).unwrap_err(),
        join.run(&clashing, &clashing).unwrap_err(),
        Join::on(["kye"]).run(&many, &many).unwrap_err(),
        Join::on([""; 0]).run(&many, &many).unwrap_err(),
        distinct(&[many[0].clone(), floats[0].clone()], None).unwrap_err(),
        is_in(&[integers(vec![1])], &[Arc::new(StringArray::from(vec!["1"]))], NullPolicy::Match)
            .unwrap_err(),
        "outer".parse::<How>().unwrap_err(),
    ];
    insta::assert_snapshot!(errors.iter().map(|error| format!("{error}\n")).collect::<String>());
}

#[test]
fn a_join_cuts_its_result_where_dictionaries_would_overflow() {
    use arrow_array::{DictionaryArray, Int64Array, StringArray, cast::AsArray, types::Int8Type};
    let keys =
        |keys: std::ops::Range<i64>| Arc::new(Int64Array::from_iter_values(keys)) as ArrayRef;
    let right = [0, 100].map(|first| {
        let names =
            StringArray::from_iter_values((first..first + 100).map(|key| format!("n{key}")));
        let names = DictionaryArray::<Int8Type>::new((0..100).collect(), Arc::new(names));
        RecordBatch::try_from_iter([("k", keys(first..first + 100)), ("name", Arc::new(names))])
            .unwrap()
    });
    let left = [RecordBatch::try_from_iter([("k", keys(0..200))]).unwrap()];
    let mut names = Vec::new();
    for batch in Join::on(["k"]).run(&left, &right).unwrap() {
        let plain = arrow_cast::cast(&batch["name"], &arrow_schema::DataType::Utf8).unwrap();
        names.extend(plain.as_string::<i32>().iter().flatten().map(str::to_owned));
    }
    assert_eq!(names, (0..200).map(|key| format!("n{key}")).collect::<Vec<_>>());
}
