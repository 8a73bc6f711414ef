//! A perfect hash in front of the lines, which finds a key's id with two loads and no branch.
//!
//! A *code* stands for a key: its word if it has only one, and otherwise its hash. Codes are spread
//! over cells, and each cell has a *pilot*: a multiplier that sends its few codes to slots of
//! their own. When a new code finds its slot taken, its cell tries other pilots until all fit.
//!
//! ```text
//! code   -- spread -->    |          rest          |  cell  |
//!        -- pilot  -->    |          rest        |  place   |    the mark
//! slot                    |          rest        | place^id |
//! ```
//!
//! A pilot leaves the cell's bits as they are, so each step can be undone and two codes never
//! have one mark. For one-word keys a match is thus proof, and no stored key is read.

use std::hint::select_unpredictable;

use bucketwise_pages::Pages;
use bytemuck::{Pod, Zeroable};
use prefetch_index::prefetch_index;

use super::{
    Context,
    budget::Budget,
    gather::{CACHED_BYTES, gather},
    hash::mix,
    lines::PREFETCH_KEYS,
    random_seed,
    store::Store,
};
use crate::id::ABSENT;

/// With half the slots vacant, a cell of `n` keys fits within about 2^n pilots.
const SLOTS_PER_KEY: usize = 2;
/// A smaller front would save under 3 KB, and be built again more often as its keys come.
const MIN_KEYS: usize = 64;

/// Past these a cell is given up. Random codes nearly never get there, but evenly spaced ones do
/// under up to one multiplier in six.
const MAX_CELL_KEYS: usize = 10;
const MAX_PILOTS: u64 = 1 << 14;

#[derive(Debug)]
pub(super) struct Front {
    mixer: Mixer,
    pilots: Pages<u64>,
    slots: Pages<u64>,
    /// By cell, the id of its latest key.
    latest: Pages<u32>,
    /// By id.
    members: Pages<Member>,
    len: usize,
}

/// What a key's cell needs in order to move it.
#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
struct Member {
    spread: u64,
    /// The id of the key before it in the cell.
    earlier: u32,
}

/// The steps from a code to its mark.
#[derive(Debug, Clone, Copy)]
struct Mixer {
    offset: u64,
    multiplier: u64,
    /// Of a cell's number. Each step turns the top bits of its product, which are the best, down
    /// to where places are taken from. Were even one left out, `v` and `-v` would share a cell.
    bits: u32,
}

impl Mixer {
    #[inline(always)]
    fn spread(self, code: u64) -> u64 {
        code.wrapping_add(self.offset).wrapping_mul(self.multiplier).rotate_left(self.bits)
    }

    #[inline(always)]
    fn mark(self, spread: u64, pilot: u64) -> u64 {
        spread.wrapping_mul(pilot).rotate_left(self.bits + SLOTS_PER_KEY.ilog2())
    }

    /// Both steps, under the pilot that the code's cell has now.
    #[inline(always)]
    fn mark_of(self, code: u64, pilots: &[u64]) -> u64 {
        let spread = self.spread(code);
        self.mark(spread, pick(pilots, spread))
    }
}

