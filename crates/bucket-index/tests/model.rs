//! Every search, SIMD level and chunking against a brute-force model.
#![cfg(feature = "calendar")]

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Int64Array, UInt32Array};
use bucket_index::{
    BucketIndex, Grid, GridSpec, Indexer, Labeler, Moment, OrderCheck, Origin, Rule, Search, Side,
    Span, Times,
};
use proptest::prelude::*;
use rand::{RngExt, rngs::SmallRng, seq::SliceRandom};
use testkit::{
    grid::{Sides, fixed_label, group, listed_label, sorted_times},
    pick,
};

const SEARCHES: [Search; 4] = [Search::Adaptive, Search::Linear, Search::Gallop, Search::Vector];

/// The outcome of every way to index `column`, each on its own chunking.
fn every_way(
    rng: &mut SmallRng,
    spec: &GridSpec,
    column: &ArrayRef,
    check: OrderCheck,
) -> Vec<(String, Result<BucketIndex, bucket_index::Error>)> {
    let grid = Grid::new(spec, column.data_type()).unwrap();
    let mut outcomes = Vec::new();
    for simd in testkit::simd_levels() {
        for search in SEARCHES {
            let step = pick(rng, &[0, 0, 7, 100]);
            let cuts = match step {
                0 => testkit::cut(rng, column.len()),
                _ => (0..column.len())
                    .step_by(step)
                    .map(|at| at..column.len().min(at + step))
                    .collect(),
            };
            let chunks: Vec<_> =
                cuts.iter().map(|rows| column.slice(rows.start, rows.len())).collect();
            let times =
                Times::new(column.data_type(), chunks.iter().map(|chunk| &**chunk)).unwrap();
            let mut indexer = Indexer::new(grid.clone())
                .with_order_check(check)
                .with_search(search)
                .with_simd(simd);
            outcomes.push((
                format!("{search:?}, {simd:?}, {check:?}, {spec:?}"),
                indexer.index(&times),
            ));
        }
    }
    outcomes
}

/// Labels the rows in a random order, a few at a time, with some times made null.
fn assert_labels(rng: &mut SmallRng, spec: &GridSpec, column: &ArrayRef, labels: &[Option<i128>]) {
    let mut rows: Vec<_> =
        (0..column.len() as u32).map(|row| rng.random_ratio(9, 10).then_some(row)).collect();
    rows.shuffle(rng);
    let mut labeler = Labeler::new(Grid::new(spec, column.data_type()).unwrap()).unwrap();
    for rows in rows.chunks(pick(rng, &[3, 5000])) {
        let times =
            arrow_select::take::take(column, &UInt32Array::from(rows.to_vec()), None).unwrap();
        let expected = rows
            .iter()
            .map(|row| labels[(*row)? as usize].map(i64::try_from))
            .map(Option::transpose);
        match (labeler.label(&times), expected.collect::<Result<Int64Array, _>>()) {
            (Ok(found), Ok(expected)) => assert_eq!(found, expected, "{spec:?}"),
            (Err(bucket_index::Error::LabelOutOfRange { row, label, .. }), Err(_)) => {
                assert_eq!(rows[row].and_then(|row| labels[row as usize]), Some(label));
            }
            (found, expected) => panic!("{found:?} is not {expected:?}"),
        }
    }
}

fn assert_matches(
    rng: &mut SmallRng,
    spec: &GridSpec,
    column: ArrayRef,
    labels: Vec<Option<i128>>,
) {
    assert_labels(rng, spec, &column, &labels);
    let expected = group(labels.into_iter().enumerate());
    let unfit = expected.iter().find(|(label, _)| i64::try_from(*label).is_err());
    for check in [OrderCheck::Checked, OrderCheck::Trusted] {
        for (way, outcome) in every_way(rng, spec, &column, check) {
            if let Some((label, rows)) = unfit {
                let data_type = column.data_type().clone();
                let error =
                    bucket_index::Error::LabelOutOfRange { row: rows[0], label: *label, data_type };
                assert_eq!(outcome, Err(error), "{way}");
                continue;
            }
            let index = outcome.unwrap();
            let found = index.labels().iter().map(|&label| i128::from(label)).zip(index.rows());
            let wanted =
                expected.iter().map(|(label, rows)| (*label, rows[0]..rows[rows.len() - 1] + 1));
            assert_eq!(found.collect::<Vec<_>>(), wanted.collect::<Vec<_>>(), "{way}");
        }
    }
}

