//! The three stages called in turn, and each one alone.

use std::time::{Duration, Instant};

use hash_grouper::{Grouper, Scratch};

use super::{
    Checksum, Report, consume, ignore,
    shapes::{BATCH_ROWS, Draw, Input, SHAPES},
};
use crate::{Harness, harness::contender};

const STAGES: [&str; 3] = ["early-filter", "find", "map-new-keys"];
const CHOSEN: [&str; 9] = [
    "random-u64/1k",
    "random-u64/100k",
    "random-u64/5M",
    "dense-u64/100k",
    "12-byte-string/100k",
    "40-byte-string/100k",
    "5-byte-view/100",
    "dictionary/1k",
    "runs-u64/1M",
];

/// A group-by from the stages, beside `consume`.
pub fn stages(harness: &mut Harness) {
    let rows = super::rows(harness);
    for (name, shape) in SHAPES.iter().filter(|(name, _)| CHOSEN.contains(name)) {
        let Some(cell) = harness.cell(format!("stages/{name}")) else { continue };
        let input = &Input::new(&shape(&mut Draw::new(1, rows)));
        let expected = Checksum::of(|report| drop(consume(input, report)));
        cell.check("in-turn", Checksum::of(|report| _ = in_turn(input, report)) == expected);

        // A stage cannot run without those before it, so its clock runs only during its own calls.
        let runs = [(); 5].map(|()| in_turn(input, &mut ignore));
        for (stage, name) in STAGES.into_iter().enumerate() {
            let best = runs.iter().map(|times| times[stage]).min().unwrap_or_default();
            cell.figure(name, best.as_nanos() as f64 / rows as f64);
        }
        cell.per_row(rows).race(vec![
            contender("consume", || consume(input, &mut ignore)),
            contender("in-turn", || in_turn(input, &mut ignore)),
        ]);
    }
}

/// Returns the time in each stage.
fn in_turn(input: &Input, report: Report) -> [Duration; 3] {
    let (mut grouper, mut ids) =
        (Grouper::new(&input.types()).expect("flat types"), [0; BATCH_ROWS]);
    let (mut scratch, mut times, mut start) = (Scratch::new(), [Duration::ZERO; 3], Instant::now());
    let mut lap = |stage: usize| {
        let now = Instant::now();
        times[stage] += now - std::mem::replace(&mut start, now);
    };
    for batch in &input.batches {
        let ids = &mut ids[..batch[0].len()];
        let filtered = grouper.early_filter(batch, &mut scratch).expect("a valid batch");
        lap(0);
        let found = grouper.find(filtered, ids).expect("a valid batch");
        lap(1);
        grouper.map_new_keys(found, ids).expect("the keys fit");
        lap(2);
        report(ids);
    }
    times
}
