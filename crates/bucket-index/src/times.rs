use std::{borrow::Cow, ops::Range};

use arrow_array::Array;
use arrow_schema::DataType;

use crate::{Error, SimdLevel, search::first_descent, time_type::TimeType};

/// A chunked time column without nulls, as `i64` ticks.
///
/// 64-bit types are borrowed; narrower ones are widened. Order is not checked here, but by the
/// [`Indexer`](crate::Indexer), while the times are in cache.
#[derive(Debug, Clone)]
pub struct Times<'a> {
    data_type: DataType,
    time_type: TimeType,
    chunks: Vec<Cow<'a, [i64]>>,
    /// Each chunk's first row, then the row count.
    starts: Vec<usize>,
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
            Self { data_type: data_type.clone(), time_type, chunks: Vec::new(), starts: vec![0] };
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
        self.starts.push(self.len() + ticks.len());
        self.chunks.push(ticks);
        Ok(())
    }

    /// The column's type.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// The number of rows in all chunks.
    pub fn len(&self) -> usize {
        self.starts[self.chunks.len()]
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each chunk's ticks.
    pub fn chunks(&self) -> impl DoubleEndedIterator<Item = &[i64]> {
        self.chunks.iter().map(AsRef::as_ref)
    }

    /// The first row's time.
    pub fn first(&self) -> Option<i64> {
        self.chunks().find_map(|chunk| chunk.first().copied())
    }

    /// The last row's time.
    pub fn last(&self) -> Option<i64> {
        self.chunks().rev().find_map(|chunk| chunk.last().copied())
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
        for (chunk, start) in self.chunks().zip(&self.starts) {
            if let Some(at) = first_descent(SimdLevel::new(), previous, chunk) {
                return Err(Error::Unsorted { row: start + at });
            }
            previous = chunk.last().copied().unwrap_or(previous);
        }
        Ok(())
    }

    /// Where `row` is. The row count maps to offset 0 of the chunk after the last.
    pub fn position(&self, row: usize) -> Position {
        let chunk = self.starts.partition_point(|&start| start <= row) - 1;
        Position { chunk, offset: row - self.starts[chunk] }
    }
}
