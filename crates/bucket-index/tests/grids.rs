//! Rules, time types, limits and messages.
#![cfg(feature = "calendar")]

use arrow_array::*;
use arrow_schema::{DataType, TimeUnit};
use bucket_index::*;

const HOUR: i128 = 3_600_000_000_000;

fn spec(rule: &str) -> GridSpec {
    GridSpec::new(rule.parse().unwrap())
}

fn index(spec: &GridSpec, column: &dyn Array) -> Result<BucketIndex, Error> {
    Indexer::new(Grid::new(spec, column.data_type())?)
        .index(&Times::new(column.data_type(), [column])?)
}

fn labels(spec: &GridSpec, column: &dyn Array) -> ArrayRef {
    let grid = Grid::new(spec, column.data_type()).unwrap();
    grid.label_array(index(spec, column).unwrap().labels().to_vec())
}

fn seconds(text: &str) -> i64 {
    text.parse::<jiff::Timestamp>().unwrap().as_second()
}

#[test]
fn rules_have_many_spellings() {
    let fixed = |nanos| Rule::Fixed(Span::Nanos(nanos));
    for text in
        ["90m", "90min", "1h30min", "1h 30m", "1.5h", "1.5H", "90 minutes", "5400S", "5400000ms"]
    {
        assert_eq!(text.parse(), Ok(fixed(HOUR * 3 / 2)), "{text}");
    }
    for (text, rule) in [
        ("h", fixed(HOUR)),
        ("24h", fixed(24 * HOUR)),
        ("1d12h", fixed(36 * HOUR)),
        ("3us7ns", fixed(3_007)),
        ("D", Rule::Days(1)),
        ("7 days", Rule::Days(7)),
        ("10", Rule::Fixed(Span::Integer(10))),
    ] {
        assert_eq!(text.parse(), Ok(rule), "{text}");
    }
    assert_eq!("-1h30min".parse(), Ok(Span::Nanos(-HOUR * 3 / 2)));
}

#[test]
fn calendar_periods_have_many_spellings() {
    use CalendarUnit::{Month, Quarter, Week, Year};
    let (edge, last_day) = (Naming::Edge, Naming::LastDay);
    for (texts, count, unit, first, naming) in [
        (&["2w", "2 weeks"][..], 2, Week, None, edge),
        (&["1mo", "month", "MS"], 1, Month, None, edge),
        (&["18mo", "1y6mo", "1.5y"], 18, Month, None, edge),
        (&["1q", "QS", "1 quarter"], 1, Quarter, None, edge),
        (&["10y", "10YS", "10 Years"], 10, Year, None, edge),
        (&["W", "W-SUN"], 1, Week, Some(0), last_day),
        (&["2W-FRI", "2W-friday"], 2, Week, Some(5), last_day),
        (&["ME"], 1, Month, Some(0), last_day),
        (&["QE", "QE-DEC"], 1, Quarter, Some(0), last_day),
        (&["YS-APR"], 1, Year, Some(3), edge),
    ] {
        for text in texts {
            assert_eq!(
                text.parse(),
                Ok(Rule::Calendar(CalendarRule { count, unit, first, naming })),
                "{text}"
            );
        }
    }
    assert_eq!(
        ["B", "5B", "1w2d"].map(str::parse),
        [Rule::WorkingDays(1), Rule::WorkingDays(5), Rule::Days(9)].map(Ok)
    );
    for text in ["1111001", "Sun-Thu", "Mon Tue Wed Thu Sun", "sunday,mon-thu"] {
        assert_eq!(text.parse::<Weekmask>().unwrap().to_string(), "1111001", "{text}");
    }
}

#[test]
fn calendars_work_on_dates_and_weeks_on_durations() {
    // 2024-02-28, a Wednesday, to the Sunday after.
    let days = Date32Array::from_iter_values(19_781..=19_785);
    for (rule, expected) in [
        ("1w", vec![19_779]),
        ("W-FRI", vec![19_783, 19_790]),
        ("1mo", vec![19_754, 19_783]),
        ("ME", vec![19_782, 19_813]),
        ("B", vec![19_781, 19_782, 19_783]),
    ] {
        let wide = Date64Array::from_iter_values(
            days.values().iter().map(|&day| i64::from(day) * 86_400_000),
        );
        let millis = expected.iter().map(|&day| i64::from(day) * 86_400_000);
        assert_eq!(&*labels(&spec(rule), &wide), &Date64Array::from_iter_values(millis), "{rule}");
        assert_eq!(&*labels(&spec(rule), &days), &Date32Array::from(expected), "{rule}");
    }
    let weeks = labels(&spec("1w"), &DurationSecondArray::from(vec![604_799, 604_800]));
    assert_eq!(&*weeks, &DurationSecondArray::from(vec![0, 604_800]));
}

