//! Kinds of input that break hash tables, at every SIMD level and in every layout.

use std::{assert_matches, num::NonZeroUsize, sync::Arc};

use arrow_array::{types::*, *};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};

use super::every_setting;
use crate::{Error, Floats, Grouper, Keys, Layout, Options, spec::Spec};

fn column(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}

fn grouper(columns: &[ArrayRef], options: Options) -> Grouper {
    Grouper::with_options(
        &columns.iter().map(|array| array.data_type().clone()).collect::<Vec<_>>(),
        options,
    )
    .unwrap()
}

fn consume(grouper: &mut Grouper, columns: &[ArrayRef]) -> Vec<usize> {
    let mut ids = vec![0; columns[0].len()];
    grouper.consume(columns, &mut ids).unwrap();
    ids
}

/// The ids must be `expected` in every setting, wherever the rows are cut in two.
#[track_caller]
fn assert_ids(columns: &[ArrayRef], expected: &[usize]) {
    for options in every_setting() {
        for cut in 0..=expected.len() {
            let mut grouper = grouper(columns, options);
            let mut part = |start, end| {
                consume(
                    &mut grouper,
                    &columns
                        .iter()
                        .map(|array| array.slice(start, end - start))
                        .collect::<Vec<_>>(),
                )
            };
            assert_eq!(
                [part(0, cut), part(cut, expected.len())].concat(),
                expected,
                "cut at {cut}, {options:?}"
            );
        }
    }
}

#[test]
fn nulls_are_one_group_whatever_lies_under_them() {
    let dates = Date32Array::new((0..70).collect(), Some(NullBuffer::new_null(70)));
    assert_ids(&[column(UInt8Array::from(vec![0; 70])), column(dates)], &[0; 70]);
    let hiding_a_three = Int64Array::new(
        vec![0, 3, 3, 1, 3].into(),
        Some(vec![true, true, false, true, true].into()),
    );
    assert_ids(&[column(hiding_a_three)], &[0, 1, 2, 3, 1]);
    assert_ids(
        &[column(Int32Array::from(vec![Some(0), None, Some(0), None, None, Some(0)]))],
        &[0, 1, 0, 1, 1, 0],
    );
    assert_ids(
        &[column(StringArray::from(vec![Some(""), None, Some("\0"), Some(""), None]))],
        &[0, 1, 2, 0, 1],
    );
}

#[test]
fn more_nullable_columns_than_one_null_lane_holds() {
    let columns: Vec<_> = (0..70)
        .map(|at| column(Int8Array::from_iter((0..72).map(|row| (row != at).then_some(0)))))
        .collect();
    for options in every_setting() {
        let mut grouper = grouper(&columns, options);
        assert!(consume(&mut grouper, &columns).into_iter().eq((0..71).chain([70])));
        assert!(
            grouper
                .uniques()
                .unwrap()
                .into_iter()
                .eq(columns.iter().map(|array| array.slice(0, 71)))
        );
    }
}

#[test]
fn the_whole_range_of_a_column_fits() {
    assert_ids(&[column(Int64Array::from(vec![i64::MIN, i64::MAX, i64::MIN, 0]))], &[0, 1, 0, 2]);
    assert_ids(
        &[column(UInt64Array::from(vec![Some(u64::MAX), Some(0), None, Some(1 << 63)]))],
        &[0, 1, 2, 3],
    );
}

#[test]
fn floats_follow_the_mode_at_any_depth() {
    let floats = Float64Array::from(vec![0.0, -0.0, f64::NAN, f64::NAN, -f64::NAN]);
    let lists = ListArray::from_iter_primitive::<Float64Type, _, _>(
        floats.iter().map(|float| Some([float])),
    );
    let shapes = [
        vec![column(floats.clone())],
        vec![column(floats), column(Int8Array::from(vec![1; 5]))],
        vec![column(lists)],
    ];
    let modes = [
        (Floats::MergeZerosAndNans, [0, 0, 1, 1, 1]),
        (Floats::MergeZeros, [0, 0, 1, 1, 2]),
        (Floats::Bits, [0, 1, 2, 2, 3]),
    ];
    for options in every_setting() {
        for (columns, (mode, expected)) in
            shapes.iter().flat_map(|columns| modes.map(|mode| (columns, mode)))
        {
            assert_eq!(consume(&mut grouper(columns, options.floats(mode)), columns), expected);
        }
    }
}

