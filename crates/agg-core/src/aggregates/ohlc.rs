//! `ohlc`: four other aggregates under one name.

use arrow_schema::DataType;

use super::{Takes, extreme, position};
use crate::Output;

pub(super) fn ohlc(input: &DataType) -> Result<Vec<Output>, Takes> {
    if !input.is_numeric() {
        return Err("numbers");
    }
    let parts = [
        ("open", position::first(input)),
        ("high", extreme::max(input)?),
        ("low", extreme::min(input)?),
        ("close", position::last(input)),
    ];
    Ok(parts.into_iter().map(|(part, output)| Output { part: Some(part), ..output }).collect())
}
