//! Every function, type and SIMD level against a naive model, through updates and merges.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray, UInt32Array};
use arrow_schema::DataType;
use grouped_agg::{Aggregator, Error, Function, Nan, Options, Plan, Values};
use proptest::prelude::*;
use rand::{RngExt, rngs::SmallRng, seq::SliceRandom};
use testkit::{arrays, model, pick};

/// Ids that are uniform, in runs, or mostly of one group.
fn random_ids(rng: &mut SmallRng, rows: usize, groups: u32) -> Vec<u32> {
    let (repeats, hot, mut id) = (pick(rng, &[0.0, 0.99]), pick(rng, &[0.0, 0.8]), 0);
    let mut next = |_| {
        id = if rng.random_bool(repeats) { id } else { rng.random_range(0..groups) };
        if rng.random_bool(hot) { groups / 2 } else { id }
    };
    (0..rows).map(&mut next).collect()
}

struct Column {
    array: ArrayRef,
    partner: ArrayRef,
    functions: Vec<Function>,
    plan: Plan,
}

fn random_column(rng: &mut SmallRng, times: &ArrayRef, options: Options) -> Column {
    let data_type =
        &pick(rng, &[&arrays::value_types()[..], &[DataType::Float64, DataType::Int32]].concat());
    let is_weighted = arrays::weighs_exactly(data_type) && rng.random_ratio(1, 5);
    let partner = if is_weighted { arrays::weights(rng, times.len()) } else { times.clone() };
    let plan = |functions: &[Function]| {
        Plan::with_partner(data_type, Some(partner.data_type()), functions, options)
    };
    let applies = |function: &Function| {
        (*function == Function::WMean) == is_weighted && plan(&[*function]).is_ok()
    };
    let functions: Vec<_> = Function::ALL
        .iter()
        .copied()
        .filter(|function| applies(function) && rng.random())
        .collect();
    Column {
        array: arrays::random(rng, data_type, times.len()),
        plan: plan(&functions).unwrap(),
        partner,
        functions,
    }
}

/// Gives stretches of the rows, in any order, to several aggregators, and merges their stored states.
fn aggregate(rng: &mut SmallRng, columns: &[Column], ids: &[u32], groups: u32) -> Aggregator {
    let simd = pick(rng, &testkit::simd_levels());
    let mut aggregators = [(); 3].map(|()| {
        Aggregator::new(columns.iter().map(|column| column.plan.clone())).with_simd(simd)
    });
    let mut stretches = testkit::cut(rng, ids.len());
    stretches.shuffle(rng);
    for rows in stretches {
        let slices = columns.iter().map(|Column { array, partner, .. }| {
            let picks = UInt32Array::from_iter_values(rows.start as u32..rows.end as u32);
            let array = if rng.random_ratio(1, 5) {
                arrays::dictionary(&picks, array)
            } else {
                array.slice(rows.start, rows.len())
            };
            (
                Some(array).filter(|array| array.logical_null_count() < array.len()),
                partner.slice(rows.start, rows.len()),
            )
        });
        let slices: Vec<_> = slices.collect();
        let values: Vec<_> = slices
            .iter()
            .map(|(array, partner)| Values { array: array.as_ref(), partner: Some(partner) })
            .collect();
        let (aggregator, ids) = (&mut aggregators[rng.random_range(0..3)], &ids[rows.clone()]);
        aggregator.resize(ids.iter().max().map_or(0, |&id| id as usize + 1)).unwrap();
        aggregator.update(&values, ids, rows.start as u64).unwrap();
    }
    let [mut total, others @ ..] = aggregators;
    total.resize(groups as usize).unwrap();
    for other in others {
        let ids: Vec<_> = (0..other.groups() as u32).rev().collect();
        let reloaded = columns.iter().zip(other.states(&ids).unwrap()).map(|(column, states)| {
            let plan = column.plan.clone().stamped();
            plan.load(&plan.store(&states, ids.len()).unwrap()).unwrap()
        });
        total.merge(&reloaded.collect::<Vec<_>>(), &ids).unwrap();
    }
    total
}

