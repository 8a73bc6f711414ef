//! Every kind of rule, in every zone, against a walk of the UTC line.
#![cfg(feature = "calendar")]

use std::{ops::Range, sync::Arc};

use arrow_array::{
    Array, ArrayRef, Date32Array, Int64Array, TimestampNanosecondArray, TimestampSecondArray,
};
use arrow_schema::{DataType, TimeUnit};
use bucket_index::{Error, Grid, GridSpec, Indexer, Labeler, OrderCheck, Search, Side, Times};
use proptest::prelude::*;
use rand::{RngExt, rngs::SmallRng};
use testkit::{
    calendar::{Scenario, transitions, zones},
    pick,
};

const NANOS: i64 = 1_000_000_000;
const ANY_TIME: Range<i64> = i64::MIN..i64::MAX;
const YEAR: i64 = 31_556_952;

fn spec_of(scenario: &Scenario) -> GridSpec {
    let side = |is_right| Some(if is_right { Side::Right } else { Side::Left });
    GridSpec {
        closed: side(scenario.sides.closed_right),
        label: side(scenario.sides.label_right),
        origin: scenario.origin.parse().unwrap(),
        offset: scenario.offset.as_ref().map(|text| text.parse().unwrap()),
        zone: Some(scenario.zone.parse().unwrap()),
        clock: scenario.clock.parse().unwrap(),
        period: scenario.period.as_ref().map(|text| text.parse().unwrap()),
        weekmask: scenario.weekmask.as_ref().map(|text| text.parse().unwrap()),
        holidays: scenario.holidays.iter().map(|text| text.parse().unwrap()).collect(),
        ..GridSpec::new(scenario.every.parse().unwrap())
    }
}

/// Each row's label, by a random search over a random cut. The labeler must agree.
fn labels(rng: &mut SmallRng, grid: &Grid, column: &ArrayRef) -> Result<Vec<i64>, Error> {
    let chunks: Vec<_> = testkit::cut(rng, column.len())
        .into_iter()
        .map(|rows| column.slice(rows.start, rows.len()))
        .collect();
    let index = Indexer::new(grid.clone())
        .with_search(pick(rng, &[Search::Adaptive, Search::Linear, Search::Gallop, Search::Vector]))
        .with_simd(pick(rng, &testkit::simd_levels()))
        .with_order_check(pick(rng, &[OrderCheck::Checked, OrderCheck::Trusted]))
        .index(&Times::new(column.data_type(), chunks.iter().map(|chunk| &**chunk))?);
    let labelled = Labeler::new(grid.clone())?.label(column);
    assert_eq!(index.is_ok(), labelled.is_ok());
    let index = index?;
    assert!(index.labels().is_sorted_by(|a, b| a < b));
    let labels: Vec<_> = index
        .labels()
        .iter()
        .zip(index.rows())
        .flat_map(|(&label, rows)| rows.map(move |_| label))
        .collect();
    assert_eq!(labelled?, Int64Array::from(labels.clone()));
    Ok(labels)
}

