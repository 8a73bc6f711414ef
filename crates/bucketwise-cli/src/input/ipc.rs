//! Arrow IPC, as a file or a stream.

use std::iter;

use anyhow::{Context, Result};
use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::SchemaRef;

use super::{
    Selection,
    pipeline::{Batches, Tasks},
    source::Source,
};

const DAMAGED: &str = "the Arrow file is truncated or damaged";

#[derive(Clone)]
pub(super) enum Layout {
    File(SchemaRef),
    Stream(SchemaRef),
}

impl Layout {
    pub(super) fn of_file(source: &Source) -> Result<Self> {
        Ok(Self::File(FileReader::try_new(source.cursor(None)?, None).context(DAMAGED)?.schema()))
    }

    pub(super) fn of_stream(source: &Source) -> Result<Self> {
        source.peek(|bytes| {
            Ok(Self::Stream(StreamReader::try_new(bytes, None).context(DAMAGED)?.schema()))
        })
    }

    pub(super) fn schema(&self) -> SchemaRef {
        let (Self::File(schema) | Self::Stream(schema)) = self;
        schema.clone()
    }

    pub(super) fn tasks(&self, source: &Source, selection: Selection) -> Result<Tasks> {
        let (columns, progress) = (Some(selection.columns), Some(selection.progress));
        let reader: Box<dyn RecordBatchReader + Send> = match self {
            Self::File(_) => {
                Box::new(FileReader::try_new(source.cursor(progress)?, columns).context(DAMAGED)?)
            }
            Self::Stream(_) => Box::new(
                StreamReader::try_new_buffered(source.reader(progress)?, columns)
                    .context(DAMAGED)?,
            ),
        };
        // A batch is as large as its writer made it. Slices count against the limit on waiting
        // batches by their rows, so only a few large ones are held.
        let rows = selection.batch_rows;
        let slices = reader.flat_map(move |batch| match batch {
            Ok(batch) => {
                let starts = (0..batch.num_rows()).step_by(rows);
                starts
                    .map(|start| Ok(batch.slice(start, rows.min(batch.num_rows() - start))))
                    .collect()
            }
            Err(error) => vec![Err(error).context(DAMAGED)],
        });
        Ok(Box::new(iter::once(Box::new(slices) as Batches)))
    }
}
