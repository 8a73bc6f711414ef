//! `median` and `quantile`.

use std::sync::Arc;

use arrow_array::Float64Array;
use arrow_schema::DataType;

use super::{Takes, canonical, of_numbers, planned};
use crate::{Fraction, Output, WordKind, states::Need};

pub(super) fn quantile(input: &DataType, fraction: Fraction) -> Result<Output, Takes> {
    let output = of_numbers(input, Need::Collected, |finishing, output| {
        let (groups, mut keys) = (planned(&finishing.states.collected).groups(), Vec::new());
        let results =
            groups.take(finishing.groups).map(|values| of(values, output.fraction, &mut keys));
        Ok(Arc::new(Float64Array::new(results.collect(), finishing.nulls())))
    })?;
    Ok(Output { fraction, ..output })
}

/// Selects among integer keys, which compare faster than floats in total order.
fn of(values: &[f64], fraction: Fraction, keys: &mut Vec<i64>) -> f64 {
    if values.is_empty() || values.iter().fold(false, |any, value| any | value.is_nan()) {
        return f64::NAN;
    }
    keys.clear();
    keys.extend(values.iter().map(|value| WordKind::Float.key(value.to_bits() as i64)));
    let value = |key| f64::from_bits(WordKind::Float.key(key) as u64);
    let place = fraction.get() * (keys.len() - 1) as f64;
    let (_, &mut low, above) = keys.select_nth_unstable(place as usize);
    match above.iter().copied().min() {
        Some(high) if high != low && place.fract() > 0.0 => {
            between(value(low), value(high), place.fract())
        }
        _ => value(low),
    }
}

/// The number that is a `share` of the way from `low` to `high`, also where their gap overflows.
#[inline]
pub fn between(low: f64, high: f64, share: f64) -> f64 {
    match high - low {
        gap if gap.is_finite() => low + gap * share,
        _ => canonical(low * (1.0 - share) + high * share),
    }
}
