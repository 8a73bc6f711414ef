//! Arrow IPC, as a file or a stream.

use std::{
    io::{self, BufRead, BufReader, Read},
    iter,
};

use anyhow::{Context, Result, ensure};
use arrow_array::RecordBatch;
use arrow_ipc::reader::{FileReader, FileReaderBuilder, StreamReader};
use arrow_schema::SchemaRef;

use super::{
    Selection,
    guard::{MAX_SCHEMA_LEVELS, unreadable},
    pipeline::{self, Batches, Tasks},
    source::{Cursor, Source},
};

const DAMAGED: &str = "the Arrow file is truncated or damaged";

#[derive(Clone)]
pub(super) enum Layout {
    File(SchemaRef),
    Stream(SchemaRef),
}

impl Layout {
    pub(super) fn of_file(source: &Source) -> Result<Self> {
        Ok(Self::File(open_file(source.cursor(None)?, FileReaderBuilder::new())?.schema()))
    }

    pub(super) fn of_stream(source: &Source) -> Result<Self> {
        source.peek(|bytes| {
            Ok(Self::Stream(
                StreamReader::try_new(bytes, None)
                    .map_err(|error| unreadable(error, DAMAGED))?
                    .schema(),
            ))
        })
    }

    pub(super) fn schema(&self) -> SchemaRef {
        let (Self::File(schema) | Self::Stream(schema)) = self;
        schema.clone()
    }

    pub(super) fn tasks(&self, source: &Source, selection: Selection) -> Result<Tasks> {
        let (columns, progress) = (selection.columns, Some(selection.progress));
        let reader: Batches = match self {
            Self::File(_) => {
                let builder = FileReaderBuilder::new().with_projection(columns);
                let reader = open_file(source.cursor(progress)?, builder)?;
                Box::new(reader.map(|batch| batch.context(DAMAGED)))
            }
            Self::Stream(_) => read_stream(source.reader(progress)?, columns)?,
        };
        // A batch is as large as its writer made it. Slices count against the limit on waiting
        // batches by their rows, so only a few large ones are held.
        let rows = selection.batch_rows;
        let slice = move |batch: RecordBatch| {
            let starts = (0..batch.num_rows()).step_by(rows);
            starts.map(|start| batch.slice(start, rows.min(batch.num_rows() - start))).collect()
        };
        let slices = reader.flat_map(move |batch| pipeline::each(batch.map(slice)));
        Ok(Box::new(iter::once(Box::new(slices) as Batches)))
    }
}

fn open_file(file: Cursor, builder: FileReaderBuilder) -> Result<FileReader<Cursor>> {
    let reader = builder.with_max_footer_fb_depth(MAX_SCHEMA_LEVELS).build(file);
    reader.map_err(|error| unreadable(error, DAMAGED))
}

/// The batches of a stream, which must close with its end marker.
fn read_stream(bytes: Box<dyn Read + Send>, columns: Vec<usize>) -> Result<Batches> {
    let mut reader =
        StreamReader::try_new(Unending(BufReader::new(bytes)), Some(columns)).context(DAMAGED)?;
    let mut next = move || {
        let batch = reader.next().transpose().context(DAMAGED)?;
        ensure!(
            batch.is_some() || reader.get_mut().0.fill_buf()?.is_empty(),
            "there are bytes after the end of the Arrow stream; give each stream as a file of its own"
        );
        Ok(batch)
    };
    Ok(Box::new(iter::from_fn(move || next().transpose())))
}

/// Fails where the bytes run out, which the decoder would take for the end of the stream.
struct Unending<R>(R);

impl<R: Read> Read for Unending<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(io::Error::other("the stream has no end marker")),
            read => Ok(read),
        }
    }
}
