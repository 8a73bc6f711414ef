//! A batch of keys as the caller gives it, and the rows of it that are in hand.

use std::ops::Range;

use arrow_array::{ArrayRef, UInt32Array};

use crate::{Error, GroupId};

/// A batch of key columns, with the rows to take and any hashes of them.
///
/// A slice, array or vector of columns converts into one.
#[derive(Debug, Clone, Copy)]
pub struct Keys<'a> {
    pub(crate) columns: &'a [ArrayRef],
    pub(crate) rows: usize,
    pub(crate) selection: Option<&'a [u32]>,
    pub(crate) hashes: Option<&'a [u64]>,
}

impl<'a> Keys<'a> {
    /// All rows of `columns`.
    pub fn new(columns: &'a [ArrayRef]) -> Self {
        Self {
            columns,
            rows: columns.first().map_or(0, |column| column.len()),
            selection: None,
            hashes: None,
        }
    }

    /// `rows` rows for a grouper with no key columns, where all rows are one group.
    pub fn without_columns(rows: usize) -> Self {
        Self { rows, ..Self::new(&[]) }
    }

    /// Takes only `rows`, in that order. The ids of the other rows are left as they are.
    #[must_use]
    pub fn select(self, rows: &'a [u32]) -> Self {
        Self { selection: Some(rows), ..self }
    }

    /// Adds one hash per row, selected or not, for [`Hashes::Supplied`](crate::Hashes::Supplied).
    #[must_use]
    pub fn with_hashes(self, hashes: &'a [u64]) -> Self {
        Self { hashes: Some(hashes), ..self }
    }

    pub(crate) fn taken(&self) -> Rows<'a> {
        self.selection.map_or(Rows::Range(0..self.rows), Rows::List)
    }

    /// The rows taken, `step` at a time.
    pub(crate) fn pieces(&self, step: usize) -> impl Iterator<Item = Rows<'a>> + use<'a> {
        let (taken, selection) = (self.taken().len(), self.selection);
        (0..taken).step_by(step).map(move |start| {
            let piece = start..taken.min(start + step);
            selection.map_or(Rows::Range(piece.clone()), |rows| Rows::List(&rows[piece]))
        })
    }

    pub(crate) fn check_buffer(&self, what: &'static str, found: usize) -> Result<(), Error> {
        if found == self.rows {
            Ok(())
        } else {
            Err(Error::BufferLength { what, rows: self.rows, found })
        }
    }
}

impl<'a, T: AsRef<[ArrayRef]> + ?Sized> From<&'a T> for Keys<'a> {
    fn from(columns: &'a T) -> Self {
        Self::new(columns.as_ref())
    }
}

/// Some rows of an array. A row's place among them is its *position*.
#[derive(Debug, Clone)]
pub(crate) enum Rows<'a> {
    Range(Range<usize>),
    List(&'a [u32]),
}

impl Rows<'_> {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Range(rows) => rows.len(),
            Self::List(rows) => rows.len(),
        }
    }

    #[inline(always)]
    pub(crate) fn row(&self, position: usize) -> usize {
        match self {
            Self::Range(rows) => rows.start + position,
            Self::List(rows) => rows[position] as usize,
        }
    }

    /// Appends the rows at `positions` to `rows`.
    pub(crate) fn extend(&self, positions: &[u32], rows: &mut Vec<u32>) {
        match self {
            Self::Range(own) => rows.extend(positions.iter().map(|at| at + own.start as u32)),
            Self::List(own) => rows.extend(positions.iter().map(|&at| own[at as usize])),
        }
    }

    /// The rows, for Arrow's `take`.
    pub(crate) fn indices(&self) -> UInt32Array {
        UInt32Array::from_iter_values((0..self.len()).map(|position| self.row(position) as u32))
    }

    /// Writes `convert` of these rows of `values` to consecutive `results`.
    #[inline(always)]
    pub(crate) fn gather<T: Copy, U>(
        &self,
        values: &[T],
        results: &mut [U],
        convert: impl Fn(T) -> U,
    ) {
        match self {
            Self::Range(rows) => {
                for (result, &value) in results.iter_mut().zip(&values[rows.clone()]) {
                    *result = convert(value);
                }
            }
            Self::List(rows) => {
                for (result, &row) in results.iter_mut().zip(*rows) {
                    *result = convert(values[row as usize]);
                }
            }
        }
    }

    /// Writes consecutive `values` to these rows of `results`.
    #[inline(always)]
    pub(crate) fn scatter<T: Copy, U>(
        &self,
        values: &[T],
        results: &mut [U],
        convert: impl Fn(T) -> U,
    ) {
        match self {
            Self::Range(rows) => {
                Self::Range(0..rows.len()).gather(values, &mut results[rows.clone()], convert)
            }
            Self::List(rows) => rows
                .iter()
                .zip(values)
                .for_each(|(&row, &value)| results[row as usize] = convert(value)),
        }
    }

    #[inline(always)]
    pub(crate) fn write_ids<I: GroupId>(&self, found: &[u32], ids: &mut [I]) {
        self.scatter(found, ids, I::from_u32);
    }
}
