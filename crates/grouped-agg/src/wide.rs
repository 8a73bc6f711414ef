//! The states of values that are no words: wide decimals, strings, and anything nested.

use agg_core::{
    Extremes, Pick, Picks, Plan, States, Sums,
    primitive::{End, Primitive, Stamp, WideSum},
};
use arrow_array::{
    ArrayRef,
    cast::AsArray,
    types::{Decimal128Type, Decimal256Type},
};
use arrow_buffer::i256;

use crate::{Error, block::Block};

/// Picked rows are copied out of their arrays once those have this many rows for each group, and
/// [`HELD_ROWS`] more. So memory follows the groups, at a fraction of a copy for each row.
const HELD_ROWS_PER_GROUP: usize = 4;
const HELD_ROWS: usize = 16 * 1024;

#[derive(Debug)]
pub(crate) struct Wide {
    /// Only the sums, extremes, firsts and lasts.
    states: States,
    groups: usize,
    held_rows: usize,
}

impl Wide {
    pub(crate) fn new(plan: &Plan) -> Self {
        let (all, mut states) = (plan.new_states(), States::default());
        (states.sums, states.extremes) = (all.sums, all.extremes);
        (states.firsts, states.lasts) = (all.firsts, all.lasts);
        Self { states, groups: 0, held_rows: 0 }
    }

    pub(crate) fn resize(&mut self, groups: usize) {
        self.states.resize(groups);
        self.groups = groups;
    }

    pub(crate) fn memory_usage(&self) -> usize {
        self.states.memory_usage()
    }

    pub(crate) fn update(
        &mut self,
        block: &Block,
        ids: &[u32],
        stamp: impl Fn(usize) -> Stamp,
    ) -> Result<(), Error> {
        if let Some(Sums::Wide(sums)) = &mut self.states.sums {
            let narrow = block.array.as_primitive_opt::<Decimal128Type>();
            let wide = block.array.as_primitive_opt::<Decimal256Type>();
            for row in block.valid_rows() {
                let value = wide.map(|wide| wide.value(row));
                let value = value.or(narrow.map(|narrow| i256::from_i128(narrow.value(row))));
                sums[ids[row] as usize].merge(WideSum::of(value.unwrap_or_default()));
            }
        }
        for (rule, picks) in picks(&mut self.states) {
            rule.offer(
                picks,
                &block.array,
                block.valid_rows().map(|row| (ids[row] as usize, row, stamp(row))),
            );
        }
        self.hold(ids.len())
    }

    pub(crate) fn merge(&mut self, ids: &[u32], other: &States) -> Result<(), Error> {
        if let (Some(Sums::Wide(sums)), Some(Sums::Wide(others))) =
            (&mut self.states.sums, &other.sums)
        {
            ids.iter().zip(others).for_each(|(&id, &sum)| sums[id as usize].merge(sum));
        }
        for ((rule, picks), (_, others)) in picks(&mut self.states).zip(picks(&mut other.clone())) {
            let stamp =
                |row: usize| others.stamps.as_ref().map_or(Stamp::default(), |stamps| stamps[row]);
            let rows = (0..ids.len()).filter(|&row| others.rows[row] != Pick::NONE);
            rule.offer(
                picks,
                &others.values()?,
                rows.map(|row| (ids[row] as usize, row, stamp(row))),
            );
        }
        self.hold(ids.len())
    }

    pub(crate) fn read(&self, ids: &[u32], into: &mut States) {
        let States { sums, extremes, firsts, lasts, .. } = &self.states;
        if let Some(Sums::Wide(sums)) = sums {
            into.sums = Some(Sums::Wide(ids.iter().map(|&id| sums[id as usize]).collect()));
        }
        if let Some(Extremes::Rows { least, greatest }) = extremes {
            into.extremes =
                Some(Extremes::Rows { least: least.select(ids), greatest: greatest.select(ids) });
        }
        into.firsts = firsts.as_ref().map(|picks| picks.select(ids));
        into.lasts = lasts.as_ref().map(|picks| picks.select(ids));
    }

    pub(crate) fn discard(&mut self, groups: usize) -> Result<(), Error> {
        (self.groups, self.held_rows) = (self.groups - groups, 0);
        Ok(self.states.discard(groups)?)
    }

    fn hold(&mut self, rows: usize) -> Result<(), Error> {
        self.held_rows += rows;
        if self.held_rows > self.groups * HELD_ROWS_PER_GROUP + HELD_ROWS {
            self.discard(0)
        } else {
            Ok(())
        }
    }
}

/// Which row of a group is picked.
#[derive(Clone, Copy)]
enum Rule {
    ByValue(End),
    ByStamp(End),
}

impl Rule {
    /// An offer is a group, a row of `array` and its stamp.
    fn offer(
        self,
        picks: &mut Picks,
        array: &ArrayRef,
        offers: impl Iterator<Item = (usize, usize, Stamp)>,
    ) {
        let end = match self {
            Self::ByValue(end) => return picks.offer_extremes(end, array, offers),
            Self::ByStamp(end) => end,
        };
        let source = picks.hold(array);
        let stamps = picks.stamps.as_mut().expect("the plan is stamped");
        for (group, row, stamp) in offers {
            if picks.rows[group] == Pick::NONE || (stamp < stamps[group]) == (end == End::Least) {
                (picks.rows[group], stamps[group]) = (Pick { source, row }, stamp);
            }
        }
    }
}

fn picks(states: &mut States) -> impl Iterator<Item = (Rule, &mut Picks)> {
    let (least, greatest) = match &mut states.extremes {
        Some(Extremes::Rows { least, greatest }) => (Some(least), Some(greatest)),
        _ => (None, None),
    };
    let all = [
        (Rule::ByValue(End::Least), least),
        (Rule::ByValue(End::Greatest), greatest),
        (Rule::ByStamp(End::Least), states.firsts.as_mut()),
        (Rule::ByStamp(End::Greatest), states.lasts.as_mut()),
    ];
    all.into_iter().filter_map(|(rule, picks)| Some((rule, picks?)))
}
