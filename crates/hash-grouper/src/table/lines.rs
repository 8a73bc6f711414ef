//! The hash index: from a hash to the ids of the few groups that could have it.
//!
//! ```text
//! one cache line   | 12 tags | 32 overflow flags | 12 ids |
//! ```
//!
//! A key goes in the first line from its home that has a free slot, and sets its own flag in every
//! full line that it passes. A search goes on to the next line only if that flag is set, so even a
//! full line rules out most absent keys. At the highest load, 8 keys to a line, about 3.5% of them
//! match a tag or a flag by chance.

use std::hint::select_unpredictable;

use bucketwise_pages::Pages;
use bytemuck::{Pod, Zeroable};
use fearless_simd::{prelude::*, u8x16};
use prefetch_index::prefetch_index;

use super::{
    budget::Budget,
    hash::{flag, home, tag},
};
use crate::{
    Error,
    id::{ABSENT, UNSURE},
};

const SLOTS: usize = 12;
pub(super) const KEYS_PER_LINE: usize = 8;
const ROOMY_KEYS: usize = 8192;
/// How many keys ahead a line is asked for. Set by `cargo xtask bench keys`.
pub(super) const PREFETCH_KEYS: usize = 96;

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line {
    tags: [u8; SLOTS],
    overflow: u32,
    ids: [u32; SLOTS],
}

impl Line {
    /// One bit for each slot that has `tag`.
    #[inline(always)]
    fn matches(&self, simd: impl Simd, tag: u8) -> u32 {
        let head = u8x16::from_slice(simd, &bytemuck::bytes_of(self)[..16]);
        head.simd_eq(tag).to_bitmask() as u32 % (1 << SLOTS)
    }

    #[inline(always)]
    fn has_overflowed(&self, hash: u64) -> bool {
        self.overflow >> flag(hash) & 1 == 1
    }

    /// The first id with the key's tag, or else `otherwise`.
    #[inline(always)]
    fn first_match(&self, simd: impl Simd, hash: u64, otherwise: u32) -> u32 {
        let matches = self.matches(simd, tag(hash));
        let numbers: &[u32; 16] = bytemuck::cast_ref(self);
        select_unpredictable(
            matches != 0,
            numbers[(matches.trailing_zeros() as usize + 4) % 16],
            otherwise,
        )
    }
}

#[derive(Debug)]
pub(super) struct Lines {
    capacity: usize,
    lines: Pages<Line>,
}

impl Lines {
    /// Holds `capacity` keys, which is a power of two and at least a line's.
    pub(super) fn new(capacity: usize, budget: &mut Budget) -> Result<Self, Error> {
        // Among few lines, chance overfills some, so they get twice the room. One line cannot be.
        let room = if (2 * KEYS_PER_LINE..=ROOMY_KEYS).contains(&capacity) { 2 } else { 1 };
        Ok(Self { capacity, lines: budget.zeroed(room * capacity / KEYS_PER_LINE)? })
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        self.lines.bytes()
    }

    pub(super) fn clear(&mut self) {
        self.lines.fill(Line::zeroed());
    }

    #[inline(always)]
    pub(super) fn reader(&self) -> Reader<'_> {
        Reader(&self.lines)
    }

    #[inline(always)]
    pub(super) fn writer(&mut self) -> Writer<'_> {
        Writer { lines: &mut self.lines }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'a>(&'a [Line]);

impl Reader<'_> {
    #[inline(always)]
    pub(super) fn prefetch(self, hash: u64) {
        prefetch_index(self.0, home(hash, self.0.len()));
    }

    /// The likeliest id, or else `UNSURE`, or `ABSENT` if no key has `hash`.
    #[inline(always)]
    pub(super) fn guess(self, simd: impl Simd, hash: u64) -> u32 {
        let line = &self.0[home(hash, self.0.len())];
        line.first_match(simd, hash, ABSENT - u32::from(line.has_overflowed(hash)))
    }

    /// As [`guess`](Self::guess), but quicker, and `UNSURE` where that would say `ABSENT`.
    #[inline(always)]
    pub(super) fn guess_present(self, simd: impl Simd, hash: u64) -> u32 {
        self.0[home(hash, self.0.len())].first_match(simd, hash, UNSURE)
    }

    /// Writes `guess` of each hash, with its line asked for well before.
    #[inline(always)]
    pub(super) fn for_each(
        self,
        hashes: &[u64],
        ids: &mut [u32],
        guess: impl Fn(Self, u64) -> u32,
    ) {
        let (first, ahead) = hashes.split_at(PREFETCH_KEYS.min(hashes.len()));
        first.iter().for_each(|&hash| self.prefetch(hash));
        let (ids, last_ids) = ids.split_at_mut(ahead.len());
        for ((id, &hash), &later) in ids.iter_mut().zip(hashes).zip(ahead) {
            self.prefetch(later);
            *id = guess(self, hash);
        }
        for (id, &hash) in last_ids.iter_mut().zip(&hashes[ahead.len()..]) {
            *id = guess(self, hash);
        }
    }

    /// The one full search: the id that `is_key` accepts, among those that could have `hash`.
    #[inline(always)]
    pub(super) fn find(
        self,
        simd: impl Simd,
        hash: u64,
        is_key: impl Fn(u32) -> bool,
    ) -> Option<u32> {
        let mut at = home(hash, self.0.len());
        loop {
            #[cfg(test)]
            crate::tests::count_probe();
            let line = &self.0[at];
            let mut matches = line.matches(simd, tag(hash));
            while matches != 0 {
                let id = line.ids[matches.trailing_zeros() as usize];
                if is_key(id) {
                    return Some(id);
                }
                matches &= matches - 1;
            }
            if !line.has_overflowed(hash) {
                return None;
            }
            at = (at + 1) & (self.0.len() - 1);
        }
    }
}

pub(super) struct Writer<'a> {
    lines: &'a mut [Line],
}

impl Writer<'_> {
    #[inline(always)]
    pub(super) fn reader(&self) -> Reader<'_> {
        Reader(self.lines)
    }

    /// Adds a key that is not there. The index must be below its capacity.
    #[inline(always)]
    pub(super) fn add(&mut self, simd: impl Simd, hash: u64, id: u32) {
        let mut at = home(hash, self.lines.len());
        loop {
            let line = &mut self.lines[at];
            let slot = line.matches(simd, 0).trailing_zeros() as usize;
            if slot < SLOTS {
                (line.tags[slot], line.ids[slot]) = (tag(hash), id);
                return;
            }
            line.overflow |= 1 << flag(hash);
            at = (at + 1) & (self.lines.len() - 1);
        }
    }
}
