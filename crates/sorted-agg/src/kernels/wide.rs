//! Sums and extremes of values too wide for a lane: large decimals, strings and binaries.

use std::cmp::Ordering;

use agg_core::{
    Pick, Picks,
    primitive::{Primitive, WideSum},
};
use arrow_array::{
    Array, ArrayAccessor, BinaryArray, BinaryViewArray, Decimal128Array, Decimal256Array,
    FixedSizeBinaryArray, LargeBinaryArray, LargeStringArray, StringArray, StringViewArray,
    cast::AsArray,
    types::{Decimal128Type, Decimal256Type},
};
use arrow_buffer::i256;
use arrow_schema::DataType;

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

/// Picks for each range the first row that no other beats by comparing as `wins`.
pub(crate) fn update_extremes(block: Rows, wins: Ordering, picks: &mut Picks) {
    let update = match block.array.data_type() {
        DataType::Utf8 => extremes::<StringArray>,
        DataType::LargeUtf8 => extremes::<LargeStringArray>,
        DataType::Utf8View => extremes::<StringViewArray>,
        DataType::Binary => extremes::<BinaryArray>,
        DataType::LargeBinary => extremes::<LargeBinaryArray>,
        DataType::BinaryView => extremes::<BinaryViewArray>,
        DataType::FixedSizeBinary(_) => extremes::<FixedSizeBinaryArray>,
        DataType::Decimal128(..) => extremes::<Decimal128Array>,
        DataType::Decimal256(..) => extremes::<Decimal256Array>,
        other => unreachable!("the plan refuses the extremes of {other}"),
    };
    update(block, wins, picks);
}

fn extremes<A: Array + 'static>(block: Rows, wins: Ordering, picks: &mut Picks)
where
    for<'a> &'a A: ArrayAccessor<Item: Ord>,
{
    fn typed<A: 'static>(array: &dyn Array) -> &A {
        array.as_any().downcast_ref().expect("all sources have the plan's type")
    }
    let source = picks.hold(block.array);
    let array = typed::<A>(block.array);
    let mut rows = std::mem::take(&mut picks.rows);
    block.cuts.for_each(&mut rows, |pick, rows| {
        let held = (*pick != Pick::NONE).then(|| typed::<A>(picks.source(*pick)));
        let mut best = held.map(|held| ArrayAccessor::value(&held, pick.row));
        for row in valid_rows(block.validity, rows).map(|row| block.first + row) {
            let value = ArrayAccessor::value(&array, row);
            if best.as_ref().is_none_or(|best| value.cmp(best) == wins) {
                (best, *pick) = (Some(value), Pick { source, row });
            }
        }
    });
    picks.rows = rows;
}
