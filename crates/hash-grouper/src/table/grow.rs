//! Growth, and the choice of layout.
//!
//! Everything new is allocated before anything old is touched, so a refusal changes no group. No
//! group is ever renumbered: the index is simply filled again from the store.

use bucketwise_pages::Pages;
use fearless_simd::dispatch;

use super::{
    Context, Index, Table,
    budget::Budget,
    lines::{KEYS_PER_LINE, Lines, PREFETCH_KEYS},
    new_epoch,
    packing::{Extent, Packing, Spare},
    store::{PIECE_GROUPS, Store},
};
use crate::{
    Error,
    lanes::{Lanes, room},
};

// These are set by `cargo xtask bench keys`.

/// Below this capacity the index grows fourfold, which saves refilling it, and from it twofold.
const DOUBLING_GROUPS: usize = 1 << 23;
/// A busy table starts with this capacity.
const BUSY_GROUPS: usize = 128;
/// An array may have this many slots for each group of capacity: twice the memory of lines.
const ARRAY_SLOTS_PER_GROUP: usize = 4;
/// An array that is larger than that takes at most an eighth of a limit on bytes.
const LIMIT_BYTES_PER_FREE_SLOT: usize = 32;
/// After this many repackings at one capacity, every lane gets a word, and there are no more.
const MAX_REPACKINGS: u8 = 16;

impl Table {
    /// The groups that fit without allocating.
    pub(super) fn capacity(&self) -> usize {
        match &self.index {
            Index::Array(_) => self.store.capacity(),
            Index::Lines(lines) => self.store.capacity().min(lines.capacity()),
        }
    }

    /// Makes room for `groups` in all.
    pub(crate) fn reserve(&mut self, context: Context, groups: usize) -> Result<(), Error> {
        if groups > context.options.max_groups {
            return Err(Error::TooManyGroups { limit: context.options.max_groups });
        }
        if groups <= self.capacity() {
            return Ok(());
        }
        let doubled = self.capacity().saturating_mul(2).min(context.options.max_groups);
        self.rows_seen = self.rows_seen.max(groups as u32);
        let mut make_room = |groups| {
            if self.len() > 0 {
                return self.rebuild(context, self.extents.clone(), self.store.has_text, groups);
            }
            // Rebuilding an empty table drops what was reserved, even if it then fails.
            let mut fresh = Self { rows_seen: self.rows_seen, ..Self::new() };
            fresh.rebuild(context, Box::default(), false, groups).map(|()| *self = fresh)
        };
        // Reserving for each batch in turn must not copy the table each time.
        make_room(groups.max(doubled)).or_else(|_| make_room(groups))
    }

    /// Makes room for one more group, and many more besides.
    pub(super) fn grow(&mut self, context: Context) -> Result<(), Error> {
        if self.len() >= context.options.max_groups {
            return Err(Error::TooManyGroups { limit: context.options.max_groups });
        }
        let groups = (self.len() + 1)
            .max(self.len().saturating_mul(if self.len() < DOUBLING_GROUPS { 4 } else { 2 }));
        let groups = groups.min(context.options.max_groups);
        self.repackings = 0;
        match &self.index {
            Index::Array(slots) => {
                self.store.reserve(groups.min(slots.len()), &mut self.budget(context.options))
            }
            Index::Lines(_) => {
                self.rebuild(context, self.extents.clone(), self.store.has_text, groups)
            }
        }
    }

    /// Makes the packing hold all keys of `lanes`.
    pub(super) fn admit(&mut self, context: Context, lanes: &Lanes) -> Result<(), Error> {
        let (level, keys) = (context.options.simd, lanes.keys(context.shape));
        let has_text = self.store.has_text || lanes.has_long(context.shape);
        let mut all_fit = has_text == self.store.has_text && self.len() > 0;
        // Only what the packing holds is noted now, so that a refused key leaves no mark.
        for (at, (extent, lane)) in self.extents.iter_mut().zip(keys).enumerate() {
            match extent.including(level, lane) {
                wider if self.store.packing.holds_lane(at, wider) => *extent = wider,
                _ => all_fit = false,
            }
        }
        if all_fit {
            return Ok(());
        }
        let extents = keys.iter().enumerate().map(|(at, lane)| match self.extents.get(at) {
            _ if self.repackings >= MAX_REPACKINGS => Extent::FULL,
            known => known.copied().unwrap_or(Extent::EMPTY).including(level, lane),
        });
        let extents = extents.collect();
        self.rebuild(context, extents, has_text, self.capacity().max(1))?;
        self.repackings = self.repackings.saturating_add(1);
        Ok(())
    }

    /// Forgets the groups from `len` on. It allocates nothing, so it can undo a failed insertion.
    pub(crate) fn truncate(&mut self, context: Context, len: usize) {
        if len < self.len() {
            self.store.truncate(len);
            self.front.take();
            self.numbering = new_epoch();
            match &mut self.index {
                Index::Array(slots) => slots.fill(0),
                Index::Lines(lines) => lines.clear(),
            }
            self.fill_index(context);
        }
    }

