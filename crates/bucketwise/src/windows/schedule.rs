//! Walks windows and panes side by side, and writes down which merges make each row of the result.
//!
//! The panes of the current window are `low..high`. A block of the [`Slider`](agg_core::Slider)
//! ends at `middle`, and once `low` has passed that, all of the window becomes the next such block.
//! Without keys those panes are one run. With keys they are [chained](super::chains).

use std::ops::Range;

use agg_core::{Links, NO_PANE};

use super::chains::Chains;
use crate::{Error, output::BATCH_GROUPS};

#[derive(Debug)]
pub(super) struct Schedule {
    /// By pane: the numbers of the windows that hold it.
    windows: Vec<Range<u64>>,
    at: Place,
    pub(super) chains: Option<Chains>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Place {
    /// The number of the first window that has not been planned.
    number: u64,
    pub(super) low: usize,
    pub(super) middle: usize,
    pub(super) high: usize,
}

/// Some rows of the result, each one key in one window.
#[derive(Debug, Default)]
pub(super) struct Round {
    pub(super) links: Links,
    pub(super) numbers: Vec<u64>,
    pub(super) keys: Vec<u32>,
    /// The panes of each one's suffix and prefix.
    pub(super) parts: Vec<[u32; 2]>,
    /// Its first and last pane. Only for aggregates that hold their values.
    pub(super) ends: Option<Vec<[u32; 2]>>,
}

/// What is done as panes come and go. Each call is made before `at` moves.
pub(super) trait Members {
    /// The pane `at.low` leaves.
    fn leave(&mut self, at: Place);

    /// The pane `at.high` enters.
    fn enter(&mut self, at: Place, links: &mut Links);

    /// The window's panes become a block.
    fn end_block(&mut self, at: Place, links: &mut Links);

    /// Adds the window's rows.
    fn list(&mut self, at: Place, round: &mut Round);

    /// Takes any shortcut over the next windows, up to the number `until`.
    fn hurry(
        &mut self,
        _windows: &[Range<u64>],
        at: Place,
        _until: u64,
        _round: &mut Round,
    ) -> Place {
        at
    }
}

impl Schedule {
    pub(super) fn new(keys: usize) -> Self {
        Self { windows: Vec::new(), at: Place::default(), chains: (keys > 0).then(Chains::default) }
    }

    /// The number of the first window that has not been planned.
    pub(super) fn number(&self) -> u64 {
        self.at.number
    }

    /// Adds panes in time order, by the `windows` that hold each. There are `key_count` keys in all.
    pub(super) fn extend(
        &mut self,
        windows: &[Range<u64>],
        keys: &[u32],
        first_rows: &[i64],
        key_count: usize,
    ) -> Result<(), Error> {
        Error::check_groups(self.windows.len() + windows.len())?;
        self.windows.extend_from_slice(windows);
        self.chains.iter_mut().for_each(|chains| chains.extend(keys, first_rows, key_count));
        Ok(())
    }

    /// Plans the next windows that hold a pane, up to about a batch, and before the number `until`.
    pub(super) fn plan(&mut self, until: u64, round: &mut Round) {
        round.clear();
        if let Some(chains) = &mut self.chains {
            self.at = walk(chains, &self.windows, self.at, until, round);
        } else {
            let mut run = Unkeyed { linked: self.at.high };
            self.at = walk(&mut run, &self.windows, self.at, until, round);
            run.link_prefixes(self.at, &mut round.links);
            round.keys.resize(round.numbers.len(), 0);
        }
    }

    /// The panes of a row of the last round, from its `ends`.
    pub(super) fn members(&self, [first, last]: [u32; 2]) -> impl Iterator<Item = usize> {
        let after = |pane: u32| self.chains.as_ref().map_or(pane + 1, |chains| chains.after(pane));
        std::iter::successors(Some(first), move |&pane| (pane != last).then(|| after(pane)))
            .map(|pane| pane as usize)
    }