/// Random sides and a random range, on `rule`. Also says which times the range keeps.
fn random_spec(
    rng: &mut SmallRng,
    rule: Rule,
    times: &[i64],
) -> (GridSpec, Sides, impl Fn(i64) -> bool + use<>) {
    let sides = Sides { closed_right: rng.random(), label_right: rng.random() };
    let side = |is_right| Some(if is_right { Side::Right } else { Side::Left });
    let mut bound = || (!times.is_empty() && rng.random_ratio(1, 3)).then(|| pick(rng, times));
    let (start, end) = (bound(), bound());
    let end = end.map(|end| start.map_or(end, |start| start.max(end)));
    let spec = GridSpec {
        closed: side(sides.closed_right),
        label: side(sides.label_right),
        start: start.map(Moment::Ticks),
        end: end.map(Moment::Ticks),
        ..GridSpec::new(rule)
    };
    (spec, sides, move |time| {
        start.is_none_or(|start| start <= time) && end.is_none_or(|end| time < end)
    })
}

fn integer_rule(width: i64) -> Rule {
    Rule::Fixed(Span::Integer(width.into()))
}

proptest! {
    #![proptest_config(testkit::config(200))]

    #[test]
    fn fixed_widths(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let width = pick(rng, &[1, 2, 7, 1000, 86_400_000_000_000, (1 << 50) - 1, 1 << 50, i64::MAX]);
        let start = pick(rng, &[0, -5_000, 1 << 60, i64::MIN, i64::MAX - 100_000]);
        let rows = testkit::row_count(rng, 20_000);
        let times = sorted_times(rng, rows, start, width);
        let (origin, offset) = (pick(rng, &[0, 3, i64::MIN, i64::MAX]), rng.random_range(-9..9));
        let (mut spec, sides, keeps) = random_spec(rng, integer_rule(width), &times);
        (spec.origin, spec.offset) = (Origin::At(Moment::Ticks(origin)), Some(Span::Integer(offset)));
        let label = |&time| keeps(time).then(|| fixed_label(time, i128::from(origin) + offset, width.into(), sides));
        assert_matches(rng, &spec, Arc::new(Int64Array::from(times.clone())), times.iter().map(label).collect());
    }

    /// The vector scan's reciprocal is least exact at the edges furthest into a stretch.
    #[test]
    fn edges_at_the_limit_of_the_reciprocal(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let bits = rng.random_range(1..50);
        let width: i64 = rng.random_range(1 << (bits - 1)..1 << bits);
        let last_edge = (1 << 50) / width;
        let edges = ((last_edge - 200).max(1)..last_edge + 3).map(|edge| edge * width);
        let mut times: Vec<_> = edges.flat_map(|edge| [edge - 1; 16].into_iter().chain([edge; 16])).collect();
        times.insert(0, 0);
        let sides = Sides { closed_right: false, label_right: false };
        let labels = times.iter().map(|&time| Some(fixed_label(time, 0, width.into(), sides))).collect();
        assert_matches(rng, &GridSpec::new(integer_rule(width)), Arc::new(Int64Array::from(times)), labels);
    }

    #[test]
    fn listed_edges(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let rows = testkit::row_count(rng, 10_000);
        let times = sorted_times(rng, rows, 0, 1000);
        let (count, start) = (pick(rng, &[1, 5, 3000]), rng.random_range(-2000..2000));
        let mut edges = sorted_times(rng, count, start, 5000);
        edges.push(edges[count - 1] + pick(rng, &[1, 1 << 40]));
        edges.dedup();
        let rule = Rule::Edges(edges.iter().copied().map(Moment::Ticks).collect());
        let (spec, sides, keeps) = random_spec(rng, rule, &times);
        let labels = times.iter().map(|&time| listed_label(time, &edges, sides).filter(|_| keeps(time))).collect();
        assert_matches(rng, &spec, Arc::new(Int64Array::from(times)), labels);
    }

    #[test]
    fn disorder_is_named_if_checked_and_harmless_if_trusted(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let rows = testkit::row_count(rng, 20_000) + 2;
        let mut times = sorted_times(rng, rows, 0, 1000);
        for _ in 0..pick(rng, &[1, 1, 20, rows]) {
            let row = rng.random_range(0..rows);
            times[row] = pick(rng, &[times[row].saturating_sub(5000), -1, 1 << 55, i64::MAX, i64::MIN + 1000]);
        }
        let listed = Rule::Edges((0..300).map(|edge| Moment::Ticks(edge * 900)).collect());
        let spec = GridSpec::new(pick(rng, &[integer_rule(1), integer_rule(1000), listed]));
        let descent = (1..rows).find(|&row| times[row] < times[row - 1]);
        let column: ArrayRef = Arc::new(Int64Array::from(times));
        for (way, outcome) in every_way(rng, &spec, &column, OrderCheck::Checked) {
            assert_eq!(outcome.err(), descent.map(|row| bucket_index::Error::Unsorted { row }), "{way}");
        }
        for (way, outcome) in every_way(rng, &spec, &column, OrderCheck::Trusted) {
            assert!(outcome.unwrap().rows().all(|bucket| bucket.start < bucket.end && bucket.end <= rows), "{way}");
        }
    }
}
