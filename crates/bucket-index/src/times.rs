use std::{borrow::Cow, ops::Range};

use arrow_array::Array;
use arrow_schema::DataType;

use crate::{
    Error, SimdLevel,
    search::{OrderWatch, Rows, first_descent},
    time_type::TimeType,
};

/// A chunked time column without nulls, as `i64` ticks.
///
/// 64-bit types are borrowed; narrower ones are widened. Order is not checked here, but by the
/// [`Indexer`](crate::Indexer), while the times are in cache.
#[derive(Debug, Clone)]
pub struct Times<'a> {
    data_type: DataType,
    time_type: TimeType,
    runs: Vec<Run<'a>>,
    chunks: usize,
}

/// A chunk that has rows.
#[derive(Debug, Clone)]
pub(crate) struct Run<'a> {
    ticks: Cow<'a, [i64]>,
    first_row: usize,
    chunk: usize,
}

impl Run<'_> {
    #[inline(always)]
    pub(crate) fn rows(&self) -> Rows<'_> {
        Rows { times: &self.ticks, first: self.first_row }
    }

    #[inline(always)]
    pub(crate) fn last(&self) -> i64 {
        self.ticks[self.ticks.len() - 1]
    }

    /// Fails at the first time that is below the one before it, starting from `previous`.
    pub(crate) fn unsorted(&self, previous: i64) -> Error {
        Error::Unsorted { row: self.first_row + first_descent(previous, &self.ticks) }
    }
}

/// A row, as a chunk and an offset within it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The chunk's number.
    pub chunk: usize,
    /// The row within the chunk.
    pub offset: usize,
}

impl<'a> Times<'a> {
    /// Views `chunks`, which may be sliced or empty, as one column of `data_type`.
    ///
    /// # Errors
    ///
    /// The type is not a time or differs between chunks, or a time is null or above `i64::MAX`.
    pub fn new(
        data_type: &DataType,
        chunks: impl IntoIterator<Item = &'a dyn Array>,
    ) -> Result<Self, Error> {
        let time_type = TimeType::new(data_type)?;
        let mut times =
            Self { data_type: data_type.clone(), time_type, runs: Vec::new(), chunks: 0 };
        chunks.into_iter().try_for_each(|chunk| times.push(chunk, 0..chunk.len()))?;
        Ok(times)
    }

    /// Appends `rows` of `array` as one more chunk.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new). The column is then unchanged.
    ///
    /// # Panics
    ///
    /// If `rows` reaches past the end of `array`.
    pub fn push(&mut self, array: &'a dyn Array, rows: Range<usize>) -> Result<(), Error> {
        if array.data_type() != &self.data_type {
            let (expected, found) = (self.data_type.clone(), array.data_type().clone());
            return Err(Error::TypeMismatch { expected, found });
        }
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        if let Some(row) = nulls.and_then(|nulls| rows.clone().position(|row| nulls.is_null(row))) {
            return Err(Error::NullTime { row: self.len() + row });
        }
        let ticks = (self.time_type.read)(array, rows);
        if self.data_type == DataType::UInt64
            && let Some(row) = ticks.iter().position(|&tick| tick < 0)
        {
            return Err(Error::TimeTooLarge { row: self.len() + row });
        }
        if !ticks.is_empty() {
            self.runs.push(Run { ticks, first_row: self.len(), chunk: self.chunks });
        }
        self.chunks += 1;
        Ok(())
    }

    /// The column's type.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// The number of rows in all chunks.
    pub fn len(&self) -> usize {
        self.runs.last().map_or(0, |run| run.first_row + run.ticks.len())
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The ticks of each chunk that has any.
    pub fn chunks(&self) -> impl DoubleEndedIterator<Item = &[i64]> {
        self.runs.iter().map(|run| &*run.ticks)
    }

    /// The first row's time.
    pub fn first(&self) -> Option<i64> {
        self.runs.first().map(|run| run.ticks[0])
    }

    /// The last row's time.
    pub fn last(&self) -> Option<i64> {
        self.runs.last().map(Run::last)
    }

    /// Checks that no time is below the one before it, starting from `previous`.
    ///
    /// The [`Indexer`](crate::Indexer) does this by itself. A stream may want to know before it
    /// changes any state.
    ///
    /// # Errors
    ///
    /// [`Error::Unsorted`], for the first such row.
    pub fn check_order(&self, mut previous: i64) -> Result<(), Error> {
        for run in &self.runs {
            if !OrderWatch::new(previous, &run.ticks).finish(SimdLevel::new()) {
                return Err(run.unsorted(previous));
            }
            previous = run.last();
        }
        Ok(())
    }

    /// Where `row` is. The row count maps to offset 0 of the chunk after the last.
    pub fn position(&self, row: usize) -> Position {
        if row >= self.len() {
            return Position { chunk: self.chunks, offset: row - self.len() };
        }
        let run = &self.runs[self.runs.partition_point(|run| run.first_row <= row) - 1];
        Position { chunk: run.chunk, offset: row - run.first_row }
    }

    pub(crate) fn runs(&self) -> &[Run<'a>] {
        &self.runs
    }
}
