//! Values as text, for the table and for CSV.

use anyhow::Result;
use arrow_array::{Array, ArrayRef, Int64Array, cast::AsArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;
use bucketwise::TimeText;

/// Writes the values of one array. A null is no text at all.
pub(super) enum Cells<'a> {
    Times(TimeText, Int64Array),
    Other(ArrayFormatter<'a>),
}

impl<'a> Cells<'a> {
    pub(super) fn new(array: &'a ArrayRef) -> Result<Self> {
        Ok(match TimeText::new(array.data_type())? {
            Some(writer) => Self::Times(
                writer,
                arrow_cast::cast(array, &DataType::Int64)?.as_primitive().clone(),
            ),
            None => Self::Other(ArrayFormatter::try_new(
                array,
                &FormatOptions::new().with_display_error(false),
            )?),
        })
    }

    /// Replaces `text` with the value at `row`.
    pub(super) fn write(&self, row: usize, text: &mut String) -> Result<()> {
        text.clear();
        match self {
            Self::Times(_, ticks) if ticks.is_null(row) => {}
            Self::Times(writer, ticks) => writer.write(ticks.value(row), text),
            Self::Other(formatter) => formatter.value(row).write(text)?,
        }
        Ok(())
    }
}
