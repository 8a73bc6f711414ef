//! Sets and joins against nested loops, and the errors.

use std::{num::NonZeroUsize, sync::Arc};

use arrow_array::{ArrayRef, BooleanArray, Int64Array, StringArray, UInt64Array};
use arrow_schema::DataType;
use hash_grouper::{
    Floats, Grouper, Groupings, JoinKind, JoinTable, KeySet, Keys, NullPolicy, Options,
};
use proptest::prelude::*;

type Key = Option<i64>;

fn column(keys: &[Key]) -> [ArrayRef; 1] {
    [Arc::new(Int64Array::from(keys.to_vec()))]
}

fn keys() -> impl Strategy<Value = Vec<Key>> {
    prop::collection::vec(prop::option::weighted(0.9, 0..8_i64), 0..12)
}

fn bits(keys: &[Key], test: impl Fn(Key) -> Option<bool>) -> BooleanArray {
    keys.iter().map(|&key| test(key)).collect()
}

/// SQL's `key IN (set)`: the three-valued OR of the comparisons.
fn sql_in(key: Key, set: &[Key]) -> Option<bool> {
    let comparisons: Vec<_> = set.iter().map(|other| Some(key? == (*other)?)).collect();
    if comparisons.contains(&Some(true)) {
        Some(true)
    } else {
        comparisons.iter().try_fold(false, |_, known| *known)
    }
}

proptest! {
    #![proptest_config(testkit::config(500))]

    #[test]
    fn membership_follows_the_null_policy(values in keys(), set in keys()) {
        let table = KeySet::new(&[DataType::Int64], set.chunks(5).map(column), Options::default()).unwrap();
        let is_in = |policy| table.is_in(&column(&values), policy).unwrap();
        prop_assert_eq!(is_in(NullPolicy::Match), bits(&values, |key| Some(set.contains(&key))));
        prop_assert_eq!(is_in(NullPolicy::Skip), bits(&values, |key| Some(key.is_some() && set.contains(&key))));
        prop_assert_eq!(is_in(NullPolicy::EmitNull), bits(&values, |key| key.map(|_| set.contains(&key))));
        prop_assert_eq!(is_in(NullPolicy::Sql), bits(&values, |key| sql_in(key, &set)));
        for policy in [NullPolicy::Match, NullPolicy::Skip, NullPolicy::EmitNull, NullPolicy::Sql] {
            let place = |key: &Key| set.iter().position(|other| other == key && (key.is_some() || policy == NullPolicy::Match));
            let expected: UInt64Array = values.iter().map(|key| place(key).map(|at| at as u64)).collect();
            prop_assert_eq!(table.index_in(&column(&values), policy).unwrap(), expected);
        }
    }

    #[test]
    fn joins_agree_with_nested_loops(left in keys(), right in keys(), step in 1..9_usize) {
        let table = JoinTable::new(&[DataType::Int64], right.chunks(5).map(column), Options::default()).unwrap();
        let (keys, has_match) = (column(&left), |key: Key| key.is_some() && right.contains(&key));
        prop_assert_eq!(table.semi(&keys).unwrap(), bits(&left, |key| Some(has_match(key))));
        prop_assert_eq!(table.anti(&keys).unwrap(), bits(&left, |key| Some(!has_match(key))));
        prop_assert_eq!(table.null_aware_anti(&keys).unwrap(), bits(&left, |key| Some(sql_in(key, &right) == Some(false))));
        for kind in [JoinKind::Inner, JoinKind::Left] {
            let mut expected = Vec::new();
            for (row, &key) in (0..).zip(&left) {
                expected.extend((0..).zip(&right).filter(|(_, other)| key.is_some() && **other == key).map(|(at, _)| (row, Some(at))));
                expected.extend((kind == JoinKind::Left && !has_match(key)).then_some((row, None)));
            }
            let (mut matches, mut found) = (table.matches(&keys, kind).unwrap(), Vec::new());
            while let Some(pairs) = matches.next_batch(NonZeroUsize::new(step).unwrap()) {
                prop_assert!(pairs.left.len() <= step);
                found.extend(pairs.left.values().iter().copied().zip(&pairs.right));
                prop_assert_eq!(matches.remaining(), expected.len() - found.len());
            }
            prop_assert_eq!(found, expected);
        }
    }
}

#[test]
fn not_in_is_not_an_anti_join() {
    let table =
        JoinTable::new(&[DataType::Int64], [column(&[Some(1), None])], Options::default()).unwrap();
    let left = column(&[Some(1), Some(4), None]);
    assert_eq!(table.null_aware_anti(&left).unwrap(), vec![false; 3].into());
    assert_eq!(table.anti(&left).unwrap(), vec![false, true, true].into());
}

#[test]
fn groupings_list_each_groups_rows() {
    let groupings = Groupings::new(&[1_u32, 0, 1, 3, 0], 4).unwrap();
    assert_eq!(
        (groupings.offsets(), groupings.rows()),
        (&[0, 2, 4, 4, 5][..], &[1, 4, 0, 2, 3][..])
    );
}

#[test]
fn errors_name_their_cause() {
    let (keys, text): (_, ArrayRef) =
        (column(&[Some(1), Some(2)]), Arc::new(StringArray::from(vec!["a"])));
    let with = |options| Grouper::with_options(&[DataType::Int64], options).unwrap();
    let (mut grouper, pair) = (with(Options::default()), [DataType::Int64, DataType::Utf8]);
    let set =
        KeySet::new(&pair, [[keys[0].slice(0, 1), text.clone()]], Options::default()).unwrap();
    let errors = [
        grouper.populate(&[keys[0].clone(), text.clone()]).unwrap_err(),
        grouper.populate(std::slice::from_ref(&text)).unwrap_err(),
        set.keys().contains(&[keys[0].clone(), text.clone()]).unwrap_err(),
        grouper.consume(&keys, &mut [0_u32; 3]).unwrap_err(),
        grouper.populate(Keys::new(&keys).select(&[2])).unwrap_err(),
        grouper.populate(Keys::new(&keys).with_hashes(&[0, 0])).unwrap_err(),
        grouper.reserve(usize::MAX).unwrap_err(),
        grouper.emit_first(1).unwrap_err(),
        grouper.merge(&with(Options::default().floats(Floats::Bits))).unwrap_err(),
        with(Options::default().max_groups(1)).populate(&keys).unwrap_err(),
        with(Options::default().max_bytes(1 << 20)).reserve(1 << 20).unwrap_err(),
        set.is_in(&[keys[0].slice(0, 1), text], NullPolicy::Sql).unwrap_err(),
        Groupings::new(&[2_usize], 2).unwrap_err(),
    ];
    assert!(grouper.is_empty());
    insta::assert_snapshot!(errors.iter().map(|error| format!("{error}\n")).collect::<String>());
}
