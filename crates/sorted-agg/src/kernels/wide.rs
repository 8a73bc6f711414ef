//! Sums and extremes of values too wide for a lane: large decimals, strings and binaries.

use agg_core::{
    Picks,
    primitive::{End, Primitive, WideSum},
};
use arrow_array::{
    cast::AsArray,
    types::{Decimal128Type, Decimal256Type},
};
use arrow_buffer::i256;

use super::position::Rows;
use crate::validity::valid_rows;

pub(crate) fn update_sums(block: Rows, sums: &mut [WideSum]) {
    let Some(decimals) = block.array.as_primitive_opt::<Decimal128Type>() else {
        let values = &block.array.as_primitive::<Decimal256Type>().values()[block.first..];
        return block.cuts.for_each(sums, |sum, rows| {
            valid_rows(block.validity, rows).for_each(|row| sum.merge(WideSum::of(values[row])));
        });
    };
    let values = &decimals.values()[block.first..];
    block.cuts.for_each(sums, |sum, rows| {
        // Neither half of the values can overflow 128 bits within a block.
        let (upper, lower) =
            valid_rows(block.validity, rows).fold((0, 0), |(upper, lower), row| {
                (upper + (values[row] >> 64), lower + i128::from(values[row] as u64))
            });
        sum.merge(WideSum::of((i256::from_i128(upper) << 64_u8) + i256::from_i128(lower)));
    });
}

/// Picks for each range the first row that no other is nearer to `end` than.
pub(crate) fn update_extremes(block: Rows, end: End, picks: &mut Picks) {
    let ranges = [block.cuts.head()].into_iter().chain(block.cuts.whole()).chain(block.cuts.tail());
    let offers = (block.cuts.open..).zip(ranges).flat_map(|(range, rows)| {
        valid_rows(block.validity, rows)
            .map(move |row| (range, block.first + row, block.stamp(row)))
    });
    picks.offer_extremes(end, block.array, offers);
}
