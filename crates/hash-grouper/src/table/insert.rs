//! The stage that writes.

use fearless_simd::{Level, dispatch};

use super::{
    Context, Index, Probe, Table,
    compare::{Batch, OneWord},
    hash::mix,
    lines::{Lines, PREFETCH_KEYS},
    store::Store,
};
use crate::{
    Error,
    id::ABSENT,
    lanes::{Lanes, room},
    select::Test,
};

/// Why a loop stopped before its last key.
enum Lack {
    Groups,
    TextBytes(usize),
}

/// How many keys a loop dealt with, if not all, and what it then lacked.
type Outcome = Result<(), (usize, Lack)>;

impl Table {
    /// Gives ids to the keys that `find` marked absent, in order. They may repeat one another, and
    /// may have been inserted since. Returns how many they were.
    ///
    /// On failure some may have been inserted; see [`truncate`](Self::truncate).
    pub(crate) fn insert(
        &mut self,
        context: Context,
        lanes: &Lanes,
        probe: &mut Probe,
    ) -> Result<usize, Error> {
        self.rows_seen = self.rows_seen.saturating_add(lanes.len as u32);
        let mut selection = std::mem::take(&mut probe.selection);
        let absent = selection.select(context.options.simd, probe.ids(), Test::Is(ABSENT));
        let outcome =
            if absent.is_empty() { Ok(()) } else { self.insert_at(context, lanes, absent, probe) };
        let count = absent.len();
        (probe.selection, probe.brought_many) = (selection, 8 * count > lanes.len);
        outcome?;
        self.tend_front(context);
        Ok(count)
    }

    fn insert_at(
        &mut self,
        context: Context,
        lanes: &Lanes,
        mut absent: &[u32],
        probe: &mut Probe,
    ) -> Result<(), Error> {
        let level = context.options.simd;
        self.admit(context, lanes)?;
        loop {
            if !self.is_current(probe) {
                probe.is_exact = false;
                self.prepare(context, lanes, probe);
            }
            let limit = self.capacity().min(context.options.max_groups);
            let Probe { ids, words, hashes, .. } = probe;
            if probe.is_exact {
                self.hash_some(context, &words[..lanes.len], absent, hashes);
            }
            let many = self.many_words(context, lanes, words);
            let outcome = match (&mut self.index, self.store.stride()) {
                (Index::Array(slots), _) => {
                    into_array(slots, &mut self.store, limit, words, absent, ids)
                }
                (Index::Lines(lines), 1) => into_lines(
                    level,
                    lines,
                    &mut self.store,
                    limit,
                    OneWord(words),
                    hashes,
                    absent,
                    ids,
                ),
                (Index::Lines(lines), _) => {
                    into_lines(level, lines, &mut self.store, limit, many, hashes, absent, ids)
                }
            };
            let Err((done, lack)) = outcome else { return Ok(()) };
            absent = &absent[done..];
            match lack {
                Lack::Groups => self.grow(context)?,
                Lack::TextBytes(bytes) => {
                    // Keys come first. The front is built again if there is still room for it.
                    self.front.take();
                    self.store.reserve_text(bytes, &mut self.budget(context.options))?
                }
            }
        }
    }

    /// Hashes the one-word keys at `positions`, for the lines.
    fn hash_some(&self, context: Context, words: &[u64], positions: &[u32], hashes: &mut Vec<u64>) {
        let (hashes, mask) = (room(hashes, words.len()), context.options.switches().hash_mask);
        for at in positions.iter().map(|&at| at as usize) {
            hashes[at] = mix(self.seed, words[at]) & mask;
        }
    }
}

fn into_array(
    slots: &mut [u32],
    store: &mut Store,
    limit: usize,
    words: &[u64],
    positions: &[u32],
    ids: &mut [u32],
) -> Outcome {
    let (rows, mut len) = (&mut store.rows[..limit], store.len);
    let outcome = positions.iter().enumerate().try_for_each(|(done, &at)| {
        let word = words[at as usize];
        let slot = &mut slots[word as usize];
        if *slot == 0 {
            *rows.get_mut(len).ok_or((done, Lack::Groups))? = word;
            len += 1;
            *slot = len as u32;
        }
        ids[at as usize] = *slot - 1;
        Ok(())
    });
    store.len = len;
    outcome
}

#[expect(clippy::too_many_arguments, reason = "they are the parts of two borrowed structs")]
#[inline(never)]
fn into_lines(
    level: Level,
    lines: &mut Lines,
    store: &mut Store,
    limit: usize,
    batch: impl Batch,
    hashes: &[u64],
    positions: &[u32],
    ids: &mut [u32],
) -> Outcome {
    dispatch!(level, simd => {
        // Copies, which the compiler knows that no store changes.
        let (batch, limit, hashes, positions, ids) = (batch, limit, hashes, positions, &mut *ids);
        let (mut writer, rows, text) = (lines.writer(), &mut *store.rows, &mut *store.text);
        let (mut len, mut text_len, mut outcome) = (store.len, store.text_len, Ok(()));
        for (done, at) in positions.iter().map(|&at| at as usize).enumerate() {
            if let Some(&later) = positions.get(done + PREFETCH_KEYS) {
                writer.reader().prefetch(hashes[later as usize]);
            }
            if let Some(id) = writer.reader().find(simd, hashes[at], |id| batch.equals(at, id, rows, text)) {
                ids[at] = id;
                continue;
            }
            let bytes = batch.text_bytes(at);
            if len >= limit || text_len + bytes > text.len() {
                outcome = Err((done, if len >= limit { Lack::Groups } else { Lack::TextBytes(bytes) }));
                break;
            }
            batch.write(at, len as u32, rows, text, text_len);
            writer.add(simd, hashes[at], len as u32);
            (ids[at], len, text_len) = (len as u32, len + 1, text_len + bytes);
        }
        (store.len, store.text_len) = (len, text_len);
        outcome
    })
}
