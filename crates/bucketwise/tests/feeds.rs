//! When a stream gives its windows and fills, and what it refuses.

use std::{assert_matches, sync::Arc};

use arrow_array::{cast::AsArray, types::Int64Type, *};
use bucketwise::{Error, Fill, Moment, Order, Resample, ResampleStream};

/// Rows whose `x` is their time.
fn rows(rows: &[(i64, &str)]) -> RecordBatch {
    let times: ArrayRef = Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.0)));
    let keys = Arc::new(StringArray::from_iter_values(rows.iter().map(|row| row.1)));
    RecordBatch::try_from_iter([("time", times.clone()), ("x", times), ("key", keys)]).unwrap()
}

fn tens() -> Resample {
    Resample::every("10".parse().unwrap())
        .on("time")
        .agg("x=x:max".parse().unwrap())
        .order(Order::Sorted)
}

fn open(request: Resample) -> ResampleStream {
    request.stream(&[rows(&[]).schema()]).unwrap()
}

/// What can be taken after `new` rows, as `LABEL:X`.
fn after(stream: &mut ResampleStream, new: &[(i64, &str)]) -> String {
    stream.push(&rows(new)).unwrap();
    taken(stream)
}

fn taken(stream: &mut ResampleStream) -> String {
    let mut cells = Vec::new();
    for batch in stream.take().map(Result::unwrap) {
        let [labels, values] = ["time", "x"].map(|name| batch[name].as_primitive::<Int64Type>());
        let values = values.iter().map(|value| value.map_or("-".to_owned(), |own| own.to_string()));
        cells.extend(
            labels.values().iter().zip(values).map(|(label, value)| format!("{label}:{value}")),
        );
    }
    cells.join(" ")
}

#[test]
fn a_window_is_given_once_it_is_over() {
    let stream = &mut open(tens().period("25".parse().unwrap()));
    assert_eq!(after(stream, &[(1, "a"), (4, "a")]), "");
    assert_eq!(after(stream, &[(15, "a")]), "-20:4 -10:4");
    stream.advance(34).unwrap();
    assert_eq!(taken(stream), "0:15");
    stream.close().unwrap();
    assert_eq!(taken(stream), "10:15");
    assert_matches!(stream.push(&rows(&[])), Err(Error::StreamClosed));
}

#[test]
fn an_idle_feed_is_filled_up_to_its_clock_if_it_has_an_end() {
    let stream = &mut open(tens().by("key").fill(Fill::Previous).end(Moment::Ticks(i64::MAX)));
    assert_eq!(after(stream, &[(1, "a"), (12, "b")]), "0:1");
    stream.advance(35).unwrap();
    assert_eq!(taken(stream), "10:12 10:1 20:1 20:12");
    stream.advance(1 << 60).unwrap();
    assert_matches!(stream.take().next(), Some(Err(Error::TooManyBuckets { .. })));
    assert_matches!(stream.push(&rows(&[])), Err(Error::StreamFailed));
}

#[test]
fn a_key_without_an_end_is_filled_only_if_it_comes_back() {
    let stream = &mut open(tens().by("key").fill(Fill::Null));
    assert_eq!(after(stream, &[(1, "a"), (2, "b"), (22, "b"), (32, "b")]), "0:1 0:2");
    assert_eq!(after(stream, &[(33, "a"), (45, "b")]), "10:- 10:- 20:22 20:- 30:32 30:33");
}

#[test]
fn a_limit_bounds_the_wait_for_the_next_value() {
    let request = tens().fill(Fill::Next).end(Moment::Ticks(1000));
    for (request, expected) in [(request.clone(), "0:1"), (request.fill_limit(2), "0:1 10:- 20:-")]
    {
        let stream = &mut open(request);
        stream.push(&rows(&[(1, "a")])).unwrap();
        stream.advance(50).unwrap();
        assert_eq!(taken(stream), expected);
    }
}

#[test]
fn a_large_fill_is_made_as_it_is_taken() {
    let stream = &mut open(tens().fill(Fill::Previous));
    stream.push(&rows(&[(0, "a"), (20_000_000, "a")])).unwrap();
    stream.close().unwrap();
    let mut count = 0;
    let memory = allocation_counter::measure(|| {
        count = stream.take().map(|batch| batch.unwrap().num_rows()).sum()
    });
    assert_eq!(count, 2_000_001);
    assert!(memory.bytes_max < 1 << 20, "{memory:?}");
}

