//! Merging primitives, and the common types of columns.

use agg_core::{
    Function, Options, Plan, SimdLevel, Sums, common_type,
    primitive::{Extent, Primitive, WideSum},
};
use arrow_array::{Float64Array, Int64Array};
use arrow_buffer::i256;
use arrow_schema::{DataType::*, TimeUnit};
use proptest::prelude::*;

fn merged<P: Primitive>(parts: impl IntoIterator<Item = P>) -> P {
    let mut total = P::EMPTY;
    parts.into_iter().for_each(|part| total.merge(part));
    total
}

proptest! {
    #![proptest_config(testkit::config(200))]

    #[test]
    fn any_tree_of_merges_gives_one_answer(keys: Vec<i64>, step in 1..9_usize) {
        let extent = merged(keys.chunks(step).rev().map(|keys| merged(keys.iter().copied().map(Extent::of))));
        prop_assert_eq!(extent.low, keys.iter().copied().min().unwrap_or(i64::MAX));
        prop_assert_eq!(extent.high, keys.iter().copied().max().unwrap_or(i64::MIN));

        // Each key stands for the top 64 of 256 bits, so the sum wraps as that of the keys would.
        let wide = |&key: &i64| WideSum::of(i256::from(key) << 192_u8);
        let sum = merged(keys.chunks(step).rev().map(|keys| merged(keys.iter().map(wide))));
        let exact = (sum.low >> 192_u8).as_i128() + (i128::from(sum.wraps) << 64);
        prop_assert_eq!(exact, keys.iter().copied().map(i128::from).sum::<i128>());
    }
}

#[test]
fn states_can_be_updated_by_group_id() {
    let plan = Plan::new(&Int64, &[Function::Sum, Function::Mean], Options::default()).unwrap();
    let mut states = plan.new_states();
    states.resize(3);
    let (Some(counts), Some(Sums::Integer(sums))) = (&mut states.counts, &mut states.sums) else {
        panic!("a sum and a mean share one count and one sum");
    };
    for (group, value) in
        [(2, i64::MAX), (0, 1), (2, i64::MAX), (2, -i64::MAX), (0, 2), (2, -i64::MAX)]
    {
        counts[group].merge(1);
        sums[group].merge(value.into());
    }
    let results = plan.finish(SimdLevel::new(), &states, 3).unwrap();
    assert_eq!(&*results[0], &Int64Array::from(vec![Some(3), None, Some(0)]));
    assert_eq!(&*results[1], &Float64Array::from(vec![Some(1.5), None, Some(0.0)]));
}

#[test]
fn types_promote_as_documented() {
    let stamp = |unit, zone: Option<&str>| Timestamp(unit, zone.map(Into::into));
    let (seconds, micros) = (TimeUnit::Second, TimeUnit::Microsecond);
    let cases = [
        (Int8, UInt8, Some(Int16)),
        (Int32, UInt32, Some(Int64)),
        (Int32, UInt8, Some(Int32)),
        (UInt8, UInt64, Some(UInt64)),
        (Int16, Float32, Some(Float32)),
        (Int32, Float32, Some(Float64)),
        (Float32, Float64, Some(Float64)),
        (Null, Utf8, Some(Utf8)),
        (Dictionary(Box::new(Int8), Box::new(Utf8)), LargeUtf8, Some(LargeUtf8)),
        (Decimal128(10, 2), Decimal64(8, 4), Some(Decimal128(12, 4))),
        (Decimal128(38, 20), Int64, Some(Decimal256(40, 20))),
        (
            stamp(seconds, Some("+01:00")),
            stamp(micros, Some("+01:00")),
            Some(stamp(micros, Some("+01:00"))),
        ),
        (stamp(seconds, Some("UTC")), stamp(seconds, None), None),
        (Int8, UInt64, None),
        (Boolean, Int8, None),
        (Utf8, Float64, None),
    ];
    for (a, b, expected) in cases {
        assert_eq!(common_type(&a, &b).ok(), expected, "{a} and {b}");
        assert_eq!(common_type(&b, &a).ok(), expected, "{b} and {a}");
    }
}
