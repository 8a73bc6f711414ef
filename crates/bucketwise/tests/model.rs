//! The whole resample against a naive model: in memory and streamed, on any number of threads.

use std::{num::NonZeroUsize, sync::Arc};

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use arrow_schema::DataType;
use bucketwise::{
    Agg, Error, Function, Moment, Order, Origin, Resample, Rule, Search, Side, Span, Tuning,
};
use proptest::prelude::*;
use rand::{Rng, rngs::SmallRng, seq::SliceRandom};
use testkit::{
    arrays,
    grid::{Sides, fixed_label, group, sorted_times},
    model, pick,
};

const WIDTH: i64 = 1000;

fn request() -> Resample {
    Resample::every(Rule::Fixed(Span::Integer(WIDTH.into()))).on("time")
}

/// Runs `request` on a random cut of `table`, with thresholds low enough to use every thread.
fn run_somehow(
    rng: &mut SmallRng,
    request: &Resample,
    table: &RecordBatch,
) -> Result<(RecordBatch, usize), Error> {
    let count =
        |rng: &mut SmallRng, choices: &[usize]| NonZeroUsize::new(pick(rng, choices)).unwrap();
    let tuning = Tuning {
        search: pick(rng, &[Search::Adaptive, Search::Linear, Search::Gallop, Search::Vector]),
        simd: pick(rng, &testkit::simd_levels()),
        slab_rows: count(rng, &[3, 100, 65_536]),
        values_per_thread: count(rng, &[1, 500]),
    };
    let request = request.clone().tuning(tuning);
    let request = if rng.random() { request.threads(count(rng, &[1, 2, 3, 7])) } else { request };
    let cuts = testkit::cut(rng, table.num_rows());
    let batches: Vec<_> =
        cuts.into_iter().map(|rows| table.slice(rows.start, rows.len())).collect();
    if rng.random() {
        let result = request.run(&batches)?;
        return Ok((result.concat()?, result.null_times));
    }
    let mut stream = request.stream(&[table.schema()])?;
    if stream.wants_survey() && rng.random() {
        batches.iter().try_for_each(|batch| stream.survey(batch))?;
    }
    let mut taken = vec![RecordBatch::new_empty(stream.schema().clone())];
    for batch in &batches {
        stream.push(batch)?;
        taken.extend(stream.take());
    }
    let result = stream.finish()?;
    Ok((testkit::concat(&[taken, result.batches].concat()), result.null_times))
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

proptest! {
    #![proptest_config(testkit::config(300))]

    #[test]
    fn any_request_gives_the_models_answer(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let order = pick(rng, &[Order::Any, Order::Sorted, Order::Trusted]);
        let times = random_times(rng, order);
        let types = [("a", DataType::Int64), ("b", DataType::Float32), ("c", DataType::Utf8)];
        let columns = types.map(|(name, data_type)| (name, arrays::random(rng, &data_type, times.len())));
        let time = ("time", Arc::new(Int64Array::from(times.clone())) as ArrayRef);
        let table = RecordBatch::try_from_iter([time].into_iter().chain(columns)).unwrap();

        let sides = Sides { closed_right: rng.random(), label_right: rng.random() };
        let side = |is_right| if is_right { Side::Right } else { Side::Left };
        let range = pick(rng, &[i64::MIN..i64::MAX, -2500..20_000]);
        let mut rows: Vec<_> = (0..times.len()).filter_map(|row| Some((times[row]?, row))).collect();
        rows.retain(|(time, _)| range.contains(time));
        rows.sort_unstable();
        let (origin, anchor) = pick(rng, &[(Origin::Epoch, None), (Origin::Start, rows.first()), (Origin::End, rows.last())]);
        let label = |time| fixed_label(time, anchor.map_or(0, |anchor| anchor.0).into(), WIDTH.into(), sides);
        let (labels, groups): (Vec<_>, Vec<_>) = group(rows.iter().map(|&(time, row)| (row, Some(label(time))))).into_iter().unzip();

        let aggs = ["a:sum", "c:last", "b:ohlc", "a:mean", "b:sum", "c:min", "a:count", "c:size"];
        let aggs: Vec<Agg> = aggs.iter().map(|agg| agg.parse().unwrap()).collect();
        let outputs = aggs.iter().map(|agg| model::aggregate(&table[agg.column()], &groups, agg.function().name(), model::Rules::default()));
        let labels: ArrayRef = Arc::new(Int64Array::from_iter_values(labels.iter().map(|&label| label as i64)));
        let expected = outputs.collect::<Result<Vec<_>, _>>().map(|outputs| [vec![labels], outputs.concat()].concat());

        let request = aggs.into_iter().fold(request(), Resample::agg).order(order).origin(origin);
        let request = request.closed(side(sides.closed_right)).label(side(sides.label_right));
        let request = request.start(Moment::Ticks(range.start)).end(Moment::Ticks(range.end));
        for _ in 0..3 {
            match (run_somehow(rng, &request, &table), &expected) {
                (Ok((found, null_times)), Ok(expected)) => {
                    prop_assert_eq!(null_times, table["time"].null_count());
                    prop_assert_eq!(found.num_columns(), expected.len());
                    found.columns().iter().zip(expected).for_each(|(a, b)| model::assert_same(a, b, 0.0, "resample"));
                }
                (Err(Error::Overflow { .. }), Err(model::Overflow)) => {}
                (found, expected) => panic!("{found:?} is not {expected:?}"),
            }
        }
    }

    #[test]
    fn float_results_never_depend_on_the_threads_or_the_cut(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let rows = testkit::row_count(rng, 10_000);
        let times: ArrayRef = Arc::new(Int64Array::from(sorted_times(rng, rows, 0, WIDTH)));
        let table = RecordBatch::try_from_iter([("time", times), ("x", Arc::new(arrays::rough_floats(rng, rows)))]).unwrap();
        let request = request().agg(Agg::new("x", Function::Sum)).agg(Agg::new("x", Function::Mean)).order(Order::Sorted);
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
