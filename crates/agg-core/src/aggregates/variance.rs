//! `var` and `std`.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use arrow_schema::DataType;

use super::{Finishing, Takes, canonical, of_numbers, planned};
use crate::{Output, states::Need};

pub(super) fn var(input: &DataType) -> Result<Output, Takes> {
    of_numbers(input, Need::Moments, |finishing, _| Ok(finish(finishing, |variance| variance)))
}

pub(super) fn std(input: &DataType) -> Result<Output, Takes> {
    of_numbers(input, Need::Moments, |finishing, _| Ok(finish(finishing, f64::sqrt)))
}

fn finish(finishing: &Finishing, of_variance: impl Fn(f64) -> f64) -> ArrayRef {
    let moments = planned(&finishing.states.moments);
    let results = finishing.map(moments, |_, moments| canonical(of_variance(moments.variance())));
    Arc::new(Float64Array::new(results.into(), finishing.fewer_than(2)))
}
