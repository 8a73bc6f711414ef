//! `min` and `max`.

use arrow_array::ArrayRef;
use arrow_schema::DataType;

use super::{Finish, Finishing, Takes, output, planned, position};
use crate::{
    Error, Extremes, Output, WordKind, WordType,
    primitive::{End, Extent},
    states::Need,
};

pub(super) fn min(input: &DataType) -> Result<Output, Takes> {
    ordered(input, |finishing, _| finish(finishing, End::Least))
}

pub(super) fn max(input: &DataType) -> Result<Output, Takes> {
    ordered(input, |finishing, _| finish(finishing, End::Greatest))
}

fn ordered(input: &DataType, finish: Finish) -> Result<Output, Takes> {
    check_ordered(input).map(|()| output(input.clone(), Need::Extremes, finish))
}

pub(super) fn check_ordered(input: &DataType) -> Result<(), Takes> {
    let is_bytes =
        input.is_string() || input.is_binary() || matches!(input, DataType::FixedSizeBinary(_));
    if WordType::of(input).is_some() || input.is_decimal() || is_bytes {
        Ok(())
    } else {
        Err("numbers, booleans, times, strings or binaries")
    }
}

fn finish(finishing: &Finishing, end: End) -> Result<ArrayRef, Error> {
    let extents = match planned(&finishing.states.extremes) {
        Extremes::Words(extents) => extents,
        Extremes::Rows { least, greatest } => {
            return position::gather(finishing, if end == End::Least { least } else { greatest });
        }
    };
    let kind = planned(&WordType::of(finishing.input)).kind();
    let spreads_nans = kind == WordKind::Float && !finishing.has_raw_floats;
    let words = finishing.map(extents, |_, extent| {
        if spreads_nans && holds_nan(extent) {
            f64::NAN.to_bits() as i64
        } else {
            kind.key(if end == End::Least { extent.low } else { extent.high })
        }
    });
    Ok(WordType::write(words, finishing.nulls(), finishing.input))
}

/// A NaN sorts beyond one of the infinities, so it shows at one end or the other.
#[inline(always)]
fn holds_nan(extent: &Extent) -> bool {
    let key = |value: f64| WordKind::Float.key(value.to_bits() as i64);
    (extent.low < key(f64::NEG_INFINITY)) | (extent.high > key(f64::INFINITY))
}
