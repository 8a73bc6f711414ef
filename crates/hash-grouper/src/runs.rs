//! Real keys come in runs. Where a sample shows that they do, only each run's head is looked up.

use fearless_simd::{Level, dispatch, prelude::*, u32x8};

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
    pub(crate) fn spread(&mut self, level: Level, head_ids: &[u32], len: usize) -> &[u32] {
        let (ids, changes) = (room(&mut self.ids, len), &self.changes[..len]);
        let (mut done, mut runs) = (0, 0);
        dispatch!(level, simd => {
            for (ids, changes) in ids.as_chunks_mut::<8>().0.iter_mut().zip(changes.as_chunks::<8>().0) {
                let first = runs + changes[0] as usize - 1;
                let Some(heads) = head_ids[first..].first_chunk() else { break };
                let mut started = u32x8::load_array_ref(simd, changes);
                runs += started.simd_eq(1).to_bitmask().count_ones() as usize;
                started += started.shift_elements_right::<1>(0);
                started += started.shift_elements_right::<2>(0);
                started += started.shift_elements_right::<4>(0);
                let bytes = (started - changes[0]) * 0x0404_0404 + 0x0302_0100;
                u32x8::load_array_ref(simd, heads).swizzle_dyn(bytes.to_bytes()).store_array(ids);
                done += 8;
            }
        });
        for (id, &change) in ids.iter_mut().zip(changes).skip(done) {
            runs += change as usize;
            *id = head_ids[runs - 1];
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
