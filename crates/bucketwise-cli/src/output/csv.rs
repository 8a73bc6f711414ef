//! CSV and TSV.

use std::io;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_schema::Schema;

use super::{Encoder, Sink, cells::Cells};

/// What to do with text that a spreadsheet would run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Formulas {
    /// Put an apostrophe before it, which spreadsheets take to mean text.
    Defuse,
    Keep,
}

impl Formulas {
    fn apply(self, text: &mut String) {
        if self == Self::Keep {
            return;
        }
        let is_formula =
            text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r', '\n']);
        let is_harmless = || text.len() == 1 || text.parse::<f64>().is_ok_and(f64::is_finite);
        if is_formula && !is_harmless() {
            text.insert(0, '\'');
        }
    }
}

struct Delimited {
    writer: csv::Writer<Sink>,
    formulas: Formulas,
}

pub(super) fn encoder(
    sink: Sink,
    schema: &Schema,
    delimiter: u8,
    formulas: Formulas,
) -> Result<Box<dyn Encoder>> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(sink);
    let mut names: Vec<_> = schema.fields().iter().map(|field| field.name().clone()).collect();
    names.iter_mut().for_each(|name| formulas.apply(name));
    writer.write_record(names).map_err(plain)?;
    Ok(Box::new(Delimited { writer, formulas }))
}

impl Encoder for Delimited {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = batch.columns().iter().map(|array| {
            Ok((
                Cells::new(array)?,
                if array.data_type().is_string() { self.formulas } else { Formulas::Keep },
            ))
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let (mut text, mut record) = (String::new(), csv::ByteRecord::new());
        for row in 0..batch.num_rows() {
            record.clear();
            for (cells, formulas) in &columns {
                cells.write(row, &mut text)?;
                formulas.apply(&mut text);
                record.push_field(text.as_bytes());
            }
            self.writer.write_byte_record(&record).map_err(plain)?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        Ok(self.writer.flush()?)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()
    }
}

/// Unwraps an I/O error, so that a closed pipe is seen for what it is.
fn plain(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
