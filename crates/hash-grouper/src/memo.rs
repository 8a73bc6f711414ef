//! For a single dictionary column: the group of each entry, remembered from batch to batch.
//!
//! Only the first row of each entry that is not known goes through the stages.

use std::{
    hint::select_unpredictable,
    sync::{Arc, Weak},
};

use arrow_array::{Array, ArrayRef, cast::AsArray};
use fearless_simd::Level;

use crate::{
    Keys,
    codec::dictionary_entries,
    id::{ABSENT, UNSURE},
    keys::Rows,
    lanes::room,
    select::{Selection, Test},
    table::{Table, gather},
};

/// A new memo must not cost much more than the batch.
const ENTRIES_PER_ROW: usize = 64;
/// A thread does not keep a memo of more entries.
const KEPT_ENTRIES: usize = 1 << 20;

#[derive(Debug, Default)]
pub(crate) struct Memo {
    /// Keeps the dictionary's address from being another's, but not its buffers alive.
    values: Option<Weak<dyn Array>>,
    numbering: u64,
    /// By entry, and then for a null row. `UNSURE` until it is known.
    known: Vec<u32>,
    /// Each row's place in `known`, and what is there.
    entries: Vec<u32>,
    ids: Vec<u32>,
    len: usize,
    unknown: Selection,
    /// The entries that are going through the stages, and a row of each.
    asked: Vec<u32>,
    rows: Vec<u32>,
    /// Which of their ids in `known` can be kept.
    trust: Trust,
}

/// Which answers still hold for the next rows.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub(crate) enum Trust {
    /// They are only guesses.
    #[default]
    None,
    /// An absent key may yet be inserted.
    Present,
    All,
}

impl Memo {
    /// The dictionary's values, if the keys are one dictionary column that is worth a memo.
    pub(crate) fn suits<'a>(keys: &Keys<'a>) -> Option<&'a ArrayRef> {
        let [column] = keys.columns else { return None };
        let most = keys.taken().len().saturating_mul(ENTRIES_PER_ROW).min(u32::MAX as usize);
        Some(column.as_any_dictionary_opt()?.values()).filter(|values| values.len() < most)
    }

    /// Forgets what does not hold for these dictionary `values` in `table`.
    pub(crate) fn turn_to(&mut self, values: &ArrayRef, table: &Table) {
        let is_same = |own: &Weak<_>| std::ptr::addr_eq(own.as_ptr(), Arc::as_ptr(values));
        if self.numbering == table.numbering() && self.values.as_ref().is_some_and(is_same) {
            for &entry in &self.asked {
                let id = &mut self.known[entry as usize];
                if self.trust == Trust::None || (self.trust == Trust::Present && *id == ABSENT) {
                    *id = UNSURE;
                }
            }
        } else {
            (self.values, self.numbering) = (Some(Arc::downgrade(values)), table.numbering());
            self.known.clear();
            self.known.resize(values.len() + 1, UNSURE);
        }
        self.asked.clear();
        self.trust = Trust::None;
    }

    /// Recalls the ids of `rows` of `array`, and gives the rows that must be asked about.
    pub(crate) fn recall(&mut self, level: Level, array: &dyn Array, rows: &Rows) -> &[u32] {
        self.len = rows.len();
        dictionary_entries(level, array, rows, &mut self.entries);
        if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
            let null = self.known.len() as u32 - 1;
            for (position, entry) in self.entries[..self.len].iter_mut().enumerate() {
                *entry = select_unpredictable(nulls.is_valid(rows.row(position)), *entry, null);
            }
        }
        self.read();
        let unknown = self.unknown.select(level, &self.ids[..self.len], Test::Is(UNSURE));
        self.asked.resize(unknown.len(), 0);
        let (firsts, mut count) = (room(&mut self.rows, unknown.len()), 0);
        for at in unknown.iter().map(|&at| at as usize) {
            (self.asked[count], firsts[count]) = (self.entries[at], rows.row(at) as u32);
            let before = std::mem::replace(&mut self.known[self.entries[at] as usize], ABSENT);
            count += usize::from(before == UNSURE);
        }
        self.asked.truncate(count);
        &firsts[..count]
    }

    /// The ids of all rows, from the `answers` so far for those that were asked about.
    pub(crate) fn spread(&mut self, answers: &[u32], trust: Trust) -> &[u32] {
        self.trust = trust;
        if !answers.is_empty() {
            self.asked.iter().zip(answers).for_each(|(&at, &id)| self.known[at as usize] = id);
            self.read();
        }
        &self.ids[..self.len]
    }

    /// Frees a memo that is too large to keep.
    pub(crate) fn release(&mut self) {
        if self.known.len() > KEPT_ENTRIES {
            *self = Self::default();
        }
    }

    fn read(&mut self) {
        let known = &self.known[..];
        let ids = room(&mut self.ids, self.len);
        gather(&self.entries[..self.len], ids, &[], |entry| known[entry as usize]);
    }
}
