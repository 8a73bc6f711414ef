//! Every function, type, SIMD level and chunking against a naive model.

use std::{ops::Range, sync::Arc};

use arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, cast::AsArray, types::Float64Type,
};
use arrow_schema::{DataType, Field};
use arrow_select::{concat::concat, nullif::nullif};
use proptest::prelude::*;
use rand::{RngExt, rngs::SmallRng};
use sorted_agg::{
    Aggregator, Chunk, Error, Function, Nan, Offsets, Options, Plan, Seam, SimdLevel,
};
use testkit::{arrays, model, pick};

/// Ranges over most of `rows`, in stretches of very different lengths, some of them empty.
fn random_offsets(rng: &mut SmallRng, rows: usize) -> Vec<usize> {
    let end = rows - rng.random_range(0..=rows.min(2));
    let mut offsets = vec![rng.random_range(0..=end.min(3))];
    while offsets[offsets.len() - 1] < end {
        let longest = pick(rng, &[2, 7, 20, 70, 300, 5000, 40_000]);
        for _ in 0..pick(rng, &[1, 5, 300]) {
            offsets.push(end.min(offsets[offsets.len() - 1] + rng.random_range(0..=longest)));
        }
    }
    let past = offsets.partition_point(|&offset| offset < end) + 2;
    offsets.truncate(past);
    offsets
}

/// Makes some stretch of `array` null, so that chunks there can be left out.
fn with_a_hole(rng: &mut SmallRng, array: &dyn Array) -> ArrayRef {
    let cuts = testkit::cut(rng, array.len());
    let hole = if cuts.len() > 1 { pick(rng, &cuts) } else { 0..0 };
    nullif(array, &(0..array.len()).map(|row| hole.contains(&row)).collect::<BooleanArray>())
        .unwrap()
}

/// A chunk in one of the forms that mean the same. `None` is an absent one.
fn disguise(rng: &mut SmallRng, chunk: ArrayRef) -> Option<ArrayRef> {
    let values = chunk.data_type().clone();
    let field = |name, data_type| Arc::new(Field::new(name, data_type, name == "values"));
    let encoding = match rng.random_range(0..8) {
        1.. if chunk.null_count() == chunk.len() => return None,
        1 if !values.is_floating() => {
            DataType::Dictionary(Box::new(DataType::Int32), Box::new(values))
        }
        2 if values.is_integer() => {
            DataType::RunEndEncoded(field("run_ends", DataType::Int32), field("values", values))
        }
        _ => values,
    };
    Some(arrow_cast::cast(&chunk, &encoding).unwrap_or(chunk))
}

/// Aggregates in several updates, each of several chunks, taking finished ranges in between.
fn aggregate_in_pieces(
    rng: &mut SmallRng,
    mut aggregator: Aggregator,
    (array, partner): (&ArrayRef, Option<&ArrayRef>),
    offsets: &[usize],
) -> Result<Vec<ArrayRef>, Error> {
    let (mut taken, mut rest) = (Vec::new(), offsets.to_vec());
    for piece in testkit::cut(rng, array.len()) {
        // The ranges that start by the piece's end, the last of them cut short there.
        let started = rest.partition_point(|&offset| offset <= piece.end);
        if started == 0 || rest.len() < 2 {
            continue;
        }
        let mut here: Vec<_> = rest.drain(..started).collect();
        if !rest.is_empty() {
            here.push(piece.end);
            rest.insert(0, piece.end);
        }
        here.iter_mut().for_each(|offset| *offset -= piece.start);

        let slice = |array: &ArrayRef, rows: &Range<usize>| {
            array.slice(piece.start + rows.start, rows.len())
        };
        let slices = testkit::cut(rng, piece.len()).into_iter().map(|rows| {
            let partner = partner.and_then(|partner| disguise(rng, slice(partner, &rows)));
            (rows.len(), disguise(rng, slice(array, &rows)), partner)
        });
        let slices: Vec<_> = slices.collect();
        let chunks = slices.iter().map(|(rows, array, partner)| {
            partner
                .iter()
                .fold(array.as_ref().map_or(Chunk::absent(*rows), Chunk::from), Chunk::with_partner)
        });
        let chunks: Vec<_> = chunks.collect();
        aggregator.update(&chunks, Offsets::new(&here)?, Seam::Joined)?;
        taken.push(aggregator.take(rng.random_range(0..aggregator.ranges()))?);
    }
    taken.push(aggregator.take(usize::MAX)?);
    let output =
        |at: usize| concat(&taken.iter().map(|arrays| &*arrays[at]).collect::<Vec<_>>()).unwrap();
    Ok((0..taken[0].len()).map(output).collect())
}

