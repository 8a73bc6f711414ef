//! Inputs that other engines have got wrong, from `data/time-cases.json`.
//!
//! Times there are integers in `unit` since the UTC epoch. A null `clock` means that both agree.

mod common;

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch};
use arrow_cast::cast;
use arrow_schema::{DataType, TimeUnit};
use bucketwise::{Agg, Moment, Origin, Resample};
use serde_json::Value;

fn items<'a>(case: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> {
    case[name].as_array().unwrap().iter()
}

fn numbers(case: &Value, name: &str) -> ArrayRef {
    match items(case, name).all(Value::is_i64) {
        true => Arc::new(Int64Array::from_iter(items(case, name).map(Value::as_i64))),
        false => Arc::new(Float64Array::from_iter(
            items(case, name)
                .map(|item| item.as_f64().or(item.as_str().map(|text| text.parse().unwrap()))),
        )),
    }
}

fn times(case: &Value, name: &str) -> ArrayRef {
    let unit = match case["unit"].as_str().unwrap() {
        "s" => TimeUnit::Second,
        "us" => TimeUnit::Microsecond,
        "ns" => TimeUnit::Nanosecond,
        other => panic!("no case is in {other}"),
    };
    cast(&numbers(case, name), &DataType::Timestamp(unit, case["tz"].as_str().map(Into::into)))
        .unwrap()
}

fn request(case: &Value) -> Resample {
    let text = |name: &str| case[name].as_str().unwrap();
    let moment = |name: &str| case[name].as_i64().map(Moment::Ticks);
    let request = Resample::every(text("rule").parse().unwrap())
        .closed(text("closed").parse().unwrap())
        .label(text("label").parse().unwrap())
        .origin(moment("origin").map_or_else(|| text("origin").parse().unwrap(), Origin::At))
        .agg(Agg::parse("x", text("agg")).unwrap());
    let request = case["offset"]
        .as_str()
        .map(|own| own.parse().unwrap())
        .into_iter()
        .fold(request, Resample::offset);
    moment("end")
        .into_iter()
        .fold(moment("start").into_iter().fold(request, Resample::start), Resample::end)
}

#[test]
fn every_case_has_its_answer_however_it_is_run() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("data/time-cases.json")).unwrap();
    assert_eq!(cases.len(), 23);
    let rng = &mut testkit::rng(1);
    for case in &cases {
        let table = RecordBatch::try_from_iter([
            ("time", times(case, "timestamps")),
            ("x", numbers(case, "values")),
        ])
        .unwrap();
        for clock in case["clock"].as_str().map_or(vec!["wall", "elapsed"], |clock| vec![clock]) {
            let request = request(case).clock(clock.parse().unwrap());
            let mut results = vec![common::merge_somehow(rng, &request, &table).unwrap()];
            results.extend((0..4).map(|_| common::run_somehow(rng, &request, &table).unwrap().0));
            for found in results {
                let expected =
                    cast(&numbers(case, "expected_values"), found.column(1).data_type()).unwrap();
                assert_eq!(
                    found.columns(),
                    [times(case, "expected_labels"), expected],
                    "{}, {clock}",
                    case["name"]
                );
            }
        }
    }
}
