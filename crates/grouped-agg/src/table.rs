//! The states that are a few words each: one record per group, for all columns together.
//!
//! ```text
//! | bins for null rows | copies of hot groups | group 0 | group 1 | ...
//!
//! one record   | size | integer sums | float sums | extents, firsts, moments, ... |
//! ```
//!
//! A block of rows is first [aimed](Table::aim): each row gets a *slot*, the start of the record
//! that it updates. Every loop after that is the same for all rows, with no branch.
//!
//! An update of a record must wait for the one before, so a group that most rows belong to would
//! stall the processor. Its rows are aimed at several copies in turn, which are then
//! [settled](Table::settle) into it. Null rows are aimed at bins that nobody reads.

use std::{hint::select_unpredictable, marker::PhantomData, ops::Range};

use agg_core::{lend, primitive::Primitive};
use arrow_buffer::NullBuffer;
use bucketwise_pages::{Pages, Refused};
use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, dispatch};
use prefetch_index::prefetch_index;

use crate::aggregator::BLOCK_ROWS;

// These are set by `cargo xtask bench groups`.

/// Null rows take turns at these records, and the rows of hot groups at the copies.
const BINS: usize = 8;
const COPIES: usize = 256;
/// The leading ids that say whether a block has hot groups.
const SAMPLE_IDS: usize = 64;
/// Up to this size, asking for records ahead costs more than it saves.
const CACHED_BYTES: usize = 512 << 10;
/// How many rows ahead a record is asked for.
const PREFETCH_ROWS: usize = 48;

/// The rows of two cache lines of words.
const STEP_ROWS: usize = 16;
const SPARE_RECORDS: usize = BINS + COPIES;
const LINE_WORDS: usize = 8;

/// A primitive that is some words of a record.
pub(crate) trait Words: Primitive + Pod {
    const LEN: usize = size_of::<Self>() / size_of::<i64>();
}

impl<P: Primitive + Pod> Words for P {}

/// Where a `P` is in every record.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place<P>(pub(crate) usize, PhantomData<P>);

/// Merges the primitive at one word of the table into that at another.
type Merge = fn(&mut [i64], usize, usize);

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([i64; LINE_WORDS]);

#[derive(Debug, Default)]
pub(crate) struct Table {
    lines: Pages<Line>,
    /// The record of a group with no rows.
    empty: Vec<i64>,
    merges: Vec<(usize, Merge)>,
    groups: usize,
    /// The groups that were aimed at copies, and how many each has.
    hot: (Range<u32>, u32),
    /// Whether some primitive needs a group's rows in order, which rules copies out.
    pub(crate) keeps_order: bool,
}

impl Table {
    /// Adds a primitive to the records. There must be no groups yet.
    pub(crate) fn place<P: Words>(&mut self) -> Place<P> {
        let start = self.empty.len();
        self.empty.extend(bytemuck::cast_slice::<P, i64>(&[P::EMPTY]));
        self.merges.push((start, |words, into, from| {
            let other = *at::<P>(words, from);
            at::<P>(words, into).merge(other);
        }));
        Place(start, PhantomData)
    }

    /// Pads short records so that none straddles two cache lines.
    pub(crate) fn seal(&mut self) {
        if self.empty.len() < LINE_WORDS {
            self.empty.resize(self.empty.len().next_power_of_two(), 0);
        }
    }

    pub(crate) fn groups(&self) -> usize {
        self.groups
    }

    pub(crate) fn memory_usage(&self) -> usize {
        self.lines.bytes().min(self.start(self.groups) * size_of::<i64>())
    }

    /// Makes room for `groups` in all.
    pub(crate) fn reserve(&mut self, groups: usize) -> Result<(), Refused> {
        let needed = groups.saturating_add(SPARE_RECORDS).saturating_mul(self.empty.len());
        if needed <= self.lines.len() * LINE_WORDS {
            return Ok(());
        }
        // Pages that are never touched cost nothing, so a large step only saves copying.
        let lines = needed.div_ceil(LINE_WORDS).max(4 * self.lines.len());
        self.lines.grow(lines, self.start(self.groups).div_ceil(LINE_WORDS))
    }

    /// Adds empty groups, up to `groups` in all.
    pub(crate) fn grow(&mut self, groups: usize) -> Result<(), Refused> {
        self.reserve(groups)?;
        self.clear(if self.groups == 0 { 0 } else { self.start(self.groups) }..self.start(groups));
        self.groups = groups;
        Ok(())
    }

    /// Drops the first `groups` groups.
    pub(crate) fn discard(&mut self, groups: usize) {
        let (kept, first) = (self.start(groups)..self.start(self.groups), self.start(0));
        self.words().copy_within(kept, first);
        self.groups -= groups;
    }

