//! `first` and `last`.

use arrow_array::ArrayRef;
use arrow_schema::DataType;

use super::{Finishing, output, planned};
use crate::{Error, Output, Picks, states::Need};

pub(super) fn first(input: &DataType) -> Output {
    output(input.clone(), Need::First, |finishing, _| {
        gather(finishing, planned(&finishing.states.firsts))
    })
}

pub(super) fn last(input: &DataType) -> Output {
    output(input.clone(), Need::Last, |finishing, _| {
        gather(finishing, planned(&finishing.states.lasts))
    })
}

pub(super) fn gather(finishing: &Finishing, picks: &Picks) -> Result<ArrayRef, Error> {
    Ok(picks.gather(&picks.rows[..finishing.groups], finishing.nulls())?)
}
