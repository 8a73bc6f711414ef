//! The panes of a window by key. All keys share the blocks, and each key's panes are chained.

use agg_core::{Links, NO_PANE};

use super::schedule::{Members, Place, Round, parts};

#[derive(Debug, Default)]
pub(super) struct Chains {
    panes: Vec<Pane>,
    /// By key: its first and last pane in the window. It has a last for as long as it is `present`.
    ends: Vec<[u32; 2]>,
    /// The keys of the last window, each after its first row there.
    present: Vec<(i64, u32)>,
}

#[derive(Debug, Clone, Copy)]
struct Pane {
    key: u32,
    /// The key's next pane, once that has entered a window.
    next: u32,
    /// The least first row of its prefix, and of its suffix.
    prefix_row: i64,
    suffix_row: i64,
}

const ABSENT: [u32; 2] = [NO_PANE; 2];

impl Chains {
    pub(super) fn extend(&mut self, keys: &[u32], first_rows: &[i64], key_count: usize) {
        self.ends.resize(key_count, ABSENT);
        let pane = |(&key, &row)| Pane { key, next: NO_PANE, prefix_row: row, suffix_row: row };
        self.panes.extend(keys.iter().zip(first_rows).map(pane));
    }

    /// The panes that it holds.
    pub(super) fn len(&self) -> usize {
        self.panes.len()
    }

    /// The next pane of the same key.
    #[inline]
    pub(super) fn after(&self, pane: u32) -> u32 {
        self.panes[pane as usize].next
    }

    /// Drops the first `panes`, which have left.
    pub(super) fn discard(&mut self, panes: usize) {
        self.drop_absent();
        let renumber = |pane: &mut u32| *pane -= if *pane == NO_PANE { 0 } else { panes as u32 };
        self.panes.drain(..panes);
        self.panes.iter_mut().for_each(|pane| renumber(&mut pane.next));
        self.present
            .iter()
            .for_each(|&(_, key)| self.ends[key as usize].iter_mut().for_each(renumber));
    }

    /// The key of each pane.
    pub(super) fn keys(&self) -> Vec<u32> {
        self.panes.iter().map(|pane| pane.key).collect()
    }

    /// Gives the panes new `keys`, of `key_count` in all.
    pub(super) fn rename(&mut self, keys: &[u32], key_count: usize) {
        self.drop_absent();
        let mut ends = vec![ABSENT; key_count];
        for (_, key) in &mut self.present {
            let own = self.ends[*key as usize];
            *key = keys[own[0] as usize];
            ends[*key as usize] = own;
        }
        self.ends = ends;
        self.panes.iter_mut().zip(keys).for_each(|(pane, &key)| pane.key = key);
    }

    fn drop_absent(&mut self) {
        self.present.retain(|&(_, key)| {
            let ends = &mut self.ends[key as usize];
            if ends[0] == NO_PANE {
                *ends = ABSENT;
            }
            *ends != ABSENT
        });
    }
}

impl Members for Chains {
    #[inline(always)]
    fn leave(&mut self, at: Place) {
        let pane = self.panes[at.low];
        self.ends[pane.key as usize][0] = pane.next;
    }

    #[inline(always)]
    fn enter(&mut self, at: Place, links: &mut Links) {
        let (pane, own) = (self.panes[at.high], at.high as u32);
        let [first, last] = &mut self.ends[pane.key as usize];
        if *last == NO_PANE {
            self.present.push((0, pane.key));
        }
        if *first == NO_PANE {
            *first = own;
        } else {
            let earlier = &mut self.panes[*last as usize];
            earlier.next = own;
            if *last as usize >= at.middle {
                links.forwards.pairs.push([*last, own]);
                self.panes[at.high].prefix_row = pane.prefix_row.min(earlier.prefix_row);
            }
        }
        *last = own;
    }

    fn end_block(&mut self, at: Place, links: &mut Links) {
        for own in (at.low..at.high).rev() {
            let Pane { next, suffix_row, .. } = self.panes[own];
            if let Some(later) = self.panes.get(next as usize) {
                links.backwards.pairs.push([own as u32, next]);
                self.panes[own].suffix_row = suffix_row.min(later.suffix_row);
            }
        }
    }

    /// Keys come in the order of their first rows in the window.
    fn list(&mut self, at: Place, round: &mut Round) {
        self.drop_absent();
        for (row, key) in &mut self.present {
            let [suffix, prefix] =
                parts(self.ends[*key as usize], at).map(|pane| self.panes.get(pane as usize));
            *row = suffix
                .map_or(i64::MAX, |pane| pane.suffix_row)
                .min(prefix.map_or(i64::MAX, |pane| pane.prefix_row));
        }
        // Only the keys whose first pane has left are out of place, and this sort finds the run of the rest.
        self.present.sort_by_key(|&(row, _)| row);
        for &(_, key) in &self.present {
            round.keys.push(key);
            round.push(at, self.ends[key as usize]);
        }
    }
}