#[test]
fn the_limit_counts_from_all_rows_if_they_are_known() {
    let request = tens().fill(Fill::Null).max_rows(0);
    let stream = &mut open(request.clone());
    stream.expect_rows(5);
    assert_eq!(after(stream, &[(1, "a"), (31, "a"), (41, "a")]), "0:1 10:- 20:- 30:31");
    let stream = &mut open(request.start(Moment::Ticks(0)).end(Moment::Ticks(60)));
    stream.expect_rows(5);
    assert_matches!(stream.take().next(), Some(Err(Error::TooManyBuckets { rows: 6, .. })));
}

#[test]
fn a_row_between_windows_needs_no_label() {
    let times: ArrayRef = Arc::new(UInt8Array::from(vec![0, 7, 12, 255]));
    let table = [RecordBatch::try_from_iter([("time", times.clone()), ("x", times)]).unwrap()];
    let request = tens().offset("6".parse().unwrap()).period("3".parse().unwrap());
    for (side, label) in [("left", 6), ("right", 9)] {
        let result = request.clone().label(side.parse().unwrap()).run(&table).unwrap();
        assert_eq!(&*result.concat().unwrap()["time"], &UInt8Array::from(vec![label]));
    }
}

#[test]
fn a_constant_is_read_in_the_outputs_type_or_refused() {
    let filled = |values: ArrayRef, text: &str| {
        let table = RecordBatch::try_from_iter([
            ("time", rows(&[(0, ""), (20, "")])["time"].clone()),
            ("x", values),
        ]);
        let result = tens().fill(Fill::Constant(text.into())).run(&[table.unwrap()]).ok()?;
        let number =
            arrow_cast::cast(&result.concat().unwrap()["x"], &arrow_schema::DataType::Int64)
                .unwrap();
        Some(number.as_primitive::<Int64Type>().value(1))
    };
    let zoned = || Arc::new(TimestampSecondArray::from(vec![0, 0]).with_timezone("Europe/Berlin"));
    let cents =
        || Arc::new(Decimal128Array::from(vec![0, 0]).with_precision_and_scale(9, 2).unwrap());
    assert_eq!(filled(zoned(), "1970-01-01T02:00"), Some(3600));
    assert_eq!(filled(zoned(), "1970-01-01T02:00:00.5"), None);
    assert_eq!(filled(Arc::new(Date32Array::from(vec![0, 0])), "1970-01-02T13:00"), None);
    assert_eq!(filled(Arc::new(DurationSecondArray::from(vec![0, 0])), "1min"), Some(60));
    assert_eq!(filled(Arc::new(Int8Array::from(vec![0, 0])), "-3.0"), Some(-3));
    assert_eq!(filled(Arc::new(Int8Array::from(vec![0, 0])), "300"), None);
    assert_eq!(filled(Arc::new(Float32Array::from(vec![0.0, 0.0])), "1e300"), None);
    assert_eq!([filled(cents(), "2.25"), filled(cents(), "2.255")], [Some(2), None]);
}

#[test]
fn errors_name_their_cause() {
    let (two, years) = ([rows(&[(1, "a"), (25, "b")])], [rows(&[(0, "a"), (1 << 40, "a")])]);
    let all_time = [rows(&[(i64::MIN, "a"), (i64::MAX, "b")])];
    let small =
        [RecordBatch::try_from_iter([("time", Arc::new(UInt8Array::from(vec![3])) as ArrayRef)])
            .unwrap()];
    let (agg, rule) = (|text: &str| text.parse().unwrap(), |text: &str| text.parse().unwrap());
    let mut errors = Vec::new();
    let memory = allocation_counter::measure(|| {
        errors.extend([
            tens().fill(Fill::Null).run(&years),
            tens().period(rule("1000000000000")).run(&two),
            tens()
                .fill(Fill::Null)
                .start(Moment::Ticks(0))
                .end(Moment::Ticks(50))
                .max_rows(2)
                .run(&two),
            Resample::every(rule("1")).on("time").by("key").agg(agg("x:twmean")).run(&all_time),
            tens().fill(Fill::Constant("ffill".into())).run(&two),
            tens().fill(Fill::Constant("0.5".into())).run(&two),
            tens().agg(agg("key:last")).fill(Fill::Linear).run(&two),
            tens().fill_output("y", Fill::Null).run(&two),
            tens().fill_limit(1).run(&two),
            Resample::every(rule("10"))
                .on("time")
                .agg(agg("x:sum"))
                .fill(Fill::Constant("pad".into()))
                .run(&two),
            tens().agg(agg("key:twmean")).run(&two),
            Resample::every(rule("10"))
                .on("time")
                .agg(agg("time:size"))
                .period(rule("20"))
                .run(&small),
        ]);
    });
    assert!(memory.bytes_max < 1 << 20, "{memory:?}");
    insta::assert_snapshot!(
        errors.into_iter().map(|error| format!("{}\n", error.unwrap_err())).collect::<String>()
    );
}
