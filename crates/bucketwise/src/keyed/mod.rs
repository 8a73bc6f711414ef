//! The calls that go by key: `distinct`, `is_in` and `join`.

mod distinct;
mod frame;
mod gather;
mod is_in;
mod join;

pub use distinct::distinct;
pub use is_in::is_in;
pub use join::{How, Join};

use agg_core::{common_type, decoded_type};
use arrow_schema::DataType;

use crate::{Error, columns::Column, threads::Threads};

/// The rows that one thread probes at a time. Inputs of one such piece stay off the pool.
const PIECE_ROWS: usize = 64 * 1024;

/// The key column `name`, in a type that holds every value of all `types` exactly.
fn key_column<'a>(
    name: &str,
    types: impl Iterator<Item = &'a DataType> + Clone,
) -> Result<Column, Error> {
    let common = types.clone().try_fold(DataType::Null, |known, found| common_type(&known, found));
    let data_type = common.map_err(|cause| Error::values(name, cause))?;
    let is_wide = |found: &&DataType| matches!(found, DataType::Int64 | DataType::UInt64);
    match types.map(item_type).find(is_wide) {
        Some(found) if item_type(&data_type).is_floating() => Err(Error::LossyKey {
            name: name.to_owned(),
            integers: found.clone(),
            floats: item_type(&data_type).clone(),
        }),
        _ => Ok(Column { name: name.to_owned(), data_type }),
    }
}

/// The type of the values in a column, or in its lists, which are promoted like columns.
fn item_type(data_type: &DataType) -> &DataType {
    use DataType::{FixedSizeList, LargeList, List};
    match decoded_type(data_type) {
        List(item) | LargeList(item) | FixedSizeList(item, _) => item_type(item.data_type()),
        plain => plain,
    }
}

/// `work` on each of `pieces`, in order, on the threads if they have enough `rows` in all.
fn map_pieces<T: Send, U: Send>(
    threads: &Threads,
    rows: usize,
    pieces: Vec<T>,
    work: impl Fn(T) -> Result<U, Error> + Sync,
) -> Result<Vec<U>, Error> {
    if rows <= PIECE_ROWS {
        return pieces.into_iter().map(work).collect();
    }
    let mut jobs: Vec<_> = pieces.into_iter().map(|piece| (Some(piece), None)).collect();
    threads.for_each(&mut jobs, |(piece, outcome)| *outcome = piece.take().map(&work))?;
    jobs.into_iter().filter_map(|(_, outcome)| outcome).collect()
}

/// The starts and lengths that cut `rows` rows into pieces. No rows are one empty piece.
fn cuts(rows: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows.max(1)).step_by(PIECE_ROWS).map(move |start| (start, PIECE_ROWS.min(rows - start)))
}
