//! Walks windows and panes side by side, and writes down which merges make each row of the result.
//!
//! The panes of the current window are `low..high`. A block of the [`Slider`](agg_core::Slider)
//! ends at `middle`, and once `low` has passed that, all of the window becomes the next such block.
//! All keys share the blocks, and each key's panes are chained.

use agg_core::{Links, NO_PANE};
use bucket_index::{Window, Windows};

use crate::{Error, output::BATCH_GROUPS, plan::Plan};

#[derive(Debug)]
pub(super) struct Schedule {
    cursor: Windows,
    panes: Vec<Pane>,
    low: usize,
    middle: usize,
    high: usize,
    /// By key.
    chains: Vec<Chain>,
    /// The keys of the last window, each after its first row there.
    present: Vec<(i64, u32)>,
    lists_windows: bool,
    lists_chains: bool,
}

#[derive(Debug, Clone, Copy)]
struct Pane {
    time: i64,
    key: u32,
    /// The key's next pane, once that has entered a window.
    next: u32,
    /// The least first row of its prefix, and of its suffix.
    prefix_row: i64,
    suffix_row: i64,
}

/// A key's first and last pane in the window. It has a last for as long as it is listed as present.
#[derive(Debug, Clone, Copy)]
pub(super) struct Chain {
    first: u32,
    last: u32,
}

const ABSENT: Chain = Chain { first: NO_PANE, last: NO_PANE };

/// Some rows of the result, each one key in one window.
#[derive(Debug, Default)]
pub(super) struct Round {
    pub(super) links: Links,
    pub(super) labels: Vec<i64>,
    pub(super) keys: Vec<u32>,
    /// The panes of each one's suffix and prefix.
    pub(super) parts: Vec<[u32; 2]>,
    /// Only for fills and `twmean`.
    pub(super) windows: Vec<Window>,
    /// Only for aggregates that hold their values.
    pub(super) chains: Vec<Chain>,
}

impl Schedule {
    pub(super) fn new(plan: &Plan, cursor: Windows) -> Self {
        Self {
            cursor,
            panes: Vec::new(),
            low: 0,
            middle: 0,
            high: 0,
            chains: Vec::new(),
            present: Vec::new(),
            lists_windows: plan.fill.is_some() || !plan.steps.is_empty(),
            lists_chains: plan.holds_values(),
        }
    }

    /// The number of the first window that has not been planned.
    pub(super) fn number(&self) -> i128 {
        self.cursor.get().number
    }

    /// The panes that it holds.
    pub(super) fn len(&self) -> usize {
        self.panes.len()
    }

    /// Adds panes in time order, of `key_count` keys in all.
    pub(super) fn extend(
        &mut self,
        ticks: &[i64],
        keys: &[u32],
        first_rows: &[i64],
        key_count: usize,
    ) -> Result<(), Error> {
        if self.panes.len() + ticks.len() > hash_grouper::MAX_GROUPS {
            return Err(
                hash_grouper::Error::TooManyGroups { limit: hash_grouper::MAX_GROUPS }.into()
            );
        }
        self.chains.resize(key_count, ABSENT);
        let pane = |((&time, &key), &row)| Pane {
            time,
            key,
            next: NO_PANE,
            prefix_row: row,
            suffix_row: row,
        };
        self.panes.extend(ticks.iter().zip(keys).zip(first_rows).map(pane));
        Ok(())
    }

    /// Plans the next windows that hold a pane and are over before `clock`, up to about a batch.
    pub(super) fn plan(&mut self, clock: Option<i64>, round: &mut Round) -> Result<(), Error> {
        round.clear();
        let horizon = clock.map_or(i128::MAX, i128::from);
        while round.labels.len() < BATCH_GROUPS {
            let window = self.cursor.get();
            self.leave(window.ticks.start, &mut round.links);
            let Some(&Pane { time, .. }) = self.panes.get(self.low) else {
                clock.into_iter().for_each(|time| self.cursor.seek(time));
                break;
            };
            if window.ticks.end <= time.into() {
                self.cursor.seek(time);
            } else if window.ticks.end <= horizon {
                self.enter(window.ticks.end, &mut round.links);
                self.list(self.cursor.label()?, &window, round);
                self.cursor.step();
            } else {
                break;
            }
        }
        Ok(())
    }

    /// The panes of a row of the last round.
    pub(super) fn members(&self, chain: Chain) -> impl Iterator<Item = usize> {
        let next = move |&pane: &u32| (pane != chain.last).then(|| self.panes[pane as usize].next);
        std::iter::successors(Some(chain.first), next).map(|pane| pane as usize)
    }

