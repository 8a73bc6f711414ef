//! The two stages that only read.

use std::hint::select_unpredictable;

use fearless_simd::{Level, dispatch};
use prefetch_index::prefetch_index;

use super::{
    Context, Index, Probe, Table,
    compare::{BLOCK_BYTES, Batch, ManyWords, OneWord, start_alike},
    gather::{CACHED_BYTES, gather, gather_far},
    hash::{bloom_mask, home},
    lines::{Lines, PREFETCH_KEYS},
    store::Store,
};
use crate::{
    id::{ABSENT, UNSURE},
    lanes::{Lanes, long_len, room},
    select::{Test, count},
};

/// How many keys ahead a stored string is asked for. Set by `cargo xtask bench keys`.
const PREFETCH_TEXTS: usize = 40;

impl Table {
    /// Guesses each key's id, or marks it absent. It reads no stored key.
    pub(crate) fn filter(&self, context: Context, lanes: &Lanes, probe: &mut Probe) {
        let (level, len) = (context.options.simd, lanes.len);
        let front = self.front_for(context, len);
        (probe.len, probe.is_exact) = (len, front.is_some() && self.store.has_word_keys());
        if self.len() == 0 {
            probe.epoch = 0;
            return room(&mut probe.ids, len).fill(ABSENT);
        }
        let all_fit = self.prepare(context, lanes, probe);
        let ids = room(&mut probe.ids, len);
        match (&self.index, front) {
            (Index::Array(slots), _) => read_array(slots, &probe.words[..len], lanes.input(), ids),
            (Index::Lines(_), Some(front)) => {
                let codes = if probe.is_exact { &probe.words } else { &probe.hashes };
                front.read(&codes[..len], lanes.input(), room(&mut probe.stored, len), ids);
            }
            (Index::Lines(lines), None) => {
                let (reader, hashes) = (lines.reader(), &probe.hashes[..len]);
                // Two quick ways settle the common case, and leave the other keys unsure.
                if probe.mostly_hits {
                    dispatch!(level, simd => reader.for_each(hashes, ids, #[inline(always)] |reader, hash| reader.guess_present(simd, hash)));
                } else if !self.bloom.is_empty() {
                    read_bloom(
                        level,
                        &self.bloom,
                        hashes,
                        lanes.input(),
                        room(&mut probe.stored, len),
                        ids,
                    );
                } else {
                    dispatch!(level, simd => reader.for_each(hashes, ids, #[inline(always)] |reader, hash| reader.guess(simd, hash)));
                }
                guess_some(
                    level,
                    lines,
                    hashes,
                    probe.selection.select(level, ids, Test::Is(UNSURE)),
                    ids,
                );
            }
        }
        if !all_fit {
            self.store.packing.rule_out(lanes.keys(context.shape), probe.ids_mut());
        }
    }

    /// Turns the guesses into ids, or marks the keys absent.
    pub(crate) fn find(&self, context: Context, lanes: &Lanes, probe: &mut Probe) {
        // Exact guesses, as an array's always are, need nothing more.
        let (Index::Lines(lines), false) = (&self.index, probe.is_exact) else { return };
        let (level, store, len) = (context.options.simd, &self.store, probe.len);
        let Probe { ids, words, hashes, stored, selection, .. } = probe;
        let (ids, words) =
            (&mut ids[..len], words.get(..len * store.packing.words()).unwrap_or_default());
        let passed = count(level, ids, Test::IsNot(ABSENT));
        probe.mostly_hits = 4 * passed > 3 * len;
        if passed == 0 {
            return;
        }
        let many = self.many_words(context, lanes, words);
        if 4 * passed > len {
            check_all(level, store, words, lanes.input(), room(stored, len), ids);
        } else {
            check_some(store, words, selection.select(level, ids, Test::IsNot(ABSENT)), ids);
        }
        if store.has_text && lanes.has_long(context.shape) {
            check_text(level, store, many, room(stored, len), ids);
        }
        let unsure = selection.select(level, ids, Test::Is(UNSURE));
        match store.stride() {
            1 => search(level, lines, store, OneWord(words), hashes, unsure, ids),
            _ => search(level, lines, store, many, hashes, unsure, ids),
        }
    }

    /// Both stages.
    pub(crate) fn lookup(&self, context: Context, lanes: &Lanes, probe: &mut Probe) {
        self.filter(context, lanes, probe);
        self.find(context, lanes, probe);
    }

    /// Whether the table is packed as it was when `probe` was filtered.
    pub(crate) fn is_current(&self, probe: &Probe) -> bool {
        probe.epoch == self.epoch
    }

    pub(super) fn many_words<'a>(
        &self,
        context: Context<'a>,
        lanes: &'a Lanes,
        words: &'a [u64],
    ) -> ManyWords<'a> {
        ManyWords {
            words,
            width: self.store.packing.words(),
            stride: self.store.stride(),
            lanes,
            shape: context.shape,
        }
    }
}

fn read_array(slots: &[u32], words: &[u64], input: &[u8], ids: &mut [u32]) {
    let Some(last) = slots.len().checked_sub(1) else { return };
    gather(words, ids, input, move |word| slots[word as usize & last].wrapping_sub(1));
}

fn read_bloom(
    level: Level,
    bloom: &[u64],
    hashes: &[u64],
    input: &[u8],
    stored: &mut [u64],
    ids: &mut [u32],
) {
    gather(hashes, stored, input, move |hash| bloom[home(hash, bloom.len())]);
    dispatch!(level, _ => {
        for ((id, &hash), &word) in ids.iter_mut().zip(hashes).zip(&*stored) {
            *id = ABSENT - u32::from(bloom_mask(hash) & !word == 0);
        }
    });
}

fn guess_some(level: Level, lines: &Lines, hashes: &[u64], positions: &[u32], ids: &mut [u32]) {
    let reader = lines.reader();
    positions.iter().take(PREFETCH_KEYS).for_each(|&at| reader.prefetch(hashes[at as usize]));
    dispatch!(level, simd => {
        for (done, &at) in positions.iter().enumerate() {
            if let Some(&later) = positions.get(done + PREFETCH_KEYS) {
                reader.prefetch(hashes[later as usize]);
            }
            ids[at as usize] = reader.guess(simd, hashes[at as usize]);
        }
    });
}

/// Marks as unsure the guesses whose stored words differ from the key's.
fn check_all(
    level: Level,
    store: &Store,
    words: &[u64],
    mut input: &[u8],
    stored: &mut [u64],
    ids: &mut [u32],
) {
    let stride = store.stride();
    for (word, column) in words.chunks_exact(ids.len()).enumerate() {
        let rows = &store.used_rows()[word..];
        let Some(last) = rows.len().checked_sub(1) else { return };
        // What is no id is out of range. It reads some word, and stays as it is.
        let place = move |id: u32| (id as usize).wrapping_mul(stride).min(last);
        if word == 0 && size_of_val(rows) > CACHED_BYTES {
            gather_far(ids, stored, std::mem::take(&mut input), rows, place);
        } else if stride == 1 {
            gather(ids, stored, input, move |id| rows[last.min(id as usize)]);
        } else {
            gather(ids, stored, std::mem::take(&mut input), move |id| rows[place(id)]);
        }
        dispatch!(level, _ => {
            for ((id, stored), word) in ids.iter_mut().zip(&*stored).zip(column) {
                *id = doubt(*id, stored != word);
            }
        });
    }
}

/// As [`check_all`], for the guesses at `positions`.
fn check_some(store: &Store, words: &[u64], positions: &[u32], ids: &mut [u32]) {
    let (rows, stride) = (store.used_rows(), store.stride());
    for (word, column) in words.chunks_exact(ids.len()).enumerate() {
        for at in positions.iter().map(|&at| at as usize) {
            let stored = rows[(ids[at] as usize).min(store.len - 1) * stride + word];
            ids[at] = doubt(ids[at], stored != column[at]);
        }
    }
}

/// A branch here would wait for the stored word, which is often a cache miss.
#[inline(always)]
fn doubt(id: u32, differs: bool) -> u32 {
    select_unpredictable(differs, id.max(UNSURE), id)
}

/// Marks as unsure the guesses whose long strings differ from the key's.
fn check_text(level: Level, store: &Store, batch: ManyWords, starts: &mut [u64], ids: &mut [u32]) {
    let (rows, text) = (store.used_rows(), &*store.text);
    let last = store.len - 1;
    gather(ids, starts, &[], |id| rows[last.min(id as usize) * batch.stride + batch.width]);
    // The words hold the lengths, so those agree, and each string starts where the last ended.
    for column in batch.lanes.texts(batch.shape) {
        dispatch!(level, simd => {
            let (column, text, ids, starts) = (column, text, &mut *ids, &mut *starts);
            for (at, id) in ids.iter_mut().enumerate() {
                if let Some(&later) = starts.get(at + PREFETCH_TEXTS) {
                    prefetch_index(text, later as usize);
                    prefetch_index(text, later as usize + BLOCK_BYTES - 1);
                    prefetch_index(text, later as usize + long_len(column.highs[at + PREFETCH_TEXTS]));
                }
                let (bytes, len) = column.onwards(at);
                prefetch_index(bytes, PREFETCH_TEXTS * len);
                if *id < UNSURE && !start_alike(simd, &text[starts[at] as usize..], bytes, len) {
                    *id = UNSURE;
                }
                starts[at] += len as u64;
            }
        });
    }
}

fn search(
    level: Level,
    lines: &Lines,
    store: &Store,
    batch: impl Batch,
    hashes: &[u64],
    positions: &[u32],
    ids: &mut [u32],
) {
    let (reader, rows, text) = (lines.reader(), store.used_rows(), &*store.text);
    dispatch!(level, simd => {
        positions.iter().take(PREFETCH_KEYS).for_each(|&at| reader.prefetch(hashes[at as usize]));
        for (done, at) in positions.iter().map(|&at| at as usize).enumerate() {
            if let Some(&later) = positions.get(done + PREFETCH_KEYS) {
                reader.prefetch(hashes[later as usize]);
            }
            ids[at] = reader.find(simd, hashes[at], |id| batch.equals(at, id, rows, text)).unwrap_or(ABSENT);
        }
    });
}