#[test]
fn dictionaries_go_by_value() {
    let dictionary = |keys: Vec<Option<i8>>, values: Vec<Option<&str>>| {
        [column(DictionaryArray::new(Int8Array::from(keys), column(StringArray::from(values))))]
    };
    assert_ids(&dictionary(vec![Some(1), None], vec![Some("a"), None]), &[0, 0]);
    assert_ids(&dictionary(vec![None, None], vec![]), &[0, 0]);
    for options in every_setting() {
        let first =
            dictionary(vec![Some(0), Some(1), Some(2)], vec![Some("a"), Some("b"), Some("a")]);
        let mut grouper = grouper(&first, options);
        assert_eq!(consume(&mut grouper, &first), [0, 1, 0]);
        assert_eq!(
            consume(&mut grouper, &dictionary(vec![Some(0), Some(1)], vec![Some("b"), Some("c")])),
            [1, 2]
        );
        assert_eq!(grouper.uniques().unwrap(), [column(StringArray::from(vec!["a", "b", "c"]))]);
        consume(&mut grouper, &first);
        grouper.emit_first(1).unwrap();
        assert_eq!(consume(&mut grouper, &first), [2, 0, 2]);
    }
}

#[test]
fn strings_of_every_length_may_fill_their_buffer() {
    for options in every_setting() {
        let mut grouper = Grouper::with_options(&[DataType::Utf8], options).unwrap();
        let strings: Vec<_> = (0..=40).map(|len| "x".repeat(len)).collect();
        for (id, string) in strings.iter().enumerate().chain(strings.iter().enumerate()) {
            assert_eq!(consume(&mut grouper, &[column(StringArray::from(vec![&**string]))]), [id]);
        }
        assert_eq!(grouper.uniques().unwrap(), [column(StringArray::from(strings))]);
    }
}

#[test]
fn keys_keep_their_ids_through_every_layout() {
    let keys = |firsts: Vec<i64>, text: &str| {
        [
            column(Int64Array::from(firsts.clone())),
            column(StringArray::from(vec![text; firsts.len()])),
        ]
    };
    let batches = [
        (keys((0..1000).collect(), "a"), Layout::Array),
        (keys((1..=1000).map(|key| key << 30).collect(), "a"), Layout::Word),
        (keys((0..1000).collect(), "a string too long for any word"), Layout::Hashed),
    ];
    let mut grouper = grouper(&batches[0].0, Options::default());
    for (done, (batch, layout)) in batches.iter().enumerate() {
        consume(&mut grouper, batch);
        assert_eq!(grouper.layout(), *layout);
        assert!(
            batches[..=done]
                .iter()
                .flat_map(|(batch, _)| consume(&mut grouper, batch))
                .eq(0..1000 * (done + 1))
        );
    }
}

#[test]
fn strings_past_one_array_come_in_several() {
    let strings = [column(StringArray::from_iter_values((0..21).map(|key| format!("{key:1000}"))))];
    let mut options = Options::default();
    options.switches.array_bytes = 10_200;
    let mut grouper = grouper(&strings, options);
    consume(&mut grouper, &strings);
    assert_matches!(grouper.uniques(), Err(Error::TooLarge));
    let batches = grouper.drain(NonZeroUsize::MAX).map(|batch| batch.unwrap().remove(0));
    assert!(
        batches.eq([(0, 10), (10, 10), (20, 1)].map(|(start, len)| strings[0].slice(start, len)))
    );
}

#[test]
fn no_rows_and_no_columns() {
    assert_eq!(
        Grouper::new(&[DataType::Utf8]).unwrap().uniques().unwrap(),
        [new_empty_array(&DataType::Utf8)]
    );
    let (mut grouper, mut ids) = (Grouper::new(&[]).unwrap(), [9_u32; 3]);
    grouper.consume(Keys::without_columns(3), &mut ids).unwrap();
    assert_eq!((ids, grouper.len()), ([0; 3], 1));
}

#[test]
fn nesting_stops_at_the_limit() {
    let nested = |levels| {
        (0..levels).fold(DataType::Int8, |inner, _| {
            DataType::List(Arc::new(Field::new_list_field(inner, true)))
        })
    };
    let mut grouper = Grouper::new(&[nested(64)]).unwrap();
    assert_eq!(consume(&mut grouper, &[new_null_array(&nested(64), 2)]), [0, 0]);
    assert_matches!(Grouper::new(&[nested(65)]), Err(Error::TooDeep { .. }));
}

#[test]
fn a_unions_nulls_are_one_key() {
    let fields = [
        (0, Arc::new(Field::new("a", DataType::Int8, true))),
        (1, Arc::new(Field::new("b", DataType::Utf8, true))),
    ];
    let children = vec![
        column(Int8Array::from(vec![None, None, Some(1), Some(1)])),
        column(StringArray::from(vec![None, None, None, Some("1")])),
    ];
    let union =
        UnionArray::try_new(fields.into_iter().collect(), vec![0, 1, 0, 1].into(), None, children);
    assert_ids(&[column(union.unwrap())], &[0, 0, 1, 2]);
    let empty = DataType::Union(arrow_schema::UnionFields::empty(), arrow_schema::UnionMode::Dense);
    assert!(Grouper::new(&[empty]).is_err());
}

