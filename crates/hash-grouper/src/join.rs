//! Equality joins, as row indices. A key with a null in it matches nothing.

use std::num::NonZeroUsize;

use arrow_array::{ArrayRef, BooleanArray, UInt32Array, UInt64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;

use crate::{
    Error, FrozenGrouper, Grouper, Groupings, NullPolicy, Options,
    id::ABSENT,
    set::{is_in, null_keys},
};

/// What becomes of a left row without a match.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    /// It is left out.
    Inner,
    /// It is kept once, with a null right row.
    Left,
}

/// The right side of a join, built once. Any number of threads can probe it with left batches.
#[derive(Debug)]
pub struct JoinTable {
    keys: FrozenGrouper,
    /// The right rows of each key, so that duplicates are one range and no chain.
    rows: Groupings,
    has_null: bool,
}

impl JoinTable {
    /// Builds the table from batches of the right side's key columns. Their rows are numbered on
    /// from one batch to the next.
    ///
    /// # Errors
    ///
    /// As [`Grouper::with_options`] and [`Grouper::consume`].
    pub fn new(
        key_types: &[DataType],
        right: impl IntoIterator<Item: AsRef<[ArrayRef]>>,
        options: Options,
    ) -> Result<Self, Error> {
        let mut keys = Grouper::with_options(key_types, options)?;
        let (mut ids, mut has_null) = (Vec::new(), false);
        for columns in right {
            let (columns, start) = (columns.as_ref(), ids.len());
            ids.resize(start + columns.first().map_or(0, |column| column.len()), ABSENT);
            keys.consume(columns, &mut ids[start..])?;
            // Null keys have groups, but no rows.
            if let Some(nulls) = null_keys(columns) {
                (!nulls.inner()).set_indices().for_each(|row| ids[start + row] = ABSENT);
                has_null = true;
            }
        }
        Ok(Self { rows: Groupings::new(&ids, keys.len())?, keys: keys.freeze(), has_null })
    }

    /// The bytes that it takes.
    pub fn memory_usage(&self) -> usize {
        self.keys.memory_usage() + size_of_val(self.rows.offsets()) + size_of_val(self.rows.rows())
    }

    /// The left rows that have a match.
    ///
    /// # Errors
    ///
    /// The columns do not match the right side's in number or type, or one another in length.
    pub fn semi(&self, left: &[ArrayRef]) -> Result<BooleanArray, Error> {
        is_in(&self.keys, self.has_null, left, NullPolicy::Skip)
    }

    /// The left rows that have none, as in SQL's `NOT EXISTS`. Those with a null key are among them.
    pub fn anti(&self, left: &[ArrayRef]) -> Result<BooleanArray, Error> {
        Ok((!self.semi(left)?.values()).into())
    }

    /// The left rows that SQL's `NOT IN` keeps: none if the right side has a null, and those with a
    /// null key only if the right side is empty.
    ///
    /// # Errors
    ///
    /// Also if there is more than one key column.
    pub fn null_aware_anti(&self, left: &[ArrayRef]) -> Result<BooleanArray, Error> {
        let (found, unknown) =
            is_in(&self.keys, self.has_null, left, NullPolicy::Sql)?.into_parts();
        Ok(unknown.map_or(!&found, |known| &!&found & known.inner()).into())
    }

    /// The pairs of rows that match, in left order and then right order.
    ///
    /// # Errors
    ///
    /// As [`semi`](Self::semi).
    pub fn matches(&self, left: &[ArrayRef], kind: JoinKind) -> Result<Matches<'_>, Error> {
        let mut ids = vec![ABSENT; left.first().map_or(0, |column| column.len())];
        self.keys.lookup(left, &mut ids)?;
        Ok(Matches { rows: &self.rows, ids, kind, next_row: 0, taken: 0 })
    }
}

/// The pairs for one left batch, to be taken in pieces of any size.
#[derive(Debug)]
pub struct Matches<'a> {
    rows: &'a Groupings,
    ids: Vec<u32>,
    kind: JoinKind,
    next_row: usize,
    /// The pairs of that row that have been given.
    taken: usize,
}

/// Pairs of rows, ready for Arrow's `take`.
#[derive(Debug, Clone, PartialEq)]
pub struct JoinIndices {
    /// Rows of the left batch.
    pub left: UInt32Array,
    /// Rows of the right side; null where a left join found no match.
    pub right: UInt64Array,
}

impl Matches<'_> {
    /// The pairs not yet taken, counted without making them.
    pub fn remaining(&self) -> usize {
        let least = usize::from(self.kind == JoinKind::Left);
        let pairs = self.ids[self.next_row..]
            .iter()
            .map(|&id| self.rows.rows_of(id as usize).len().max(least));
        pairs.fold(0, usize::saturating_add) - self.taken
    }

    /// The next pairs, at most `max_pairs` of them, or `None` when there are no more.
    pub fn next_batch(&mut self, max_pairs: NonZeroUsize) -> Option<JoinIndices> {
        const NO_MATCH: u64 = u64::MAX;
        let unmatched: &[u64] = if self.kind == JoinKind::Left { &[NO_MATCH] } else { &[] };
        let expected = max_pairs.get().min(self.ids.len() - self.next_row);
        let (mut left, mut right) = (Vec::with_capacity(expected), Vec::with_capacity(expected));
        while let Some(&id) = self.ids.get(self.next_row).filter(|_| right.len() < max_pairs.get())
        {
            let rows = Some(self.rows.rows_of(id as usize))
                .filter(|rows| !rows.is_empty())
                .unwrap_or(unmatched);
            let end = rows.len().min(self.taken.saturating_add(max_pairs.get() - right.len()));
            for &row in &rows[self.taken..end] {
                left.push(self.next_row as u32);
                right.push(row);
            }
            (self.next_row, self.taken) =
                if end == rows.len() { (self.next_row + 1, 0) } else { (self.next_row, end) };
        }
        let matched = NullBuffer::new(BooleanBuffer::collect_bool(right.len(), |pair| {
            right[pair] != NO_MATCH
        }));
        let nulls = Some(matched).filter(|nulls| nulls.null_count() > 0);
        if nulls.is_some() {
            right.iter_mut().filter(|row| **row == NO_MATCH).for_each(|row| *row = 0);
        }
        (!left.is_empty()).then(|| JoinIndices {
            left: left.into(),
            right: UInt64Array::new(right.into(), nulls),
        })
    }
}
