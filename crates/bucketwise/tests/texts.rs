//! No text makes a parser panic, or the request that it is parsed into.

use std::{str::FromStr, sync::Arc};

use bucketwise::{Agg, Resample, arrow_array::*};
use proptest::prelude::*;
use rand::{RngExt, rngs::SmallRng};
use testkit::pick;

const NUMBERS: &[&str] = &[
    "",
    "0",
    "1",
    "1",
    "7",
    "-1",
    "1.5",
    "0.000000001",
    "1e3",
    "99999",
    "2147483647",
    "4294967295",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "170141183460469231731687303715884105727",
];
const UNITS: &[&str] =
    &["", "ns", "s", "min", "h", "d", "w", "mo", "q", "y", "B", "ME", "QE-NOV", "W-FRI", "YS"];
const DAYS: &[&str] =
    &["2024-02-29", "0000-01-01", "9999-12-31", "-009999-01-01", "1677-09-21", "2262-04-11"];
const CLOCKS: &[&str] =
    &["", "T00:00", " 23:59:60.999999999", "T02:30+25:59", "T00:00Z", "T12:00[UTC]"];
const ZONES: &[&str] = &["UTC", "+25:59", "-00:01", "Pacific/Apia", "America/Sao_Paulo"];
const FUNCTIONS: &[&str] =
    &["sum", "twmean", "ohlc", "quantile(1)", "quantile(NaN)", "wmean(v)", "argmax"];
const NOISE: &[&str] = &["(", ")", ":", "=", ",", "-", " ", ".", "é", "\u{1F552}", "\0", "µs"];

/// One of each of the `parts`, now and then with a stray or a missing character.
fn parsed<T: FromStr>(rng: &mut SmallRng, parts: &[&[&str]]) -> Option<T> {
    let mut text: Vec<_> =
        parts.iter().flat_map(|part| pick(rng, part).chars()).map(String::from).collect();
    while rng.random_ratio(1, 5) {
        let at = rng.random_range(0..=text.len());
        let end = text.len().min(at + rng.random_range(0..2));
        text.splice(at..end, rng.random::<bool>().then(|| pick(rng, NOISE).to_owned()));
    }
    text.concat().parse().ok()
}

fn request(rng: &mut SmallRng) -> Option<Resample> {
    let (length, time): (&[_], &[_]) = (&[NUMBERS, UNITS], &[DAYS, CLOCKS]);
    let rule = pick(
        rng,
        &[length, length, &[NUMBERS, UNITS, NUMBERS, UNITS], &[DAYS, &[","], DAYS, CLOCKS]],
    );
    let agg: Agg = parsed(rng, &[&["v:", "x=v:"], FUNCTIONS])?;
    let mut request = Resample::every(parsed(rng, rule)?).on("time").agg(agg).max_rows(1000);
    while rng.random_ratio(2, 3) {
        let moment = pick(rng, &[length, time, time]);
        request = match rng.random_range(0..9) {
            0 => request.offset(parsed(rng, &[NUMBERS, UNITS])?),
            1 => request.period(parsed(rng, length)?),
            2 => request.origin(parsed(rng, moment)?),
            3 => request.origin(parsed(rng, &[&["start", "end", "start_day", "end_day"]])?),
            4 => request.start(parsed(rng, moment)?),
            5 => request.end(parsed(rng, moment)?),
            6 => request.tz(parsed(rng, &[ZONES])?),
            7 => request.holiday(parsed(rng, time)?),
            _ => request
                .fill(parsed(rng, &[&["null", "previous", "linear", "constant(1)", "1e999"]])?),
        };
    }
    Some(request)
}

proptest! {
    #![proptest_config(testkit::config(3000))]

    #[test]
    fn any_text_gives_a_bounded_result_or_a_message(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let ticks = [(); 3].map(|()| pick(rng, &[i64::MIN, -1, 0, 1_700_000_000, 1 << 60, i64::MAX])).to_vec();
        let times: ArrayRef = match rng.random_range(0..5) {
            0 => Arc::new(TimestampSecondArray::from(ticks).with_timezone("Europe/Paris")),
            1 => Arc::new(TimestampNanosecondArray::from(ticks)),
            2 => Arc::new(Date32Array::from_iter_values(ticks.iter().map(|&tick| (tick >> 32) as i32))),
            3 => Arc::new(DurationMillisecondArray::from(ticks)),
            _ => Arc::new(Int64Array::from(ticks)),
        };
        let rows = RecordBatch::try_from_iter([("time", times), ("v", Arc::new(Float64Array::from(vec![1.0; 3])))]);
        match request(rng).map(|request| request.run(&[rows.unwrap()])) {
            Some(Ok(result)) => prop_assert!(result.batches.iter().map(RecordBatch::num_rows).sum::<usize>() <= 1003),
            Some(Err(error)) => prop_assert!(!error.to_string().is_empty()),
            None => {}
        }
    }
}
