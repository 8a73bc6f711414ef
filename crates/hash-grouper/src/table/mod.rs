//! The table: from [lanes](crate::lanes) to dense ids.
//!
//! Keys are [packed](packing) into words and [stored](store) in id order. An index leads from a
//! key to its id: an array if the key is only a few bits, and otherwise [hashed lines](lines),
//! which get a [front] if their keys come up again and again.
//!
//! A batch goes through three stages, which keep their findings in one id per key:
//!
//! 1. [`filter`](Table::filter) guesses each id from the index alone, or rules the key out.
//! 2. [`find`](Table::find) checks the guesses against the store, and searches for the few keys
//!    whose guess was wrong.
//! 3. [`insert`](Table::insert) gives ids to the absent keys, in order.
//!
//! The first two have no branch that depends on a key, so the processor overlaps their cache
//! misses. Ids never depend on hashes, so the random seed is invisible.

mod budget;
mod compare;
mod front;
mod gather;
mod grow;
pub(crate) mod hash;
mod insert;
mod lines;
mod lookup;
mod packing;
mod shortcuts;
mod store;

use std::{
    hash::BuildHasher,
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicU64, AtomicUsize, Ordering},
    },
};

use bucketwise_pages::Pages;

pub(crate) use self::gather::gather;
use self::{budget::Budget, front::Front, lines::Lines, packing::Extent, store::Store};
use crate::{
    Options,
    lanes::{Lanes, SHORT_BYTES, Shape, room},
    select::Selection,
};

/// How a grouper holds its keys at present. It is chosen from the data, and changes as they do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// A key is so few bits that it indexes an array.
    Array,
    /// A key fits one word, which is hashed and compared whole.
    Word,
    /// A key is several words, or has a string of more than 15 bytes.
    Hashed,
}

#[derive(Debug)]
pub(crate) struct Table {
    store: Store,
    index: Index,
    /// Of every key ever inserted, by lane.
    extents: Box<[Extent]>,
    front: OnceLock<Box<Front>>,
    /// For a frozen table: one word per four keys, which rules most absent keys out in cache.
    bloom: Pages<u64>,
    seed: u64,
    /// Changes with the packing, and differs between tables, so a probe can tell if it is stale.
    epoch: u64,
    /// Differs between tables, and changes when ids are taken back.
    numbering: u64,
    /// The rows that have been through the third stage.
    rows_seen: u32,
    /// What `rows_seen` was if the last front could not be built. The next waits for twice that.
    front_failed_at: u32,
    /// The rows that were looked up since it was frozen, until it got a front.
    frozen_rows: AtomicUsize,
    /// How often the keys were packed again since the index last grew.
    repackings: u8,
    is_frozen: bool,
}

#[derive(Debug)]
enum Index {
    /// Each slot is an id plus one. Without slots, it is the index of a new table.
    Array(Pages<u32>),
    Lines(Lines),
}

/// What the stages know of a batch.
#[derive(Debug, Default)]
pub(crate) struct Probe {
    ids: Vec<u32>,
    len: usize,
    /// The packed keys, a column of words at a time.
    words: Vec<u64>,
    hashes: Vec<u64>,
    /// One stored word for each guess, or each key's mark in the front.
    stored: Vec<u64>,
    /// The table's epoch when they were packed.
    epoch: u64,
    selection: Selection,
    /// Whether most keys of the last batch were present, which decides how best to filter.
    mostly_hits: bool,
    /// Whether many keys of the last batch reached the third stage, which is never cheap.
    pub(crate) brought_many: bool,
    /// Whether a front went by whole keys. Its guesses then need no check, and `hashes` is unfilled.
    is_exact: bool,
}

impl Probe {
    /// Each key's id, `UNSURE` or `ABSENT`. Before `find`, the ids are only guesses.
    pub(crate) fn ids(&self) -> &[u32] {
        &self.ids[..self.len]
    }

    pub(crate) fn ids_mut(&mut self) -> &mut [u32] {
        &mut self.ids[..self.len]
    }
}

/// What a table is for. Tables do not keep it, so that they stay small.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) shape: &'a Shape,
    pub(crate) options: &'a Options,
}

