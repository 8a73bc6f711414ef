//! The shared table on one thread and on two, beside a plain grouper on one.

use std::{num::NonZeroUsize, sync::Arc, thread};

use arrow_array::ArrayRef;
use hash_grouper::{Options, SharedGrouper};

use super::{
    consume, ignore,
    shapes::{BATCH_ROWS, Draw, Input},
};
use crate::{Harness, harness::contender};

/// Random `u64` keys: 100,000 of them, or a new one in every row.
pub fn shared(harness: &mut Harness) {
    let rows = super::rows(harness);
    for name in ["100k", "distinct"] {
        let Some(cell) = harness.cell(format!("shared/{name}")) else { continue };
        let mut draw = Draw::new(3, rows);
        let keys: ArrayRef =
            if name == "100k" { draw.random(100_000) } else { Arc::new(draw.words(rows)) };
        let input = &Input::new(&[keys]);
        for threads in [1, 2] {
            // The ids follow the race, so they are checked by the keys that they lead to.
            let table = fill(input, threads).into_grouper().expect("the keys fit");
            let mut plain = consume(input, &mut ignore);
            let groups = plain.len();
            cell.check(
                "shared",
                table.len() == groups && plain.merge(&table).is_ok() && plain.len() == groups,
            );
        }
        cell.per_row(rows).race(vec![
            contender("plain", || consume(input, &mut ignore)),
            contender("one-thread", || fill(input, 1)),
            contender("two-threads", || fill(input, 2)),
        ]);
    }
}

fn fill(input: &Input, threads: usize) -> SharedGrouper {
    let count = NonZeroUsize::new(threads).expect("not zero");
    let table = SharedGrouper::new(&input.types(), Options::default(), count).expect("flat types");
    thread::scope(|scope| {
        for batches in input.batches.chunks(input.batches.len().div_ceil(threads)) {
            scope.spawn(|| {
                let mut ids = [0_u32; BATCH_ROWS];
                for batch in &*batches {
                    table.consume(batch, &mut ids[..batch[0].len()]).expect("the keys fit");
                }
            });
        }
    });
    table
}
