use arrow_array::{RecordBatch, UInt32Array};
use arrow_select::take::take_arrays;
use hash_grouper::{Grouper, Keys};

use super::frame::{Frame, batch_of, tidy};
use crate::{Error, columns::Column, interrupt};

/// The first row of each key, in order, with all its columns.
///
/// The key is the columns named in `by`, or all of them. Null is a key, the two zeros are one, and
/// so are all NaNs. The result is one batch or more.
///
/// # Errors
///
/// There is no batch, a column is missing, or a column's types have no common one that holds its
/// keys exactly.
pub fn distinct(batches: &[RecordBatch], by: Option<&[&str]>) -> Result<Vec<RecordBatch>, Error> {
    let frame = Frame::new(batches)?;
    let places: Vec<_> = match by {
        Some(names) => names.iter().map(|name| frame.place(name)).collect::<Result<_, _>>()?,
        None => (0..frame.schema.fields().len()).collect(),
    };
    let mut types = Vec::new();
    for field in places.iter().map(|&place| frame.schema.field(place)) {
        Column::key(field.name(), frame.types(field.name()))?;
        types.push(field.data_type().clone());
    }

    let (mut grouper, mut firsts) = (Grouper::new(&types)?, Vec::new());
    for batch in frame.pieces() {
        interrupt::check()?;
        let columns: Vec<_> = places.iter().map(|&place| batch.column(place).clone()).collect();
        let keys = if columns.is_empty() {
            Keys::without_columns(batch.num_rows())
        } else {
            Keys::new(&columns)
        };
        let rows = UInt32Array::from(grouper.populate_new_rows(keys)?);
        if rows.len() == batch.num_rows() {
            firsts.push(batch);
        } else if !rows.is_empty() {
            firsts.push(batch_of(
                &frame.schema,
                take_arrays(batch.columns(), &rows, None)?,
                rows.len(),
            )?);
        }
    }
    Ok(tidy(&frame.schema, firsts))
}
