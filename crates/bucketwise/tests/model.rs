//! Resamples and group-bys against a naive model: in memory, streamed and in partitions, on any
//! number of threads.

mod common;

use std::{collections::HashMap, ops::Range, sync::Arc};

use arrow_array::{Array, ArrayRef, Int64Array, RecordBatch, UInt32Array};
use arrow_schema::DataType;
use arrow_select::take::take;
use bucketwise::{
    Agg, Error, Function, GroupBy, Moment, Nan, Order, Origin, Resample, Rule, Side, Span,
};
use common::{count, cut, merge_somehow, run_somehow, states_somehow, tuning};
use proptest::prelude::*;
use rand::{RngExt, rngs::SmallRng, seq::SliceRandom};
use testkit::{
    arrays,
    grid::{Sides, fixed_label, sorted_times},
    keys::{Equality, keys_of},
    model, pick,
};

const WIDTH: i64 = 1000;

fn request() -> Resample {
    Resample::every(Rule::Fixed(Span::Integer(WIDTH.into()))).on("time")
}

fn random_times(rng: &mut SmallRng, order: Order) -> Vec<Option<i64>> {
    let rows = testkit::row_count(rng, 5000);
    let mut times = sorted_times(rng, rows, -3000, WIDTH);
    if order == Order::Any {
        let stretches = testkit::cut(rng, rows);
        times[pick(rng, &stretches)].shuffle(rng);
    }
    let null_share = pick(rng, &[0.0, 0.0, 0.1]);
    times.into_iter().map(|time| (!rng.random_bool(null_share)).then_some(time)).collect()
}

/// A table, and what is asked of it.
struct Case {
    table: RecordBatch,
    by: Vec<String>,
    aggs: Vec<Agg>,
    rules: model::Rules,
}

impl Case {
    fn new(rng: &mut SmallRng, times: Vec<Option<i64>>, is_timed: bool) -> Self {
        let rows = times.len();
        let mut columns: Vec<(String, ArrayRef)> = vec![
            ("time".into(), Arc::new(Int64Array::from(times))),
            ("w".into(), arrays::weights(rng, rows)),
        ];
        let by: Vec<_> =
            (0..pick(rng, &[0, 1, 1, 2])).map(|number| format!("key{number}")).collect();
        for name in &by {
            let (data_type, keys) = (pick(rng, &arrays::key_types()), pick(rng, &[1, 3, 40, 2000]));
            let pool = arrays::random(rng, &data_type, keys);
            let picks =
                UInt32Array::from_iter_values((0..rows).map(|_| rng.random_range(0..keys as u32)));
            let keys = if rng.random_ratio(1, 4) {
                arrays::dictionary(&picks, &pool)
            } else {
                take(&pool, &picks, None).unwrap()
            };
            columns.push((name.clone(), keys));
        }
        let mut aggs = vec![Agg::new("time", Function::Size)];
        for name in ["a", "b", "c"] {
            let data_type = pick(rng, &arrays::value_types());
            columns.push((name.into(), arrays::random(rng, &data_type, rows)));
            let batch = RecordBatch::try_from_iter(columns.clone()).unwrap();
            // `twmean` reads across buckets, and has its model in `fills.rs`.
            for &function in Function::ALL
                .iter()
                .filter(|&&own| own != Function::TwMean && rng.random_ratio(1, 3))
            {
                let agg = if function == Function::WMean {
                    Agg::wmean(name, "w")
                } else {
                    Agg::new(name, function)
                };
                let applies = match is_timed {
                    true => request().agg(agg.clone()).stream(&[batch.schema()]).is_ok(),
                    false => {
                        GroupBy::keys(["w"]).agg(agg.clone()).stream(&[batch.schema()]).is_ok()
                    }
                };
                aggs.extend(
                    (applies
                        && (function != Function::WMean || arrays::weighs_exactly(&data_type)))
                    .then_some(agg),
                );
            }
        }
        aggs.shuffle(rng);
        let rules = model::Rules { min_count: pick(rng, &[1, 1, 0, 3]), skips_nan: rng.random() };
        Self { table: RecordBatch::try_from_iter(columns).unwrap(), by, aggs, rules }
    }

    fn nan(&self) -> Nan {
        if self.rules.skips_nan { Nan::Skip } else { Nan::Propagate }
    }

