//! Arrow IPC, as a file or a stream.

use std::io::Write;

use anyhow::Result;
use arrow_array::RecordBatch;
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::Schema;

use super::{Encoder, Sink};

pub(super) fn file(sink: Sink, schema: &Schema) -> Result<Box<dyn Encoder>> {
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

pub(super) fn stream(sink: Sink, schema: &Schema) -> Result<Box<dyn Encoder>> {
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