    /// Chooses a layout for `groups` keys of these `extents`, and moves to it.
    fn rebuild(
        &mut self,
        context: Context,
        extents: Box<[Extent]>,
        has_text: bool,
        groups: usize,
    ) -> Result<(), Error> {
        self.front.take();
        let switches = context.options.switches();
        let is_busy = self.rows_seen as usize >= switches.busy_rows;
        let groups =
            if is_busy { groups.max(BUSY_GROUPS.min(switches.front_groups)) } else { groups };
        let capacity = groups
            .max(KEYS_PER_LINE)
            .checked_next_power_of_two()
            .ok_or(Error::OutOfMemory { bytes: usize::MAX })?;
        let max_slots = capacity.saturating_mul(ARRAY_SLOTS_PER_GROUP).max(if is_busy {
            switches.free_array_slots.min(context.options.max_bytes / LIMIT_BYTES_PER_FREE_SLOT)
        } else {
            0
        });
        let slots =
            1_usize.checked_shl(Packing::bits(&extents)).filter(|&slots| slots <= max_slots);

        if self.len() == 0 {
            // What was reserved holds nothing yet, so it need not be kept beside its replacement.
            (self.store, self.index, self.epoch) =
                (Store::default(), Index::Array(Pages::default()), new_epoch());
        }
        let budget = &mut self.budget(context.options);
        // Before the first key, nothing says that an array would do.
        let (index, packing) =
            match slots.filter(|_| !has_text && extents.len() == context.shape.key_lanes) {
                Some(slots) => {
                    (Index::Array(budget.zeroed(slots)?), Packing::new(&extents, Spare::Leave))
                }
                None => {
                    let lines = Lines::new(capacity, budget)?;
                    let is_kept = matches!(self.index, Index::Lines(_))
                        && self.len() > 0
                        && self.store.packing.holds(&extents);
                    (
                        Index::Lines(lines),
                        if is_kept {
                            self.store.packing.clone()
                        } else {
                            Packing::new(&extents, Spare::Use)
                        },
                    )
                }
            };
        if packing == self.store.packing && has_text == self.store.has_text {
            self.store.reserve(groups, budget)?;
        } else {
            self.repack(context, packing, has_text, groups, budget)?;
        }
        (self.index, self.extents, self.epoch) = (index, extents, new_epoch());
        self.fill_index(context);
        Ok(())
    }

    fn repack(
        &mut self,
        context: Context,
        packing: Packing,
        has_text: bool,
        groups: usize,
        budget: &mut Budget,
    ) -> Result<(), Error> {
        let old = &mut self.store;
        let mut new = Store { packing, has_text, ..Store::default() };
        new.reserve(groups, budget)?;
        let (stride, width) = (new.stride(), new.packing.words());
        let (mut lanes, mut words) = (Lanes::default(), Vec::new());
        for first in (0..old.len).step_by(PIECE_GROUPS) {
            let piece = first..old.len.min(first + PIECE_GROUPS);
            old.unpack_keys(context.shape, piece.clone(), &mut lanes);
            let words = room(&mut words, width * piece.len());
            new.packing.pack(context.options.simd, lanes.keys(context.shape), piece.len(), words);
            let rows = &mut new.rows[first * stride..piece.end * stride];
            for (word, column) in words.chunks_exact(piece.len()).enumerate() {
                rows.chunks_exact_mut(stride)
                    .zip(column)
                    .for_each(|(row, &packed)| row[word] = packed);
            }
            if has_text {
                rows.chunks_exact_mut(stride)
                    .zip(piece)
                    .for_each(|(row, group)| row[width] = old.text_start(group) as u64);
            }
        }
        *old = Store {
            len: old.len,
            text: std::mem::take(&mut old.text),
            text_len: old.text_len,
            ..new
        };
        Ok(())
    }

    fn fill_index(&mut self, context: Context) {
        match &mut self.index {
            Index::Array(slots) => {
                let slots = &mut **slots;
                (1..=u32::MAX)
                    .zip(self.store.used_rows())
                    .for_each(|(slot, &word)| slots[word as usize] = slot);
            }
            Index::Lines(lines) => {
                self.store.for_each_hash(context, self.seed, 0, |first, hashes| {
                    dispatch!(context.options.simd, simd => {
                        let mut writer = lines.writer();
                        hashes.iter().take(PREFETCH_KEYS).for_each(|&hash| writer.reader().prefetch(hash));
                        for (at, &hash) in hashes.iter().enumerate() {
                            if let Some(&later) = hashes.get(at + PREFETCH_KEYS) {
                                writer.reader().prefetch(later);
                            }
                            writer.add(simd, hash, (first + at) as u32);
                        }
                    });
                })
            }
        }
    }
}
