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
    AtLeast(u32),
}

impl Test {
    /// Every test is whether a value lies in a range, which may wrap: its start, and its length less one.
    fn range(self) -> (u32, u32) {
        match self {
            Self::Is(value) => (value, 0),
            Self::IsNot(value) => (value.wrapping_add(1), u32::MAX - 1),
            Self::AtLeast(least) => (least, !least),
        }
    }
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
    dispatch!(level, _ => {
        let ((start, span), mut passed) = (test.range(), 0_u32);
        for &value in values {
            passed += u32::from(value.wrapping_sub(start) <= span);
        }
        passed as usize
    })
}

#[inline(always)]
fn compress<S: Simd>(simd: S, values: &[u32], test: Test, positions: &mut [u32]) {
    let lanes = S::u32s::LEN;
    let (start, span) = test.range();
    let (mut here, mut found) = (S::u32s::from_fn(simd, |lane| lane as u32), 0);
    let vectors = values.chunks_exact(lanes);
    let tail = values.len() - vectors.remainder().len();
    for vector in vectors {
        let passes = (S::u32s::from_slice(simd, vector) - start).simd_le(span);
        here.compress(passes).store_slice(&mut positions[found..found + lanes]);
        found += passes.to_bitmask().count_ones() as usize;
        here += lanes as u32;
    }
    for (position, &value) in values.iter().enumerate().skip(tail) {
        positions[found] = position as u32;
        found += usize::from(value.wrapping_sub(start) <= span);
    }
}
