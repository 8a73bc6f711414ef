//! A perfect hash in front of the lines, which settles every key with two loads and no branch.
//!
//! A *tag* stands for a key: its word if it has only one, and otherwise its hash. Tags are spread
//! over buckets, and each bucket has a *pilot*: a multiplier that sends its few tags to slots of
//! their own. When a new tag finds its slot taken, its bucket tries other pilots until all fit.
//!
//! ```text
//! tag    -- spread -->    |          rest          | bucket |
//!        -- pilot  -->    |          rest        |  place   |    the mark
//! slot                    |          rest        | place^id |
//! ```
//!
//! A pilot leaves the bucket's bits as they are, so each step can be undone and two tags never
//! have one mark. For one-word keys a match is thus proof, and no stored key is read.

use std::hint::select_unpredictable;

use bucketwise_pages::Pages;
use bytemuck::{Pod, Zeroable};
use prefetch_index::prefetch_index;

use super::{
    Context,
    budget::Budget,
    gather::{CACHED_BYTES, gather},
    lines::PREFETCH_KEYS,
    random_seed,
    store::Store,
};
use crate::id::ABSENT;

// These are set by `cargo xtask bench keys`.
const SLOTS_PER_KEY: usize = 2;
const MIN_KEYS: usize = 64;

/// Past these a bucket is given up. Random tags nearly never get there, but evenly spaced ones do
/// under a few multipliers in a hundred.
const MAX_BUCKET_KEYS: usize = 10;
const MAX_PILOTS: u32 = 1 << 14;

#[derive(Debug)]
pub(super) struct Front {
    mixer: Mixer,
    pilots: Pages<u32>,
    slots: Pages<u64>,
    /// By bucket, the id of its latest key.
    latest: Pages<u32>,
    /// By id.
    members: Pages<Member>,
    len: usize,
}

/// What a key's bucket needs in order to move it.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
struct Member {
    spread: u64,
    /// The id of the key before it in the bucket.
    earlier: u32,
}

/// The steps from a tag to its mark.
#[derive(Debug, Clone, Copy)]
struct Mixer {
    offset: u64,
    multiplier: u64,
    /// Brings the top bits of a product, which are its best, down to where places are taken from.
    turn: u32,
}

impl Mixer {
    #[inline(always)]
    fn spread(self, tag: u64) -> u64 {
        tag.wrapping_add(self.offset).wrapping_mul(self.multiplier).rotate_left(self.turn)
    }

    #[inline(always)]
    fn mark(self, spread: u64, pilot: u32) -> u64 {
        spread.wrapping_mul(pilot.into()).rotate_left(self.turn)
    }
}

impl Front {
    /// An empty front with room for `keys` and a seed of its own, unless memory is refused.
    pub(super) fn new(keys: usize, budget: &mut Budget) -> Option<Self> {
        let keys = keys.next_power_of_two().max(MIN_KEYS);
        let slots = keys * SLOTS_PER_KEY;
        // A refusal comes again with every batch, so it must not wait for any allocation.
        if budget.0 < Self::bytes_for(keys) {
            return None;
        }
        let mut front = Self {
            mixer: Mixer {
                offset: random_seed(),
                multiplier: random_seed() | 1,
                turn: slots.ilog2(),
            },
            pilots: budget.zeroed(keys).ok()?,
            slots: budget.zeroed(slots).ok()?,
            latest: budget.zeroed(keys).ok()?,
            members: budget.zeroed(keys).ok()?,
            len: 0,
        };
        front.pilots.fill(pilot(1, keys));
        front.latest.fill(ABSENT);
        front.slots.iter_mut().zip(0..).for_each(|(slot, place)| *slot = vacant(place, slots));
        Some(front)
    }

    pub(super) fn capacity(&self) -> usize {
        self.members.len()
    }

    pub(super) fn is_cached(&self) -> bool {
        self.slots.bytes() <= CACHED_BYTES
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        Self::bytes_for(self.capacity())
    }

    /// Adds the keys of `store` that it lacks, where `seed` is the table's. Says whether all found
    /// a slot; if not, it is of no more use.
    pub(super) fn extend(&mut self, context: Context, store: &Store, seed: u64) -> bool {
        if store.stride() == 1 {
            return self.add(&store.used_rows()[self.len..]);
        }
        let mut is_whole = true;
        if self.len < store.len {
            store.for_each_hash(context, seed, self.len, |_, hashes| {
                is_whole = is_whole && self.add(hashes);
            });
        }
        is_whole
    }

    /// Gives each of `tags` the id of the first key with that tag, or `ABSENT`.
    pub(super) fn read(&self, tags: &[u64], input: &[u8], marks: &mut [u64], ids: &mut [u32]) {
        let (mixer, pilots, slots) = (self.mixer, &*self.pilots, &*self.slots);
        // In one loop the second load would wait on the first, and fewer keys would overlap.
        gather(tags, marks, input, move |tag| {
            let spread = mixer.spread(tag);
            mixer.mark(spread, pick(pilots, spread))
        });
        gather(marks, ids, &[], move |mark| id_of(slots, mark));
    }

    fn bytes_for(keys: usize) -> usize {
        let per_key = size_of::<([u32; 2], Member)>() + size_of::<[u64; SLOTS_PER_KEY]>();
        size_of::<Self>() + keys * per_key
    }

