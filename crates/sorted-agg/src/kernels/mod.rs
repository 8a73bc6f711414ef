//! One kernel per primitive. Each adds one block to the entries of the ranges that cut it.

pub(crate) mod count;
pub(crate) mod dense;
pub(crate) mod extent;
pub(crate) mod float_sum;
mod fold;
pub(crate) mod integer_sum;
pub(crate) mod position;
mod running_sum;
pub(crate) mod wide;
