//! The rules for types, limits and bad input, by example.

use std::sync::Arc;

use arrow_array::{cast::AsArray, types::*, *};
use arrow_buffer::i256;
use arrow_schema::DataType;
use sorted_agg::{
    Aggregator, Chunk, Error, Function, Offsets, Options, Overflow, Plan, Seam, aggregate,
};

fn whole(
    array: impl Array + 'static,
    function: Function,
    options: Options,
) -> Result<ArrayRef, Error> {
    let array: ArrayRef = Arc::new(array);
    Ok(aggregate(array.data_type(), [&array], &[0, array.len()], &[function], options)?.remove(0))
}

#[test]
fn each_function_takes_the_documented_types() {
    let line = |data_type: &DataType| {
        let takes = |function: &&Function| {
            Aggregator::new(data_type, &[**function], Options::default()).is_ok()
        };
        let names: Vec<_> =
            Function::ALL.iter().filter(takes).map(|function| function.name()).collect();
        format!("{data_type}: {}\n", names.join(" "))
    };
    insta::assert_snapshot!(testkit::arrays::value_types().iter().map(line).collect::<String>());
}

#[test]
fn only_the_final_sum_has_to_fit() {
    let there_and_back = Int64Array::from(vec![i64::MAX, i64::MAX, 5, -i64::MAX, -i64::MAX]);
    assert_eq!(
        &*whole(there_and_back, Function::Sum, Options::default()).unwrap(),
        &Int64Array::from(vec![5])
    );

    let most = i256::from_string(&"9".repeat(76)).unwrap();
    let decimals =
        |values: Vec<i256>| Decimal256Array::from(values).with_precision_and_scale(76, 0).unwrap();
    let there_and_back = decimals([vec![most; 12], vec![-most; 11]].concat());
    assert_eq!(
        &*whole(there_and_back, Function::Sum, Options::default()).unwrap(),
        &decimals(vec![most])
    );
    assert!(whole(decimals(vec![most; 12]), Function::Sum, Options::default()).is_err());
}

#[test]
fn sums_wrap_on_request() {
    let options = Options { overflow: Overflow::Wrap, ..Options::default() };
    let sum = whole(Int64Array::from(vec![i64::MAX, 1]), Function::Sum, options).unwrap();
    assert_eq!(&*sum, &Int64Array::from(vec![i64::MIN]));
}

#[test]
fn long_float_sums_stay_accurate() {
    let sum =
        whole(Float64Array::from(vec![0.1; 4_000_000]), Function::Sum, Options::default()).unwrap();
    assert!((sum.as_primitive::<Float64Type>().value(0) / 400_000.0 - 1.0).abs() < 2e-15);
}

#[test]
fn absent_rows_cost_nothing() {
    let rows = 1 << 50;
    let functions = [Function::Size, Function::Count, Function::Mean];
    let results = aggregate(
        &DataType::Float64,
        [Chunk::absent(rows)],
        &[0, rows],
        &functions,
        Options::default(),
    )
    .unwrap();
    assert_eq!(&*results[0], &Int64Array::from(vec![1 << 50]));
    assert_eq!(&*results[1], &Int64Array::from(vec![0]));
    assert_eq!(&*results[2], &Float64Array::from(vec![None]));
}

#[test]
fn both_kinds_of_dictionary_null_are_skipped() {
    let values = Arc::new(StringArray::from(vec![Some("a"), None]));
    let array =
        DictionaryArray::new(Int8Array::from(vec![Some(1), None, Some(0), Some(1)]), values);
    assert_eq!(
        &*whole(array.clone(), Function::Count, Options::default()).unwrap(),
        &Int64Array::from(vec![1])
    );
    assert_eq!(
        &*whole(array, Function::Last, Options::default()).unwrap(),
        &StringArray::from(vec!["a"])
    );
}

#[test]
fn a_sliced_run_array_starts_mid_run() {
    let runs =
        RunArray::try_new(&Int16Array::from(vec![3, 5, 9]), &Int32Array::from(vec![1, 10, 100]))
            .unwrap();
    assert_eq!(
        &*whole(runs.slice(4, 3), Function::Sum, Options::default()).unwrap(),
        &Int64Array::from(vec![210])
    );
}

#[test]
fn errors_name_their_cause() {
    let array: ArrayRef = Arc::new(Int64Array::from(vec![1, i64::MAX, 1]));
    let sum = |data_type, offsets: &[usize]| {
        aggregate(&data_type, [&array], offsets, &[Function::Sum], Options::default())
            .unwrap_err()
            .to_string()
    };
    let messages = [
        sum(DataType::Int64, &[0, 2, 1]),
        sum(DataType::Int64, &[0, 4]),
        sum(DataType::Int32, &[0, 1]),
        sum(DataType::Utf8, &[0, 1]),
        sum(DataType::Int64, &[0, 1, 3]),
        "maen".parse::<Function>().unwrap_err().to_string(),
        "quantile(2)".parse::<Function>().unwrap_err().to_string(),
        Aggregator::new(&DataType::Int64, &[Function::WMean], Options::default())
            .unwrap_err()
            .to_string(),
        "mode".parse::<Function>().unwrap_err().to_string(),
    ];
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn raw_floats_keep_the_bits_that_a_plain_loop_gives() {
    let nan = f64::from_bits(f64::NAN.to_bits() | 5);
    let values: ArrayRef = Arc::new(Float64Array::from(vec![-0.0, 1.0, nan, 2.0, -nan]));
    let functions = [Function::Sum, Function::Min, Function::Max];
    let plan = Plan::new(&DataType::Float64, &functions, Options::default()).unwrap();
    let mut aggregator = Aggregator::of_plan(plan.with_raw_floats());
    aggregator
        .update(&[(&values).into()], Offsets::new(&[0, 1, 3, 5]).unwrap(), Seam::Cut)
        .unwrap();
    assert!(aggregator.memory_usage() >= size_of::<Aggregator>() + 3 * 32);

    let expected = [[0.0, nan, -nan], [-0.0, 1.0, -nan], [-0.0, nan, 2.0]];
    for (found, expected) in aggregator.take(3).unwrap().iter().zip(expected) {
        let bits = found.as_primitive::<Float64Type>().values().iter().map(|value| value.to_bits());
        assert_eq!(bits.collect::<Vec<_>>(), expected.map(f64::to_bits));
    }
}
