//! `argmin` and `argmax`.

use arrow_array::ArrayRef;
use arrow_schema::DataType;

use super::{Finishing, Takes, entries, extreme, output};
use crate::{Error, Extremes, Output, WordType, primitive::End, states::Need};

pub(super) fn peak(input: &DataType, times: &DataType, end: End) -> Result<Output, Takes> {
    extreme::check_ordered(input)?;
    Ok(output(times.clone(), Need::Peak(end), finish))
}

fn finish(finishing: &Finishing, output: &Output) -> Result<ArrayRef, Error> {
    let (states, is_least) = (finishing.states, output.need == Need::Peak(End::Least));
    let times = match &states.extremes {
        Some(Extremes::Rows { least, greatest }) => {
            let picks = if is_least { least } else { greatest };
            finishing.map(entries(&picks.stamps), |_, stamp| stamp.time)
        }
        _ => finishing
            .map(entries(if is_least { &states.lows } else { &states.highs }), |_, peak| peak.time),
    };
    Ok(WordType::write(times, finishing.nulls(), &output.data_type))
}
