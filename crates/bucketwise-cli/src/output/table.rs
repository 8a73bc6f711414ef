//! Aligned columns, for a person at a terminal.

use std::io::Write;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::{DataType, Schema};
use unicode_width::UnicodeWidthStr;

use super::{Encoder, Sink, cells::Cells};
use crate::terminal::printable;

/// The rows that are aligned together. Later ones may widen a column.
const PAGE_ROWS: usize = 10_000;
/// Enough to hide the last-digit noise of float sums. CSV has every digit.
const FLOAT_DIGITS: usize = 10;

struct Table {
    sink: Sink,
    widths: Vec<usize>,
    are_numbers: Vec<bool>,
    /// The rows not yet printed, the header among them at first.
    page: Vec<Vec<String>>,
    has_started: bool,
}

pub(super) fn encoder(sink: Sink, schema: &Schema) -> Result<Box<dyn Encoder>> {
    let fields = || schema.fields().iter();
    Ok(Box::new(Table {
        sink,
        widths: vec![0; schema.fields().len()],
        are_numbers: fields().map(|field| field.data_type().is_numeric()).collect(),
        page: vec![fields().map(|field| printable(field.name())).collect()],
        has_started: false,
    }))
}

impl Encoder for Table {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = batch.columns().iter().map(Cells::new).collect::<Result<Vec<_>>>()?;
        for row in 0..batch.num_rows() {
            let mut texts = vec![String::new(); columns.len()];
            for ((text, cells), array) in texts.iter_mut().zip(&columns).zip(batch.columns()) {
                cells.write(row, text)?;
                *text = if *array.data_type() == DataType::Float64 {
                    shorten(text)
                } else {
                    printable(text)
                };
            }
            self.page.push(texts);
            if self.page.len() == PAGE_ROWS {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        for row in &self.page {
            self.widths
                .iter_mut()
                .zip(row)
                .for_each(|(width, text)| *width = text.width().max(*width));
        }
        if !std::mem::replace(&mut self.has_started, true) {
            self.page.insert(1, self.widths.iter().map(|&width| "-".repeat(width)).collect());
        }
        for row in self.page.drain(..) {
            let cells = row.iter().zip(&self.widths).zip(&self.are_numbers).map(
                |((text, width), is_number)| {
                    let padding = " ".repeat(width - text.width());
                    if *is_number { padding + text } else { text.clone() + &padding }
                },
            );
            writeln!(self.sink, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(self.sink.flush()?)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()
    }
}

/// Rounds the fraction of a float, and never its whole part.
fn shorten(text: &str) -> String {
    let Ok(value) = text.parse::<f64>() else { return text.to_owned() };
    let digits = FLOAT_DIGITS.max(value.abs().log10().clamp(0.0, 17.0) as usize + 1);
    let rounded = format!("{value:.0$e}", digits - 1).parse().unwrap_or(value);
    format!("{rounded:?}")
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use arrow_array::{ArrayRef, Float64Array, StringArray};

    use super::*;

    #[derive(Clone, Default)]
    struct Screen(Arc<Mutex<Vec<u8>>>);

    impl Write for Screen {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn columns_line_up_and_text_stays_text() {
        let names: ArrayRef = Arc::new(StringArray::from(vec!["東京", "\x1b[2J", "x"]));
        let sums =
            Arc::new(Float64Array::from(vec![Some(0.1 + 0.2), None, Some(123_456_789_012.25)]));
        let batch = RecordBatch::try_from_iter([("name", names), ("sum", sums)]).unwrap();
        let screen = Screen::default();
        let mut table = encoder(Sink::new(Box::new(screen.clone())), &batch.schema()).unwrap();
        table.write(&batch).unwrap();
        table.finish().unwrap();
        insta::assert_snapshot!(str::from_utf8(&screen.0.lock().unwrap()).unwrap());
    }
}
