use std::ops::Range;

use arrow_array::{
    Array, ArrayRef, RunArray, UInt64Array, cast::AsArray, downcast_run_array,
    types::RunEndIndexType,
};
use arrow_schema::{ArrowError, DataType};
use arrow_select::take::take;

/// Consecutive rows of a column: part of an array, or rows that the column is absent from.
#[derive(Debug, Clone)]
pub struct Chunk<'a> {
    pub(crate) array: Option<&'a ArrayRef>,
    pub(crate) rows: Range<usize>,
}

impl<'a> Chunk<'a> {
    /// Some `rows` of `array`, without the cost of slicing it. Rows past its end are left out.
    pub fn rows_of(array: &'a ArrayRef, rows: Range<usize>) -> Self {
        let end = rows.end.min(array.len());
        let array = Some(array).filter(|array| *array.data_type() != DataType::Null);
        Self { array, rows: rows.start.min(end)..end }
    }

    /// `rows` rows that act as nulls, and cost nothing to aggregate.
    pub fn absent(rows: usize) -> Self {
        Self { array: None, rows: 0..rows }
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

/// The plain values of a dictionary or run-end array. Other arrays are returned as they are.
pub(crate) fn decode(array: ArrayRef) -> Result<ArrayRef, ArrowError> {
    if let Some(dictionary) = array.as_any_dictionary_opt() {
        return decode(take(dictionary.values(), dictionary.keys(), None)?);
    }
    let runs = array.as_ref();
    downcast_run_array! {
        runs => decode(expand(runs)?),
        _ => Ok(array)
    }
}

fn expand<R: RunEndIndexType>(runs: &RunArray<R>) -> Result<ArrayRef, ArrowError> {
    let mut indices = Vec::with_capacity(runs.len());
    let ends = runs.run_ends().sliced_values();
    for (run, end) in (runs.get_start_physical_index() as u64..).zip(ends) {
        indices.resize(arrow_buffer::ArrowNativeType::as_usize(end), run);
    }
    take(runs.values(), &UInt64Array::from(indices), None)
}