/// Checks the buckets, or with a period the panes, and then the windows. A second has `unit` ticks.
fn check(rng: &mut SmallRng, scenario: &Scenario, unit: i64) {
    let ticks: Vec<_> = scenario.times.iter().map(|time| time * unit).collect();
    let column: ArrayRef = match unit {
        1 => Arc::new(TimestampSecondArray::from(ticks.clone())),
        _ => Arc::new(TimestampNanosecondArray::from(ticks.clone())),
    };
    let (spec, wide) = (spec_of(scenario), |second: i64| i128::from(second) * i128::from(unit));
    let mut grid = Grid::new(&spec, column.data_type()).unwrap();
    grid.anchor(ticks[0]..=ticks[ticks.len() - 1]);
    let holders = |time: i64| {
        let windows = &scenario.windows;
        let first = windows.partition_point(|own| {
            wide(own.edges.end) + i128::from(own.closed_right) <= time.into()
        });
        first..first + windows[first..].iter().take_while(|own| own.holds(time, unit)).count()
    };

    let found = labels(rng, &grid, &column);
    if grid.has_windows() {
        for (&label, &time) in found.iter().flatten().zip(&ticks) {
            assert_eq!(holders(grid.tick_of(label)), holders(time), "{time}, {spec}");
            assert_eq!(holders(grid.bucket_end(time)), holders(time), "{time}, {spec}");
        }
    } else {
        let expected = ticks.iter().map(|&time| {
            assert_eq!(holders(time).len(), 1, "the model has one bucket for {time}, {spec}");
            i64::try_from(wide(scenario.windows[holders(time).start].label)).ok()
        });
        assert_eq!(found.ok(), expected.collect(), "{ticks:?}, {spec}");
    }

    let (mut windows, base) = (grid.windows(ticks[0]), holders(ticks[0]).start);
    for &time in ticks.iter().filter(|_| rng.random()) {
        let numbers = windows.holding(time);
        assert_eq!(
            base + numbers.start as usize..base + numbers.end as usize,
            holders(time),
            "{time}, {spec}"
        );
    }
    let (all, share) =
        (&scenario.windows[base..holders(ticks[ticks.len() - 1]).end], pick(rng, &[0.2, 1.0]));
    let (numbers, expected): (Vec<_>, Vec<_>) =
        (0..).zip(all).filter(|_| rng.random_bool(share)).unzip();
    let labels = expected.iter().map(|window| i64::try_from(wide(window.label)).ok());
    assert_eq!(windows.clone().labels(&numbers).ok(), labels.collect(), "{spec}");
    for (number, window) in numbers.into_iter().zip(expected) {
        assert_eq!(
            windows.edges(number),
            wide(window.edges.start)..wide(window.edges.end),
            "{spec}"
        );
    }
}

fn check_around(rng: &mut SmallRng, zone: &str, center: i64) {
    let (rows, has_period) = (pick(rng, &[2, 30, 300]), rng.random_ratio(1, 3));
    let scenario = Scenario::random(rng, zone, center, ANY_TIME, rows, has_period);
    let unit = if center.abs() < 280 * YEAR { pick(rng, &[1, NANOS]) } else { 1 };
    check(rng, &scenario, unit);
}

proptest! {
    #![proptest_config(testkit::config(1))]

    /// Its first change is from local mean time, long before 1970. The database's list ends before
    /// 2100, and our own table in 2500.
    #[test]
    fn every_zone_around_its_transitions(seed: u64) {
        let rng = &mut testkit::rng(seed);
        for zone in zones() {
            let listed = transitions(&zone, -300 * YEAR, 250);
            let mut centers: Vec<_> = listed.first().copied().into_iter().collect();
            centers.extend((0..4.min(listed.len())).map(|_| pick(rng, &listed)));
            for years in [131, pick(rng, &[529, 530, 930, 7900])] {
                centers.extend(transitions(&zone, years * YEAR + rng.random_range(0..YEAR), 1));
            }
            centers.push(rng.random_range(-200 * YEAR..200 * YEAR));
            centers.into_iter().for_each(|center| check_around(rng, &zone, center));
        }
    }
}

proptest! {
    #![proptest_config(testkit::config(1500))]

    #[test]
    fn the_strangest_transitions(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let (zone, center) = pick(rng, &[
            ("America/New_York", 1_362_898_800),    // A gap, at 02:00.
            ("America/New_York", 1_383_458_400),    // A fold.
            ("America/Sao_Paulo", 1_541_300_400),   // A gap over midnight.
            ("America/Havana", 1_699_160_400),      // A fold that repeats midnight.
            ("America/St_Johns", 1_289_097_060),    // A fold back into the day before.
            ("Australia/Lord_Howe", 1_712_415_600), // A fold of half an hour.
            ("Pacific/Apia", 1_325_239_200),        // A gap of a whole day.
            ("Pacific/Kwajalein", -7_988_400),      // A fold of 23 hours.
            ("America/Juneau", -3_225_223_727),     // A fold of a whole day, in mid-afternoon.
        ]);
        check_around(rng, zone, center);
    }
}

