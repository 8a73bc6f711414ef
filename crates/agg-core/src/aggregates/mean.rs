//! `mean`.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use arrow_schema::DataType;
use num_traits::ToPrimitive;

use super::{Finishing, Takes, canonical, output, planned};
use crate::{Error, Output, Sums, WordType, states::Need, value_type::unit};

pub(super) fn mean(input: &DataType) -> Result<Output, Takes> {
    match input {
        _ if input.is_numeric() => Ok(output(DataType::Float64, Need::Sum, finish)),
        _ if input.is_temporal() && !matches!(input, DataType::Interval(_)) => {
            Ok(output(input.clone(), Need::Sum, finish))
        }
        _ => Err("numbers or times"),
    }
}

fn finish(finishing: &Finishing, output: &Output) -> Result<ArrayRef, Error> {
    let counts = finishing.counts();
    let (data_type, unit) = (&output.data_type, unit(finishing.input));
    let divide = |group: usize, sum: f64| canonical(sum / (counts[group] as f64 * unit));
    let means = match planned(&finishing.states.sums) {
        Sums::Integer(sums) if *data_type != DataType::Float64 => {
            let divide = |(sum, &count): (&i128, &i64)| sum.div_euclid(count.max(1).into()) as i64;
            let words = sums.iter().zip(counts).map(divide).collect();
            return Ok(WordType::write(words, finishing.nulls(), data_type));
        }
        Sums::Float(sums) => finishing.map(sums, |group, &sum| divide(group, sum)),
        Sums::Integer(sums) => finishing.map(sums, |group, &sum| divide(group, to_float(sum))),
        Sums::Wide(sums) => finishing.map(sums, |group, sum| {
            let low = sum.low.to_f64().unwrap_or(f64::NAN);
            divide(group, low + sum.wraps as f64 * 2_f64.powi(256))
        }),
    };
    Ok(Arc::new(Float64Array::new(means.into(), finishing.nulls())))
}

/// The 128-bit conversion is a library call, which most sums can do without.
#[inline(always)]
fn to_float(sum: i128) -> f64 {
    #[cold]
    #[inline(never)]
    fn wide(sum: i128) -> f64 {
        sum as f64
    }
    i64::try_from(sum).map_or_else(|_| wide(sum), |sum| sum as f64)
}