impl Front {
    /// An empty front with room for `keys` and a seed of its own, unless memory is refused.
    pub(super) fn new(keys: usize, budget: Budget) -> Option<Self> {
        let keys = keys.next_power_of_two().max(MIN_KEYS);
        let slots = keys * SLOTS_PER_KEY;
        if budget.0 < Self::bytes_for(keys) {
            return None;
        }
        let mut front = Self {
            mixer: Mixer {
                offset: random_seed(),
                multiplier: random_seed() | 1,
                bits: keys.ilog2(),
            },
            pilots: Pages::zeroed(keys).ok()?,
            slots: Pages::zeroed(slots).ok()?,
            latest: Pages::zeroed(keys).ok()?,
            members: Pages::zeroed(keys).ok()?,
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
        if store.has_word_keys() {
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

    /// Gives each of `codes` the id of the first key with that code, or `ABSENT`.
    pub(super) fn read(&self, codes: &[u64], input: &[u8], marks: &mut [u64], ids: &mut [u32]) {
        let (mixer, pilots, slots) = (self.mixer, &*self.pilots, &*self.slots);
        // In one loop the second load would wait on the first, and fewer keys would overlap.
        gather(codes, marks, input, move |code| mixer.mark_of(code, pilots));
        gather(marks, ids, &[], move |mark| id_of(slots, mark));
    }

    fn bytes_for(keys: usize) -> usize {
        let per_key = size_of::<(u64, u32, Member)>() + size_of::<[u64; SLOTS_PER_KEY]>();
        size_of::<Self>() + keys * per_key
    }

    /// Gives `codes` the next ids. Says whether all found a slot.
    fn add(&mut self, codes: &[u64]) -> bool {
        let (mixer, cells) = (self.mixer, self.pilots.len());
        let (pilots, latest, members) = (&mut *self.pilots, &mut *self.latest, &mut *self.members);
        let mut slots = Slots(&mut self.slots);
        let first = self.len as u32;
        self.len += codes.len();
        codes.iter().zip(first..).all(|(&code, id)| {
            if let Some(&later) = codes.get((id - first) as usize + PREFETCH_KEYS) {
                prefetch_index(&*latest, place(mixer.spread(later), cells));
                prefetch_index(&*slots.0, place(mixer.mark_of(later, pilots), slots.0.len()));
            }
            let spread = mixer.spread(code);
            let cell = place(spread, cells);
            let mark = mixer.mark(spread, pilots[cell]);
            // Keys of several words may share a hash. The lines tell those apart.
            if id_of(slots.0, mark) != ABSENT {
                return true;
            }
            let earlier = std::mem::replace(&mut latest[cell], id);
            members[id as usize] = Member { spread, earlier };
            slots.claim(mark, id)
                || slots
                    .resettle(mixer, pilots[cell], cells, members, id)
                    .map(|pilot| pilots[cell] = pilot)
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

    /// Moves the cell of the key `new`, which has no slot under the `old` pilot. Returns its pilot.
    fn resettle(
        &mut self,
        mixer: Mixer,
        old: u64,
        cells: usize,
        members: &[Member],
        new: u32,
    ) -> Option<u64> {
        let (mut keys, mut len, mut id) = ([(0, 0); MAX_CELL_KEYS], 0, new);
        while let Some(member) = members.get(id as usize) {
            *keys.get_mut(len)? = (member.spread, id);
            (len, id) = (len + 1, member.earlier);
        }
        let keys = &keys[..len];
        keys[1..].iter().for_each(|&(spread, _)| self.vacate(mixer.mark(spread, old)));
        (2..MAX_PILOTS).map(|nth| pilot(nth, cells)).find(|&pilot| {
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

/// One more than a multiple of `cells`, so that it keeps the low bits of what it multiplies. It
/// needs all 64 bits to part codes whose spreads differ only in their cells.
fn pilot(nth: u64, cells: usize) -> u64 {
    mix(0, nth).wrapping_mul(cells as u64) | 1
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
        Front::new(keys, Budget(usize::MAX)).unwrap()
    }

    #[test]
    fn a_full_front_gives_each_code_its_first_id_and_none_to_codes_a_bit_away() {
        let mut rng = testkit::rng(1);
        for keys in [64, 1024, 1 << 17] {
            let mut front = front(keys);
            (front.mixer.offset, front.mixer.multiplier) = (rng.random(), rng.random::<u64>() | 1);
            let mut codes: Vec<u64> = (0..keys).map(|_| rng.random()).collect();
            codes[keys - 1] = codes[7];
            assert!(codes.chunks(50).all(|codes| front.add(codes)));
            let read = |codes: &[u64]| {
                let mut ids = vec![0; keys];
                front.read(codes, &[], &mut vec![0; keys], &mut ids);
                ids
            };
            assert_eq!(read(&codes), Vec::from_iter((0..keys as u32 - 1).chain([7])));
            let near = Vec::from_iter((0..keys).map(|at| codes[at] ^ 1 << (at % 64)));
            assert_eq!(read(&near), vec![ABSENT; keys]);
        }
    }

    #[test]
    fn most_seeds_suit_codes_that_differ_only_at_the_top() {
        let mut rng = testkit::rng(2);
        for keys in [1 << 6, 1 << 12, 1 << 15] {
            let codes = Vec::from_iter((0..keys as u64).map(u64::reverse_bits));
            let suits = |_: &i32| {
                let mut front = front(keys);
                (front.mixer.offset, front.mixer.multiplier) =
                    (rng.random(), rng.random::<u64>() | 1);
                front.add(&codes)
            };
            assert!((0..8).filter(suits).count() >= 6, "{keys} keys");
        }
    }

    #[test]
    fn a_crowded_cell_is_given_up() {
        let mut front = front(64);
        // Unmixed, codes with no top bits all fall in one cell.
        (front.mixer.offset, front.mixer.multiplier) = (0, 1);
        assert!(!front.add(&Vec::from_iter((0..64).map(|nth| mix(1, nth) >> 8))));
    }
}