#[test]
fn labels_keep_the_columns_type() {
    assert_eq!(
        &*labels(&spec("2d"), &Date32Array::from(vec![-1, 0, 1, 2])),
        &Date32Array::from(vec![-2, 0, 2])
    );
    assert_eq!(
        &*labels(&spec("1d"), &Date64Array::from(vec![86_400_000])),
        &Date64Array::from(vec![86_400_000])
    );
    assert_eq!(
        &*labels(&spec("1min"), &DurationSecondArray::from(vec![-1, 61])),
        &DurationSecondArray::from(vec![-60, 60])
    );
    assert_eq!(
        &*labels(&spec("100"), &UInt8Array::from(vec![0, 255])),
        &UInt8Array::from(vec![0, 200])
    );
    assert_eq!(
        &*labels(&spec("100"), &UInt64Array::from(vec![1 << 40])),
        &UInt64Array::from(vec![(1 << 40) / 100 * 100])
    );
}

#[test]
fn a_zone_reads_unzoned_timestamps_as_utc() {
    let spec = GridSpec { zone: "+0530".parse().ok(), ..spec("1d") };
    let column = TimestampSecondArray::from(vec![
        seconds("2024-01-01T18:29:59Z"),
        seconds("2024-01-01T18:30Z"),
    ]);
    let midnights = vec![seconds("2024-01-01T00:00+05:30"), seconds("2024-01-02T00:00+05:30")];
    assert_eq!(
        &*labels(&spec, &column),
        &TimestampSecondArray::from(midnights).with_timezone("+05:30")
    );
}

#[test]
fn wall_times_in_a_gap_move_to_it_and_in_a_fold_come_first() {
    let edges = ["2013-03-10 02:15", "2013-03-10 02:45", "2013-11-03 01:30", "9999-01-01"];
    let spec = GridSpec::new(Rule::Edges(edges.iter().map(|edge| edge.parse().unwrap()).collect()));
    let nanos = |text| seconds(text) * 1_000_000_000;
    let times = vec![
        nanos("2013-03-10T06:59Z"),
        nanos("2013-03-10T07:00Z"),
        nanos("2013-11-03T06:00Z"),
        i64::MAX,
    ];
    let index =
        index(&spec, &TimestampNanosecondArray::from(times).with_timezone("America/New_York"))
            .unwrap();
    assert_eq!(index.labels(), [nanos("2013-03-10T07:00Z"), nanos("2013-11-03T05:30Z")]);
    assert_eq!(index.offsets(), [1, 2, 4]);
}

#[test]
fn origins_come_from_the_rows_in_range() {
    let at = |time: &str| seconds(&format!("2024-01-{time}Z"));
    let column = TimestampSecondArray::from(
        ["01T00:00", "02T01:00", "02T09:00", "09T00:00"].map(at).to_vec(),
    );
    for (origin, expected) in [
        (Origin::Start, ["02T01:00", "02T08:00"]),
        (Origin::StartDay, ["02T00:00", "02T07:00"]),
        (Origin::End, ["02T02:00", "02T09:00"]),
        (Origin::EndDay, ["02T03:00", "02T10:00"]),
    ] {
        let spec = GridSpec {
            origin,
            start: "2024-01-02".parse().ok(),
            end: "2024-01-09".parse().ok(),
            ..spec("7h")
        };
        assert_eq!(index(&spec, &column).unwrap().labels(), expected.map(at), "{origin:?}");
    }
}

#[test]
fn a_bound_between_ticks_keeps_its_meaning() {
    let bound = |text: &str| text.parse().ok();
    let spec =
        GridSpec { start: bound("1970-01-02T12:00"), end: bound("1970-01-04T12:00"), ..spec("1d") };
    assert_eq!(index(&spec, &Date32Array::from_iter_values(0..6)).unwrap().labels(), [2, 3]);
}

#[test]
fn the_far_ends_of_time_have_local_days() {
    let column =
        TimestampSecondArray::from(vec![-1 << 60, -377_705_023_201, 253_402_207_200, 1 << 60]);
    let index = index(&spec("1d"), &column.clone().with_timezone("America/New_York")).unwrap();
    assert!(
        index
            .labels()
            .iter()
            .zip(column.values())
            .all(|(label, time)| (0..86_400).contains(&(time - label)))
    );
    assert_eq!(index.len(), 4);
}

#[test]
fn memory_follows_the_smaller_of_rows_and_buckets() {
    let few_rows = TimestampMillisecondArray::from(vec![0, 1, 1 << 50]);
    let few_buckets =
        TimestampMillisecondArray::from_iter_values((0..1_000_000).map(|row| row / 500_000));
    for column in [few_rows, few_buckets] {
        assert!(index(&spec("1ms"), &column).unwrap().allocated_bytes() < 4096);
    }
}

