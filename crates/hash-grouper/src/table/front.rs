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
//!
//! Where the keys' words lie within 2^32 of one another, as they can if only one lane varies,
//! hashes and slots have 32 bits. That halves the array, and a vector holds twice as many.

use std::hint::select_unpredictable;

use bucketwise_pages::Pages;
use bytemuck::Pod;
use fearless_simd::{Level, dispatch};
use num_traits::{AsPrimitive, PrimInt};

use super::{
    Context, Probe,
    budget::Budget,
    gather::{CACHED_BYTES, gather, gather_far},
    hash::mix_narrow,
    store::Store,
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
    width: Width,
    /// The table's.
    seed: u64,
    len: usize,
}

#[derive(Debug)]
enum Width {
    Wide(Pairs<u64>),
    /// Each key's word is less than 2^32 above the base.
    Narrow {
        base: u64,
        pairs: Pairs<u32>,
    },
}

impl Front {
    /// An empty front that suits the keys of `store`, unless memory is refused.
    pub(super) fn new(store: &Store, seed: u64, budget: &mut Budget) -> Option<Self> {
        let len = pairs_for(store.len);
        // A refusal comes again with every batch, so it must not wait for a scan of the keys.
        if budget.0 < len * size_of::<[u64; 2]>() {
            return None;
        }
        let width = match narrow_base(store) {
            Some(base) => Width::Narrow { base, pairs: Pairs(budget.zeroed(len).ok()?) },
            None => Width::Wide(Pairs(budget.zeroed(len).ok()?)),
        };
        Some(Self { width, seed, len: 0 })
    }

    /// Whether it can be [extended](Self::extend) to all keys of `store`.
    pub(super) fn suits(&self, store: &Store) -> bool {
        match &self.width {
            Width::Wide(pairs) => pairs.0.len() == pairs_for(store.len),
            Width::Narrow { base, pairs } => {
                pairs.0.len() == pairs_for(store.len)
                    && store.used_rows()[self.len..].iter().all(|&word| is_near(word, *base))
            }
        }
    }

    /// Whether it goes by the table's hashes, rather than by its own.
    pub(super) fn needs_hashes(&self) -> bool {
        matches!(self.width, Width::Wide(_))
    }

    pub(super) fn is_cached(&self) -> bool {
        self.bytes() <= CACHED_BYTES
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        size_of::<Self>() + self.bytes()
    }

    /// Adds the keys of `store` that it lacks.
    pub(super) fn extend(&mut self, context: Context, store: &Store) {
        let (seed, start) = (self.seed, std::mem::replace(&mut self.len, store.len));
        match &mut self.width {
            _ if start == store.len => {}
            Width::Wide(pairs) => store.for_each_hash(context, seed, start, |first, hashes| {
                pairs.extend(first, hashes.iter().copied());
            }),
            Width::Narrow { base, pairs } => {
                let hash = |word: &u64| mix_narrow(seed, word.wrapping_sub(*base) as u32);
                pairs.extend(start, store.used_rows()[start..].iter().map(hash));
            }
        }
    }

    /// Gives each key the id of one with its hash, or `ABSENT`, or `UNSURE` if the lines must say.
    pub(super) fn read(&self, level: Level, input: &[u8], probe: &mut Probe) {
        let Probe { ids, words, hashes, narrow_hashes, stored, len, .. } = probe;
        let ids = room(ids, *len);
        match &self.width {
            Width::Wide(pairs) => pairs.read(level, &hashes[..*len], input, stored, ids),
            &Width::Narrow { base, ref pairs } => {
                let (words, hashes) = (&words[..*len], room(narrow_hashes, *len));
                let are_near = hash_narrowly(level, self.seed, base, words, hashes);
                pairs.read(level, hashes, input, stored, ids);
                if !are_near {
                    dispatch!(level, _ => {
                        for (id, &word) in ids.iter_mut().zip(words) {
                            *id = if is_near(word, base) { *id } else { ABSENT };
                        }
                    });
                }
            }
        }
    }

    fn bytes(&self) -> usize {
        match &self.width {
            Width::Wide(pairs) => pairs.0.bytes(),
            Width::Narrow { pairs, .. } => pairs.0.bytes(),
        }
    }
}