    /// Drops the panes that windows have passed, if they are half of all, and says how many.
    pub(super) fn discard(&mut self) -> usize {
        let Place { number, low, middle, high } = self.at;
        if 2 * low < self.windows.len() {
            return 0;
        }
        self.windows.drain(..low);
        self.chains.iter_mut().for_each(|chains| chains.discard(low));
        self.at = Place { number, low: 0, middle: middle - low, high: high - low };
        low
    }
}

#[inline(always)]
fn walk(
    members: &mut impl Members,
    windows: &[Range<u64>],
    mut at: Place,
    until: u64,
    round: &mut Round,
) -> Place {
    while round.numbers.len() < BATCH_GROUPS {
        while windows.get(at.low).is_some_and(|own| own.end <= at.number) {
            // A pane between windows never entered.
            if at.low < at.high {
                members.leave(at);
            }
            at.low += 1;
        }
        at.high = at.high.max(at.low);
        if at.middle < at.low {
            members.end_block(at, &mut round.links);
            at.middle = at.high;
        }
        match windows.get(at.low).map_or(u64::MAX, |own| own.start) {
            _ if at.number >= until => break,
            first if first > at.number => at.number = first.min(until),
            _ => {
                while windows.get(at.high).is_some_and(|own| own.start <= at.number) {
                    members.enter(at, &mut round.links);
                    at.high += 1;
                }
                members.list(at, round);
                at.number += 1;
                at = members.hurry(windows, at, until, round);
            }
        }
    }
    at
}

/// The panes of a resample without keys.
struct Unkeyed {
    /// The panes before this have their prefixes.
    linked: usize,
}

impl Unkeyed {
    fn link_prefixes(&mut self, at: Place, links: &mut Links) {
        links.forwards.runs.push(self.linked.saturating_sub(1).max(at.middle)..at.high);
        self.linked = at.high;
    }
}

impl Members for Unkeyed {
    #[inline(always)]
    fn leave(&mut self, _: Place) {}

    #[inline(always)]
    fn enter(&mut self, _: Place, _: &mut Links) {}

    #[inline(always)]
    fn end_block(&mut self, at: Place, links: &mut Links) {
        if at.high - at.middle > 1 {
            self.link_prefixes(at, links);
            links.backwards.runs.push(at.low..at.high);
        }
    }

    #[inline(always)]
    fn list(&mut self, at: Place, round: &mut Round) {
        round.push(at, [at.low as u32, at.high as u32 - 1]);
    }

    /// Follows windows for as long as they have a suffix. Whether a bucket is empty can be a
    /// toss-up, so the first pane to leave and the first to enter take no branch.
    #[inline(always)]
    fn hurry(
        &mut self,
        windows: &[Range<u64>],
        mut at: Place,
        until: u64,
        round: &mut Round,
    ) -> Place {
        if round.ends.is_some() || at.middle <= at.low + 1 {
            return at;
        }
        let (first, room) = (at.number, BATCH_GROUPS.saturating_sub(round.parts.len()) as u64);
        let until = until.min(windows[at.middle - 1].end).min(first.saturating_add(room));
        let has_begun =
            |pane: usize, number| windows.get(pane).is_some_and(|own| own.start <= number);
        let (mut low, mut high, middle) = (at.low, at.high, at.middle);
        round.parts.extend((first..until).map(|number| {
            low += usize::from(windows[low].end <= number);
            while windows[low].end <= number {
                low += 1;
            }
            high += usize::from(has_begun(high, number));
            while has_begun(high, number) {
                high += 1;
            }
            [low as u32, if middle < high { high as u32 - 1 } else { NO_PANE }]
        }));
        round.numbers.extend(first..until);
        (at.number, at.low, at.high) = (until.max(first), low, high);
        at
    }
}

/// The suffix and the prefix of the panes from `first` to `last`.
#[inline(always)]
pub(super) fn parts([first, last]: [u32; 2], at: Place) -> [u32; 2] {
    let is_early = |pane: u32| (pane as usize) < at.middle;
    [if is_early(first) { first } else { NO_PANE }, if is_early(last) { NO_PANE } else { last }]
}

impl Round {
    #[inline(always)]
    pub(super) fn push(&mut self, at: Place, ends: [u32; 2]) {
        self.numbers.push(at.number);
        self.parts.push(parts(ends, at));
        if let Some(all) = &mut self.ends {
            all.push(ends);
        }
    }

    fn clear(&mut self) {
        self.links.clear();
        self.numbers.clear();
        self.keys.clear();
        self.parts.clear();
        self.ends.iter_mut().for_each(Vec::clear);
    }
}
