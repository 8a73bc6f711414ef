//! Fills, `twmean` and windows on every kind of grid, against a model that visits each window and
//! key in turn.

mod common;

use std::{ops::Range, sync::Arc};

use arrow_array::{
    ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray, TimestampSecondArray,
    cast::AsArray,
    types::{Float64Type, TimestampSecondType},
};
use arrow_cast::cast;
use arrow_schema::DataType;
use bucketwise::{Error, Fill, Moment, Nan, Order, Resample, Side};
use proptest::prelude::*;
use rand::{RngExt, rngs::SmallRng, seq::SliceRandom};
use testkit::{
    calendar::{Scenario, Window},
    model, pick,
};

const AGGS: [&str; 7] = [
    "n=x:count",
    "u=x:n_unique",
    "sum=x:sum",
    "mean=x:mean",
    "tw=x:twmean",
    "p=i:ohlc",
    "s=text:last",
];
const OUTPUTS: [&str; 10] =
    ["n", "u", "sum", "mean", "tw", "p_open", "p_high", "p_low", "p_close", "s"];
const CLOSE: usize = 8;

/// Every column has the one value, as a float, an integer and text.
#[derive(Debug, Clone, Copy)]
struct Row {
    time: i64,
    key: Option<i64>,
    value: Option<f64>,
}

#[derive(Debug)]
struct Case {
    scenario: Scenario,
    rows: Vec<Row>,
    is_keyed: bool,
    bounds: [Option<i64>; 2],
    min_count: usize,
    all: Option<Fill>,
    named: Vec<(&'static str, Fill)>,
    limit: Option<usize>,
}

type Outputs = [Option<f64>; OUTPUTS.len()];

impl Case {
    fn random(rng: &mut SmallRng, order: Order) -> Self {
        let (zone, center) = pick(
            rng,
            &[("UTC", 0), ("America/Havana", 1_699_160_400), ("Pacific/Apia", 1_325_239_200)],
        );
        let (rows, has_period) = (pick(rng, &[1, 4, 15, 80]), rng.random_ratio(1, 3));
        let scenario = Scenario::random(rng, zone, center, i64::MIN..i64::MAX, rows, has_period);
        let (is_keyed, nulls, keys) =
            (rng.random(), pick(rng, &[0.0, 0.3, 0.9]), pick(rng, &[2, 5]));
        let mut rows: Vec<_> = (scenario.times.iter())
            .map(|&time| Row {
                time,
                key: Some(rng.random_range(0..keys)).filter(|&key| is_keyed && key > 0),
                value: (!rng.random_bool(nulls)).then(|| rng.random_range(-9..9).into()),
            })
            .collect();
        if order == Order::Any && rng.random() {
            rows.shuffle(rng);
        }
        // A range that cut rows off would move an origin from the data.
        let (first, last) = (scenario.times[0], scenario.times[rows.len() - 1]);
        let step = scenario.windows[1].edges.start - scenario.windows[0].edges.start;
        let inward = if scenario.origin.starts_with(['s', 'e']) && scenario.origin != "epoch" {
            0
        } else {
            (last - first) / 2
        };
        let bounds =
            [first + rng.random_range(-step..=inward), last + 1 - rng.random_range(-step..=inward)];
        let ways =
            [Fill::Null, Fill::Constant("7".into()), Fill::Previous, Fill::Next, Fill::Linear];
        let all = rng.random_ratio(3, 4).then(|| pick(rng, &ways));
        let mut named: Vec<_> = (0..pick(rng, &[0, 0, 2]))
            .map(|_| (pick(rng, &["n", "sum", "tw", "p", "p_low"]), pick(rng, &ways)))
            .collect();
        named.extend((all == Some(Fill::Linear)).then(|| ("s", pick(rng, &ways[..4]))));
        Self {
            limit: pick(rng, &[None, None, Some(0), Some(1), Some(3)])
                .filter(|_| all.is_some() || !named.is_empty()),
            bounds: bounds.map(|bound| rng.random_ratio(1, 3).then_some(bound)),
            min_count: pick(rng, &[0, 1, 1, 2]),
            scenario,
            rows,
            is_keyed,
            all,
            named,
        }
    }

    fn request(&self) -> Resample {
        fn set<T: std::str::FromStr<Err: std::fmt::Debug>>(
            request: Resample,
            texts: impl IntoIterator<Item: AsRef<str>>,
            setter: fn(Resample, T) -> Resample,
        ) -> Resample {
            texts.into_iter().map(|text| text.as_ref().parse().unwrap()).fold(request, setter)
        }
        let (own, side) =
            (&self.scenario, |is_right| if is_right { Side::Right } else { Side::Left });
        let mut request =
            Resample::every(own.every.parse().unwrap()).min_count(self.min_count).nan(Nan::Skip);
        request = request.closed(side(own.sides.closed_right)).label(side(own.sides.label_right));
        request = set(set(request, [&own.zone], Resample::tz), [&own.origin], Resample::origin);
        request = set(set(request, [own.clock], Resample::clock), &own.offset, Resample::offset);
        request = set(set(request, &own.period, Resample::period), AGGS, Resample::agg);
        request =
            set(set(request, &own.weekmask, Resample::weekmask), &own.holidays, Resample::holiday);
        request = self.is_keyed.then_some("key").into_iter().fold(request, Resample::by);
        request = self.bounds[0].map(Moment::Ticks).into_iter().fold(request, Resample::start);
        request = self.bounds[1].map(Moment::Ticks).into_iter().fold(request, Resample::end);
        request = self.all.iter().cloned().fold(request, Resample::fill);
        request = self.limit.into_iter().fold(request, Resample::fill_limit);
        self.named
            .iter()
            .fold(request, |request, (name, fill)| request.fill_output(*name, fill.clone()))
    }

