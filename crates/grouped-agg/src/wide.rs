//! The states of values that are no words: wide decimals, strings, and anything nested.

use agg_core::{
    Extremes, Pick, Picks, Plan, States, Sums, capacity_bytes, prefixes,
    primitive::{End, Extent, Primitive, Stamp, WideSum},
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
    /// By group, as far as any has one: the sum of the blocks whose decimals all fit a word.
    small_sums: Vec<i128>,
    /// By group, as far as any has one: the prefixes of rows that were offered as extremes.
    /// A row that lies strictly between them can be neither.
    offered: Vec<Extent>,
    groups: usize,
    held_rows: usize,
}

impl Wide {
    pub(crate) fn new(plan: &Plan) -> Self {
        let (all, mut states) = (plan.new_states(), States::default());
        (states.sums, states.extremes) = (all.sums, all.extremes);
        (states.firsts, states.lasts) = (all.firsts, all.lasts);
        Self { states, small_sums: Vec::new(), offered: Vec::new(), groups: 0, held_rows: 0 }
    }

    pub(crate) fn resize(&mut self, groups: usize) {
        self.states.resize(groups);
        self.groups = groups;
    }

    pub(crate) fn memory_usage(&self) -> usize {
        self.states.memory_usage()
            + capacity_bytes(&self.small_sums)
            + capacity_bytes(&self.offered)
    }

    pub(crate) fn update(
        &mut self,
        block: &Block,
        ids: &[u32],
        stamp: impl Fn(usize) -> Stamp,
    ) -> Result<(), Error> {
        self.add(block, ids);
        let contenders = self.contenders(block, ids);
        for (rule, picks) in picks(&mut self.states) {
            let offer = |row: usize| (ids[row] as usize, row, stamp(row));
            match rule {
                Rule::ByValue(end) => {
                    let rows = &contenders[usize::from(end == End::Greatest)];
                    rule.offer(picks, &block.array, rows.iter().copied().map(offer))
                }
                Rule::ByStamp(_) => rule.offer(picks, &block.array, block.valid_rows().map(offer)),
            }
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
            let total = |&id: &u32| {
                let small = self.small_sums.get(id as usize).copied().unwrap_or(0);
                let mut sum = WideSum::of(i256::from_i128(small));
                sum.merge(sums[id as usize]);
                sum
            };
            into.sums = Some(Sums::Wide(ids.iter().map(total).collect()));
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
        self.small_sums.drain(..groups.min(self.small_sums.len()));
        self.offered.drain(..groups.min(self.offered.len()));
        Ok(self.states.discard(groups)?)
    }

    fn add(&mut self, block: &Block, ids: &[u32]) {
        let Some(Sums::Wide(sums)) = &mut self.states.sums else { return };
        let mut add = |row: usize, value| sums[ids[row] as usize].merge(WideSum::of(value));
        let Some(decimals) = block.array.as_primitive_opt::<Decimal128Type>() else {
            let values = block.array.as_primitive::<Decimal256Type>().values();
            return block.valid_rows().for_each(|row| add(row, values[row]));
        };
        let values = &decimals.values()[..];
        let excess = |value: i128| (value >> 64) as i64 ^ value as i64 >> 63;
        if values.iter().fold(0, |any, &value| any | excess(value)) != 0 {
            return block.valid_rows().for_each(|row| add(row, i256::from_i128(values[row])));
        }
        self.small_sums.resize(self.groups, 0);
        let sums = &mut self.small_sums[..];
        block.for_each_valid(|row| sums[ids[row] as usize] += values[row]);
    }

    /// The rows that may be the least of their groups, and those that may be the greatest.
    fn contenders(&mut self, block: &Block, ids: &[u32]) -> [Vec<usize>; 2] {
        let [mut lows, mut highs] = [Vec::new(), Vec::new()];
        if self.states.extremes.is_some() {
            self.offered.resize(self.groups, Extent::EMPTY);
            let (prefixes, offered) = (prefixes(&block.array, 0..ids.len()), &mut self.offered[..]);
            block.for_each_valid(|row| {
                let (prefix, extent) = (prefixes[row], &mut offered[ids[row] as usize]);
                if prefix <= extent.low || prefix >= extent.high {
                    lows.extend((prefix <= extent.low).then_some(row));
                    highs.extend((prefix >= extent.high).then_some(row));
                    extent.merge(Extent::of(prefix));
                }
            });
        }
        [lows, highs]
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
