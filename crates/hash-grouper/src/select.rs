//! Selections: the positions at which some test holds.

use fearless_simd::{Level, dispatch, prelude::*};

use crate::lanes::room;

/// Positions in increasing order, in a reused buffer.
#[derive(Debug, Default)]
pub(crate) struct Selection {
    positions: Vec<u32>,
    len: usize,
}

/// What a selection asks of each value.
#[derive(Clone, Copy)]
pub(crate) enum Test {
    Is(u32),
    IsNot(u32),
}

impl Selection {
    #[inline(always)]
    pub(crate) fn get(&self) -> &[u32] {
        &self.positions[..self.len]
    }

    /// Selects the positions of the `values` that pass `test`, without a branch on any of them.
    pub(crate) fn select(&mut self, level: Level, values: &[u32], test: Test) -> &[u32] {
        self.len = count(level, values, test);
        if self.len > 0 {
            let positions = room(&mut self.positions, self.len + 16);
            dispatch!(level, simd => compress(simd, values, test, positions));
        }
        self.get()
    }
}

pub(crate) fn count(level: Level, values: &[u32], test: Test) -> usize {
    let (Test::Is(wanted) | Test::IsNot(wanted)) = test;
    let equal = dispatch!(level, _ => {
        let mut equal = 0_u32;
        for &value in values {
            equal += u32::from(value == wanted);
        }
        equal as usize
    });
    if matches!(test, Test::Is(_)) { equal } else { values.len() - equal }
}

#[inline(always)]
fn compress<S: Simd>(simd: S, values: &[u32], test: Test, positions: &mut [u32]) {
    let lanes = S::u32s::LEN;
    let (wanted, is_negated) = match test {
        Test::Is(wanted) => (wanted, false),
        Test::IsNot(wanted) => (wanted, true),
    };
    let (mut here, mut found) = (S::u32s::from_fn(simd, |lane| lane as u32), 0);
    let vectors = values.chunks_exact(lanes);
    let tail = values.len() - vectors.remainder().len();
    for vector in vectors {
        let passes =
            S::u32s::from_slice(simd, vector).simd_eq(wanted) ^ S::mask32s::splat(simd, is_negated);
        here.compress(passes).store_slice(&mut positions[found..found + lanes]);
        found += passes.to_bitmask().count_ones() as usize;
        here += lanes as u32;
    }
    for (position, &value) in values.iter().enumerate().skip(tail) {
        positions[found] = position as u32;
        found += usize::from((value == wanted) != is_negated);
    }
}
