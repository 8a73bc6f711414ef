//! Parquet and Arrow IPC.

use std::{io::Write, sync::Arc};

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use parquet::{arrow::ArrowWriter, basic::Compression, file::properties::WriterProperties};

use super::{Encoder, Sink};

/// A row group is held in memory until it is written.
const ROW_GROUP_BYTES: usize = 32 << 20;

struct Parquet {
    writer: ArrowWriter<Sink>,
    schema: SchemaRef,
}

pub(super) fn parquet(sink: Sink, schema: &Schema) -> Result<Box<dyn Encoder>> {
    let fields = schema.fields().iter().map(|field| storable(field));
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    Ok(Box::new(Parquet {
        writer: ArrowWriter::try_new(sink, schema.clone(), Some(properties))?,
        schema,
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

impl Encoder for Parquet {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let checked = CastOptions { safe: false, ..CastOptions::default() };
        let columns = batch.columns().iter().zip(self.schema.fields());
        let columns =
            columns.map(|(array, field)| cast_with_options(array, field.data_type(), &checked));
        self.writer.write(&RecordBatch::try_new(
            self.schema.clone(),
            columns.collect::<Result<_, _>>()?,
        )?)?;
        if self.writer.memory_size() > ROW_GROUP_BYTES {
            self.writer.flush()?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.writer.into_inner()?.flush()?)
    }
}

pub(super) fn ipc_file(sink: Sink, schema: &Schema) -> Result<Box<dyn Encoder>> {
    Ok(Box::new(FileWriter::try_new(sink, schema)?))
}

impl Encoder for FileWriter<Sink> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        Ok(self.write(batch)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.into_inner()?.flush()?)
    }
}

pub(super) fn ipc_stream(sink: Sink, schema: &Schema) -> Result<Box<dyn Encoder>> {
    Ok(Box::new(StreamWriter::try_new(sink, schema)?))
}

impl Encoder for StreamWriter<Sink> {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        Ok(self.write(batch)?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(self.into_inner()?.flush()?)
    }
}