#[test]
fn positions_are_a_view_of_the_offsets() {
    let chunks = [vec![0, 1], vec![], vec![2, 10], vec![20]].map(Int32Array::from);
    let times =
        Times::new(&DataType::Int32, chunks.iter().map(|chunk| chunk as &dyn Array)).unwrap();
    let index =
        Indexer::new(Grid::new(&spec("10"), &DataType::Int32).unwrap()).index(&times).unwrap();
    let at = |chunk, offset| Position { chunk, offset };
    assert_eq!(index.offsets(), [0, 3, 4, 5]);
    assert!(index.positions(&times).eq([
        at(0, 0)..at(2, 1),
        at(2, 1)..at(3, 0),
        at(3, 0)..at(4, 0)
    ]));
}

#[test]
fn errors_name_their_cause() {
    let rules = [
        "",
        "0s",
        "-1h",
        "5M",
        "5T",
        "3 fortnights",
        "0.5ns",
        "1e30h",
        "99999999999999999999999d",
        "Q",
        "1Y",
        "1.5mo",
        "1mo15d",
        "W-FOO",
        "QE-13",
        "ME-JAN",
    ];
    let mut messages: Vec<_> = rules.iter().map(|text| text.parse::<Rule>().unwrap_err()).collect();
    messages.extend([
        "Mars/Olympus".parse::<Zone>().unwrap_err(),
        "New York".parse::<Zone>().unwrap_err(),
        "Europe/Berlim".parse::<Zone>().unwrap_err(),
        "0000000".parse::<Weekmask>().unwrap_err(),
        "1B".parse::<Span>().unwrap_err(),
        "2024-02-30".parse::<Origin>().unwrap_err(),
    ]);

    let naive = DataType::Timestamp(TimeUnit::Second, None);
    let edges = |edges: &[i64]| {
        GridSpec::new(Rule::Edges(edges.iter().copied().map(Moment::Ticks).collect()))
    };
    let grids = [
        (spec("1500ms"), naive.clone()),
        (spec("15"), naive.clone()),
        (spec("1h"), DataType::Date32),
        (spec("1h"), DataType::Int64),
        (spec("1h"), DataType::Utf8),
        (GridSpec { zone: "UTC".parse().ok(), ..spec("1d") }, DataType::Date32),
        (GridSpec { origin: Origin::StartDay, ..spec("1") }, DataType::Int64),
        (GridSpec { start: "2013".parse().ok(), ..spec("1d") }, naive.clone()),
        (GridSpec { start: "2013-01-01T00:00Z".parse().ok(), ..spec("1d") }, naive.clone()),
        (
            GridSpec { start: Some(Moment::Ticks(1)), end: Some(Moment::Ticks(0)), ..spec("1d") },
            naive.clone(),
        ),
        (spec("1mo"), DataType::Duration(TimeUnit::Second)),
        (GridSpec { closed: Some(Side::Left), ..spec("ME") }, naive.clone()),
        (GridSpec { offset: "1mo".parse().ok(), ..spec("1d") }, naive.clone()),
        (GridSpec { weekmask: "Mon".parse().ok(), ..spec("1d") }, naive.clone()),
        (
            GridSpec { holidays: vec!["2024-12-25T09:00".parse().unwrap()], ..spec("B") },
            naive.clone(),
        ),
        (GridSpec { period: "1mo".parse().ok(), ..spec("1h") }, naive.clone()),
        (GridSpec { period: "5B".parse().ok(), ..spec("1d") }, naive.clone()),
        (GridSpec { period: "ME".parse().ok(), ..spec("1d") }, naive.clone()),
        (GridSpec { period: "1h".parse().ok(), ..spec("ME") }, naive.clone()),
        (edges(&[1]), naive.clone()),
        (edges(&[1, 2, 2]), naive),
    ];
    messages.extend(grids.iter().map(|(spec, data_type)| Grid::new(spec, data_type).unwrap_err()));

    let columns: [&dyn Array; 4] = [
        &Int64Array::from(vec![1, 2, 1]),
        &Int64Array::from(vec![Some(1), None]),
        &UInt64Array::from(vec![1, u64::MAX]),
        &Int8Array::from(vec![-128]),
    ];
    messages.extend(columns.map(|column| index(&spec("10"), column).unwrap_err()));
    messages.push(Times::new(&DataType::Int32, [columns[0]]).unwrap_err());
    insta::assert_snapshot!(messages.iter().map(|error| format!("{error}\n")).collect::<String>());
}