    /// Gives `tags` the next ids. Says whether all found a slot.
    fn add(&mut self, tags: &[u64]) -> bool {
        let (mixer, buckets) = (self.mixer, self.pilots.len());
        let (pilots, latest, members) = (&mut *self.pilots, &mut *self.latest, &mut *self.members);
        let mut slots = Slots(&mut self.slots);
        let first = self.len as u32;
        self.len += tags.len();
        tags.iter().zip(first..).all(|(&tag, id)| {
            if let Some(&later) = tags.get((id - first) as usize + PREFETCH_KEYS) {
                let spread = mixer.spread(later);
                prefetch_index(&*latest, place(spread, buckets));
                let mark = mixer.mark(spread, pick(pilots, spread));
                prefetch_index(&*slots.0, place(mark, slots.0.len()));
            }
            let spread = mixer.spread(tag);
            let bucket = place(spread, buckets);
            let mark = mixer.mark(spread, pilots[bucket]);
            // Keys of several words may share a hash. The lines tell those apart.
            if id_of(slots.0, mark) != ABSENT {
                return true;
            }
            let earlier = std::mem::replace(&mut latest[bucket], id);
            members[id as usize] = Member { spread, earlier };
            slots.claim(mark, id)
                || slots
                    .resettle(mixer, pilots[bucket], buckets, members, id)
                    .map(|pilot| pilots[bucket] = pilot)
                    .is_some()
        })
    }
}

/// The slots, while keys are added.
struct Slots<'a>(&'a mut [u64]);

impl Slots<'_> {
    /// Puts `id` in the slot of `mark`, if that is vacant.
    fn claim(&mut self, mark: u64, id: u32) -> bool {
        let place = place(mark, self.0.len());
        let is_vacant = self.0[place] == vacant(place, self.0.len());
        if is_vacant {
            self.0[place] = mark ^ u64::from(id);
        }
        is_vacant
    }

    fn vacate(&mut self, mark: u64) {
        let place = place(mark, self.0.len());
        self.0[place] = vacant(place, self.0.len());
    }

    /// Moves the bucket of the key `new`, which has no slot under the `old` pilot. Returns its pilot.
    fn resettle(
        &mut self,
        mixer: Mixer,
        old: u32,
        buckets: usize,
        members: &[Member],
        new: u32,
    ) -> Option<u32> {
        let (mut keys, mut len, mut id) = ([(0, 0); MAX_BUCKET_KEYS], 0, new);
        while let Some(member) = members.get(id as usize) {
            *keys.get_mut(len)? = (member.spread, id);
            (len, id) = (len + 1, member.earlier);
        }
        let keys = &keys[..len];
        keys[1..].iter().for_each(|&(spread, _)| self.vacate(mixer.mark(spread, old)));
        (2..MAX_PILOTS).map(|nth| pilot(nth, buckets)).find(|&pilot| {
            let mark = |spread| mixer.mark(spread, pilot);
            let placed = keys.iter().take_while(|&&(spread, id)| self.claim(mark(spread), id));
            let placed = placed.count();
            if placed < len {
                keys[..placed].iter().for_each(|&(spread, _)| self.vacate(mark(spread)));
            }
            placed == len
        })
    }
}

#[inline(always)]
fn id_of(slots: &[u64], mark: u64) -> u32 {
    let id = pick(slots, mark) ^ mark;
    select_unpredictable(id < slots.len() as u64 - 1, id as u32, ABSENT)
}

/// The item at the [`place`] of `number`. The one test leaves any loop, where a bounds check stays.
#[inline(always)]
fn pick<T: Copy + Default>(items: &[T], number: u64) -> T {
    if items.is_empty() { T::default() } else { items[place(number, items.len())] }
}

/// The low bits of `number`, among `len` places for a power of two.
#[inline(always)]
fn place(number: u64, len: usize) -> usize {
    number as usize & (len - 1)
}

/// One more than a multiple of `buckets`, so that it keeps the low bits of what it multiplies.
fn pilot(nth: u32, buckets: usize) -> u32 {
    nth.wrapping_mul(0x9e37_79b9).wrapping_mul(buckets as u32) | 1
}

/// A slot that holds the highest id there is room for, which no key has.
fn vacant(place: usize, slots: usize) -> u64 {
    (place ^ (slots - 1)) as u64
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    fn front(keys: usize) -> Front {
        Front::new(keys, &mut Budget(usize::MAX)).unwrap()
    }

    #[test]
    fn a_full_front_gives_each_tag_its_first_id_and_none_to_tags_a_bit_away() {
        let mut rng = testkit::rng(1);
        for keys in [64, 1024, 1 << 17] {
            let mut front = front(keys);
            (front.mixer.offset, front.mixer.multiplier) = (rng.random(), rng.random::<u64>() | 1);
            let mut tags: Vec<u64> = (0..keys).map(|_| rng.random()).collect();
            tags[keys - 1] = tags[7];
            assert!(tags.chunks(50).all(|tags| front.add(tags)));
            let read = |tags: &[u64]| {
                let mut ids = vec![0; keys];
                front.read(tags, &[], &mut vec![0; keys], &mut ids);
                ids
            };
            assert_eq!(read(&tags), Vec::from_iter((0..keys as u32 - 1).chain([7])));
            let near = Vec::from_iter((0..keys).map(|at| tags[at] ^ 1 << (at % 64)));
            assert_eq!(read(&near), vec![ABSENT; keys]);
        }
    }

    #[test]
    fn a_crowded_bucket_is_given_up() {
        let mut front = front(64);
        front.mixer.multiplier = 1;
        assert!(!front.add(&Vec::from_iter(0..64)));
    }
}
