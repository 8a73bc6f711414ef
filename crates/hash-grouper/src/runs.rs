//! Real keys come in runs. Where a sample shows that they do, only each run's head is looked up.

use fearless_simd::{Level, dispatch};

use crate::{
    lanes::{Lane, room},
    select::{Selection, Test},
};

/// The leading keys that decide. Set by `cargo xtask bench keys`.
const SAMPLE_KEYS: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Runs {
    /// One for each key that differs from the one before, and zero for the others.
    changes: Vec<u32>,
    heads: Selection,
    ids: Vec<u32>,
}

impl Runs {
    /// The positions that start runs, if at most half seem to. Long strings are not compared.
    pub(crate) fn find(&mut self, level: Level, lanes: &[Lane], len: usize) -> Option<&[u32]> {
        if len < SAMPLE_KEYS
            || 2 * self.mark(level, lanes, SAMPLE_KEYS).iter().sum::<u32>() as usize > SAMPLE_KEYS
        {
            return None;
        }
        self.mark(level, lanes, len);
        Some(self.heads.select(level, &self.changes[..len], Test::Is(1)))
    }

    /// The ids of all `len` keys, from those of the heads.
    pub(crate) fn spread(&mut self, head_ids: &[u32], len: usize) -> &[u32] {
        let (ids, mut run) = (room(&mut self.ids, len), usize::MAX);
        for (id, &change) in ids.iter_mut().zip(&self.changes) {
            run = run.wrapping_add(change as usize);
            *id = head_ids[run];
        }
        ids
    }

    fn mark(&mut self, level: Level, lanes: &[Lane], len: usize) -> &[u32] {
        let changes = room(&mut self.changes, len);
        changes.fill(0);
        changes[0] = 1;
        for numbers in lanes.iter().filter_map(Lane::get) {
            dispatch!(level, _ => {
                for ((change, earlier), later) in changes[1..].iter_mut().zip(numbers).zip(&numbers[1..]) {
                    *change |= u32::from(earlier != later);
                }
            });
        }
        changes
    }
}
