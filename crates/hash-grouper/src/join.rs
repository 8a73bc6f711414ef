//! Equality joins, as row indices. A key with a null in it matches nothing.

use std::num::NonZeroUsize;

use arrow_array::{ArrayRef, BooleanArray, UInt32Array, UInt64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;

use crate::{
    Error, FrozenGrouper, Grouper, Groupings, NullPolicy, Options,
    id::ABSENT,
    select::{Selection, Test},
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

    /// The bytes that it takes. Lookups may add some, as [`FrozenGrouper`] says.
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
        let rows = match kind {
            // Dropping the misses first keeps every later branch predictable.
            JoinKind::Inner => {
                let level = self.keys.spec.options.simd;
                let hits = Selection::default().select(level, &ids, Test::IsNot(ABSENT)).to_vec();
                ids = hits.iter().map(|&row| ids[row as usize]).collect();
                hits
            }
            JoinKind::Left => (0..ids.len() as u32).collect(),
        };
        Ok(Matches { table: self, rows, ids, kind, next: 0, taken: 0 })
    }

    /// Whether every key has one row, whose number is then its id.
    fn is_unique(&self) -> bool {
        !self.has_null && self.rows.rows().len() == self.keys.len()
    }
}

/// The pairs for one left batch, to be taken in pieces of any size.
#[derive(Debug)]
pub struct Matches<'a> {
    table: &'a JoinTable,
    /// The left rows that may give pairs, and the ids of their keys.
    rows: Vec<u32>,
    ids: Vec<u32>,
    kind: JoinKind,
    /// The first of those rows that is not done, and how many of its pairs have been given.
    next: usize,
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

/// In place of a right row.
const NO_MATCH: u64 = u64::MAX;

impl Matches<'_> {
    /// The pairs not yet taken, counted without making them.
    pub fn remaining(&self) -> usize {
        let (ids, least) = (&self.ids[self.next..], usize::from(self.kind == JoinKind::Left));
        if self.table.is_unique() {
            return ids.len();
        }
        let pairs = ids.iter().map(|&id| self.table.rows.rows_of(id as usize).len().max(least));
        pairs.fold(0, usize::saturating_add) - self.taken
    }

    /// The next pairs, at most `max_pairs` of them, or `None` when there are no more.
    pub fn next_batch(&mut self, max_pairs: NonZeroUsize) -> Option<JoinIndices> {
        let (left, mut right) = match self.table.is_unique() {
            true => self.one_each(max_pairs.get()),
            false => self.any_number(max_pairs.get()),
        };
        let matched = || BooleanBuffer::collect_bool(right.len(), |pair| right[pair] != NO_MATCH);
        let nulls = (self.kind == JoinKind::Left).then(|| NullBuffer::new(matched()));
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        if nulls.is_some() {
            right.iter_mut().for_each(|row| *row = if *row == NO_MATCH { 0 } else { *row });
        }
        (!left.is_empty()).then(|| JoinIndices {
            left: left.into(),
            right: UInt64Array::new(right.into(), nulls),
        })
    }

    fn one_each(&mut self, max_pairs: usize) -> (Vec<u32>, Vec<u64>) {
        let taken = self.next..self.ids.len().min(self.next.saturating_add(max_pairs));
        self.next = taken.end;
        let right = self.ids[taken.clone()]
            .iter()
            .map(|&id| if id == ABSENT { NO_MATCH } else { id.into() });
        (self.rows[taken].to_vec(), right.collect())
    }

    fn any_number(&mut self, max_pairs: usize) -> (Vec<u32>, Vec<u64>) {
        let unmatched: &[u64] = if self.kind == JoinKind::Left { &[NO_MATCH] } else { &[] };
        let expected = max_pairs.min(self.ids.len() - self.next);
        let (mut left, mut right) = (Vec::with_capacity(expected), Vec::with_capacity(expected));
        while let Some(&id) = self.ids.get(self.next).filter(|_| right.len() < max_pairs) {
            let rows = Some(self.table.rows.rows_of(id as usize)).filter(|rows| !rows.is_empty());
            let rows = rows.unwrap_or(unmatched);
            let end = rows.len().min(self.taken.saturating_add(max_pairs - right.len()));
            for &row in &rows[self.taken..end] {
                left.push(self.rows[self.next]);
                right.push(row);
            }
            (self.next, self.taken) =
                if end == rows.len() { (self.next + 1, 0) } else { (self.next, end) };
        }
        (left, right)
    }
}