impl Table {
    pub(crate) fn new() -> Self {
        Self {
            store: Store::default(),
            index: Index::Array(Pages::default()),
            extents: Box::default(),
            bloom: Pages::default(),
            seed: random_seed(),
            epoch: new_epoch(),
            rows_seen: 0,
            repackings: 0,
            is_frozen: false,
            front: OnceLock::new(),
            front_failed_at: 0,
            frozen_rows: AtomicUsize::new(0),
            numbering: new_epoch(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.store.len
    }

    /// While this stays the same, so does the meaning of every id.
    pub(crate) fn numbering(&self) -> u64 {
        self.numbering
    }

    pub(crate) fn is_frozen(&self) -> bool {
        self.is_frozen
    }

    #[cfg(test)]
    pub(crate) fn epoch(&self) -> u64 {
        self.epoch
    }

    pub(crate) fn layout(&self) -> Layout {
        match self.index {
            Index::Array(_) => Layout::Array,
            Index::Lines(_) if self.store.has_word_keys() => Layout::Word,
            Index::Lines(_) => Layout::Hashed,
        }
    }

    /// Whether a lookup costs so little that nothing is gained by avoiding one.
    pub(crate) fn is_cheap(&self) -> bool {
        match &self.index {
            Index::Array(slots) => slots.len() <= 1 << 18,
            Index::Lines(_) => {
                self.store.has_word_keys()
                    && self.front.get().is_some_and(|front| front.is_cached())
            }
        }
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        let index = match &self.index {
            Index::Array(slots) => slots.bytes(),
            Index::Lines(lines) => lines.allocated_bytes(),
        };
        let front = self.front.get().map_or(0, |front| front.allocated_bytes());
        index
            + front
            + self.store.allocated_bytes()
            + size_of_val(&*self.extents)
            + self.bloom.bytes()
    }

    /// The keys of `groups`.
    pub(crate) fn unpack(&self, shape: &Shape, groups: Range<usize>, lanes: &mut Lanes) {
        self.store.unpack(shape, groups, lanes);
    }

    /// The keys of the groups with these `ids`.
    pub(crate) fn unpack_listed(&self, shape: &Shape, ids: &[u32], lanes: &mut Lanes) {
        self.store.unpack_listed(shape, ids, lanes);
    }

    /// Whether the strings of the groups with these `ids` fit one array. Those of one group do.
    pub(crate) fn fits(&self, context: Context, ids: &[u32]) -> bool {
        let long_bytes = self.store.texts(ids).map(<[u8]>::len).sum::<usize>();
        let bytes = long_bytes + ids.len() * short_bytes(context.shape);
        ids.len() == 1 || bytes <= context.options.switches().array_bytes
    }

    /// The end of the longest run of `groups` whose strings fit one array. It takes one at least.
    pub(crate) fn fitting(&self, context: Context, groups: Range<usize>) -> usize {
        let bytes = |end: usize| {
            self.store.text_start(end) - self.store.text_start(groups.start)
                + (end - groups.start) * short_bytes(context.shape)
        };
        let (mut low, mut high) = (groups.end.min(groups.start + 1), groups.end);
        while low < high {
            let middle = high - (high - low) / 2;
            if bytes(middle) <= context.options.switches().array_bytes {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        low
    }

    /// Frees all but the keys. The table can then only be unpacked.
    pub(crate) fn drop_index(&mut self) {
        (self.index, self.front) = (Index::Array(Pages::default()), OnceLock::new());
    }

    /// Packs the keys, and hashes them unless `probe` is exact. Says whether all fit the packing.
    fn prepare(&self, context: Context, lanes: &Lanes, probe: &mut Probe) -> bool {
        let (level, len) = (context.options.simd, lanes.len);
        let words = room(&mut probe.words, len * self.store.packing.words());
        let all_fit = self.store.packing.pack(level, lanes.keys(context.shape), len, words);
        if matches!(self.index, Index::Lines(_)) && !probe.is_exact {
            let hashes = room(&mut probe.hashes, len);
            hash::hash_columns(level, self.seed, words.chunks(len.max(1)).map(Some), hashes);
            let mask = context.options.switches().hash_mask;
            if mask != u64::MAX {
                hashes.iter_mut().for_each(|hash| *hash &= mask);
            }
        }
        probe.epoch = self.epoch;
        all_fit
    }

    fn budget(&self, options: &Options) -> Budget {
        Budget(options.max_bytes.saturating_sub(self.allocated_bytes()))
    }
}

/// The most bytes that a key's short string adds to an array.
fn short_bytes(shape: &Shape) -> usize {
    if shape.text_lanes.is_empty() { 0 } else { SHORT_BYTES }
}

pub(crate) fn random_seed() -> u64 {
    foldhash::quality::RandomState::default().hash_one(new_epoch())
}

fn new_epoch() -> u64 {
    static EPOCHS: AtomicU64 = AtomicU64::new(1);
    EPOCHS.fetch_add(1, Ordering::Relaxed)
}