    fn table(&self) -> RecordBatch {
        let values = || self.rows.iter().map(|row| row.value);
        // Half of the missing floats are NaN, which the request skips.
        let floats =
            values().enumerate().map(|(row, value)| value.or((row % 2 == 0).then_some(f64::NAN)));
        RecordBatch::try_from_iter([
            (
                "time",
                Arc::new(TimestampSecondArray::from_iter_values(
                    self.rows.iter().map(|row| row.time),
                )) as ArrayRef,
            ),
            ("key", Arc::new(Int64Array::from_iter(self.rows.iter().map(|row| row.key)))),
            ("x", Arc::new(Float64Array::from_iter(floats))),
            (
                "i",
                Arc::new(Int64Array::from_iter(values().map(|value| value.map(|own| own as i64)))),
            ),
            (
                "text",
                Arc::new(StringArray::from_iter(
                    values().map(|value| value.map(|own| own.to_string())),
                )),
            ),
        ])
        .unwrap()
    }

    fn range(&self) -> Range<i64> {
        self.bounds[0].unwrap_or(i64::MIN)..self.bounds[1].unwrap_or(i64::MAX)
    }

    /// The outputs of one key's `rows`, which are in time order, in `window`.
    fn outputs(&self, rows: &[Row], window: &Window) -> Outputs {
        let values: Vec<_> = rows
            .iter()
            .filter(|row| window.holds(row.time, 1))
            .filter_map(|row| row.value)
            .collect();
        let enough = |value: Option<f64>| value.filter(|_| values.len() >= self.min_count);
        let (count, sum) = (values.len() as f64, values.iter().fold(0.0, |sum, value| sum + value));
        let distinct = (0..values.len()).filter(|&at| !values[..at].contains(&values[at])).count();
        let [low, high] = [f64::min, f64::max].map(|end| values.iter().copied().reduce(end));
        let [open, close, mean] =
            [values.first().copied(), values.last().copied(), low.map(|_| sum / count)].map(enough);

        let steps: Vec<_> = rows.iter().filter_map(|row| Some((row.time, row.value?))).collect();
        let (mut area, mut covered, mut used) = (0.0, 0.0, 0);
        for (at, &(time, value)) in steps.iter().enumerate() {
            let until = steps.get(at + 1).map_or(i64::MAX, |next| next.0).min(window.edges.end);
            let held = (until - time.max(window.edges.start)).max(0) as f64;
            (area, covered, used) = (
                area + value * held,
                covered + held,
                used + usize::from(held > 0.0 || window.holds(time, 1)),
            );
        }
        let weighted = (covered > 0.0 && used >= self.min_count).then_some(area / covered);
        [
            Some(count),
            Some(distinct as f64),
            enough(Some(sum)),
            mean,
            weighted,
            open,
            enough(high),
            enough(low),
            close,
            close,
        ]
    }

    /// The output `number` of the empty window `at` of a `series` that has been filled from `first`.
    fn filled(
        &self,
        number: usize,
        series: &[Option<Outputs>],
        first: usize,
        at: usize,
    ) -> Option<f64> {
        let named = |name: &str| self.named.iter().rfind(|own| own.0 == name).map(|own| &own.1);
        let name = OUTPUTS[number];
        let fill = named(name)
            .or(named(name.split('_').next().unwrap()))
            .or(self.all.as_ref().filter(|_| number > 2));
        let blank = (number < 2 || (name == "sum" && self.min_count == 0)).then_some(0.0);
        let limit = self.limit.unwrap_or(usize::MAX);
        let value = |number: usize| move |place: usize| Some((place, series[place]?[number]?));
        let (earlier, later) = (
            |number| (0..at).rev().find_map(value(number)),
            (at..series.len()).find_map(value(number)),
        );
        let near = |(place, value): (usize, f64)| (place.abs_diff(at) <= limit).then_some(value);
        let found = match fill {
            Some(Fill::Null) => return None,
            Some(Fill::Constant(_)) => {
                let gap = (first..=at).rev().take_while(|&place| series[place].is_none()).count();
                (gap <= limit).then_some(7.0)
            }
            Some(Fill::Previous) => {
                earlier(if name.starts_with("p_") { CLOSE } else { number }).and_then(near)
            }
            Some(Fill::Next) => later.and_then(near),
            Some(Fill::Linear) => {
                earlier(number).zip(later).filter(|(a, b)| b.0 - a.0 - 1 <= limit).map(|(a, b)| {
                    let since = |place: usize| {
                        (self.scenario.windows[place].label - self.scenario.windows[a.0].label)
                            as f64
                    };
                    a.1 + (b.1 - a.1) * since(at) / since(b.0).max(1.0)
                })
            }
            _ => None,
        };
        found.or(blank)
    }

