//! The first and last value of each range, found by position. No value is read.

use agg_core::{Pick, Picks};
use arrow_array::ArrayRef;

use crate::{block::Cuts, validity::Validity};

/// A block as rows of an array.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub(crate) array: &'a ArrayRef,
    /// The block's first row in `array`.
    pub(crate) first: usize,
    pub(crate) validity: Option<&'a Validity>,
    pub(crate) cuts: Cuts<'a>,
}

pub(crate) fn update_firsts(block: Rows, picks: &mut Picks) {
    let source = picks.hold(block.array);
    block.cuts.for_each(&mut picks.rows, |pick, rows| {
        if *pick == Pick::NONE
            && let Some(row) = block.validity.map_or(rows.clone().next(), |valid| valid.first(rows))
        {
            *pick = Pick { source, row: block.first + row };
        }
    });
}

pub(crate) fn update_lasts(block: Rows, picks: &mut Picks) {
    let source = picks.hold(block.array);
    block.cuts.for_each(&mut picks.rows, |pick, rows| {
        if let Some(row) = block.validity.map_or(rows.clone().next_back(), |valid| valid.last(rows))
        {
            *pick = Pick { source, row: block.first + row };
        }
    });
}
