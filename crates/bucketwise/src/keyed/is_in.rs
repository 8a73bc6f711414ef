use arrow_array::{ArrayRef, BooleanArray};
use hash_grouper::{KeySet, NullPolicy, Options};

use super::{cuts, map_pieces};
use crate::{Error, columns::Column, threads::Threads};

/// Whether each of `values` is among `candidates`. Both are chunked columns.
///
/// The answers are in order, though not cut as `values` is. The two zeros are equal, and so are all
/// NaNs. Large inputs are probed on the current rayon pool. To ask one set many times, use
/// [`KeySet`].
///
/// # Errors
///
/// The chunks' types have no common one that holds them all exactly.
pub fn is_in(
    values: &[ArrayRef],
    candidates: &[ArrayRef],
    nulls: NullPolicy,
) -> Result<Vec<BooleanArray>, Error> {
    let key =
        Column::key("values", values.iter().chain(candidates).map(|chunk| chunk.data_type()))?;
    let candidates = candidates
        .iter()
        .map(|chunk| Ok([key.conform(chunk)?]))
        .collect::<Result<Vec<_>, Error>>()?;
    let set = KeySet::new(std::slice::from_ref(&key.data_type), candidates, Options::default())?;

    let pieces = values
        .iter()
        .flat_map(|chunk| cuts(chunk.len()).map(|(start, len)| chunk.slice(start, len)));
    let rows = values.iter().map(|chunk| chunk.len()).sum();
    map_pieces(&Threads::default(), rows, pieces.collect(), |piece| {
        Ok(set.is_in(&[key.conform(&piece)?], nulls)?)
    })
}
