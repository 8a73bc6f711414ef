//! Batches whose schemas may differ, as one table whose columns are all kept.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, new_null_array};
use arrow_schema::{DataType, Schema, SchemaRef};

use super::cuts;
use crate::{
    Error,
    columns::{self, Column},
};

/// One batch or more, all of one schema.
pub(super) struct Frame {
    pub(super) schema: SchemaRef,
    pub(super) batches: Vec<RecordBatch>,
    /// The schemas that the batches came with.
    originals: Vec<SchemaRef>,
}

impl Frame {
    /// Columns that a batch lacks are null there, and those that vary take their common type.
    pub(super) fn new(batches: &[RecordBatch]) -> Result<Self, Error> {
        let originals = columns::schemas_of(batches);
        match &originals[..] {
            [] => return Err(Error::NoSchema),
            [schema] => {
                return Ok(Self { schema: schema.clone(), batches: batches.to_vec(), originals });
            }
            _ => {}
        }
        let names = columns::names(&originals, |_| true);
        let all = names
            .iter()
            .map(|name| Column::find(name, &originals))
            .collect::<Result<Vec<_>, _>>()?;
        let fields: Vec<_> =
            all.iter().map(|column| column.field(&column.name, &column.data_type)).collect();
        let schema = Arc::new(Schema::new(fields));
        let conform = |batch: &RecordBatch| {
            let arrays = all.iter().map(|column| match batch.column_by_name(&column.name) {
                Some(array) => column.cast(array),
                None => Ok(new_null_array(&column.data_type, batch.num_rows())),
            });
            batch_of(&schema, arrays.collect::<Result<_, _>>()?, batch.num_rows())
        };
        Ok(Self {
            batches: batches.iter().map(conform).collect::<Result<_, _>>()?,
            schema,
            originals,
        })
    }

    pub(super) fn rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    /// The batches, cut to the size that one thread takes at a time.
    pub(super) fn pieces(&self) -> impl Iterator<Item = RecordBatch> {
        self.batches
            .iter()
            .flat_map(|batch| cuts(batch.num_rows()).map(|(start, len)| batch.slice(start, len)))
    }

    pub(super) fn place(&self, name: &str) -> Result<usize, Error> {
        columns::place_in(&self.schema, name)?
            .ok_or_else(|| columns::missing(name, &self.originals))
    }

    /// The types that the column `name` came in.
    pub(super) fn types<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a DataType> + Clone {
        columns::types(&self.originals, name)
    }
}

/// A batch, which may have no columns.
pub(super) fn batch_of(
    schema: &SchemaRef,
    arrays: Vec<ArrayRef>,
    rows: usize,
) -> Result<RecordBatch, Error> {
    Ok(RecordBatch::try_new_with_options(
        schema.clone(),
        arrays,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )?)
}

/// Drops the empty ones of `batches`, but leaves one to carry the `schema`.
pub(super) fn tidy(schema: &SchemaRef, mut batches: Vec<RecordBatch>) -> Vec<RecordBatch> {
    batches.retain(|batch| batch.num_rows() > 0);
    if batches.is_empty() {
        batches.push(RecordBatch::new_empty(schema.clone()));
    }
    batches
}
