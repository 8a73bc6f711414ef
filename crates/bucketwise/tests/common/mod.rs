//! Runs a request in a random one of the ways that must all give the same answer.

use std::num::NonZeroUsize;

use arrow_array::RecordBatch;
use bucketwise::{Aggregated, Error, Resample, Search, Tuning};
use rand::{RngExt, rngs::SmallRng, seq::SliceRandom};
use testkit::pick;

pub(crate) fn count(rng: &mut SmallRng, choices: &[usize]) -> NonZeroUsize {
    NonZeroUsize::new(pick(rng, choices)).unwrap()
}

/// Thresholds low enough to use every thread and every path.
pub(crate) fn tuning(rng: &mut SmallRng) -> Tuning {
    Tuning {
        search: pick(rng, &[Search::Adaptive, Search::Linear, Search::Gallop, Search::Vector]),
        simd: pick(rng, &testkit::simd_levels()),
        slab_rows: count(rng, &[3, 100, 65_536]),
        values_per_thread: count(rng, &[1, 500]),
        round_rows: count(rng, &[20, 400, 100_000]),
        cached_groups: pick(rng, &[0, 30, 100_000]),
    }
}

pub(crate) fn cut(rng: &mut SmallRng, table: &RecordBatch) -> Vec<RecordBatch> {
    testkit::cut(rng, table.num_rows())
        .into_iter()
        .map(|rows| table.slice(rows.start, rows.len()))
        .collect()
}

/// Runs `request` on a random cut of `table`, in memory or as a stream.
pub(crate) fn run_somehow(
    rng: &mut SmallRng,
    request: &Resample,
    table: &RecordBatch,
) -> Result<(RecordBatch, usize), Error> {
    let request = request.clone().tuning(tuning(rng));
    let request = if rng.random() { request.threads(count(rng, &[1, 2, 3, 7])) } else { request };
    let batches = cut(rng, table);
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
        taken.extend(
            stream.take().take(pick(rng, &[0, 1, usize::MAX])).collect::<Result<Vec<_>, _>>()?,
        );
    }
    let result = stream.finish()?;
    Ok((testkit::concat(&[taken, result.batches].concat()), result.null_times))
}

/// Takes the states of random partitions of `table`, and combines them in a random tree.
pub(crate) fn states_somehow(
    rng: &mut SmallRng,
    table: &RecordBatch,
    partial: impl Fn(&[RecordBatch], u32, bool) -> Result<Aggregated, Error>,
    combine: impl Fn(&[RecordBatch]) -> Result<Aggregated, Error>,
) -> Result<Vec<RecordBatch>, Error> {
    let mut states = Vec::new();
    for (number, partition) in (0..).step_by(1000).zip(cut(rng, table)) {
        states.extend(partial(&cut(rng, &partition), number, rng.random())?.batches);
    }
    for _ in 0..rng.random_range(0..4) {
        states.shuffle(rng);
        let some = states.split_off(rng.random_range(0..states.len()));
        states.extend(combine(&some)?.batches);
    }
    states.shuffle(rng);
    Ok(states)
}

/// Runs `request` in two phases.
pub(crate) fn merge_somehow(
    rng: &mut SmallRng,
    request: &Resample,
    table: &RecordBatch,
) -> Result<RecordBatch, Error> {
    let extent = request.extent(std::slice::from_ref(table))?;
    let request = request
        .clone()
        .anchor(extent.unwrap_or(0..=0))
        .tuning(tuning(rng))
        .threads(count(rng, &[1, 3]));
    let partial = |batches: &[RecordBatch], number, is_streamed: bool| {
        if !is_streamed {
            return request.partial(batches, number);
        }
        let mut stream = request.partial_stream(&[table.schema()], number)?;
        batches.iter().try_for_each(|batch| stream.push(batch))?;
        stream.finish()
    };
    let states = states_somehow(rng, table, partial, |states| request.combine(states)).unwrap();
    request.merge(&states)?.concat()
}
