//! The one walk over a column's chunks and its ranges.
//!
//! It cuts the rows into blocks that lie within one chunk and fit the cache, and says how the
//! ranges fall in each. The kernels therefore never see a chunk boundary.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use crate::{Chunk, Error, block::Cuts};

/// The most rows in a block: 128 KiB of words, which stay in the second-level cache while each
/// primitive passes over them. Set by `cargo xtask bench whole`.
pub(crate) const BLOCK_ROWS: usize = 16 * 1024;

/// Row offsets known never to decrease. Range `i` is `offsets[i]..offsets[i + 1]`.
///
/// Check them once, and use them for every column.
#[derive(Debug, Clone, Copy)]
pub struct Offsets<'a>(&'a [usize]);

impl<'a> Offsets<'a> {
    /// Checks `offsets`. Ranges may be empty, and the first need not start at row 0.
    ///
    /// # Errors
    ///
    /// An offset is below the one before it.
    pub fn new(offsets: &'a [usize]) -> Result<Self, Error> {
        let pairs = || offsets.iter().zip(offsets.get(1..).unwrap_or_default());
        // Without an early exit, the common case vectorises.
        if dispatch!(Level::new(), _ => pairs().fold(false, |any, (a, b)| any | (b < a))) {
            let index = pairs().take_while(|(a, b)| a <= b).count() + 1;
            return Err(Error::OffsetsDecrease { index });
        }
        Ok(Self(offsets))
    }

    /// The number of ranges.
    pub fn ranges(self) -> usize {
        self.0.len().saturating_sub(1)
    }

    pub(crate) fn end(self) -> usize {
        self.0.last().copied().unwrap_or(0)
    }
}

/// Hands out the blocks of each chunk in turn.
pub(crate) struct Cursor<'a> {
    /// The starts of the ranges that no block has reached.
    starts: &'a [usize],
    /// The ranges before those.
    started: usize,
    /// The rows that are in some range and in no block yet.
    rows: Range<usize>,
    /// The row at which the next chunk begins.
    chunk_start: usize,
}

impl<'a> Cursor<'a> {
    /// The first range of `offsets` is numbered `first_range`. There must be one.
    pub(crate) fn new(offsets: Offsets<'a>, first_range: usize) -> Self {
        let rows = offsets.0[0]..offsets.end();
        Self {
            starts: &offsets.0[1..offsets.ranges()],
            started: first_range + 1,
            rows,
            chunk_start: 0,
        }
    }

    /// Calls `visit` with each block's rows within `chunk`, and the cuts in them.
    pub(crate) fn walk<E>(
        &mut self,
        chunk: &Chunk,
        mut visit: impl FnMut(Range<usize>, Cuts<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        let chunk_start = self.chunk_start;
        self.chunk_start += chunk.rows.len();
        let end = self.chunk_start.min(self.rows.end);
        let block_rows = if chunk.array.is_some() { BLOCK_ROWS } else { usize::MAX };
        while self.rows.start < end {
            let rows = self.rows.start..end.min(self.rows.start.saturating_add(block_rows));
            let (starts, later) = self.starts.split_at(count_below(self.starts, rows.end));
            let cuts = Cuts { open: self.started - 1, starts, base: rows.start, rows: rows.len() };
            let first = chunk.rows.start + (rows.start - chunk_start);
            visit(first..first + rows.len(), cuts)?;
            (self.starts, self.rows.start) = (later, rows.end);
            self.started += starts.len();
        }
        Ok(())
    }
}

/// A block holds a range per row at most, unless some are empty, so look nearby first.
fn count_below(starts: &[usize], row: usize) -> usize {
    let mut reach = 1;
    while reach < starts.len() && starts[reach] < row {
        reach *= 16;
    }
    starts[..reach.min(starts.len())].partition_point(|&start| start < row)
}
