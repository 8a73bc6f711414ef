//! The two stages that only read.

use fearless_simd::{Level, dispatch};
use prefetch_index::prefetch_index;

use super::{
    Context, Index, Probe, Table,
    compare::{Batch, ManyWords, OneWord},
    hash::{bloom_mask, home},
    lines::Lines,
    store::Store,
};
use crate::{
    id::{ABSENT, UNSURE},
    lanes::{Lanes, room},
    select::{Test, count},
};

/// How many keys ahead a stored string is asked for. Set by `cargo xtask bench keys`.
const PREFETCH_TEXTS: usize = 8;

impl Table {
    /// Guesses each key's id, or marks it absent. It reads no stored key.
    pub(crate) fn filter(&self, context: Context, lanes: &Lanes, probe: &mut Probe) {
        let (level, len) = (context.options.simd, lanes.len);
        probe.len = len;
        if self.len() == 0 {
            probe.epoch = 0;
            return room(&mut probe.ids, len).fill(ABSENT);
        }
        let all_fit = self.prepare(context, lanes, probe);
        let ids = room(&mut probe.ids, len);
        match &self.index {
            Index::Array(slots) => read_array(level, slots, &probe.words[..len], ids),
            Index::Lines(lines) if self.bloom.is_empty() || probe.mostly_hits => {
                dispatch!(level, simd => lines.guess_all(simd, &probe.hashes[..len], ids));
            }
            Index::Lines(lines) => {
                read_bloom(level, &self.bloom, &probe.hashes[..len], ids);
                let passed = probe.selection.select(level, ids, Test::Is(UNSURE));
                guess_some(level, lines, &probe.hashes, passed, ids);
            }
        }
        if !all_fit {
            self.store.packing.rule_out(lanes.keys(context.shape), ids);
        }
    }

    /// Turns the guesses into ids, or marks the keys absent.
    pub(crate) fn find(&self, context: Context, lanes: &Lanes, probe: &mut Probe) {
        // An array's guesses are exact.
        let Index::Lines(lines) = &self.index else { return };
        let (level, store, len) = (context.options.simd, &self.store, probe.len);
        let Probe { ids, words, hashes, selection, .. } = probe;
        let (ids, words) =
            (&mut ids[..len], words.get(..len * store.packing.words()).unwrap_or_default());
        let passed = count(level, ids, Test::IsNot(ABSENT));
        probe.mostly_hits = 2 * passed > len;
        if passed == 0 {
            return;
        }
        let many = self.many_words(context, lanes, words);
        if probe.mostly_hits {
            check_words(level, store, words, 0..len, ids);
        } else {
            let passed = selection.select(level, ids, Test::IsNot(ABSENT));
            check_words(level, store, words, passed.iter().map(|&at| at as usize), ids);
        }
        if store.has_text && lanes.has_long(context.shape) {
            check_text(store, many, ids);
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

fn read_array(level: Level, slots: &[u32], words: &[u64], ids: &mut [u32]) {
    let Some(last) = slots.len().checked_sub(1) else { return };
    dispatch!(level, _ => {
        for (id, &word) in ids.iter_mut().zip(words) {
            *id = slots[word as usize & last].wrapping_sub(1);
        }
    });
}

fn read_bloom(level: Level, bloom: &[u64], hashes: &[u64], ids: &mut [u32]) {
    assert!(!bloom.is_empty());
    dispatch!(level, _ => {
        for (id, &hash) in ids.iter_mut().zip(hashes) {
            *id = ABSENT - u32::from(bloom_mask(hash) & !bloom[home(hash, bloom.len())] == 0);
        }
    });
}

fn guess_some(level: Level, lines: &Lines, hashes: &[u64], positions: &[u32], ids: &mut [u32]) {
    let reader = lines.reader();
    dispatch!(level, simd => {
        for &at in positions {
            ids[at as usize] = reader.guess(simd, hashes[at as usize]);
        }
    });
}

/// Marks as unsure the guesses at `positions` whose stored words differ from the key's.
#[inline(never)]
fn check_words(
    level: Level,
    store: &Store,
    words: &[u64],
    positions: impl Iterator<Item = usize> + Clone,
    ids: &mut [u32],
) {
    let (rows, stride) = (store.used_rows(), store.stride());
    for (word, column) in words.chunks_exact(ids.len()).enumerate() {
        let stored = &rows[word..];
        dispatch!(level, _ => {
            let (column, last) = (&column[..ids.len()], stored.len().checked_sub(1).expect("a key passed"));
            for at in positions.clone() {
                // What is no id is out of range. It reads some word, and stays as it is.
                let differs = stored[(ids[at] as usize).wrapping_mul(stride).min(last)] != column[at];
                ids[at] = ids[at].max(if differs { UNSURE } else { 0 });
            }
        });
    }
}

/// Marks as unsure the guesses whose long strings differ from the key's.
fn check_text(store: &Store, batch: ManyWords, ids: &mut [u32]) {
    let (rows, text) = (store.used_rows(), &*store.text);
    let start = |id: u32| {
        rows.get((id as usize).wrapping_mul(batch.stride).wrapping_add(batch.width))
            .map(|&start| start as usize)
    };
    let mut columns = batch.lanes.texts(batch.shape);
    let only = columns.next().filter(|_| columns.next().is_none());
    for at in 0..ids.len() {
        if let Some(later) = ids.get(at + PREFETCH_TEXTS).and_then(|&id| start(id)) {
            prefetch_index(text, later);
            prefetch_index(text, later + 63);
        }
        let Some(start) = start(ids[at]).filter(|_| ids[at] < UNSURE) else { continue };
        let is_equal = match only {
            Some(column) => text[start..].starts_with(column.long(at)),
            None => batch.equals(at, ids[at], rows, text),
        };
        if !is_equal {
            ids[at] = UNSURE;
        }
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
        for at in positions.iter().map(|&at| at as usize) {
            ids[at] = reader.find(simd, hashes[at], |id| batch.equals(at, id, rows, text)).unwrap_or(ABSENT);
        }
    });
}
