//! `wmean`.

use std::sync::Arc;

use arrow_array::Float64Array;
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

use super::{Takes, canonical, of_numbers, planned};
use crate::{Output, states::Need};

pub(super) fn wmean(input: &DataType) -> Result<Output, Takes> {
    of_numbers(input, Need::Weighted, |finishing, _| {
        let sums = &planned(&finishing.states.weighted)[..finishing.groups];
        let means = finishing.map(sums, |_, sums| canonical(sums.products / sums.weights));
        let weighs: NullBuffer = sums.iter().map(|sums| sums.weights != 0.0).collect();
        let nulls = NullBuffer::union(finishing.nulls().as_ref(), Some(&weighs));
        Ok(Arc::new(Float64Array::new(means.into(), nulls)))
    })
}