    /// Checks what was `found`, given each kept row's label and time.
    fn check(
        &self,
        rows: &[(usize, i128, i64)],
        is_timed: bool,
        found: Result<RecordBatch, Error>,
    ) {
        let plain = |name: &String| {
            bucketwise::agg_core::decode(self.table[name.as_str()].clone()).unwrap()
        };
        let keys = self
            .by
            .iter()
            .map(plain)
            .chain([arrow_array::new_null_array(&DataType::Null, self.table.num_rows())]);
        let keys = keys_of(&keys.collect::<Vec<_>>(), Equality::ZerosAndNans);
        let mut groups = HashMap::<_, Vec<_>>::new();
        rows.iter().for_each(|&(row, label, time)| {
            groups.entry((label, &keys[row])).or_default().push((time, row))
        });
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|((label, _), rows)| (*label, rows[0].1));
        let in_time_order = |rows: &mut Vec<(i64, usize)>| {
            rows.sort_unstable();
            rows.iter().map(|&(_, row)| row).collect()
        };
        let members: Vec<Vec<_>> = groups.iter_mut().map(|(_, rows)| in_time_order(rows)).collect();

        let of = |agg: &Agg| {
            let (values, partner) =
                (&self.table[agg.column()], &self.table[agg.weight().unwrap_or("time")]);
            let outputs = model::aggregate_beside(
                values,
                Some(partner),
                &members,
                &agg.function().to_string(),
                self.rules,
            )?;
            Ok(outputs
                .into_iter()
                .map(|output| (output, model::tolerance(agg.function().name(), values.data_type())))
                .collect())
        };
        let (found, expected) =
            match (found, self.aggs.iter().map(of).collect::<Result<Vec<Vec<_>>, _>>()) {
                (Ok(found), Ok(expected)) => (found, expected.concat()),
                (Err(Error::Overflow { .. }), Err(model::Overflow)) => return,
                (found, expected) => panic!("{found:?} is not {expected:?}"),
            };
        let (head, results) = found.columns().split_at(found.num_columns() - expected.len());
        let (labels, found_keys) = head.split_at(is_timed.into());
        assert_eq!((found.num_rows(), found_keys.len()), (groups.len(), self.by.len()));
        if let [labels] = labels {
            assert_eq!(
                &**labels,
                &Int64Array::from_iter_values(groups.iter().map(|((label, _), _)| *label as i64))
            );
        }
        if !found_keys.is_empty() {
            let expected = groups.iter().map(|((_, key), _)| &key[..self.by.len()]);
            assert!(
                keys_of(found_keys, Equality::ZerosAndNans).iter().eq(expected),
                "{found_keys:?}"
            );
        }
        let fields = &found.schema_ref().fields()[head.len()..];
        for ((found, (expected, tolerance)), field) in results.iter().zip(&expected).zip(fields) {
            model::assert_same(found, expected, *tolerance, field.name());
        }
    }
}