    /// Drops the panes that windows have passed, if they are half of all, and says how many.
    pub(super) fn discard(&mut self) -> usize {
        let passed = self.low;
        if passed < self.panes.len() - passed {
            return 0;
        }
        self.drop_absent();
        let renumber = |pane: &mut u32| *pane -= if *pane == NO_PANE { 0 } else { passed as u32 };
        self.panes.drain(..passed);
        self.panes.iter_mut().for_each(|pane| renumber(&mut pane.next));
        for &(_, key) in &self.present {
            let Chain { first, last } = &mut self.chains[key as usize];
            [first, last].into_iter().for_each(renumber);
        }
        (self.low, self.middle, self.high) = (0, self.middle - passed, self.high - passed);
        passed
    }

    /// The key of each pane.
    pub(super) fn keys(&self) -> Vec<u32> {
        self.panes.iter().map(|pane| pane.key).collect()
    }

    /// Gives the panes new `keys`, of `key_count` in all.
    pub(super) fn rename(&mut self, keys: &[u32], key_count: usize) {
        self.drop_absent();
        let mut chains = vec![ABSENT; key_count];
        for (_, key) in &mut self.present {
            let chain = self.chains[*key as usize];
            *key = keys[chain.first as usize];
            chains[*key as usize] = chain;
        }
        self.chains = chains;
        self.panes.iter_mut().zip(keys).for_each(|(pane, &key)| pane.key = key);
    }

    /// Lets go of the panes before `start`.
    #[inline(always)]
    fn leave(&mut self, start: i128, links: &mut Links) {
        while let Some(pane) = self.panes.get(self.low).filter(|pane| i128::from(pane.time) < start)
        {
            if self.low < self.high {
                self.chains[pane.key as usize].first = pane.next;
            } else {
                self.high += 1;
            }
            self.low += 1;
        }
        if self.middle < self.low {
            self.end_block(links);
        }
    }

    /// Takes in the panes before `end`.
    #[inline(always)]
    fn enter(&mut self, end: i128, links: &mut Links) {
        while let Some(&pane) = self.panes.get(self.high).filter(|pane| i128::from(pane.time) < end)
        {
            let (chain, own) = (&mut self.chains[pane.key as usize], self.high as u32);
            if chain.last == NO_PANE {
                self.present.push((0, pane.key));
            }
            if chain.first == NO_PANE {
                chain.first = own;
            } else {
                let earlier = &mut self.panes[chain.last as usize];
                earlier.next = own;
                if chain.last as usize >= self.middle {
                    links.forwards.push([chain.last, own]);
                    self.panes[self.high].prefix_row = pane.prefix_row.min(earlier.prefix_row);
                }
            }
            chain.last = own;
            self.high += 1;
        }
    }

    #[inline(always)]
    fn end_block(&mut self, links: &mut Links) {
        for at in (self.low..self.high).rev() {
            let Pane { next, suffix_row, .. } = self.panes[at];
            if let Some(later) = self.panes.get(next as usize) {
                links.backwards.push([at as u32, next]);
                self.panes[at].suffix_row = suffix_row.min(later.suffix_row);
            }
        }
        self.middle = self.high;
    }

    /// Adds a row for each key of the window, in the order of their first rows there.
    #[inline(always)]
    fn list(&mut self, label: i64, window: &Window, round: &mut Round) {
        if self.present.len() > 1 {
            self.order_keys();
        }
        for &(_, key) in &self.present {
            let chain = self.chains[key as usize];
            round.labels.push(label);
            round.keys.push(key);
            round.parts.push(chain.parts(self.middle));
            if self.lists_windows {
                round.windows.push(window.clone());
            }
            if self.lists_chains {
                round.chains.push(chain);
            }
        }
    }

    fn order_keys(&mut self) {
        self.drop_absent();
        for (row, key) in &mut self.present {
            let [suffix, prefix] = self.chains[*key as usize]
                .parts(self.middle)
                .map(|pane| self.panes.get(pane as usize));
            *row = suffix
                .map_or(i64::MAX, |pane| pane.suffix_row)
                .min(prefix.map_or(i64::MAX, |pane| pane.prefix_row));
        }
        // Only the keys whose first pane has left are out of place, and this sort finds the run of the rest.
        self.present.sort_by_key(|&(row, _)| row);
    }

    fn drop_absent(&mut self) {
        self.present.retain(|&(_, key)| {
            let chain = &mut self.chains[key as usize];
            if chain.first == NO_PANE {
                *chain = ABSENT;
            }
            chain.first != NO_PANE
        });
    }
}

impl Chain {
    #[inline(always)]
    fn parts(self, middle: usize) -> [u32; 2] {
        let is_early = |pane: u32| (pane as usize) < middle;
        [
            if is_early(self.first) { self.first } else { NO_PANE },
            if is_early(self.last) { NO_PANE } else { self.last },
        ]
    }
}

impl Round {
    fn clear(&mut self) {
        self.links.forwards.clear();
        self.links.backwards.clear();
        self.labels.clear();
        self.keys.clear();
        self.parts.clear();
        self.windows.clear();
        self.chains.clear();
    }
}
