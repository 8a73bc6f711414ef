//! `fsum`.

use arrow_schema::DataType;

use super::{Takes, entries, output, sum};
use crate::{Output, states::Need};

pub(super) fn fsum(input: &DataType) -> Result<Output, Takes> {
    if !input.is_floating() {
        return Err("floats");
    }
    Ok(output(DataType::Float64, Need::Compensated, |finishing, _| {
        Ok(sum::floats(finishing, entries(&finishing.states.compensated), |sum| sum.total()))
    }))
}