proptest! {
    #![proptest_config(testkit::config(300))]

    #[test]
    fn every_function_of_every_type(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let (rows, groups) = (testkit::row_count(rng, 4096), pick(rng, &[1, 3, 50, 3000, 20_000]));
        let ids = random_ids(rng, rows, groups);
        let ticks: Vec<i64> = (0..rows).map(|_| pick(rng, &[i64::MIN, -1, 0, 7, i64::MAX])).collect();
        let rules = model::Rules { min_count: pick(rng, &[1, 1, 0, 3]), skips_nan: rng.random() };
        let nan = if rules.skips_nan { Nan::Skip } else { Nan::Propagate };
        let options = Options { min_count: rules.min_count, nan, ..Options::default() };
        let times: ArrayRef = Arc::new(Int64Array::from(ticks.clone()));
        let columns: Vec<_> = (0..pick(rng, &[1, 2, 12])).map(|_| random_column(rng, &times, options)).collect();

        let mut aggregator = aggregate(rng, &columns, &ids, groups);
        let dropped = pick(rng, &[0, groups / 2]);
        aggregator.discard(dropped as usize).unwrap();
        let found = aggregator.finish(&(0..groups - dropped).collect::<Vec<_>>());

        let (mut members, mut order) = (vec![Vec::new(); groups as usize], (0..rows).collect::<Vec<_>>());
        order.sort_by_key(|&row| ticks[row]);
        order.into_iter().for_each(|row| members[ids[row] as usize].push(row));
        let expected = columns.iter().flat_map(|column| column.functions.iter().map(|function| {
            let name = function.to_string();
            let outputs = model::aggregate_beside(&column.array, Some(&column.partner), &members[dropped as usize..], &name, rules)?;
            Ok(outputs.into_iter().map(|output| (output, name.clone(), column.array.data_type())).collect())
        }));
        match (found, expected.collect::<Result<Vec<Vec<_>>, _>>()) {
            (Ok(found), Ok(expected)) => {
                prop_assert_eq!(found.len(), expected.concat().len());
                for (found, (expected, name, input)) in found.iter().zip(expected.concat()) {
                    model::assert_same(found, &expected, model::tolerance(&name, input), &format!("{name} of {input}"));
                }
            }
            (Err(Error::Aggregate(agg_core::Error::Overflow { .. })), Err(model::Overflow)) => {}
            (found, expected) => panic!("{found:?} is not {expected:?}"),
        }
    }
}

fn aggregator_of(data_type: &DataType, functions: &[Function]) -> Aggregator {
    let mut aggregator =
        Aggregator::new([Plan::new(data_type, functions, Options::default()).unwrap()]);
    aggregator.resize(1).unwrap();
    aggregator
}

#[test]
fn picked_strings_do_not_keep_their_input_alive() {
    let mut aggregator = aggregator_of(&DataType::Utf8, &[Function::First, Function::Max]);
    let batch = |number: u64| {
        StringArray::from_iter_values((0..1000).map(|row| format!("{number:02}.{row:03}")))
    };
    let first = batch(0);
    for (number, strings) in (0..).zip([first.clone()].into_iter().chain((1..40).map(batch))) {
        aggregator
            .update(&[(&(Arc::new(strings) as ArrayRef)).into()], &[0; 1000], number * 1000)
            .unwrap();
    }
    assert_eq!(first.values().strong_count(), 1);
    let results = aggregator.finish(&[0]).unwrap();
    assert_eq!(
        [&*results[0], &*results[1]],
        [&StringArray::from(vec!["00.000"]), &StringArray::from(vec!["39.999"])]
    );
}

#[test]
fn a_wrong_call_names_its_cause_and_adds_nothing() {
    let mut aggregator = aggregator_of(&DataType::Int64, &[Function::Count]);
    let (integers, floats): (ArrayRef, ArrayRef) =
        (Arc::new(Int64Array::from(vec![1, 2])), Arc::new(Float64Array::from(vec![1.0, 2.0])));
    let foreign = aggregator_of(&DataType::Int64, &[Function::Sum]).states(&[0]).unwrap();
    let errors = [
        aggregator.update(&[], &[0, 0], 0),
        aggregator.update(&[(&floats).into()], &[0, 0], 0),
        aggregator.update(&[(&integers).into()], &[0], 0),
        aggregator.update(&[(&integers).into()], &[0, 1], 0),
        aggregator.merge(&foreign, &[0]),
        aggregator.resize(usize::MAX),
    ];
    let expected = [
        "there are 0 columns, but 1 were planned",
        "column 0 is Float64, but was planned as Int64; cast it first",
        "column 0 has 2 rows, but there are 1 ids",
        "there is no group 1, only 1 groups; call resize first",
        "the states of column 0 are not from its plan, or not one for each id",
        "could not allocate 18446744073709551615 bytes",
    ];
    assert_eq!(errors.map(|error| error.unwrap_err().to_string()), expected);
    assert_eq!(&*aggregator.finish(&[0]).unwrap()[0], &Int64Array::from(vec![0]));
}

#[test]
fn memory_usage_follows_the_groups_and_the_values_held() {
    let (ids, text): (Vec<u32>, _) = ((0..100_000).collect(), "x".repeat(100));
    let numbers: ArrayRef = Arc::new(Float64Array::from(vec![1.0; ids.len()]));
    let texts: ArrayRef = Arc::new(StringArray::from(vec![&*text; ids.len()]));
    for (values, function, bytes_each) in [
        (&numbers, Function::Sum, 16..17),
        (&numbers, Function::Median, 20..33),
        (&texts, Function::First, 140..150),
    ] {
        let plan = Plan::new(values.data_type(), &[function], Options::default()).unwrap();
        let mut aggregator = Aggregator::new([plan]);
        aggregator.resize(ids.len()).unwrap();
        aggregator.update(&[values.into()], &ids, 0).unwrap();
        let found = aggregator.memory_usage() / ids.len();
        assert!(bytes_each.contains(&found), "{function} takes {found}");
    }
}