    fn expected(&self) -> Vec<(i64, Option<i64>, Outputs)> {
        let (windows, range) = (&self.scenario.windows, self.range());
        let kept: Vec<_> =
            self.rows.iter().copied().filter(|row| range.contains(&row.time)).collect();
        let is_filled = self.all.is_some() || !self.named.is_empty();
        let mut keys = if self.is_keyed { Vec::new() } else { vec![None] };
        for row in kept.iter().filter(|row| windows.iter().any(|window| window.holds(row.time, 1)))
        {
            keys.extend((!keys.contains(&row.key)).then_some(row.key));
        }
        let mut result = Vec::new();
        for (rank, &key) in keys.iter().enumerate() {
            let mut own: Vec<_> = kept.iter().copied().filter(|row| row.key == key).collect();
            own.sort_by_key(|row| row.time);
            let first_row = |window: &Window| {
                kept.iter().position(|row| row.key == key && window.holds(row.time, 1))
            };
            let series: Vec<_> = windows
                .iter()
                .map(|window| first_row(window).map(|_| self.outputs(&own, window)))
                .collect();
            let tick = |window: &Window, edge: i64| edge + i64::from(window.closed_right);
            let first = self.bounds[0].map_or(series.iter().position(Option::is_some), |start| {
                windows.iter().position(|own| tick(own, own.edges.end) > start)
            });
            let last = self.bounds[1].map_or(series.iter().rposition(Option::is_some), |end| {
                windows.iter().rposition(|own| tick(own, own.edges.start) < end)
            });
            let Some((first, last)) = first.zip(last).filter(|_| !range.is_empty()) else {
                continue;
            };
            for at in (first..=last).filter(|&at| is_filled || series[at].is_some()) {
                let outputs = series[at].unwrap_or_else(|| {
                    std::array::from_fn(|number| self.filled(number, &series, first, at))
                });
                result.push((
                    (at, first_row(&windows[at]).unwrap_or(kept.len() + rank)),
                    (windows[at].label, key, outputs),
                ));
            }
        }
        result.sort_by_key(|(place, _)| *place);
        result.into_iter().map(|(_, row)| row).collect()
    }

    fn check(&self, expected: &[(i64, Option<i64>, Outputs)], found: &RecordBatch) {
        let labels = found["time"].as_primitive::<TimestampSecondType>().values();
        assert_eq!(labels[..], expected.iter().map(|row| row.0).collect::<Vec<_>>(), "{self:?}");
        if self.is_keyed {
            assert_eq!(
                &*found["key"],
                &Int64Array::from_iter(expected.iter().map(|row| row.1)),
                "{self:?}"
            );
        }
        for (number, name) in OUTPUTS.into_iter().enumerate() {
            let numbers = cast(&found[name], &DataType::Float64)
                .unwrap()
                .as_primitive::<Float64Type>()
                .unary::<_, Float64Type>(|own| own + 0.0);
            let wanted = Float64Array::from_iter(expected.iter().map(|row| row.2[number]));
            model::assert_same(&(Arc::new(numbers) as _), &(Arc::new(wanted) as _), 1e-12, name);
        }
    }
}

proptest! {
    #![proptest_config(testkit::config(1200))]

    #[test]
    fn any_fill_on_any_grid_gives_the_models_answer(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let order = pick(rng, &[Order::Any, Order::Sorted, Order::Trusted]);
        let case = Case::random(rng, order);
        let (table, expected) = (case.table(), case.expected());
        // Exactly enough, so that the count beforehand must not be too high.
        let added = expected.len().saturating_sub(table.num_rows());
        let request = case.request().order(order);
        let whole = request.clone().max_rows(added).run(std::slice::from_ref(&table)).unwrap();
        case.check(&expected, &whole.concat().unwrap());
        for _ in 0..2 {
            case.check(&expected, &common::run_somehow(rng, &request, &table).unwrap().0);
        }
        case.check(&expected, &common::merge_somehow(rng, &request, &table).unwrap());
        if added > 0 {
            let refused = request.max_rows(added - 1).run(&[table]);
            let is_named = matches!(refused, Err(Error::TooManyBuckets { rows, .. }) if rows == expected.len() as u128);
            prop_assert!(is_named, "{refused:?}");
        }
    }

    #[test]
    fn wrongly_trusted_order_is_harmless(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let case = Case::random(rng, Order::Any);
        let request = case.request().order(Order::Trusted).max_rows(5000);
        match common::run_somehow(rng, &request, &case.table()) {
            Ok((found, _)) => prop_assert!(found.num_rows() <= 5000 + case.rows.len()),
            Err(error) => prop_assert!(matches!(error, Error::TooManyBuckets { .. } | Error::Time { .. } | Error::Grid(_)), "{}", error),
        }
    }
}
