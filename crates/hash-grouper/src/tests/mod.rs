//! Tests that need the switches: lowered thresholds, cut hashes and probe counts.

mod cases;
mod cliffs;
mod model;

use std::cell::Cell;

use crate::{Options, options::Switches};

thread_local! {
    static PROBES: Cell<usize> = const { Cell::new(0) };
}

/// Called for each line that a full search reads.
pub(crate) fn count_probe() {
    PROBES.set(PROBES.get() + 1);
}

/// Every SIMD level, with thresholds that favour each layout, with and without collisions.
fn every_setting() -> Vec<Options> {
    let small = Switches { piece_rows: 67, bloom_groups: 4, ..Switches::TUNED };
    let switches = [
        Switches::TUNED,
        Switches { busy_rows: 0, ..small },
        Switches { busy_rows: 0, free_array_slots: 0, front_groups: 16, ..small },
        Switches { busy_rows: usize::MAX, hash_mask: 0x0000_0003_0108_0000, ..small },
        Switches { busy_rows: 0, free_array_slots: 0, hash_mask: 0, ..small },
    ];
    let at = |simd| switches.map(|switches| Options { switches, ..Options::default().simd(simd) });
    testkit::simd_levels().into_iter().flat_map(at).collect()
}
