//! The first and last value of each range, found by position. No value is read.

use std::ops::Range;

use agg_core::{Pick, Picks, primitive::Stamp};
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
    /// The block's times, or nothing if the plan has none.
    pub(crate) times: &'a [i64],
}

impl Rows<'_> {
    /// Rows arrive in order, so their numbers are left at zero.
    #[inline(always)]
    pub(crate) fn stamp(&self, row: usize) -> Stamp {
        Stamp { time: self.times.get(row).copied().unwrap_or(0), row: 0 }
    }

    /// Has `choose` say, from each range's pick and rows, which row is to replace it.
    #[inline(always)]
    fn pick(&self, picks: &mut Picks, choose: impl Fn(Pick, Range<usize>) -> Option<usize>) {
        let (source, mut range) = (picks.hold(self.array), self.cuts.open);
        self.cuts.for_each(&mut picks.rows, |pick, rows| {
            if let Some(row) = choose(*pick, rows) {
                *pick = Pick { source, row: self.first + row };
                if let Some(stamps) = &mut picks.stamps {
                    stamps[range] = self.stamp(row);
                }
            }
            range += 1;
        });
    }
}

pub(crate) fn update_firsts(block: Rows, picks: &mut Picks) {
    block.pick(picks, |pick, mut rows| match block.validity {
        _ if pick != Pick::NONE => None,
        Some(validity) => validity.first(rows),
        None => rows.next(),
    });
}

pub(crate) fn update_lasts(block: Rows, picks: &mut Picks) {
    block.pick(picks, |_, mut rows| match block.validity {
        Some(validity) => validity.last(rows),
        None => rows.next_back(),
    });
}
