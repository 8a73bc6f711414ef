//! Dictionary and run-end arrays, as indices into their values.

use arrow_array::{
    Array, ArrayRef, DictionaryArray, RunArray, downcast_dictionary_array, downcast_run_array,
    types::{ArrowDictionaryKeyType, RunEndIndexType},
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use arrow_select::take::take;
use fearless_simd::{Level, dispatch};

use crate::{Error, keys::Rows, lanes::room};

/// The type behind any number of encodings.
pub(super) fn value_type(mut data_type: &DataType) -> &DataType {
    loop {
        data_type = match data_type {
            DataType::Dictionary(_, values) => values,
            DataType::RunEndEncoded(_, values) => values.data_type(),
            plain => return plain,
        };
    }
}

type Resolved<'a, 'i> = (&'a dyn Array, &'i [u32]);

/// For an encoded array, its plain values and the one that each of `rows` stands for.
///
/// A null row gets any index, which is in range unless there are no values at all.
pub(super) fn resolve<'a, 'i>(
    level: Level,
    array: &'a dyn Array,
    rows: &Rows,
    indices: &'i mut Vec<u32>,
) -> Result<Option<Resolved<'a, 'i>>, Error> {
    let Some(mut values) = step(level, array, rows, indices) else { return Ok(None) };
    while !values.is_empty() {
        if u32::try_from(values.len()).is_err() {
            return Err(Error::BatchTooLong(values.len()));
        }
        if value_type(values.data_type()) == values.data_type() {
            break;
        }
        let outer = indices[..rows.len()].to_vec();
        values = step(level, values, &Rows::List(&outer), indices).expect("its type is encoded");
    }
    Ok(Some((values, &indices[..rows.len()])))
}

/// Which of `rows` are null, by position, for an array whose nulls lie partly in its children.
///
/// Arrow's own `logical_nulls` would pass over the whole array for every piece.
pub(super) fn nulls(
    level: Level,
    array: &dyn Array,
    rows: &Rows,
) -> Result<Option<NullBuffer>, Error> {
    if !array.is_nullable() {
        return Ok(None);
    }
    if let DataType::Union(..) = array.data_type() {
        return Ok(take(array, &rows.indices(), None)?.logical_nulls());
    }
    let own = array.nulls().map(|nulls| {
        NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), |at| nulls.is_valid(rows.row(at))))
    });
    let mut indices = Vec::new();
    let inner = match step(level, array, rows, &mut indices).filter(|values| !values.is_empty()) {
        Some(values) => nulls(level, values, &Rows::List(&indices))?,
        None => None,
    };
    Ok(NullBuffer::union(own.as_ref(), inner.as_ref()))
}

/// For a dictionary array, its values and the entry of each of `rows`. A null row gets any entry.
pub(crate) fn dictionary_entries<'a>(
    level: Level,
    array: &'a dyn Array,
    rows: &Rows,
    entries: &mut Vec<u32>,
) -> Option<&'a ArrayRef> {
    fn of<'a, K: ArrowDictionaryKeyType>(
        level: Level,
        array: &'a DictionaryArray<K>,
        rows: &Rows,
        entries: &mut [u32],
    ) -> &'a ArrayRef {
        let last = array.values().len().saturating_sub(1) as u32;
        let keys = array.keys().values();
        dispatch!(level, _ => rows.gather(keys, entries, move |key| (key.as_usize() as u32).min(last)));
        array.values()
    }
    downcast_dictionary_array! {
        array => Some(of(level, array, rows, room(entries, rows.len()))),
        _ => None
    }
}

fn step<'a>(
    level: Level,
    array: &'a dyn Array,
    rows: &Rows,
    indices: &mut Vec<u32>,
) -> Option<&'a dyn Array> {
    downcast_run_array! {
        array => Some(runs(array, rows, room(indices, rows.len()))),
        _ => dictionary_entries(level, array, rows, indices).map(|values| &**values)
    }
}

fn runs<'a, R: RunEndIndexType>(
    array: &'a RunArray<R>,
    rows: &Rows,
    indices: &mut [u32],
) -> &'a dyn Array {
    let ends = array.run_ends();
    // The last run found, and the rows that it covers.
    let (mut run, mut covered) = (0, 0..0);
    for (position, index) in indices.iter_mut().enumerate() {
        let row = ends.offset() + rows.row(position);
        if !covered.contains(&row) {
            run = if row == covered.end && position > 0 {
                run + 1
            } else {
                ends.get_physical_index(rows.row(position))
            };
            covered = row..ends.values()[run].as_usize();
        }
        *index = run as u32;
    }
    &**array.values()
}
