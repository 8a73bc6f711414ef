//! For a single dictionary column: the group of each entry, remembered from batch to batch.

use std::sync::{Arc, Weak};

use arrow_array::{Array, ArrayRef};

use crate::{codec::dictionary_entries, id::ABSENT, keys::Rows};

#[derive(Debug)]
pub(crate) struct Memo {
    /// Keeps the dictionary's address from being another's, but not its buffers alive.
    values: Weak<dyn Array>,
    /// By entry, and then for a null row. `ABSENT` until a row has used it.
    ids: Vec<u32>,
    /// Each row's place in `ids`, for the piece in hand.
    entries: Vec<u32>,
}

impl Memo {
    /// Keeps `memo` if it is for `values`, and starts another if not.
    pub(crate) fn of(memo: Option<Box<Self>>, values: &ArrayRef) -> Box<Self> {
        let fresh = || {
            Box::new(Self {
                values: Arc::downgrade(values),
                ids: vec![ABSENT; values.len() + 1],
                entries: Vec::new(),
            })
        };
        memo.filter(|memo| std::ptr::addr_eq(memo.values.as_ptr(), Arc::as_ptr(values)))
            .unwrap_or_else(fresh)
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        size_of::<Self>() + (self.ids.capacity() + self.entries.capacity()) * size_of::<u32>()
    }

    /// Writes the ids of `rows` that are known, and `ABSENT` for the others.
    pub(crate) fn recall(&mut self, array: &dyn Array, rows: &Rows, ids: &mut [u32]) {
        dictionary_entries(array, rows, &mut self.entries);
        let null = self.ids.len() - 1;
        if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
            for (position, entry) in self.entries[..rows.len()].iter_mut().enumerate() {
                *entry = std::hint::select_unpredictable(
                    nulls.is_valid(rows.row(position)),
                    *entry,
                    null as u32,
                );
            }
        }
        let known = &self.ids[..=null];
        ids.iter_mut().zip(&self.entries).for_each(|(id, &entry)| *id = known[entry as usize]);
    }

    /// Notes the id of the row at `position` among those last recalled.
    pub(crate) fn learn(&mut self, position: usize, id: u32) {
        self.ids[self.entries[position] as usize] = id;
    }
}