fn check(rng: &mut SmallRng, data_type: &DataType) {
    let rows =
        testkit::row_count(rng, if data_type.primitive_width() == Some(8) { 40_000 } else { 2048 });
    let array = arrays::random(rng, data_type, rows);
    let array = with_a_hole(rng, &array);
    let offsets = random_offsets(rng, rows);
    let rules = model::Rules { min_count: pick(rng, &[1, 1, 0, 3]), skips_nan: rng.random() };
    let nan = if rules.skips_nan { Nan::Skip } else { Nan::Propagate };
    let options = Options { min_count: rules.min_count, nan, ..Options::default() };
    let is_weighted = arrays::weighs_exactly(data_type) && rng.random_ratio(1, 4);
    let times = Arc::new(Int64Array::from_iter_values((0..rows as i64).map(|row| row / 3)));
    let partner = if is_weighted { arrays::weights(rng, rows) } else { times };
    let plan = |functions: &[Function]| {
        Plan::with_partner(data_type, Some(partner.data_type()), functions, options)
    };
    let applies = |function: &Function| {
        (*function == Function::WMean) == is_weighted && plan(&[*function]).is_ok()
    };
    let all = Function::ALL.iter().copied().chain(["quantile(0.9)".parse().unwrap()]);
    let functions: Vec<_> = all.filter(|function| applies(function) && rng.random()).collect();
    let plan = plan(&functions).unwrap();

    let groups: Vec<Vec<_>> = offsets.windows(2).map(|pair| (pair[0]..pair[1]).collect()).collect();
    let expected = functions.iter().map(|function| {
        model::aggregate_beside(&array, Some(&partner), &groups, &function.to_string(), rules)
    });
    let expected = expected.collect::<Result<Vec<_>, _>>().map(|outputs| outputs.concat());
    for simd in testkit::simd_levels() {
        let context = format!("{functions:?} of {data_type}, {simd:?}, {options:?}");
        let aggregator = Aggregator::of_plan(plan.clone()).with_simd(simd);
        match (aggregate_in_pieces(rng, aggregator, (&array, Some(&partner)), &offsets), &expected)
        {
            (Ok(found), Ok(expected)) => {
                assert_eq!(found.len(), expected.len(), "{context}");
                for ((found, expected), output) in found.iter().zip(expected).zip(plan.outputs()) {
                    let name = functions[output.function()].name();
                    model::assert_same(
                        found,
                        expected,
                        model::tolerance(name, data_type),
                        &format!("{name} among {context}"),
                    );
                }
            }
            (Err(Error::Aggregate(agg_core::Error::Overflow { .. })), Err(model::Overflow)) => {}
            (found, expected) => panic!("{context}: {found:?} is not {expected:?}"),
        }
    }
}

proptest! {
    #![proptest_config(testkit::config(40))]

    #[test]
    fn every_function_of_every_type(seed: u64) {
        let rng = &mut testkit::rng(seed);
        arrays::value_types().iter().for_each(|data_type| check(rng, data_type));
    }
}

proptest! {
    #![proptest_config(testkit::config(150))]

    #[test]
    fn float_sums_are_the_same_to_the_bit(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let rows = testkit::row_count(rng, 40_000);
        let array = arrays::rough_floats(rng, rows);
        let (array, offsets) = (with_a_hole(rng, &array), random_offsets(rng, rows));
        let floats = array.as_primitive::<Float64Type>();
        let expected = offsets.windows(2).map(|pair| sum_as_documented(&floats.slice(pair[0], pair[1] - pair[0])));
        let expected: ArrayRef = Arc::new(expected.collect::<Float64Array>());
        for simd in testkit::simd_levels().into_iter().chain([SimdLevel::new(); 3]) {
            let aggregator = Aggregator::new(&DataType::Float64, &[Function::Sum], Options::default()).unwrap();
            let found = aggregate_in_pieces(rng, aggregator.with_simd(simd), (&array, None), &offsets).unwrap();
            model::assert_same(&found[0], &expected, 0.0, &format!("{simd:?}"));
        }
    }
}

/// The order of additions that the manual promises, without vectors.
fn sum_as_documented(values: &Float64Array) -> Option<f64> {
    let (mut sum, mut error) = (-0.0_f64, 0.0);
    for run in values.iter().collect::<Vec<_>>().chunks(2048) {
        let mut lanes = [-0.0; 32];
        run.iter().enumerate().for_each(|(row, value)| lanes[row % 32] += value.unwrap_or(-0.0));
        for apart in [16, 8, 4, 2, 1] {
            (0..apart).for_each(|lane| lanes[lane] += lanes[lane + apart]);
        }
        let (large, small) =
            if sum.abs() < lanes[0].abs() { (lanes[0], sum) } else { (sum, lanes[0]) };
        sum += lanes[0];
        error += (large - sum) + small;
    }
    (values.null_count() < values.len()).then_some(sum + error)
}
