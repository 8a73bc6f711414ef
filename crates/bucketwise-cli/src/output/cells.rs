//! Values as text, for the table and for CSV.

use anyhow::Result;
use arrow_array::{
    Array, ArrayRef, Int64Array,
    cast::AsArray,
    temporal_conversions::{try_duration_ms_to_duration, try_duration_s_to_duration},
};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, TimeUnit};
use bucketwise::TimeText;

/// Writes the values of one array. A null is no text at all.
pub(super) enum Cells<'a> {
    Times(TimeText, Int64Array),
    Durations(ArrayFormatter<'a>, TimeUnit, Int64Array),
    Other(ArrayFormatter<'a>),
}

impl<'a> Cells<'a> {
    pub(super) fn new(array: &'a ArrayRef) -> Result<Self> {
        if let Some(writer) = TimeText::new(array.data_type())? {
            return Ok(Self::Times(writer, ticks(array)?));
        }
        let formatter =
            ArrayFormatter::try_new(array, &FormatOptions::new().with_display_error(false))?;
        Ok(match array.data_type() {
            DataType::Duration(unit) => Self::Durations(formatter, *unit, ticks(array)?),
            _ => Self::Other(formatter),
        })
    }

    /// Replaces `text` with the value at `row`.
    pub(super) fn write(&self, row: usize, text: &mut String) -> Result<()> {
        text.clear();
        match self {
            Self::Times(_, ticks) | Self::Durations(.., ticks) if ticks.is_null(row) => {}
            Self::Times(writer, ticks) => writer.write(ticks.value(row), text),
            Self::Durations(_, unit, ticks) if is_too_long(ticks.value(row), *unit) => {
                text.push_str(&ticks.value(row).to_string());
            }
            Self::Durations(formatter, ..) | Self::Other(formatter) => {
                formatter.value(row).write(text)?
            }
        }
        Ok(())
    }
}

fn ticks(array: &ArrayRef) -> Result<Int64Array> {
    Ok(arrow_cast::cast(array, &DataType::Int64)?.as_primitive().clone())
}

/// Whether Arrow would write a placeholder for this duration.
fn is_too_long(ticks: i64, unit: TimeUnit) -> bool {
    match unit {
        TimeUnit::Second => try_duration_s_to_duration(ticks).is_none(),
        TimeUnit::Millisecond => try_duration_ms_to_duration(ticks).is_none(),
        TimeUnit::Microsecond | TimeUnit::Nanosecond => false,
    }
}
