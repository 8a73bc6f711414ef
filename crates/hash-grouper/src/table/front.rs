//! A sparse array in front of the lines, which settles most keys with one load.
//!
//! The top bits of a hash choose a pair of slots, and a slot holds all its other bits. The room
//! that this leaves holds the id:
//!
//! ```text
//! hash   | pair |          rest          |
//! slot   |          rest          | shared | id + 1 |
//! ```
//!
//! A one-word key can be worked back from its hash, so for such keys a match is proof and no
//! stored key is read. Of the keys that want one pair the earliest two keep it, since early keys
//! tend to be the common ones. The others mark it as shared, and are left to the lines. At the
//! highest load, a quarter, 1.4% of the pairs are shared, and only those let an absent key pass.

use bucketwise_pages::Pages;
use fearless_simd::{Level, dispatch};

use super::{
    budget::Budget,
    gather::{CACHED_BYTES, gather, gather_far},
};
use crate::{
    id::{ABSENT, UNSURE},
    lanes::room,
};

// These are set by `cargo xtask bench keys`.
const MIN_PAIRS_PER_KEY: usize = 2;
const MAX_PAIRS_PER_KEY: usize = 8;
/// A front is as sparse as it can be within this many pairs.
const CACHED_PAIRS: usize = 1 << 14;

#[derive(Debug)]
pub(super) struct Front {
    pairs: Pages<[u64; 2]>,
    len: usize,
}

impl Front {
    /// An empty front that suits `keys` keys, unless memory is refused.
    pub(super) fn new(keys: usize, budget: &mut Budget) -> Option<Self> {
        Some(Self { pairs: budget.zeroed(Self::pairs_for(keys)).ok()?, len: 0 })
    }

    /// The keys that it has been given.
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn suits(&self, keys: usize) -> bool {
        Self::pairs_for(keys) == self.pairs.len()
    }

    pub(super) fn is_cached(&self) -> bool {
        self.pairs.bytes() <= CACHED_BYTES
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        size_of::<Self>() + self.pairs.bytes()
    }

    /// Adds the keys of the next ids.
    pub(super) fn extend(&mut self, hashes: &[u64]) {
        let (bits, pairs) = (self.pairs.len().ilog2(), &mut *self.pairs);
        for (&hash, number) in hashes.iter().zip(self.len as u64 + 1..) {
            let pair = &mut pairs[(hash >> (u64::BITS - bits)) as usize];
            let slot = &mut pair[usize::from(pair[0] != 0)];
            *slot = std::hint::select_unpredictable(
                *slot == 0,
                hash << bits | number,
                *slot | shared(bits),
            );
        }
        self.len += hashes.len();
    }

    /// For each hash, the id of the key that has it, or `ABSENT`, or `UNSURE` if the lines must say.
    pub(super) fn read(
        &self,
        level: Level,
        hashes: &[u64],
        input: &[u8],
        scratch: &mut Vec<u64>,
        ids: &mut [u32],
    ) {
        let (pairs, stored) = (&*self.pairs, room(scratch, 2 * hashes.len()).as_chunks_mut().0);
        let Some(last) = pairs.len().checked_sub(1) else { return };
        let bits = pairs.len().ilog2();
        let place = move |hash: u64| (hash >> (u64::BITS - bits)) as usize & last;
        if self.is_cached() {
            gather(hashes, stored, input, move |hash| pairs[place(hash)]);
        } else {
            gather_far(hashes, stored, input, pairs, place);
        }
        dispatch!(level, _ => {
            let (bits, shared) = (bits, shared(bits));
            for ((id, &hash), &[first, second]) in ids.iter_mut().zip(hashes).zip(&*stored) {
                let matches = |slot: u64| (slot ^ hash << bits) >> bits == 0;
                let slot = if matches(first) { first } else { second };
                // An empty slot that matches gives the number 0, which comes out as `ABSENT`.
                let own = ((slot & (shared - 1)) as u32).wrapping_sub(1);
                let other = if second & shared == 0 { ABSENT } else { UNSURE };
                *id = if matches(slot) { own } else { other };
            }
        });
    }

    /// More than twice `keys`, so that an id plus one stays below the flag.
    fn pairs_for(keys: usize) -> usize {
        let keys = (keys + 1).next_power_of_two();
        CACHED_PAIRS.clamp(keys * MIN_PAIRS_PER_KEY, keys * MAX_PAIRS_PER_KEY)
    }
}

/// The flag of a pair that more than two keys want, among 2 to the power of `bits` pairs.
#[inline(always)]
fn shared(bits: u32) -> u64 {
    1 << (bits - 1)
}
