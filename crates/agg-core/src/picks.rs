//! The position primitive: one chosen row per group, read only when the group is finished.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, PrimitiveArray, cast::AsArray, downcast_primitive,
    new_null_array,
};
use arrow_buffer::NullBuffer;
use arrow_schema::{ArrowError, DataType};
use arrow_select::interleave::interleave;

/// A row of one of the arrays that [`Picks`] holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pick {
    /// The array, as numbered by [`Picks::hold`].
    pub source: usize,
    /// The row within it.
    pub row: usize,
}

impl Pick {
    /// No row. Source 0 is a single null.
    pub const NONE: Self = Self { source: 0, row: 0 };
}

/// One row per group, such as its first or its greatest, of any type.
///
/// It holds the arrays that the rows are in, so choosing a row copies nothing.
#[derive(Debug, Clone)]
pub struct Picks {
    sources: Vec<ArrayRef>,
    /// Each group's row. The driver decides which row wins.
    pub rows: Vec<Pick>,
}

impl Picks {
    pub(crate) fn new(data_type: &DataType) -> Self {
        Self { sources: vec![new_null_array(data_type, 1)], rows: Vec::new() }
    }

    /// Keeps `array` alive, and returns its number as a [source](Pick::source).
    pub fn hold(&mut self, array: &ArrayRef) -> usize {
        if !self.sources.last().is_some_and(|last| Arc::ptr_eq(last, array)) {
            self.sources.push(array.clone());
        }
        self.sources.len() - 1
    }

    /// The array that `pick` is a row of.
    pub fn source(&self, pick: Pick) -> &dyn Array {
        &self.sources[pick.source]
    }

    /// The values of the first `groups` groups, null wherever `nulls` says so.
    ///
    /// `nulls` must cover every group that has no row.
    pub(crate) fn gather(
        &self,
        groups: usize,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef, ArrowError> {
        let rows = &self.rows[..groups];
        macro_rules! gather_primitive {
            ($t:ty) => {
                Ok(self.gather_primitive::<$t>(rows, nulls))
            };
        }
        downcast_primitive! {
            self.sources[0].data_type() => (gather_primitive),
            _ => {
                let is_null = |group| nulls.as_ref().is_some_and(|nulls| nulls.is_null(group));
                let rows = rows.iter().enumerate();
                self.interleave(rows.map(|(group, &row)| if is_null(group) { Pick::NONE } else { row }))
            }
        }
    }

    /// Drops the first `groups` groups, and copies the rest out of their arrays to free them.
    pub(crate) fn discard(&mut self, groups: usize) -> Result<(), ArrowError> {
        let kept = self.interleave(self.rows[groups..].iter().copied())?;
        self.rows.drain(..groups);
        self.sources.splice(1.., [kept]);
        for (row, pick) in self.rows.iter_mut().enumerate().filter(|(_, pick)| **pick != Pick::NONE)
        {
            *pick = Pick { source: 1, row };
        }
        Ok(())
    }

    /// How many leading groups fit one array: all, unless they pass 32-bit string offsets.
    pub(crate) fn fitting(&self, max_bytes: usize) -> usize {
        let offsets: Vec<_> = match self.sources[0].data_type() {
            DataType::Utf8 => self.sources.iter().map(|s| s.as_string().value_offsets()).collect(),
            DataType::Binary => {
                self.sources.iter().map(|s| s.as_binary().value_offsets()).collect()
            }
            _ => return self.rows.len(),
        };
        let length = |offsets: &[i32], row: usize| (offsets[row + 1] - offsets[row]) as usize;
        let mut bytes = 0;
        let fits = |pick: &&Pick| {
            bytes += length(offsets[pick.source], pick.row);
            bytes <= max_bytes
        };
        self.rows.iter().take_while(fits).count()
    }

    fn interleave(&self, rows: impl Iterator<Item = Pick>) -> Result<ArrayRef, ArrowError> {
        let sources: Vec<_> = self.sources.iter().map(AsRef::as_ref).collect();
        let array =
            interleave(&sources, &rows.map(|pick| (pick.source, pick.row)).collect::<Vec<_>>())?;
        // Views would keep, and carry into a file, the text of the rows that were not picked.
        Ok(match array.data_type() {
            DataType::Utf8View => Arc::new(array.as_string_view().gc()),
            DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
            _ => array,
        })
    }

    /// Knowing the nulls beforehand, this is a plain gather, unlike `interleave`.
    fn gather_primitive<T: ArrowPrimitiveType>(
        &self,
        rows: &[Pick],
        nulls: Option<NullBuffer>,
    ) -> ArrayRef {
        let sources: Vec<&[T::Native]> = self
            .sources
            .iter()
            .map(|source| source.as_primitive::<T>().values().as_ref())
            .collect();
        let values = rows.iter().map(|pick| sources[pick.source][pick.row]).collect();
        let array = PrimitiveArray::<T>::new(values, nulls);
        Arc::new(array.with_data_type(self.sources[0].data_type().clone()))
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::StringArray;

    use super::*;

    #[test]
    fn only_the_strings_within_the_byte_limit_fit() {
        let mut picks = Picks::new(&DataType::Utf8);
        let source = picks.hold(&(Arc::new(StringArray::from(vec!["abc", "de", "f"])) as ArrayRef));
        let row = |row| Pick { source, row };
        picks.rows = vec![row(0), Pick::NONE, row(1), row(2)];
        assert_eq!([3, 4, 5, 6].map(|bytes| picks.fitting(bytes)), [2, 2, 3, 4]);
    }
}