    /// The primitives of the groups with these `ids`, through `convert`.
    pub(crate) fn read<P: Words, T>(
        &self,
        place: Place<P>,
        ids: &[u32],
        convert: impl Fn(P) -> T,
    ) -> Vec<T> {
        let get = self.reader(place);
        ids.iter().map(|&id| convert(get(id as usize))).collect()
    }

    /// What gives the primitive at `place` of any group.
    pub(crate) fn reader<P: Words>(&self, place: Place<P>) -> impl Fn(usize) -> P {
        let (words, stride): (&[i64], _) = (bytemuck::cast_slice(&self.lines), self.empty.len());
        move |group| {
            bytemuck::cast_slice(&words[(SPARE_RECORDS + group) * stride + place.0..][..P::LEN])[0]
        }
    }

    /// Gives each of `ids` a slot. [`settle`](Self::settle) must follow their updates.
    pub(crate) fn aim<'s>(
        &mut self,
        level: Level,
        ids: &[u32],
        scratch: &'s mut Vec<usize>,
    ) -> &'s [usize] {
        // Copies are picked in 32 bits, which fill twice the lanes.
        let may_copy = !self.keeps_order && u32::try_from(SPARE_RECORDS + self.groups).is_ok();
        let hot = if may_copy { hot_groups(level, ids) } else { 0..0 };
        let copies = if hot.len() <= 8 { 8 } else { 4 };
        let (slots, stride) = (lend(scratch, ids.len()), self.empty.len() as u32 as usize);
        dispatch!(level, _ => {
            let (first, len) = (hot.start, hot.len() as u32);
            if len == 0 {
                for (slot, &id) in slots.iter_mut().zip(ids) {
                    *slot = id as usize * stride + SPARE_RECORDS * stride;
                }
            } else {
                for ((slot, &id), row) in slots.iter_mut().zip(ids).zip(0_u32..) {
                    let nth = id.wrapping_sub(first);
                    let copy = (nth.wrapping_mul(copies) | row & (copies - 1)).wrapping_add(BINS as u32);
                    let record = select_unpredictable(nth < len, copy, id + SPARE_RECORDS as u32);
                    *slot = record as usize * stride;
                }
            }
        });
        self.hot = (hot, copies);
        slots
    }

    /// `slots`, with the rows that are null aimed at the bins.
    pub(crate) fn divert<'s>(
        &self,
        slots: &[usize],
        nulls: &NullBuffer,
        scratch: &'s mut Vec<usize>,
    ) -> &'s [usize] {
        scratch.clear();
        scratch.extend_from_slice(slots);
        for (bin, row) in (!nulls.inner()).set_indices().enumerate() {
            scratch[row] = bin % BINS * self.empty.len();
        }
        scratch
    }

    /// Merges the copies into their groups.
    pub(crate) fn settle(&mut self) {
        let ((hot, copies), stride) = (std::mem::take(&mut self.hot), self.empty.len());
        let records = BINS..BINS + hot.len() * copies as usize;
        let words = bytemuck::cast_slice_mut(&mut self.lines);
        for (nth, copy) in records.clone().enumerate() {
            let group = SPARE_RECORDS + hot.start as usize + (nth >> copies.ilog2());
            for &(place, merge) in &self.merges {
                merge(words, group * stride + place, copy * stride + place);
            }
        }
        self.clear(records.start * stride..records.end * stride);
    }

    /// Whether the records in use are few enough to stay in cache.
    pub(crate) fn is_cached(&self) -> bool {
        self.start(self.groups) * size_of::<i64>() <= CACHED_BYTES
    }

    /// Merges the `item` of each row into the primitive at `place` of its slot.
    #[inline(always)]
    pub(crate) fn scatter<P: Words>(
        &mut self,
        place: Place<P>,
        slots: &[usize],
        item: impl Fn(usize) -> P,
    ) {
        self.visit(
            place,
            slots,
            #[inline(always)]
            |own, row| own.merge(item(row)),
        );
    }

    /// Calls `visit` with each row and the primitive at `place` of its slot.
    #[inline(always)]
    pub(crate) fn visit<P: Words>(
        &mut self,
        place: Place<P>,
        slots: &[usize],
        visit: impl Fn(&mut P, usize),
    ) {
        self.update(
            place.0,
            slots,
            &[],
            #[inline(always)]
            |words, slots, first| {
                for (row, &slot) in (first..).zip(slots) {
                    visit(at(words, slot), row);
                }
            },
        );
    }

    /// Calls `take` with the primitive at `place` of each slot, and that row of `values`. `inputs`
    /// are for [`update`](Self::update).
    #[inline(always)]
    pub(crate) fn feed<P: Words, T: Copy>(
        &mut self,
        place: Place<P>,
        slots: &[usize],
        values: &[T],
        inputs: &[&[u8]],
        take: impl Fn(&mut P, T),
    ) {
        self.update(
            place.0,
            slots,
            inputs,
            #[inline(always)]
            |words, slots, first| {
                for (&slot, &value) in slots.iter().zip(&values[first..first + slots.len()]) {
                    take(at(words, slot), value);
                }
            },
        );
    }

    /// Has `update` take the rows in steps: it gets the words from `start` on, some slots, and the
    /// number of the first. A step is short and nearly always of one length, so that it unrolls.
    ///
    /// These loops wait on no stream, so it is the time to fetch what follows `inputs`, the bytes
    /// that the block came from. Without that, reading the next block takes as long again.
    #[inline(always)]
    pub(crate) fn update(
        &mut self,
        start: usize,
        slots: &[usize],
        inputs: &[&[u8]],
        update: impl Fn(&mut [i64], &[usize], usize),
    ) {
        let ahead = if self.is_cached() { &[] } else { slots };
        let (words, (first, mut ahead)) =
            (&mut self.words()[start..], ahead.split_at(PREFETCH_ROWS.min(ahead.len())));
        first.iter().for_each(|&slot| prefetch_index(&*words, slot));
        let (steps, tail) = slots.as_chunks::<STEP_ROWS>();
        for (step, slots) in steps.iter().enumerate() {
            for input in inputs {
                let step_bytes = input.len() / (BLOCK_ROWS / STEP_ROWS);
                let next = input.len() + step * step_bytes;
                prefetch_index(input, next);
                prefetch_index(input, next + step_bytes / 2);
                if step_bytes > STEP_ROWS * size_of::<i64>() {
                    prefetch_index(input, next + step_bytes / 4);
                    prefetch_index(input, next + step_bytes / 4 * 3);
                }
            }
            if let Some((later, rest)) = ahead.split_first_chunk::<STEP_ROWS>() {
                later.iter().for_each(|&slot| prefetch_index(&*words, slot));
                ahead = rest;
            }
            update(words, slots, step * STEP_ROWS);
        }
        update(words, tail, slots.len() - tail.len());
    }

    fn start(&self, group: usize) -> usize {
        (SPARE_RECORDS + group) * self.empty.len()
    }

    fn words(&mut self) -> &mut [i64] {
        bytemuck::cast_slice_mut(&mut self.lines)
    }

    /// Empties whole records, by doubling, which beats a short copy for each.
    fn clear(&mut self, range: Range<usize>) {
        let words = &mut bytemuck::cast_slice_mut::<_, i64>(&mut self.lines)[range];
        let Some(first) = words.get_mut(..self.empty.len()) else { return };
        first.copy_from_slice(&self.empty);
        let (mut done, most) = (first.len(), 256 * first.len());
        while done < words.len() {
            let step = done.min(most).min(words.len() - done);
            words.copy_within(..step, done);
            done += step;
        }
    }
}

