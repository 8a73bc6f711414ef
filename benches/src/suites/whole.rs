//! The whole resample, from record batches to record batches, with order checked.

use std::{cell::LazyCell, sync::Arc};

use arrow_array::{
    ArrayRef, Int64Array, RecordBatch,
    cast::AsArray,
    types::{Int64Type, TimestampNanosecondType},
};
use bucketwise::{Agg, Function, Resample};

use super::resamplers;
use crate::{
    Harness,
    baselines::{Mapping, arctic},
    harness::{Cell, contender},
    workload::{REGIMES, ROWS, Spacing, Timeline, integers, with_nulls},
};

/// Sums of 1 and 100 `Int64` columns, in the five regimes, by spacing, with and without nulls.
pub fn whole(harness: &mut Harness) {
    for (columns, width) in [(1, "1-column"), (100, "100-columns")] {
        let plain =
            LazyCell::new(|| (0..columns).map(|seed| integers(seed, ROWS)).collect::<Vec<_>>());
        let dense =
            LazyCell::new(|| plain.iter().map(|array| Arc::new(array.clone()) as _).collect());
        let sparse = LazyCell::new(|| {
            (0..).zip(&*plain).map(|(seed, array)| with_nulls(seed, array)).collect()
        });
        for regime in REGIMES {
            for spacing in Spacing::ALL {
                // A gigabyte per iteration leaves a quick run time for only a few of these.
                let is_slow = spacing != Spacing::Poisson || regime.rows_per_bucket < 1.0;
                if harness.is_quick() && columns > 1 && is_slow {
                    continue;
                }
                for nulls in ["no-nulls", "nulls"] {
                    let name = format!("whole/{}/{}/{width}/{nulls}", regime.name, spacing.name());
                    let Some(cell) = harness.cell(name) else { continue };
                    let values: &Vec<ArrayRef> = if nulls == "nulls" { &sparse } else { &dense };
                    time(cell, &Timeline::new(regime, spacing, ROWS), values);
                }
            }
        }
    }
}

fn time(cell: Cell, timeline: &Timeline, values: &[ArrayRef]) {
    let batches = timeline.batches(values);
    let (chunks, edges) = (timeline.slices(), timeline.edges());
    let baseline = || {
        let mut mapping = Mapping::default();
        arctic::map(&chunks, &edges, &mut mapping);
        let column =
            |at| batches.iter().map(|batch| batch.column(at).as_primitive()).collect::<Vec<_>>();
        let sums: Vec<Int64Array> =
            (1..=values.len()).map(|at| arctic::sum(&mapping, &column(at))).collect();
        (mapping.labels, sums)
    };

    // The baseline shares no code with bucketwise, so each checks the other.
    let (labels, sums) = baseline();
    let is_right = |result: &RecordBatch| {
        let found = result.columns()[1..].iter().map(|array| array.as_primitive::<Int64Type>());
        *result.column(0).as_primitive::<TimestampNanosecondType>().values() == labels
            && found.eq(&sums)
    };
    let aggs = (0..values.len()).map(|at| Agg::new(format!("v{at}"), Function::Sum));
    let request = aggs.fold(Resample::every(timeline.rule()), Resample::agg);
    let mut contenders = resamplers(&cell, &request, &batches, is_right);
    contenders.push(contender("arcticdb", baseline));
    cell.race(contenders);
}
