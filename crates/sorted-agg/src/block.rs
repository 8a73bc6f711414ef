//! What a kernel is given: a block of rows, and how the ranges cut it.

use std::ops::Range;

use agg_core::WordKind;

use crate::validity::Validity;

/// How ranges fall in a block.
///
/// ```text
/// rows     . . . . | . . | . . . . . | . . .
///            head    whole   whole     tail
/// range      open    open+1  open+2    open+3
/// ```
///
/// The head continues a range that earlier blocks may have begun, and later blocks may continue
/// the tail. The whole ranges between them are the kernels' fast path.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cuts<'a> {
    /// The range that the head belongs to.
    pub(crate) open: usize,
    /// The starts of the ranges after it, counted over the column. All are inside the block.
    pub(crate) starts: &'a [usize],
    /// The block's first row in the column.
    pub(crate) base: usize,
    /// The rows in the block.
    pub(crate) rows: usize,
}

impl Cuts<'_> {
    /// The head's rows, counted in the block as all below are. It may have none.
    #[inline(always)]
    pub(crate) fn head(&self) -> Range<usize> {
        0..self.starts.first().map_or(self.rows, |start| start - self.base)
    }

    #[inline(always)]
    pub(crate) fn whole(&self) -> impl Iterator<Item = Range<usize>> {
        let (base, ends) = (self.base, self.starts.get(1..).unwrap_or_default());
        self.starts.iter().zip(ends).map(move |(start, end)| start - base..end - base)
    }

    #[inline(always)]
    pub(crate) fn tail(&self) -> Option<Range<usize>> {
        self.starts.last().map(|start| start - self.base..self.rows)
    }

    /// The entries of the block's ranges among those of all: the head's, then one per start.
    #[inline(always)]
    pub(crate) fn entries<'e, E>(&self, entries: &'e mut [E]) -> (&'e mut E, &'e mut [E]) {
        entries[self.open..][..=self.starts.len()]
            .split_first_mut()
            .expect("the range is inclusive")
    }

    /// Calls `update` with the entry and the rows of every range in the block.
    #[inline(always)]
    pub(crate) fn for_each<E>(
        &self,
        entries: &mut [E],
        mut update: impl FnMut(&mut E, Range<usize>),
    ) {
        let (head, rest) = self.entries(entries);
        update(head, self.head());
        for (entry, rows) in rest.iter_mut().zip(self.whole()) {
            update(entry, rows);
        }
        if let (Some(entry), Some(rows)) = (rest.last_mut(), self.tail()) {
            update(entry, rows);
        }
    }
}

/// A block of values as 64-bit words.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Words<'a> {
    pub(crate) words: &'a [i64],
    pub(crate) kind: WordKind,
    /// `None` when no row is null.
    pub(crate) validity: Option<&'a Validity>,
    pub(crate) cuts: Cuts<'a>,
}
