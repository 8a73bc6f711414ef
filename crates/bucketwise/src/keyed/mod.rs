//! The calls that go by key: `distinct`, `is_in`, `join` and a table of ids.

mod distinct;
mod frame;
mod gather;
mod ids;
mod is_in;
mod join;

pub use distinct::distinct;
pub use ids::KeyTable;
pub use is_in::is_in;
pub use join::{How, Join};

use crate::{Error, threads::Threads};

/// The rows that one thread probes at a time. Inputs of one such piece stay off the pool.
const PIECE_ROWS: usize = 64 * 1024;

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
    threads.map(pieces, work)
}

/// The starts and lengths that cut `rows` rows into pieces. No rows are one empty piece.
fn cuts(rows: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..rows.max(1)).step_by(PIECE_ROWS).map(move |start| (start, PIECE_ROWS.min(rows - start)))
}
