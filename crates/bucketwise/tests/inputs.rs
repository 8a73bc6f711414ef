//! Uneven inputs, the stream's life cycle, and errors.

use std::{assert_matches, sync::Arc};

use arrow_array::*;
use bucketwise::{Error, Order, Resample};

fn seconds(times: &[i64]) -> ArrayRef {
    Arc::new(TimestampSecondArray::from(times.to_vec()))
}

fn integers(values: &[i64]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn rows(times: &[i64], values: &[i64]) -> RecordBatch {
    batch([("time", seconds(times)), ("x", integers(values))])
}

fn minutes(aggs: &[&str]) -> Resample {
    aggs.iter().fold(Resample::every("1min".parse().unwrap()), |request, agg| {
        request.agg(agg.parse().unwrap())
    })
}

#[test]
fn results_are_named_and_ordered_as_asked() {
    let result = minutes(&["x:ohlc", "n=time:count", "x:sum"]).run(&[rows(&[], &[])]).unwrap();
    let names: Vec<_> = result.schema.fields().iter().map(|field| field.name()).collect();
    assert_eq!(
        names,
        ["time", "x_ohlc_open", "x_ohlc_high", "x_ohlc_low", "x_ohlc_close", "n", "x_sum"]
    );
    assert!(result.batches.is_empty());
}

#[test]
fn columns_may_come_go_move_and_change_type() {
    let in_order = [
        batch([("time", seconds(&[0, 1])), ("x", Arc::new(Int8Array::from(vec![-1, -2])))]),
        batch([("time", seconds(&[2, 60, 61]))]),
        batch([
            ("x", Arc::new(UInt8Array::from(vec![200]))),
            ("time", Arc::new(TimestampMillisecondArray::from(vec![120_500]))),
        ]),
    ];
    let reversed: Vec<_> = in_order.iter().rev().cloned().collect();
    for batches in [&in_order[..], &reversed] {
        let result = minutes(&["x:max", "x:size"]).run(batches).unwrap().concat().unwrap();
        assert_eq!(&*result["time"], &TimestampMillisecondArray::from(vec![0, 60_000, 120_000]));
        assert_eq!(&*result["x_max"], &Int16Array::from(vec![Some(-1), None, Some(200)]));
        assert_eq!(&result["x_size"], &integers(&[3, 2, 1]));
    }
}

#[test]
fn a_zone_settles_batches_in_different_zones() {
    let zoned =
        |zone| batch([("time", Arc::new(TimestampSecondArray::from(vec![0]).with_timezone(zone)))]);
    let batches = [zoned("Asia/Tokyo"), zoned("Europe/Paris")];
    assert_matches!(minutes(&["time:size"]).run(&batches), Err(Error::MixedZones(_)));
    let result = minutes(&["time:size"]).tz("Asia/Tokyo".parse().unwrap()).run(&batches).unwrap();
    assert_eq!(&result.batches[0]["time_size"], &integers(&[2]));
}

fn cut_alike(
    times: &[ArrayRef],
    values: &[ArrayRef],
) -> Result<Vec<RecordBatch>, bucketwise::Error> {
    let column = |name, chunks: &[ArrayRef]| {
        (
            arrow_schema::Field::new(name, chunks[0].data_type().clone(), true).into(),
            chunks.to_vec(),
        )
    };
    bucketwise::to_batches(vec![column("time", times), column("x", values)])
}

#[test]
fn columns_may_be_cut_differently() {
    let times = [seconds(&[0]), seconds(&[]), seconds(&[1, 60, 61])];
    let values = [integers(&[1, 2, 4]), integers(&[8]), integers(&[])];
    let result = minutes(&["x:sum"]).run(&cut_alike(&times, &values).unwrap()).unwrap();
    assert_eq!(&result.concat().unwrap()["x_sum"], &integers(&[3, 12]));
}

#[test]
fn part_of_an_unsorted_bucket_may_overflow() {
    let batches = [rows(&[0, 1, 60], &[i64::MAX, 1, 0]), rows(&[120, 180, 2], &[0, 0, -2])];
    let eager =
        bucketwise::Tuning { values_per_thread: 1.try_into().unwrap(), ..Default::default() };
    let result =
        minutes(&["x:sum"]).tuning(eager).threads(3.try_into().unwrap()).run(&batches).unwrap();
    assert_eq!(&result.concat().unwrap()["x_sum"], &integers(&[i64::MAX - 1, 0, 0, 0]));
}

#[test]
fn a_reader_is_read_to_its_end() {
    let batches = [rows(&[0, 60], &[1, 2]), rows(&[1], &[4])];
    let reader = RecordBatchIterator::new(batches.clone().map(Ok), batches[0].schema());
    assert_eq!(
        &minutes(&["x:sum"]).run_reader(reader).unwrap().concat().unwrap()["x_sum"],
        &integers(&[5, 2])
    );
}

#[test]
fn a_stream_outlives_a_late_batch_and_closes_an_idle_bucket() {
    let first = rows(&[0, 60], &[1, 2]);
    let mut stream = minutes(&["x:sum"]).order(Order::Sorted).stream(&[first.schema()]).unwrap();
    stream.push(&first).unwrap();
    assert_eq!(&stream.take().next().unwrap().unwrap()["x_sum"], &integers(&[1]));
    assert!(stream.push(&rows(&[61, 59], &[100, 100])).unwrap_err().to_string().contains("row 3"));
    stream.push(&rows(&[62], &[4])).unwrap();
    stream.advance(119).unwrap();
    assert!(stream.take().next().is_none());
    stream.advance(120).unwrap();
    assert_eq!(&stream.take().next().unwrap().unwrap()["x_sum"], &integers(&[6]));
    assert!(stream.push(&rows(&[119], &[100])).is_err());
    assert!(stream.finish().unwrap().batches.is_empty());
}

#[test]
fn a_sorted_stream_lets_go_of_its_input() {
    let text: ArrayRef = Arc::new(StringArray::from(vec!["a", "b"]));
    let input = batch([("time", seconds(&[0, 0])), ("x", text.clone())]);
    let mut stream =
        minutes(&["x:first", "x:max"]).order(Order::Sorted).stream(&[input.schema()]).unwrap();
    stream.push(&input).unwrap();
    drop(input);
    assert_eq!(Arc::strong_count(&text), 1);
    assert_eq!(&*stream.finish().unwrap().batches[0]["x_max"], &StringArray::from(vec!["b"]));
}

#[test]
fn a_stream_that_overflowed_says_so_again() {
    let input = rows(&[0, 1, 60], &[i64::MAX, 1, 0]);
    let mut stream = minutes(&["x:sum"]).order(Order::Sorted).stream(&[input.schema()]).unwrap();
    assert_matches!(stream.push(&input), Err(Error::Overflow { .. }));
    assert_matches!(stream.finish(), Err(Error::StreamFailed));
}

#[test]
fn errors_name_their_cause() {
    let plain = [rows(&[60, 61], &[i64::MAX, 1])];
    let with = |name, array| batch([("time", seconds(&[0])), (name, array)]);
    let unsigned = with("x", Arc::new(UInt64Array::from(vec![1])));
    let far = batch([("time", Arc::new(TimestampNanosecondArray::from(vec![0])))]);
    let sum = minutes(&["x:sum"]);
    let errors = [
        sum.run(&[]).unwrap_err(),
        minutes(&[]).run(&plain).unwrap_err(),
        minutes(&["X:sum"]).run(&plain).unwrap_err(),
        minutes(&["price:sum"]).run(&plain).unwrap_err(),
        minutes(&["x:min", "x_min=x:max"]).run(&plain).unwrap_err(),
        sum.run(&plain).unwrap_err(),
        sum.run(&[with("x", Arc::new(StringArray::from(vec!["a"])))]).unwrap_err(),
        sum.run(&[plain[0].clone(), unsigned.clone()]).unwrap_err(),
        sum.run(&[with("x", seconds(&[0]))]).unwrap_err(),
        sum.run(&[with("time", seconds(&[0]))]).unwrap_err(),
        sum.run(&[batch([("x", integers(&[0]))])]).unwrap_err(),
        sum.run(&[plain[0].clone(), batch([("x", integers(&[0]))])]).unwrap_err(),
        sum.run(&[rows(&[i64::MAX], &[0]), far]).unwrap_err(),
        sum.clone().on("x").run(&plain).unwrap_err(),
        sum.clone().order(Order::Sorted).run(&[rows(&[1, 0], &[0, 0])]).unwrap_err(),
        cut_alike(&[seconds(&[0, 1])], &[integers(&[0])]).unwrap_err(),
        sum.stream(&[plain[0].schema()]).unwrap().push(&unsigned).unwrap_err(),
        "x".parse::<bucketwise::Agg>().unwrap_err(),
    ];
    insta::assert_snapshot!(errors.iter().map(|error| format!("{error}\n")).collect::<String>());
}

#[test]
fn order_can_be_checked_apart_from_the_values() {
    let stream = minutes(&["x:sum"]).stream(&[rows(&[], &[]).schema()]).unwrap();
    let is_sorted = |chunks: &[&[i64]]| {
        let batches = chunks.iter().map(|times| Ok::<_, Error>(batch([("time", seconds(times))])));
        stream.is_sorted(batches).unwrap()
    };
    assert!(is_sorted(&[&[0, 5], &[], &[5, 6]]));
    assert!(!is_sorted(&[&[0, 5], &[], &[4, 6]]));
    assert!(!is_sorted(&[&[1, 0]]));
}

#[test]
fn the_last_bucket_finishes_once_the_clock_passes_the_end() {
    let end = "1970-01-01T00:00:30".parse().unwrap();
    let request = minutes(&["x:sum"]).order(Order::Sorted).end(end);
    let first = rows(&[0, 29], &[1, 2]);
    let [mut pushed, mut advanced] = [(); 2].map(|()| request.stream(&[first.schema()]).unwrap());
    for stream in [&mut pushed, &mut advanced] {
        stream.push(&first).unwrap();
        assert!(stream.take().next().is_none());
    }
    pushed.push(&rows(&[30], &[4])).unwrap();
    advanced.advance(30).unwrap();
    for mut stream in [pushed, advanced] {
        assert_eq!(&stream.take().next().unwrap().unwrap()["x_sum"], &integers(&[3]));
        assert!(stream.finish().unwrap().batches.is_empty());
    }
}

#[test]
fn the_names_of_utc_are_one_zone() {
    let zoned =
        |zone| batch([("time", Arc::new(TimestampSecondArray::from(vec![0]).with_timezone(zone)))]);
    let request = minutes(&["time:size"]);
    let result = request.run(&["+00:00", "UTC", "Etc/UTC"].map(zoned)).unwrap();
    assert_eq!(&result.batches[0]["time_size"], &integers(&[3]));
    for zone in ["Europe/London", "Africa/Abidjan", "+01:00"] {
        assert_matches!(request.run(&["UTC", zone].map(zoned)), Err(Error::MixedZones(_)));
    }
}

#[test]
fn lists_may_name_their_items_differently() {
    let list = |item: &str, value| -> ArrayRef {
        let item = arrow_schema::Field::new(item, arrow_schema::DataType::Int64, true);
        let offsets = arrow_buffer::OffsetBuffer::from_lengths([1]);
        Arc::new(ListArray::new(item.into(), offsets, integers(&[value]), None))
    };
    let batches = [("item", 1), ("element", 2)]
        .map(|(item, value)| batch([("time", seconds(&[0])), ("x", list(item, value))]));
    let result = minutes(&["x:last"]).run(&batches).unwrap();
    assert_eq!(&result.batches[0]["x_last"], &list("item", 2));
}
