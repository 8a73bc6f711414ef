//! The keys of the groups, in id order.
//!
//! ```text
//! rows   | word .. word (start) | word .. word (start) | ...      one row per group
//! text   | the row's long strings, in column order | ...
//! ```
//!
//! Rows have a start in `text` only once the table has seen a long string.

use std::ops::Range;

use arrow_buffer::Buffer;
use bucketwise_pages::Pages;
use fearless_simd::dispatch;

use super::{Context, budget::Budget, hash::mix, packing::Packing};
use crate::{
    Error,
    lanes::{Lanes, Shape, long_len},
};

/// The stored keys that are handled at a time.
pub(super) const PIECE_GROUPS: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Store {
    pub(super) packing: Packing,
    pub(super) has_text: bool,
    pub(super) rows: Pages<u64>,
    pub(super) len: usize,
    pub(super) text: Pages<u8>,
    pub(super) text_len: usize,
}

impl Store {
    /// The words in a row.
    #[inline(always)]
    pub(super) fn stride(&self) -> usize {
        self.packing.words() + usize::from(self.has_text)
    }

    /// Whether each key is one word and nothing more.
    pub(super) fn has_word_keys(&self) -> bool {
        self.stride() == 1
    }

    /// The groups that there are rows for.
    pub(super) fn capacity(&self) -> usize {
        self.rows.len().checked_div(self.stride()).unwrap_or(0)
    }

    #[inline(always)]
    pub(super) fn used_rows(&self) -> &[u64] {
        &self.rows[..self.len * self.stride()]
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        self.packing.allocated_bytes() + self.rows.bytes() + self.text.bytes()
    }

    pub(super) fn reserve(&mut self, groups: usize, budget: &mut Budget) -> Result<(), Error> {
        let stride = self.stride();
        Ok(budget.grow(&mut self.rows, groups.saturating_mul(stride), self.len * stride)?)
    }

    pub(super) fn reserve_text(&mut self, more: usize, budget: &mut Budget) -> Result<(), Error> {
        let needed = self.text_len + more;
        if needed <= self.text.len() {
            return Ok(());
        }
        let len = needed.max(2 * self.text.len());
        Ok(budget.grow(&mut self.text, len, self.text_len)?)
    }

    /// Where the long strings of `group` start, and so where those before it end.
    pub(super) fn text_start(&self, group: usize) -> usize {
        match (self.has_text, group < self.len) {
            (true, true) => self.rows[(group + 1) * self.stride() - 1] as usize,
            _ => self.text_len,
        }
    }

    pub(super) fn truncate(&mut self, len: usize) {
        (self.text_len, self.len) = (self.text_start(len), len);
    }

    /// Visits the hashes of the keys from id `start` on, with the id of the first in each piece.
    pub(super) fn for_each_hash(
        &self,
        context: Context,
        seed: u64,
        start: usize,
        mut visit: impl FnMut(usize, &[u64]),
    ) {
        let (stride, width) = (self.stride(), self.packing.words());
        let (mask, mut hashes) = (context.options.switches().hash_mask, [0; PIECE_GROUPS]);
        let pieces = self.used_rows()[start * stride..].chunks(PIECE_GROUPS * stride);
        for (first, rows) in (start..).step_by(PIECE_GROUPS).zip(pieces) {
            let hashes = &mut hashes[..rows.len() / stride];
            dispatch!(context.options.simd, _ => {
                if stride == 1 {
                    for (hash, &word) in hashes.iter_mut().zip(rows) {
                        *hash = mix(seed, word) & mask;
                    }
                } else {
                    for (hash, row) in hashes.iter_mut().zip(rows.chunks_exact(stride)) {
                        *hash = row[..width].iter().copied().fold(seed, mix) & mask;
                    }
                }
            });
            visit(first, hashes);
        }
    }

    /// The key lanes of `groups`, without the places of their long strings.
    pub(super) fn unpack_keys(&self, shape: &Shape, groups: Range<usize>, lanes: &mut Lanes) {
        lanes.reset(shape, groups.len());
        if !groups.is_empty() {
            let rows = &self.rows[groups.start * self.stride()..groups.end * self.stride()];
            let word = |word: usize| rows[word..].iter().copied().step_by(self.stride());
            self.packing.unpack(groups.len(), word, &mut lanes.lanes);
        }
    }

    /// The whole keys of `groups`, with a copy of their long strings.
    pub(super) fn unpack(&self, shape: &Shape, groups: Range<usize>, lanes: &mut Lanes) {
        self.unpack_keys(shape, groups.clone(), lanes);
        let text = self.text_start(groups.start)..self.text_start(groups.end);
        place_texts(shape, Buffer::from(&self.text[text]), lanes);
    }

    /// As [`unpack`](Self::unpack), for the groups with these `ids`.
    pub(super) fn unpack_listed(&self, shape: &Shape, ids: &[u32], lanes: &mut Lanes) {
        lanes.reset(shape, ids.len());
        let (rows, stride) = (self.used_rows(), self.stride());
        let word = |word: usize| ids.iter().map(move |&id| rows[id as usize * stride + word]);
        self.packing.unpack(ids.len(), word, &mut lanes.lanes);
        let mut text = Vec::with_capacity(self.texts(ids).map(<[u8]>::len).sum());
        self.texts(ids).for_each(|long| text.extend_from_slice(long));
        place_texts(shape, text.into(), lanes);
    }

    /// The long strings of each of `ids`, or nothing if the store has none.
    pub(super) fn texts(&self, ids: &[u32]) -> impl Iterator<Item = &[u8]> {
        let groups = if self.has_text { ids } else { &[] }.iter().map(|&id| id as usize);
        groups.map(|group| &self.text[self.text_start(group)..self.text_start(group + 1)])
    }
}

/// Gives the keys in `lanes` their long strings, which `text` has in order.
fn place_texts(shape: &Shape, text: Buffer, lanes: &mut Lanes) {
    if text.is_empty() {
        return;
    }
    let (keys, places) = lanes.lanes.split_at_mut(shape.key_lanes);
    let columns = shape.text_lanes.iter().zip(places);
    let mut columns: Vec<_> = columns
        .filter_map(|(&high, places)| Some((keys[high].get()?, places.fill(lanes.len))))
        .collect();
    let mut start = 0;
    for key in 0..lanes.len {
        for (highs, places) in &mut columns {
            places[key] = start;
            start += long_len(highs[key]) as u64;
        }
    }
    lanes.buffers.push(text);
}
