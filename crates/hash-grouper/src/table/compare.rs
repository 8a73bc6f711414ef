//! Compares the keys of a batch with stored ones, and appends them.

use fearless_simd::{prelude::*, u8x64};

use crate::lanes::{Lanes, Shape};

/// The packed keys of a batch. The loops over them are compiled once for each kind.
pub(super) trait Batch: Copy {
    /// Whether the key at `position` is that of group `id`.
    fn equals(self, position: usize, id: u32, rows: &[u64], text: &[u8]) -> bool;

    /// The bytes of the key's long strings.
    fn text_bytes(self, position: usize) -> usize;

    /// Writes the key as that of group `id`, with its long strings from `start` on.
    fn write(self, position: usize, id: u32, rows: &mut [u64], text: &mut [u8], start: usize);
}

/// Keys of one word and no long strings.
#[derive(Clone, Copy)]
pub(super) struct OneWord<'a>(pub(super) &'a [u64]);

impl Batch for OneWord<'_> {
    #[inline(always)]
    fn equals(self, position: usize, id: u32, rows: &[u64], _: &[u8]) -> bool {
        rows[id as usize] == self.0[position]
    }

    #[inline(always)]
    fn text_bytes(self, _: usize) -> usize {
        0
    }

    #[inline(always)]
    fn write(self, position: usize, id: u32, rows: &mut [u64], _: &mut [u8], _: usize) {
        rows[id as usize] = self.0[position];
    }
}

/// Any keys.
#[derive(Clone, Copy)]
pub(super) struct ManyWords<'a> {
    /// A column of words at a time.
    pub(super) words: &'a [u64],
    pub(super) width: usize,
    /// One more than the width, if rows have a start in the text.
    pub(super) stride: usize,
    pub(super) lanes: &'a Lanes,
    pub(super) shape: &'a Shape,
}

impl Batch for ManyWords<'_> {
    #[inline(always)]
    fn equals(self, position: usize, id: u32, rows: &[u64], text: &[u8]) -> bool {
        let (words, start) = rows[id as usize * self.stride..][..self.stride].split_at(self.width);
        if words
            .iter()
            .enumerate()
            .any(|(at, &word)| word != self.words[at * self.lanes.len + position])
        {
            return false;
        }
        // The words hold the lengths, so those agree.
        let Some(mut stored) = start.first().map(|&start| &text[start as usize..]) else {
            return true;
        };
        self.lanes.texts(self.shape).all(|column| {
            let long = column.long(position);
            stored.split_off(..long.len()) == Some(long)
        })
    }

    #[inline(always)]
    fn text_bytes(self, position: usize) -> usize {
        if self.stride == self.width {
            0
        } else {
            self.lanes.texts(self.shape).map(|column| column.long(position).len()).sum()
        }
    }

    #[inline(always)]
    fn write(self, position: usize, id: u32, rows: &mut [u64], text: &mut [u8], mut start: usize) {
        let (words, rest) =
            rows[id as usize * self.stride..][..self.stride].split_at_mut(self.width);
        for (at, word) in words.iter_mut().enumerate() {
            *word = self.words[at * self.lanes.len + position];
        }
        let [text_start] = rest else { return };
        *text_start = start as u64;
        for long in self.lanes.texts(self.shape).map(|column| column.long(position)) {
            text[start..][..long.len()].copy_from_slice(long);
            start += long.len();
        }
    }
}

/// The bytes that are compared at a time.
pub(super) const BLOCK_BYTES: usize = 64;
const TWO_BLOCKS: usize = 2 * BLOCK_BYTES;

/// Whether the first `len` bytes of `a` and `b` are equal.
///
/// It compares the first block and the last, which for most keys are all there is or the same one,
/// and ignores what is past the end. So those take no branch on their length.
#[inline(always)]
pub(super) fn start_alike(simd: impl Simd, a: &[u8], b: &[u8], len: usize) -> bool {
    let whole = len.max(BLOCK_BYTES);
    let (Some(a_blocks), Some(b_blocks), ..=TWO_BLOCKS) = (a.get(..whole), b.get(..whole), len)
    else {
        return a[..len] == b[..len];
    };
    let mut same = u64::MAX;
    for start in [0, whole - BLOCK_BYTES] {
        let a = u8x64::from_slice(simd, &a_blocks[start..][..BLOCK_BYTES]);
        same &= a.simd_eq(u8x64::from_slice(simd, &b_blocks[start..][..BLOCK_BYTES])).to_bitmask();
    }
    same.trailing_ones() as usize >= len.min(BLOCK_BYTES)
}
