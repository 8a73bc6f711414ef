//! Chunked columns as record batches.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, new_empty_array};
use arrow_schema::{FieldRef, Schema};

use crate::Error;

/// Cuts `columns`, each of any number of chunks, into batches wherever any of them has a boundary.
///
/// Nothing is copied, and there is at least one batch. A chunk may have another type than its field.
///
/// # Errors
///
/// There is no column, or they differ in length.
pub fn to_batches(columns: Vec<(FieldRef, Vec<ArrayRef>)>) -> Result<Vec<RecordBatch>, Error> {
    let rows = |chunks: &[ArrayRef]| chunks.iter().map(|chunk| chunk.len()).sum::<usize>();
    let (first, total) =
        columns.first().map(|(field, chunks)| (field, rows(chunks))).ok_or(Error::NoSchema)?;
    if let Some((field, chunks)) = columns.iter().find(|(_, chunks)| rows(chunks) != total) {
        let (name, other) = (field.name().clone(), first.name().clone());
        return Err(Error::UnequalLengths { name, rows: rows(chunks), other, other_rows: total });
    }
    let fields = columns.iter().map(|(field, _)| field.as_ref().clone().with_nullable(true));
    let mut schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    // Each column's chunks from the last to the first, which is what is left of it.
    let mut stacks: Vec<_> = columns
        .into_iter()
        .map(|(field, mut chunks)| {
            chunks.extend(chunks.is_empty().then(|| new_empty_array(field.data_type())));
            chunks.reverse();
            chunks
        })
        .collect();
    let mut batches = Vec::with_capacity(stacks[0].len());
    while stacks.iter().any(|chunks| !chunks.is_empty()) {
        let len = stacks
            .iter()
            .map(|chunks| chunks.last().map_or(0, |chunk| chunk.len()))
            .min()
            .unwrap_or(0);
        let pairs = stacks.iter_mut().zip(schema.fields());
        let arrays: Vec<_> = pairs
            .map(|(chunks, field)| {
                split_off(chunks, len).unwrap_or_else(|| new_empty_array(field.data_type()))
            })
            .collect();
        let typed = || schema.fields().iter().zip(&arrays);
        if typed().any(|(field, array)| field.data_type() != array.data_type()) {
            let fields = typed().map(|(field, array)| {
                field.as_ref().clone().with_data_type(array.data_type().clone())
            });
            schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        }
        batches.push(RecordBatch::try_new(schema.clone(), arrays)?);
    }
    Ok(batches)
}

/// Takes the first `len` rows of the last of `chunks`.
fn split_off(chunks: &mut Vec<ArrayRef>, len: usize) -> Option<ArrayRef> {
    let chunk = chunks.pop()?;
    if chunk.len() == len {
        return Some(chunk);
    }
    chunks.push(chunk.slice(len, chunk.len() - len));
    Some(chunk.slice(0, len))
}
