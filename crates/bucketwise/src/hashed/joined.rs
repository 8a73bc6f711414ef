//! Copies the pieces of tiny batches together, since each costs as much as a thousand rows.

use std::iter;

use agg_core::decoded_type;
use arrow_array::ArrayRef;
use arrow_schema::ArrowError;
use arrow_select::concat::concat;

use crate::table::Piece;

/// Set by `cargo xtask bench survey tiny-chunks`.
const TINY_ROWS: usize = 512;

/// The rows of `pieces`, with tiny neighbours joined up to about `most` rows.
pub(super) fn joined(
    pieces: impl Iterator<Item = Piece>,
    most: usize,
) -> impl Iterator<Item = Piece> {
    let mut pieces = pieces.peekable();
    let runs = iter::from_fn(move || {
        let mut run = vec![pieces.next()?];
        while let Some(next) = pieces.next_if(|next| {
            next.rows.end - run[0].rows.start <= most && can_follow(&run[run.len() - 1], next)
        }) {
            run.push(next);
        }
        Some(run)
    });
    // Strings may be too long for one array, and then stay apart.
    runs.flat_map(|run| if run.len() > 1 { join(&run).map_or(run, |one| vec![one]) } else { run })
}

fn can_follow(earlier: &Piece, later: &Piece) -> bool {
    // An encoded column would bring its whole dictionary along.
    let is_alike = |(a, b): (&Option<ArrayRef>, &Option<ArrayRef>)| match (a, b) {
        (Some(a), Some(b)) => {
            a.data_type() == b.data_type()
                && decoded_type(a.data_type()) == a.data_type()
                && !a.data_type().is_nested()
        }
        (a, b) => a.is_none() && b.is_none(),
    };
    earlier.rows.len().max(later.rows.len()) <= TINY_ROWS
        && later.first_row == earlier.first_row + earlier.rows.len() as u64
        && earlier.columns.iter().zip(&later.columns).all(is_alike)
}

fn join(run: &[Piece]) -> Result<Piece, ArrowError> {
    let column = |place: usize| {
        let arrays: Option<Vec<_>> =
            run.iter().map(|piece| piece.columns[place].as_deref()).collect();
        arrays.map(|arrays| concat(&arrays)).transpose()
    };
    Ok(Piece {
        columns: (0..run[0].columns.len()).map(column).collect::<Result<_, _>>()?,
        rows: run[0].rows.start..run[run.len() - 1].rows.end,
        first_row: run[0].first_row,
    })
}