proptest! {
    #![proptest_config(testkit::config(300))]

    #[test]
    fn the_ends_of_nanosecond_times(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let (within, zone) = (i64::MIN / NANOS..i64::MAX / NANOS + 1, pick(rng, &["UTC", "Europe/Berlin", "America/Santiago"]));
        let (center, has_period) = (pick(rng, &[within.start, within.end]), rng.random());
        let scenario = Scenario::random(rng, zone, center, within, 20, has_period);
        check(rng, &scenario, NANOS);
    }

    /// No calendar library reaches so far, but dates and weekdays repeat every 400 years.
    #[test]
    fn the_ends_of_seconds_and_of_dates(seed: u64) {
        const CYCLE_DAYS: i64 = 146_097;
        let rng = &mut testkit::rng(seed);
        let spec = GridSpec::new(pick(rng, &["1d", "1w", "W-FRI", "1mo", "ME", "1q", "YE-JUN", "B"]).parse().unwrap());
        let spec = GridSpec { label: rng.random::<bool>().then_some(Side::Right), ..spec };
        let (data_type, day, ends) = pick(rng, &[
            (DataType::Timestamp(TimeUnit::Second, None), 86_400, [i64::MIN, i64::MAX]),
            (DataType::Date32, 1, [i32::MIN.into(), i32::MAX.into()]),
        ]);
        let end = pick(rng, &ends);
        let mut far: Vec<_> = (0..20).map(|_| end - end.signum() * pick(rng, &[0, day, 400 * day]) - end.signum() * rng.random_range(0..40 * day)).collect();
        far.sort_unstable();
        let cycles = end / (CYCLE_DAYS * day) * (CYCLE_DAYS * day);
        let column = |less: i64| -> ArrayRef {
            let ticks = far.iter().map(|time| time - less);
            if day == 1 { Arc::new(Date32Array::from_iter_values(ticks.map(|own| own as i32))) } else { Arc::new(TimestampSecondArray::from_iter_values(ticks)) }
        };
        let grid = Grid::new(&spec, &data_type).unwrap();
        let near = labels(rng, &grid, &column(cycles)).unwrap();
        let expected = near.iter().map(|label| label.checked_add(cycles).filter(|own| (ends[0]..=ends[1]).contains(own)));
        prop_assert_eq!(labels(rng, &grid, &column(0)).ok(), expected.collect());
    }
}

/// Any of these would take years if it cost a step for each empty bucket.
#[test]
fn empty_buckets_cost_nothing() {
    let column: ArrayRef = Arc::new(TimestampSecondArray::from(vec![-1 << 62, 0, 1 << 62]));
    let rules = [
        ("1s", None),
        ("7min", Some("1d")),
        ("1d", Some("1mo")),
        ("1w", None),
        ("ME", None),
        ("B", Some("6h")),
        ("2s", Some("1000001s")),
    ];
    for (rule, period) in rules {
        let (zone, period) =
            ("Europe/Berlin".parse().ok(), period.map(|text| text.parse().unwrap()));
        let grid = Grid::new(
            &GridSpec { zone, period, ..GridSpec::new(rule.parse().unwrap()) },
            column.data_type(),
        )
        .unwrap();
        assert!(
            labels(&mut testkit::rng(0), &grid, &column).unwrap().is_sorted_by(|a, b| a < b),
            "{rule}"
        );
        let mut windows = grid.windows(-1 << 62);
        let number = windows.holding(1 << 62).start;
        assert!(number > 1 << 40 && windows.edges(number - 1).end <= 1 << 62, "{rule}");
        assert!(windows.edges(number).end > 1 << 62, "{rule}");
    }
}
