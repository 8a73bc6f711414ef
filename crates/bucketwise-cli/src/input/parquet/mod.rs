//! Parquet, with one task per row group.

mod depth;
mod footer;

use std::{
    io::{BufReader, Read},
    iter,
};

use anyhow::{Context, Result, ensure};
use arrow_schema::{Schema, SchemaRef};
use bytes::Bytes;
use parquet::{
    arrow::{
        ProjectionMask,
        arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder},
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

/// What is kept of a footer between reads. Whole footers of many wide files would fill memory.
#[derive(Clone)]
pub(super) struct Layout {
    schema: SchemaRef,
    /// The stored size of each column.
    sizes: Vec<u64>,
    pub(super) rows: Option<usize>,
    pub(super) row_groups: usize,
}

impl Layout {
    pub(super) fn read(source: &Source) -> Result<Self> {
        let footer = footer::load(&source.cursor(None)?)?;
        let schema = Schema::new(footer.schema().fields().clone());
        Ok(Self {
            schema: schema.into(),
            sizes: column_sizes(&footer),
            rows: footer.metadata().file_metadata().num_rows().try_into().ok(),
            row_groups: footer.metadata().num_row_groups(),
        })
    }

    pub(super) fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The stored size of `columns`.
    pub(super) fn bytes(&self, columns: &[usize]) -> u64 {
        columns
            .iter()
            .filter_map(|&place| self.sizes.get(place).copied())
            .fold(0, u64::saturating_add)
    }

    pub(super) fn tasks(&self, source: &Source, selection: Selection) -> Result<Tasks> {
        let metadata = footer::load(&source.cursor(None)?)?;
        ensure!(
            metadata.schema().fields() == self.schema.fields(),
            "the file changed while it was read"
        );
        let metadata = footer::with_encoded_keys(metadata, &selection.keys).context(DAMAGED)?;
        let mask = ProjectionMask::roots(metadata.parquet_schema(), selection.columns);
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
}

fn column_sizes(footer: &ArrowReaderMetadata) -> Vec<u64> {
    let schema = footer.parquet_schema();
    let mut sizes = vec![0_u64; schema.root_schema().get_fields().len()];
    for group in footer.metadata().row_groups() {
        for (leaf, chunk) in group.columns().iter().enumerate() {
            let size = &mut sizes[schema.get_column_root_idx(leaf)];
            *size = size.saturating_add(chunk.compressed_size().unsigned_abs());
        }
    }
    sizes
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, Int64Array, RecordBatch, StructArray};
    use parquet::{arrow::ArrowWriter, file::properties::WriterProperties};

    use super::*;

    #[test]
    fn a_columns_size_covers_its_leaves_in_every_row_group() {
        let leaf: ArrayRef = Arc::new(Int64Array::from_iter_values(0..100));
        let pair = StructArray::try_from(vec![("a", leaf.clone()), ("b", leaf.clone())]).unwrap();
        let rows =
            RecordBatch::try_from_iter([("pair", Arc::new(pair) as _), ("c", leaf)]).unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        let properties = WriterProperties::builder().set_max_row_group_row_count(Some(50)).build();
        let mut writer =
            ArrowWriter::try_new(file.as_file(), rows.schema(), Some(properties)).unwrap();
        writer.write(&rows).unwrap();
        let written = writer.close().unwrap();
        let size = |leaf| {
            (0..2)
                .map(|group| written.row_group(group).column(leaf).compressed_size() as u64)
                .sum::<u64>()
        };

        let layout = Layout::read(&Source::open(file.path()).unwrap()).unwrap();
        assert_eq!([layout.bytes(&[0]), layout.bytes(&[1])], [size(0) + size(1), size(2)]);
    }
}