#[test]
fn a_refused_key_does_not_stand_in_the_way_of_others() {
    let keys = |keys: Vec<i64>| [column(Int64Array::from(keys))];
    let first = keys((0..20_000).map(|key| key * 2).collect());
    let mut grouper = grouper(&first, Options::default());
    consume(&mut grouper, &first);
    let no_more = Options::default().max_bytes(grouper.memory_usage());
    grouper.spec = Spec::new(&[DataType::Int64], no_more).unwrap();
    assert_matches!(grouper.populate(&keys(vec![i64::MAX])), Err(Error::OutOfMemory { .. }));
    assert_eq!(consume(&mut grouper, &keys(vec![1])), [20_000]);
}

#[test]
fn reserved_memory_serves_the_first_keys() {
    let keys = [column(UInt64Array::from_iter_values((0..1000).map(|key| key << 40)))];
    let mut measured = grouper(&keys, Options::default());
    measured.reserve(100_000).unwrap();
    let mut grouper = grouper(&keys, Options::default().max_bytes(measured.memory_usage()));
    grouper.reserve(100_000).unwrap();
    assert!(consume(&mut grouper, &keys).into_iter().eq(0..1000));
}

#[test]
fn maps_go_by_their_entries_in_order() {
    use arrow_array::builder::{Float64Builder, MapBuilder, StringBuilder};
    let maps = |rows: &[Option<&[(&str, f64)]>]| -> [ArrayRef; 1] {
        let mut maps = MapBuilder::new(None, StringBuilder::new(), Float64Builder::new());
        for row in rows {
            for &(name, value) in row.unwrap_or_default() {
                maps.keys().append_value(name);
                maps.values().append_value(value);
            }
            maps.append(row.is_some()).unwrap();
        }
        [Arc::new(maps.finish())]
    };
    let (ab, ba) = ([("a", 0.0), ("b", 1.0)], [("b", 1.0), ("a", 0.0)]);
    let keys = maps(&[Some(&ab), None, Some(&[]), Some(&[("a", -0.0), ("b", 1.0)]), Some(&ba)]);
    let (mut grouper, mut ids) =
        (Grouper::new(&[keys[0].data_type().clone()]).unwrap(), [0_u32; 5]);
    grouper.consume(&keys, &mut ids).unwrap();
    assert_eq!(ids, [0, 1, 2, 0, 3]);
    assert_eq!(grouper.uniques().unwrap(), maps(&[Some(&ab), None, Some(&[]), Some(&ba)]));
}

#[test]
fn short_strings_of_any_lengths_come_back_in_every_layout() {
    use rand::RngExt;
    let rng = &mut testkit::rng(1);
    for (options, longest) in every_setting().into_iter().zip([0, 7, 8, 12, 13, 15, 16].repeat(9)) {
        let mut text =
            |_| (0..rng.random_range(0..=longest)).map(|_| rng.random_range('a'..='c')).collect();
        let texts: Vec<String> = (0..300).map(&mut text).collect();
        let layouts: [ArrayRef; 3] = [
            Arc::new(StringArray::from_iter_values(&texts)),
            Arc::new(LargeStringArray::from_iter_values(&texts)),
            Arc::new(StringViewArray::from_iter_values(&texts)),
        ];
        for keys in layouts.map(|array| [array.slice(3, 297)]) {
            let mut grouper =
                Grouper::with_options(&[keys[0].data_type().clone()], options).unwrap();
            let mut ids = vec![0_u32; 297];
            grouper.consume(&keys, &mut ids).unwrap();
            let uniques = grouper.uniques().unwrap().remove(0);
            let distinct: std::collections::HashSet<_> = texts[3..].iter().collect();
            assert_eq!(uniques.len(), distinct.len());
            assert_eq!(
                &arrow_select::take::take(&uniques, &UInt32Array::from(ids), None).unwrap(),
                &keys[0]
            );
        }
    }
}

#[test]
fn keys_that_share_their_low_half_differ_however_the_range_widens() {
    // Enough for a front to be due.
    const REPEATS: usize = 9;
    for options in every_setting() {
        let mut grouper = Grouper::with_options(&[DataType::Int64], options).unwrap();
        let mut keys = Vec::new();
        // They close in on both ends of 32 bits, and then pass them.
        for reach in (0..32).map(|step| (1_i64 << 31) - (1 << (31 - step)) + 9).chain([1 << 33]) {
            keys.extend([reach, -reach]);
            let ids = consume(&mut grouper, &[column(Int64Array::from(keys.repeat(REPEATS)))]);
            assert_eq!(ids, Vec::from_iter(0..keys.len()).repeat(REPEATS));
            let twins = keys.iter().map(|key| key + (1 << 40));
            let found = grouper.contains(&[column(Int64Array::from_iter_values(twins))]).unwrap();
            assert_eq!(found.count_set_bits(), 0);
        }
    }
}
