//! Parquet, with row groups encoded on threads of their own.

use std::{
    collections::VecDeque,
    io::Write,
    mem,
    sync::Arc,
    thread::{self, JoinHandle},
};

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use parquet::{
    arrow::{
        ArrowWriter,
        arrow_writer::{ArrowColumnChunk, ArrowRowGroupWriterFactory, compute_leaves},
    },
    basic::Compression,
    file::{properties::WriterProperties, writer::SerializedFileWriter},
};

use super::{Encoder, Sink};

// These are set by `cargo xtask bench survey`.

/// A row group ends with the batch that takes it to either.
const GROUP_ROWS: usize = 128 * 1024;
const GROUP_BYTES: usize = 16 << 20;
/// Most results have few repeats, so a dictionary is soon given up.
const DICTIONARY_BYTES: usize = 32 * 1024;
/// More encoders than this outrun the one thread that makes their rows.
const MAX_ENCODERS: usize = 4;

struct Parquet {
    file: SerializedFileWriter<Sink>,
    columns: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    threads: usize,
    /// The next row group, and its rows and bytes.
    waiting: (Vec<RecordBatch>, usize, usize),
    encoding: VecDeque<JoinHandle<Result<Vec<ArrowColumnChunk>>>>,
}

pub(super) fn encoder(sink: Sink, schema: &Schema, threads: usize) -> Result<Box<dyn Encoder>> {
    let fields = schema.fields().iter().map(|field| storable(field));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_page_size_limit(DICTIONARY_BYTES);
    let writer = ArrowWriter::try_new(sink, schema.clone(), Some(properties.build()))?;
    let (file, columns) = writer.into_serialized_writer()?;
    Ok(Box::new(Parquet {
        file,
        columns,
        schema,
        threads,
        waiting: Default::default(),
        encoding: VecDeque::new(),
    }))
}

/// Parquet lacks these types, and other programs would read them as plain integers.
fn storable(field: &Field) -> Field {
    field.clone().with_data_type(match field.data_type() {
        DataType::Timestamp(TimeUnit::Second, zone) => {
            DataType::Timestamp(TimeUnit::Millisecond, zone.clone())
        }
        DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Date64 => DataType::Timestamp(TimeUnit::Millisecond, None),
        other => other.clone(),
    })
}

impl Parquet {
    /// Starts on the waiting rows.
    fn encode(&mut self) -> Result<()> {
        let number = self.file.flushed_row_groups().len() + self.encoding.len();
        let mut writers = self.columns.create_column_writers(number)?;
        let ((batches, ..), schema) = (mem::take(&mut self.waiting), self.schema.clone());
        self.encoding.push_back(thread::Builder::new().spawn(move || {
            let checked = CastOptions { safe: false, ..CastOptions::default() };
            for batch in batches {
                let mut writers = writers.iter_mut();
                for (array, field) in batch.columns().iter().zip(schema.fields()) {
                    let leaves = compute_leaves(
                        field,
                        &cast_with_options(array, field.data_type(), &checked)?,
                    )?;
                    leaves
                        .iter()
                        .zip(&mut writers)
                        .try_for_each(|(leaf, writer)| writer.write(leaf))?;
                }
            }
            writers.into_iter().map(|writer| Ok(writer.close()?)).collect()
        })?);
        Ok(())
    }

    /// Writes row groups until only `most` are being encoded.
    fn drain_to(&mut self, most: usize) -> Result<()> {
        for encoding in self.encoding.drain(..self.encoding.len().saturating_sub(most)) {
            let chunks =
                encoding.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            let mut group = self.file.next_row_group()?;
            chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
            group.close()?;
        }
        Ok(())
    }
}

impl Encoder for Parquet {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let (batches, rows, bytes) = &mut self.waiting;
        batches.push(batch.clone());
        (*rows, *bytes) = (*rows + batch.num_rows(), *bytes + batch.get_array_memory_size());
        if *rows >= GROUP_ROWS || *bytes >= GROUP_BYTES {
            self.encode()?;
            self.drain_to(if self.threads == 1 { 0 } else { self.threads.min(MAX_ENCODERS) })?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        if self.waiting.1 > 0 {
            self.encode()?;
        }
        self.drain_to(0)?;
        Ok(self.file.into_inner()?.flush()?)
    }
}
