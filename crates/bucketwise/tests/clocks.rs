//! Calendars and clock changes, by example.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, TimestampSecondArray, cast::AsArray, types::*};
use bucketwise::{Agg, Clock, Function, Origin, Resample, TimeText};

fn every(rule: &str) -> Resample {
    Resample::every(rule.parse().unwrap()).agg(Agg::new("time", Function::Size))
}

/// Each bucket as `LABEL xROWS`.
fn buckets(request: Resample, zone: &str, times: &[&str]) -> Vec<String> {
    let seconds = times.iter().map(|time| time.parse::<jiff::Timestamp>().unwrap().as_second());
    let times: ArrayRef =
        Arc::new(TimestampSecondArray::from_iter_values(seconds).with_timezone(zone));
    let result = request
        .run(&[RecordBatch::try_from_iter([("time", times)]).unwrap()])
        .unwrap()
        .concat()
        .unwrap();
    let writer = TimeText::new(result["time"].data_type()).unwrap().unwrap();
    let labels = result["time"].as_primitive::<TimestampSecondType>().values();
    let describe = |(&label, rows)| {
        let mut text = String::new();
        writer.write(label, &mut text);
        format!("{text} x{rows}")
    };
    labels
        .iter()
        .zip(result["time_size"].as_primitive::<Int64Type>().values())
        .map(describe)
        .collect()
}

#[test]
fn a_day_without_a_midnight_starts_at_the_transition() {
    let times = ["2018-11-03T23:30-03", "2018-11-04T01:00-02", "2018-11-04T23:30-02"];
    let expected = ["2018-11-03T00:00:00-03:00 x1", "2018-11-04T01:00:00-02:00 x2"];
    assert_eq!(buckets(every("1d"), "America/Sao_Paulo", &times), expected);
}

#[test]
fn a_day_with_two_midnights_is_one_bucket() {
    let times = ["2023-11-05T00:30-04", "2023-11-05T00:30-05", "2023-11-05T23:59-05"];
    assert_eq!(buckets(every("1d"), "America/Havana", &times), ["2023-11-05T00:00:00-04:00 x3"]);
}

#[test]
fn a_skipped_date_has_no_bucket() {
    let times = ["2011-12-29T23:59-10", "2011-12-31T00:00+14"];
    let expected = ["2011-12-29T00:00:00-10:00 x1", "2011-12-31T00:00:00+14:00 x1"];
    assert_eq!(buckets(every("1d"), "Pacific/Apia", &times), expected);
}

#[test]
fn the_repeated_hour_is_two_buckets() {
    let times = ["2023-11-05T01:30-05", "2023-11-05T01:30-06"];
    let expected = ["2023-11-05T01:00:00-05:00 x1", "2023-11-05T01:00:00-06:00 x1"];
    assert_eq!(buckets(every("1h"), "America/Chicago", &times), expected);
}

#[test]
fn the_two_clocks_part_at_a_transition() {
    let times = ["2023-03-26T00:30+01", "2023-03-27T00:30+02"];
    let run = |rule, clock| {
        buckets(every(rule).origin(Origin::StartDay).clock(clock), "Europe/Amsterdam", &times)
    };
    let days = ["2023-03-26T00:00:00+01:00 x1", "2023-03-27T00:00:00+02:00 x1"];
    assert_eq!(run("24h", Clock::Wall), days);
    assert_eq!(run("1d", Clock::Elapsed), days);
    assert_eq!(run("24h", Clock::Elapsed), ["2023-03-26T00:00:00+01:00 x2"]);
    assert_eq!(run("2h", Clock::Wall)[1], "2023-03-27T00:00:00+02:00 x1");
    assert_eq!(run("2h", Clock::Elapsed)[1], "2023-03-26T23:00:00+02:00 x1");
}

#[test]
fn offsets_are_right_long_before_and_after_today() {
    let times = ["1880-01-01T12:00Z", "2100-07-01T04:30Z"];
    let expected = ["1880-01-01T00:00:00-04:56:02 x1", "2100-07-01T00:00:00-04:00 x1"];
    assert_eq!(buckets(every("1d"), "America/New_York", &times), expected);
}
