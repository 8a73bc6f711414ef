//! Sums and extremes of values too wide for a lane: large decimals, strings and binaries.

use agg_core::{
    Picks, prefixes,
    primitive::{End, Extent, Primitive, WideSum},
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

/// Picks for each range the first of its least rows, and the first of its greatest.
pub(crate) fn update_extremes(block: Rows, least: &mut Picks, greatest: &mut Picks) {
    let prefixes = prefixes(block.array, block.first..block.first + block.cuts.rows);
    let ranges = [block.cuts.head()].into_iter().chain(block.cuts.whole()).chain(block.cuts.tail());
    let (mut lows, mut highs) = (Vec::new(), Vec::new());
    for (range, rows) in (block.cuts.open..).zip(ranges) {
        let (rows, mut extent) = (|| valid_rows(block.validity, rows.clone()), Extent::EMPTY);
        rows().for_each(|row| extent.merge(Extent::of(prefixes[row])));
        for row in rows().filter(|&row| prefixes[row] == extent.low || prefixes[row] == extent.high)
        {
            let offer = (range, block.first + row, block.stamp(row));
            lows.extend((prefixes[row] == extent.low).then_some(offer));
            highs.extend((prefixes[row] == extent.high).then_some(offer));
        }
    }
    least.offer_extremes(End::Least, block.array, lows.into_iter());
    greatest.offer_extremes(End::Greatest, block.array, highs.into_iter());
}
