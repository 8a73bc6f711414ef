use std::ops::Range;

use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;

/// Consecutive rows of a column: part of an array, or rows that the column is absent from.
#[derive(Debug, Clone)]
pub struct Chunk<'a> {
    pub(crate) array: Option<&'a ArrayRef>,
    pub(crate) partner: Option<&'a ArrayRef>,
    pub(crate) rows: Range<usize>,
}

impl<'a> Chunk<'a> {
    /// Some `rows` of `array`, without the cost of slicing it. Rows past its end are left out.
    pub fn rows_of(array: &'a ArrayRef, rows: Range<usize>) -> Self {
        let end = rows.end.min(array.len());
        let array = Some(array).filter(|array| *array.data_type() != DataType::Null);
        Self { array, partner: None, rows: rows.start.min(end)..end }
    }

    /// `rows` rows that act as nulls, and cost nothing to aggregate.
    pub fn absent(rows: usize) -> Self {
        Self { array: None, partner: None, rows: 0..rows }
    }

    /// Adds the [partner column](agg_core::Plan::with_partner), as an array whose rows line up with
    /// those of the chunk's own. Without one, a plan that reads it takes all rows for null.
    #[must_use]
    pub fn with_partner(self, partner: &'a ArrayRef) -> Self {
        Self { partner: Some(partner), ..self }
    }
}

impl<'a> From<&'a ArrayRef> for Chunk<'a> {
    fn from(array: &'a ArrayRef) -> Self {
        Self::rows_of(array, 0..array.len())
    }
}

/// Whether arrays of the type hold their values and nulls themselves. The others are sliced to a
/// block and decoded first.
pub(crate) fn is_plain(data_type: &DataType) -> bool {
    !matches!(
        data_type,
        DataType::Dictionary(..) | DataType::RunEndEncoded(..) | DataType::Union(..)
    )
}
