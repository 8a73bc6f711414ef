//! Parquet, with one task per row group.

use std::{
    io::{BufReader, Read},
    iter,
};

use anyhow::{Context, Result};
use arrow_schema::SchemaRef;
use bytes::Bytes;
use parquet::{
    arrow::{
        ProjectionMask,
        arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder},
    },
    errors::ParquetError,
    file::reader::{ChunkReader, Length},
};

use super::{
    Selection,
    pipeline::{self, Batches, Tasks},
    source::{Cursor, Source},
};

const DAMAGED: &str = "the Parquet file is truncated or damaged";

#[derive(Clone)]
pub(super) struct Layout(ArrowReaderMetadata);

impl Layout {
    pub(super) fn read(source: &Source) -> Result<Self> {
        ArrowReaderMetadata::load(&source.cursor(None)?, ArrowReaderOptions::new())
            .map(Self)
            .context(DAMAGED)
    }

    pub(super) fn schema(&self) -> SchemaRef {
        self.0.schema().clone()
    }

    /// The stored size of `columns`.
    pub(super) fn bytes(&self, columns: &[usize]) -> u64 {
        let mask = self.mask(columns);
        let chunks = self
            .0
            .metadata()
            .row_groups()
            .iter()
            .flat_map(|group| group.columns().iter().enumerate());
        let sizes = chunks
            .filter(|(leaf, _)| mask.leaf_included(*leaf))
            .map(|(_, chunk)| chunk.compressed_size());
        sizes.map(i64::unsigned_abs).fold(0, u64::saturating_add)
    }

    pub(super) fn tasks(&self, source: &Source, selection: Selection) -> Result<Tasks> {
        let (metadata, mask) = (self.0.clone(), self.mask(&selection.columns));
        let file = source.cursor(Some(selection.progress))?;
        Ok(Box::new((0..metadata.metadata().num_row_groups()).map(move |group| -> Batches {
            let builder =
                ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata.clone())
                    .with_row_groups(vec![group])
                    .with_projection(mask.clone())
                    .with_batch_size(selection.batch_rows);
            Box::new(iter::once_with(|| builder.build()).flat_map(|reader| match reader {
                Ok(batches) => Box::new(batches.map(|batch| batch.context(DAMAGED))),
                Err(error) => pipeline::once(|| Err(error).context(DAMAGED)),
            }))
        })))
    }

    fn mask(&self, columns: &[usize]) -> ProjectionMask {
        ProjectionMask::roots(self.0.parquet_schema(), columns.iter().copied())
    }
}

impl Length for Cursor {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Cursor {
    type T = BufReader<Self>;

    /// Only page headers are read this way, and they are short.
    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::with_capacity(512, self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        if length as u64 > self.len.saturating_sub(start) {
            return Err(ParquetError::EOF(format!("{length} bytes at {start} are past the end")));
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
