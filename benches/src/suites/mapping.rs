//! Finding the buckets alone, with order unchecked. Every contender reuses its output's memory.

use std::cell::RefCell;

use arrow_array::Array;
use bucket_index::{BucketIndex, Grid, GridSpec, Indexer, OrderCheck, Search, Times};

use super::avx2;
use crate::{
    Harness,
    baselines::{Mapping, arctic, per_row},
    harness::{Cell, contender},
    workload::{REGIMES, ROWS, Regime, Spacing, Timeline},
};

/// The five regimes, by spacing.
pub fn mapping(harness: &mut Harness) {
    for regime in REGIMES {
        for spacing in Spacing::ALL {
            if let Some(cell) = harness.cell(format!("mapping/{}/{}", regime.name, spacing.name()))
            {
                time(cell, &Timeline::new(regime, spacing, ROWS));
            }
        }
    }
}

/// Bucket lengths in small steps, to find where the searches cross. Runs only when named.
pub fn sweep(harness: &mut Harness) {
    if !harness.is_asked_for("sweep") {
        return;
    }
    for spacing in Spacing::ALL {
        for rows in [1, 2, 4, 7, 15, 25, 40, 60, 150, 250, 400, 700, 3000] {
            if let Some(cell) = harness.cell(format!("sweep/{rows}/{}", spacing.name())) {
                let regime =
                    Regime { name: "sweep", rows_per_bucket: rows.into(), chunk_rows: 65_536 };
                time(cell, &Timeline::new(regime, spacing, ROWS));
            }
        }
    }
}

fn time(cell: Cell, timeline: &Timeline) {
    let (chunks, edges) = (&timeline.slices(), &timeline.edges());
    let (mut expected, mut mapping) = (Mapping::default(), Mapping::default());
    per_row::map(chunks, edges, &mut expected);
    arctic::map(chunks, edges, &mut mapping);
    cell.check("arcticdb", mapping == expected);

    let data_type = timeline.chunks[0].data_type();
    let times = Times::new(data_type, timeline.chunks.iter().map(|chunk| chunk as &dyn Array));
    let times = &times.expect("the times have no nulls");
    let grid = Grid::new(&GridSpec::new(timeline.rule()), data_type).expect("the rule is valid");
    let adaptive = Indexer::new(grid).with_order_check(OrderCheck::Trusted);
    let searches = [
        ("bucketwise", Search::Adaptive),
        ("linear", Search::Linear),
        ("gallop", Search::Gallop),
        ("vector", Search::Vector),
    ];
    let indexers = searches.map(|(name, search)| (name, adaptive.clone().with_search(search)));
    let forced = avx2().map(|simd| ("avx2", adaptive.with_simd(simd)));
    // One output for all, so that where it falls in the cache favours none.
    let output = &RefCell::new(BucketIndex::default());
    let mut contenders = Vec::new();
    for (name, mut indexer) in indexers.into_iter().chain(forced) {
        let index = indexer.index(times).expect("the times are sorted");
        let starts =
            index.positions(times).map(|rows| (rows.start.chunk as u32, rows.start.offset as u32));
        let found = Mapping { labels: index.labels().to_vec(), starts: starts.collect() };
        cell.check(name, found == expected);
        contenders
            .push(contender(name, move || indexer.index_into(times, &mut output.borrow_mut())));
    }
    contenders.push(contender("arcticdb", move || arctic::map(chunks, edges, &mut mapping)));
    contenders.push(contender("per-row", move || per_row::map(chunks, edges, &mut expected)));
    cell.race(contenders);
}
