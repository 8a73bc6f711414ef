//! `sum`.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, Float64Array, PrimitiveArray,
    types::{Decimal128Type, Decimal256Type, DecimalType},
};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;
use fearless_simd::dispatch;

use super::{Finishing, Takes, canonical, output, planned};
use crate::{Error, Output, Overflow, Sums, WordType, states::Need};

pub(super) fn sum(input: &DataType) -> Result<Output, Takes> {
    use DataType::*;
    let data_type = match *input {
        Boolean | Int8 | Int16 | Int32 | Int64 => Int64,
        UInt8 | UInt16 | UInt32 | UInt64 => UInt64,
        Float16 | Float32 | Float64 => Float64,
        Duration(unit) => Duration(unit),
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) => {
            Decimal128(Decimal128Type::MAX_PRECISION, scale)
        }
        Decimal256(_, scale) => Decimal256(Decimal256Type::MAX_PRECISION, scale),
        _ => return Err("numbers, booleans or durations"),
    };
    Ok(output(data_type, Need::Sum, finish))
}

fn finish(finishing: &Finishing, output: &Output) -> Result<ArrayRef, Error> {
    let (data_type, nulls) = (&output.data_type, nulls(finishing));
    match (planned(&finishing.states.sums), data_type) {
        (Sums::Float(sums), _) => Ok(floats(finishing, sums, |&sum| sum)),
        (Sums::Integer(sums), DataType::Decimal128(..)) => {
            decimals::<Decimal128Type, _>(&sums[..finishing.groups], nulls, data_type, Some)
        }
        (Sums::Integer(sums), _) => {
            integers(finishing, &sums[..finishing.groups], nulls, data_type)
        }
        (Sums::Wide(sums), DataType::Decimal128(..)) => {
            decimals::<Decimal128Type, _>(&sums[..finishing.groups], nulls, data_type, |sum| {
                sum.low.to_i128()
            })
        }
        (Sums::Wide(sums), _) => {
            decimals::<Decimal256Type, _>(&sums[..finishing.groups], nulls, data_type, |sum| {
                (sum.wraps == 0).then_some(sum.low)
            })
        }
    }
}

/// Unlike other results, a sum can be made of no values.
fn nulls(finishing: &Finishing) -> Option<NullBuffer> {
    if finishing.options.min_count == 0 { None } else { finishing.nulls() }
}

pub(super) fn floats<T>(finishing: &Finishing, sums: &[T], total: impl Fn(&T) -> f64) -> ArrayRef {
    let counts = finishing.counts();
    // A sum of nothing is -0.0 so far.
    let sums = finishing.map(sums, |group, sum| match total(sum) {
        _ if counts[group] == 0 => 0.0,
        sum if finishing.has_raw_floats => sum + 0.0,
        sum => canonical(sum),
    });
    Arc::new(Float64Array::new(sums.into(), nulls(finishing)))
}

fn integers(
    finishing: &Finishing,
    sums: &[i128],
    nulls: Option<NullBuffer>,
    data_type: &DataType,
) -> Result<ArrayRef, Error> {
    // A sum fits if its high word only extends the sign of its low one, where there is a sign.
    let sign = if *data_type == DataType::UInt64 { 0 } else { -1 };
    let excess = |sum: i128| (sum >> 64) as i64 ^ (sum as i64 >> 63 & sign);
    let (mut words, mut any_excess) = (vec![0; sums.len()], 0);
    dispatch!(finishing.simd, _ => {
        any_excess = words.iter_mut().zip(sums).fold(0, |any, (word, &sum)| {
            *word = sum as i64;
            any | excess(sum)
        });
    });
    if any_excess != 0 && finishing.options.overflow == Overflow::Fail {
        check(sums, nulls.as_ref(), data_type, |sum| excess(sum) == 0)?;
    }
    Ok(WordType::write(words, nulls, data_type))
}

fn decimals<T: DecimalType, Sum: Copy>(
    sums: &[Sum],
    nulls: Option<NullBuffer>,
    data_type: &DataType,
    narrow: impl Fn(Sum) -> Option<T::Native>,
) -> Result<ArrayRef, Error> {
    let fitting =
        |sum| narrow(sum).filter(|&value| T::is_valid_decimal_precision(value, T::MAX_PRECISION));
    check(sums, nulls.as_ref(), data_type, |sum| fitting(sum).is_some())?;
    let values = sums.iter().map(|&sum| fitting(sum).unwrap_or_default()).collect();
    Ok(Arc::new(PrimitiveArray::<T>::new(values, nulls).with_data_type(data_type.clone())))
}

/// Fails at the first sum that is not null and does not fit.
fn check<Sum: Copy>(
    sums: &[Sum],
    nulls: Option<&NullBuffer>,
    data_type: &DataType,
    fits: impl Fn(Sum) -> bool,
) -> Result<(), Error> {
    let is_null = |group| nulls.is_some_and(|nulls| nulls.is_null(group));
    match (0..sums.len()).find(|&group| !fits(sums[group]) && !is_null(group)) {
        Some(group) => Err(Error::Overflow { group, data_type: data_type.clone() }),
        None => Ok(()),
    }
}
