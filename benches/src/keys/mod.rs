//! The suites for `hash-grouper`. Keys come in batches of 8,192 rows.

mod hashbrown;
#[cfg(feature = "peers")]
mod peers;
#[cfg(not(feature = "peers"))]
mod peers {
    pub(super) fn checked<T>(
        _: &crate::harness::Cell,
        _: &super::Input,
        _: &super::Checksum,
    ) -> Option<T> {
        None
    }
}
mod probe;
mod shapes;
mod shared;
mod stages;

use std::hint::black_box;

use hash_grouper::Grouper;

use self::shapes::{BATCH_ROWS, Draw, Input, SHAPES};
use crate::{Harness, harness::contender, memory};

pub use probe::probe;
pub use shared::shared;
pub use stages::stages;

/// Takes each batch's ids.
type Report<'a> = &'a mut dyn FnMut(&[u32]);

/// Sums up a sequence of ids. Two contenders agree on it only if they agree on every id.
#[derive(Debug, Default, PartialEq)]
struct Checksum(u64);

impl Checksum {
    fn of(run: impl FnOnce(Report)) -> Self {
        let mut sum = Self::default();
        run(&mut |ids| ids.iter().for_each(|&id| sum.add(id.into())));
        sum
    }

    fn add(&mut self, id: u64) {
        self.0 = self.0.wrapping_mul(31).wrapping_add(id);
    }
}

/// Each row's id in first-seen order, as hashbrown finds them.
pub(crate) fn plain_ids(columns: &[arrow_array::ArrayRef]) -> Vec<u32> {
    let mut all = Vec::new();
    hashbrown::key_to_id(&Input::new(columns), &mut |ids| all.extend_from_slice(ids));
    all
}

fn rows(harness: &Harness) -> usize {
    if harness.is_quick() { 200_000 } else { 10_000_000 }
}

fn ignore<T>(ids: &[T]) {
    black_box(ids);
}

fn consume(input: &Input, report: Report) -> Grouper {
    let (mut grouper, mut ids) =
        (Grouper::new(&input.types()).expect("flat types"), [0; BATCH_ROWS]);
    for batch in &input.batches {
        let ids = &mut ids[..batch[0].len()];
        grouper.consume(batch, ids).expect("a valid batch");
        report(ids);
    }
    grouper
}

/// From an empty table to every row's id, growth included.
pub fn key_to_id(harness: &mut Harness) {
    let rows = rows(harness);
    for (name, shape) in SHAPES {
        let Some(cell) = harness.cell(format!("keys/{name}")) else { continue };
        let input = &Input::new(&shape(&mut Draw::new(1, rows)));
        let expected = Checksum::of(|report| hashbrown::key_to_id(input, report));
        cell.check("bucketwise", Checksum::of(|report| drop(consume(input, report))) == expected);
        let ours = contender("bucketwise", || consume(input, &mut ignore));
        let contenders =
            [ours, contender("hashbrown", || hashbrown::key_to_id(input, &mut ignore))];
        let contenders: Vec<_> =
            contenders.into_iter().chain(peers::checked(&cell, input, &expected)).collect();
        match (memory::is_weighing(), name.ends_with("/5M")) {
            (true, _) => {
                // Arrow C++ is in another process.
                for (name, run) in contenders.into_iter().filter(|(name, _)| *name != "arrow-cpp") {
                    memory::weigh(run)
                        .into_iter()
                        .for_each(|peak| cell.figure(&format!("{name}-MB"), peak));
                }
                continue;
            }
            (false, true) => memory::weigh_apart(&format!("keys/{name}")),
            (false, false) => {}
        }
        cell.per_row(input.rows).race(contenders);
    }
}
