//! A sparse array in front of the lines, which settles most keys with one load.
//!
//! The top bits of a hash choose a slot, and the slot holds all its other bits. The room that this
//! leaves holds the id:
//!
//! ```text
//! hash   | slot |          rest          |
//! slot   |          rest          | shared | id + 1 |
//! ```
//!
//! A one-word key can be worked back from its hash, so for such keys a match is proof and no
//! stored key is read. Of the keys that want one slot the earliest keeps it, since early keys tend
//! to be the common ones. The others mark it as shared, and are left to the lines. At the highest
//! load, a quarter, 2.6% of the slots are shared, and only those let an absent key pass.

use std::hint::select_unpredictable;

use bucketwise_pages::Pages;
use fearless_simd::{Level, dispatch};

use super::{
    budget::Budget,
    gather::{CACHED_BYTES, gather, gather_far},
};
use crate::id::{ABSENT, UNSURE};

// These are set by `cargo xtask bench keys`.
const MIN_SLOTS_PER_KEY: usize = 4;
const MAX_SLOTS_PER_KEY: usize = 32;
/// A front is as sparse as it can be within this many slots.
const CACHED_SLOTS: usize = 1 << 16;

#[derive(Debug)]
pub(super) struct Front {
    slots: Pages<u64>,
    len: usize,
}

impl Front {
    /// An empty front that suits `keys` keys, unless memory is refused.
    pub(super) fn new(keys: usize, budget: &mut Budget) -> Option<Self> {
        Some(Self { slots: budget.zeroed(Self::slots_for(keys)).ok()?, len: 0 })
    }

    /// The keys that it has been given.
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn suits(&self, keys: usize) -> bool {
        Self::slots_for(keys) == self.slots.len()
    }

    pub(super) fn is_cached(&self) -> bool {
        self.slots.bytes() <= CACHED_BYTES
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        size_of::<Self>() + self.slots.bytes()
    }

    /// Adds the keys of the next ids.
    pub(super) fn extend(&mut self, hashes: &[u64]) {
        let (bits, slots) = (self.slots.len().ilog2(), &mut *self.slots);
        for (&hash, number) in hashes.iter().zip(self.len as u64 + 1..) {
            let slot = &mut slots[(hash >> (u64::BITS - bits)) as usize];
            *slot = select_unpredictable(*slot == 0, hash << bits | number, *slot | shared(bits));
        }
        self.len += hashes.len();
    }

    /// For each hash, the id of the key that has it, or `ABSENT`, or `UNSURE` if the lines must say.
    pub(super) fn read(
        &self,
        level: Level,
        hashes: &[u64],
        input: &[u8],
        stored: &mut [u64],
        ids: &mut [u32],
    ) {
        let slots = &*self.slots;
        let Some(last) = slots.len().checked_sub(1) else { return };
        let bits = slots.len().ilog2();
        let place = move |hash: u64| (hash >> (u64::BITS - bits)) as usize & last;
        if self.is_cached() {
            gather(hashes, stored, input, move |hash| slots[place(hash)]);
        } else {
            gather_far(hashes, stored, slots, place);
        }
        dispatch!(level, _ => {
            let (bits, shared) = (bits, shared(bits));
            for ((id, &hash), &slot) in ids.iter_mut().zip(hashes).zip(&*stored) {
                // An empty slot that matches gives the number 0, which comes out as `ABSENT`.
                let own = ((slot & (shared - 1)) as u32).wrapping_sub(1);
                let other = if slot & shared == 0 { ABSENT } else { UNSURE };
                *id = if (slot ^ hash << bits) >> bits == 0 { own } else { other };
            }
        });
    }

    fn slots_for(keys: usize) -> usize {
        let keys = keys.next_power_of_two();
        CACHED_SLOTS.clamp(keys * MIN_SLOTS_PER_KEY, keys * MAX_SLOTS_PER_KEY)
    }
}

/// The flag of a slot that more than one key wants, among 2 to the power of `bits` slots.
#[inline(always)]
fn shared(bits: u32) -> u64 {
    1 << (bits - 1)
}