#[inline(always)]
pub(crate) fn at<P: Words>(words: &mut [i64], start: usize) -> &mut P {
    &mut bytemuck::cast_slice_mut(some_words(words, start, P::LEN))[0]
}

/// `len` of `words`, for one comparison in a loop where slicing would take two.
#[inline(always)]
pub(crate) fn some_words(words: &mut [i64], start: usize, len: usize) -> &mut [i64] {
    let last = words.len().checked_sub(len);
    assert!(last.is_some_and(|last| start <= last), "a slot is past the table");
    &mut words[start..][..len]
}

/// The groups to make copies of, if a sample shows that rows often follow one of their own group:
/// all in the block if they are few, and otherwise the one that did so last.
fn hot_groups(level: Level, ids: &[u32]) -> Range<u32> {
    let Some(sample) = ids.first_chunk::<SAMPLE_IDS>().filter(|_| ids.len() >= COPIES) else {
        return 0..0;
    };
    let repeats = || sample.iter().zip(&sample[1..]).filter(|(earlier, later)| earlier == later);
    if 5 * repeats().count() < SAMPLE_IDS {
        return 0..0;
    }
    let (least, most) = extent(level, ids);
    match repeats().next_back() {
        Some((&id, _)) if (most - least) as usize >= COPIES / 4 => id..id + 1,
        _ => least..most + 1,
    }
}

/// The least and greatest of `ids`.
pub(crate) fn extent(level: Level, ids: &[u32]) -> (u32, u32) {
    dispatch!(level, _ => {
        let (mut least, mut most) = (u32::MAX, 0);
        for &id in ids {
            (least, most) = (least.min(id), most.max(id));
        }
        (least, most)
    })
}