/// More than twice `keys`, so that an id plus one stays below the flag.
fn pairs_for(keys: usize) -> usize {
    let keys = (keys + 1).next_power_of_two();
    CACHED_PAIRS.clamp(keys * MIN_PAIRS_PER_KEY, keys * MAX_PAIRS_PER_KEY)
}

/// A base that all keys are near, with equal room on both sides. A key outside at least halves
/// the room, so drifting keys have the front built again at most 32 times.
fn narrow_base(store: &Store) -> Option<u64> {
    let words = (store.stride() == 1).then(|| store.used_rows().iter())?;
    let (&least, &most) = words.clone().min().zip(words.max())?;
    let span = u32::try_from(most - least).ok()?;
    Some(least.wrapping_sub(u64::from(u32::MAX - span) / 2))
}

#[inline(always)]
fn is_near(word: u64, base: u64) -> bool {
    word.wrapping_sub(base) >> u32::BITS == 0
}

/// Says whether all `words` are near `base`. The hashes of the others mean nothing.
fn hash_narrowly(level: Level, seed: u64, base: u64, words: &[u64], hashes: &mut [u32]) -> bool {
    dispatch!(level, _ => {
        let (seed, base, mut seen) = (seed, base, 0);
        for (hash, word) in hashes.iter_mut().zip(words) {
            seen |= word.wrapping_sub(base);
            *hash = word.wrapping_sub(base) as u32;
        }
        // Apart from the wide words, this loop fills its vectors.
        for hash in hashes.iter_mut() {
            *hash = mix_narrow(seed, *hash);
        }
        is_near(seen, 0)
    })
}

/// The array, whose slots are as wide as its hashes.
#[derive(Debug)]
struct Pairs<W: Pod>(Pages<[W; 2]>);

impl<W: Pod + PrimInt + AsPrimitive<usize> + From<u32>> Pairs<W> {
    const BITS: usize = 8 * size_of::<W>();

    /// Adds the keys from id `first` on.
    fn extend(&mut self, first: usize, hashes: impl Iterator<Item = W>) {
        let (bits, pairs) = (self.0.len().ilog2() as usize, &mut *self.0);
        for (hash, number) in hashes.zip(first as u32 + 1..) {
            let pair = &mut pairs[(hash >> (Self::BITS - bits)).as_()];
            let slot = &mut pair[usize::from(!pair[0].is_zero())];
            let own = hash << bits | number.into();
            *slot = select_unpredictable(slot.is_zero(), own, *slot | Self::shared(bits));
        }
    }

    fn read(
        &self,
        level: Level,
        hashes: &[W],
        input: &[u8],
        scratch: &mut Vec<u64>,
        ids: &mut [u32],
    ) {
        let pair_words = size_of::<[W; 2]>() / size_of::<u64>();
        let (pairs, stored) = (&*self.0, room(scratch, hashes.len() * pair_words));
        let stored: &mut [[W; 2]] = bytemuck::cast_slice_mut(stored);
        let Some(last) = pairs.len().checked_sub(1) else { return };
        let bits = pairs.len().ilog2() as usize;
        let place = move |hash: W| (hash >> (Self::BITS - bits)).as_() & last;
        if self.0.bytes() <= CACHED_BYTES {
            gather(hashes, stored, input, move |hash| pairs[place(hash)]);
        } else {
            gather_far(hashes, stored, input, pairs, place);
        }
        dispatch!(level, _ => {
            let (bits, shared) = (bits, Self::shared(bits));
            for ((id, &hash), &[first, second]) in ids.iter_mut().zip(hashes).zip(&*stored) {
                let matches = |slot: W| ((slot ^ hash << bits) >> bits).is_zero();
                let slot = if matches(first) { first } else { second };
                // An empty slot that matches gives the number 0, which comes out as `ABSENT`.
                let own = ((slot & (shared - W::one())).as_() as u32).wrapping_sub(1);
                let other = if (second & shared).is_zero() { ABSENT } else { UNSURE };
                *id = if matches(slot) { own } else { other };
            }
        });
    }

    /// The flag of a pair that more than two keys want, among 2 to the power of `bits` pairs.
    #[inline(always)]
    fn shared(bits: usize) -> W {
        W::one() << (bits - 1)
    }
}
