//! `count` and `size`.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::DataType;

use super::{output, planned};
use crate::{Output, states::Need};

pub(super) fn count() -> Output {
    output(DataType::Int64, Need::Count, |finishing, _| Ok(array(finishing.counts())))
}

pub(super) fn size() -> Output {
    output(DataType::Int64, Need::Size, |finishing, _| {
        Ok(array(&planned(&finishing.states.sizes)[..finishing.groups]))
    })
}

fn array(counts: &[i64]) -> ArrayRef {
    Arc::new(Int64Array::from(counts.to_vec()))
}