proptest! {
    #![proptest_config(testkit::config(250))]

    #[test]
    fn any_resample_gives_the_models_answer(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let order = pick(rng, &[Order::Any, Order::Any, Order::Sorted, Order::Trusted]);
        let times = random_times(rng, order);
        let case = Case::new(rng, times.clone(), true);

        let sides = Sides { closed_right: rng.random(), label_right: rng.random() };
        let side = |is_right| if is_right { Side::Right } else { Side::Left };
        let range: Range<i64> = pick(rng, &[i64::MIN..i64::MAX, -2500..20_000]);
        let kept = || (0..times.len()).filter_map(|row| Some((row, times[row].filter(|time| range.contains(time))?)));
        let ends = (kept().map(|(_, time)| time).min(), kept().map(|(_, time)| time).max());
        let (origin, anchor) = pick(rng, &[(Origin::Epoch, None), (Origin::Start, ends.0), (Origin::End, ends.1)]);
        let period = pick(rng, &[WIDTH, WIDTH, WIDTH, 300, 2 * WIDTH, 2500, 7 * WIDTH]);
        let labels = |time: i64| {
            let latest = fixed_label(time, anchor.unwrap_or(0).into(), WIDTH.into(), Sides { label_right: false, ..sides });
            let starts = (0..).map(move |back| latest - i128::from(back * WIDTH));
            let starts = starts.take_while(move |start| i128::from(time) - i128::from(sides.closed_right) < start + i128::from(period));
            starts.map(move |start| start + i128::from(if sides.label_right { period } else { 0 }))
        };
        let rows: Vec<_> = kept().flat_map(|(row, time)| labels(time).map(move |label| (row, label, time))).collect();

        let request = case.aggs.iter().cloned().fold(request(), Resample::agg).order(order).origin(origin);
        let request = case.by.iter().fold(request, Resample::by).min_count(case.rules.min_count).nan(case.nan());
        let request = request.closed(side(sides.closed_right)).label(side(sides.label_right));
        let request = request.start(Moment::Ticks(range.start)).end(Moment::Ticks(range.end)).period(Rule::Fixed(Span::Integer(period.into())));
        for _ in 0..2 {
            let found = run_somehow(rng, &request, &case.table);
            found.iter().for_each(|(_, null_times)| assert_eq!(*null_times, case.table["time"].null_count()));
            case.check(&rows, true, found.map(|(batch, _)| batch));
        }

        case.check(&rows, true, merge_somehow(rng, &request, &case.table));
    }

    #[test]
    fn any_group_by_gives_the_models_answer(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let rows = testkit::row_count(rng, 5000);
        let case = Case::new(rng, vec![None; rows], false);
        let rows: Vec<_> = (0..rows).map(|row| (row, 0, 0)).collect();
        let request = case.aggs.iter().cloned().fold(GroupBy::keys(&case.by), GroupBy::agg);
        let request = request.min_count(case.rules.min_count).nan(case.nan());
        let request = request.tuning(tuning(rng)).threads(count(rng, &[1, 2, 3, 7]));
        let streamed = |mut stream: bucketwise::GroupByStream, batches: &[RecordBatch]| {
            batches.iter().try_for_each(|batch| stream.push(batch))?;
            stream.finish()
        };
        let partial = |batches: &[RecordBatch], number, is_streamed| match is_streamed {
            true => streamed(request.partial_stream(&[case.table.schema()], number)?, batches),
            false => request.partial(batches, number),
        };
        let states = states_somehow(rng, &case.table, partial, |states| request.combine(states)).unwrap();
        let results = [
            request.run(&cut(rng, &case.table)),
            streamed(request.stream(&[case.table.schema()]).unwrap(), &cut(rng, &case.table)),
            request.merge(&states),
        ];
        results.into_iter().for_each(|result| case.check(&rows, false, result.and_then(|result| result.concat())));
    }

    #[test]
    fn floats_by_key_repeat_exactly_for_the_same_input_and_threads(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let (rows, keys) = (testkit::row_count(rng, 5000), pick(rng, &[2, 500]));
        let keys: ArrayRef = Arc::new(Int64Array::from_iter_values((0..rows).map(|_| rng.random_range(0..keys) << 40)));
        let table = RecordBatch::try_from_iter([("key", keys), ("x", Arc::new(arrays::rough_floats(rng, rows)))]).unwrap();
        let request = GroupBy::keys(["key"]).agg(Agg::new("x", Function::Sum)).agg(Agg::new("x", Function::Var));
        let (request, batches) = (request.tuning(tuning(rng)).threads(count(rng, &[2, 5])), cut(rng, &table));
        let [first, again] = [(); 2].map(|()| request.run(&batches).unwrap().concat().unwrap());
        prop_assert_eq!(first, again);
    }

    #[test]
    fn float_results_never_depend_on_the_threads_or_the_cut(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let rows = testkit::row_count(rng, 10_000);
        let times: ArrayRef = Arc::new(Int64Array::from(sorted_times(rng, rows, 0, WIDTH)));
        let table = RecordBatch::try_from_iter([("time", times), ("x", Arc::new(arrays::rough_floats(rng, rows)))]).unwrap();
        let request = request().agg(Agg::new("x", Function::Sum)).agg(Agg::new("x", Function::Mean)).order(pick(rng, &[Order::Any, Order::Sorted]));
        let expected = request.run(std::slice::from_ref(&table)).unwrap().concat().unwrap();
        prop_assert_eq!(run_somehow(rng, &request, &table).unwrap().0, expected);
    }

    #[test]
    fn a_late_row_is_named_or_if_trusted_harmless(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let times = random_times(rng, Order::Any);
        let present: Vec<_> = (0..times.len()).filter(|&row| times[row].is_some()).collect();
        let late = present.windows(2).find(|pair| times[pair[1]] < times[pair[0]]).map(|pair| pair[1]);
        let table = RecordBatch::try_from_iter([("time", Arc::new(Int64Array::from(times)) as ArrayRef)]).unwrap();
        let request = request().agg(Agg::new("time", Function::Size));
        let named = match run_somehow(rng, &request.clone().order(Order::Sorted), &table) {
            Err(Error::Time { cause: bucket_index::Error::Unsorted { row }, .. }) => Some(row),
            outcome => outcome.map(|_| None).unwrap(),
        };
        prop_assert_eq!(named, late);
        let trusted = run_somehow(rng, &request.order(Order::Trusted), &table).unwrap().0;
        prop_assert!(trusted.num_rows() <= present.len());
    }
}
