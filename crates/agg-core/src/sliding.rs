//! Merges *panes* into overlapping windows, at three merges a pane however many windows hold it.
//!
//! The panes are cut into blocks, so that no window reaches into more than two. Each pane keeps a
//! *prefix*, the merge from its block's start up to it, and a *suffix*, from it to the block's end.
//! A window is then a suffix and a prefix:
//!
//! ```text
//! panes    a b c d | e f g h
//! window       c d   e         suffix of c, prefix of e
//! ```
//!
//! Nothing is ever subtracted, so extremes work, and a large float leaves no trace once it has
//! left. The caller chooses the blocks and says which panes are neighbours, so the panes of many
//! keys can be mixed.

use std::{cmp::Ordering, fmt::Debug, hint::select_unpredictable, ops::Range};

use arrow_schema::ArrowError;

use crate::{
    Extremes, Pick, Picks, Plan, States, Sums, entries::Entries, picks::Compare,
    primitive::Primitive,
};

/// Stands for the suffix or the prefix of a window that has only the other.
pub const NO_PANE: u32 = u32::MAX;

/// The prefixes and the suffixes that are to be joined.
#[derive(Debug, Clone, Default)]
pub struct Links {
    /// Of prefixes, from a block's start on.
    pub forwards: Neighbours,
    /// Of suffixes, from a block's end back.
    pub backwards: Neighbours,
}

/// Neighbouring panes of one block, in the order in which they are joined.
#[derive(Debug, Clone, Default)]
pub struct Neighbours {
    /// Panes that each follow the one before.
    pub runs: Vec<Range<usize>>,
    /// An earlier pane and a later one, with those of other keys between them.
    pub pairs: Vec<[u32; 2]>,
}

impl Links {
    /// Removes all.
    pub fn clear(&mut self) {
        for Neighbours { runs, pairs } in [&mut self.forwards, &mut self.backwards] {
            runs.clear();
            pairs.clear();
        }
    }
}

/// The prefix and the suffix of each pane, for one mergeable value.
///
/// A `merge` takes the earlier value first, and must be associative. Panes that do not exist
/// cause a panic.
#[derive(Debug, Clone)]
pub struct Slider<T> {
    prefixes: Vec<T>,
    suffixes: Vec<T>,
}

impl<T> Default for Slider<T> {
    fn default() -> Self {
        Self { prefixes: Vec::new(), suffixes: Vec::new() }
    }
}

impl<T: Copy> Slider<T> {
    /// Adds panes, which are numbered on from those it has.
    pub fn extend(&mut self, panes: impl IntoIterator<Item = T>) {
        self.prefixes.extend(panes);
        self.suffixes.extend_from_slice(&self.prefixes[self.suffixes.len()..]);
    }

    /// Joins the prefixes and suffixes that `links` name.
    #[inline(always)]
    pub fn link(&mut self, links: &Links, merge: impl Fn(T, T) -> T) {
        let Self { prefixes, suffixes } = self;
        for run in &links.forwards.runs {
            scan(prefixes[run.clone()].iter_mut(), &merge);
        }
        for run in &links.backwards.runs {
            scan(suffixes[run.clone()].iter_mut().rev(), |later, earlier| merge(earlier, later));
        }
        for [earlier, later] in
            links.forwards.pairs.iter().map(|pair| pair.map(|pane| pane as usize))
        {
            prefixes[later] = merge(prefixes[earlier], prefixes[later]);
        }
        for [earlier, later] in
            links.backwards.pairs.iter().map(|pair| pair.map(|pane| pane as usize))
        {
            suffixes[earlier] = merge(suffixes[earlier], suffixes[later]);
        }
    }

    /// The value of each of `windows`, which are the pane of a suffix and that of a prefix.
    #[inline(always)]
    pub fn read(&self, windows: &[[u32; 2]], merge: impl Fn(T, T) -> T) -> Vec<T> {
        let read = |&[suffix, prefix]: &[u32; 2]| match (
            self.suffixes.get(suffix as usize),
            self.prefixes.get(prefix as usize),
        ) {
            (Some(&earlier), Some(&later)) => merge(earlier, later),
            (earlier, later) => *earlier.or(later).expect("a window has a pane"),
        };
        windows.iter().map(read).collect()
    }

    /// Drops the first `panes`, and renumbers the rest from 0.
    pub fn discard(&mut self, panes: usize) {
        self.prefixes.drain(..panes);
        self.suffixes.drain(..panes);
    }
}

/// Replaces each of `values` by the merge of all up to it.
#[inline(always)]
fn scan<'a, T: Copy + 'a>(mut values: impl Iterator<Item = &'a mut T>, merge: impl Fn(T, T) -> T) {
    let Some(&mut mut carried) = values.next() else { return };
    for value in values {
        carried = merge(carried, *value);
        *value = carried;
    }
}

/// A [`Slider`] for each primitive of a plan, except the [collected](States::collected) values,
/// which no merge makes shorter.
///
/// Panes must be in time order, which settles `first`, `last` and ties.
#[derive(Debug)]
pub struct SlidingStates {
    empty: States,
    lanes: Vec<Box<dyn Lane>>,
}

impl SlidingStates {
    /// One with no panes.
    pub fn new(plan: &Plan) -> Self {
        let mut own = Self { empty: plan.new_states(), lanes: Vec::new() };
        own.merged(|states| states.sizes.as_mut());
        own.merged(|states| states.counts.as_mut());
        own.merged(
            |states| if let Some(Sums::Integer(own)) = &mut states.sums { Some(own) } else { None },
        );
        own.merged(
            |states| if let Some(Sums::Float(own)) = &mut states.sums { Some(own) } else { None },
        );
        own.merged(
            |states| if let Some(Sums::Wide(own)) = &mut states.sums { Some(own) } else { None },
        );
        own.merged(|states| {
            if let Some(Extremes::Words(own)) = &mut states.extremes { Some(own) } else { None }
        });
        own.merged(|states| states.compensated.as_mut());
        own.merged(|states| states.moments.as_mut());
        own.merged(|states| states.weighted.as_mut());
        own.merged(|states| states.lows.as_mut());
        own.merged(|states| states.highs.as_mut());
        own.picked(|states| states.firsts.as_mut(), |_| Winner::Earlier);
        own.picked(|states| states.lasts.as_mut(), |_| Winner::Later);
        own.picked(
            |states| {
                if let Some(Extremes::Rows { least, .. }) = &mut states.extremes {
                    Some(least)
                } else {
                    None
                }
            },
            |picks| Winner::Nearer(Ordering::Less, picks.comparison()),
        );
        own.picked(
            |states| {
                if let Some(Extremes::Rows { greatest, .. }) = &mut states.extremes {
                    Some(greatest)
                } else {
                    None
                }
            },
            |picks| Winner::Nearer(Ordering::Greater, picks.comparison()),
        );
        own
    }

    /// Adds each group of `states`, which must be of its plan, as a pane.
    pub fn extend(&mut self, mut states: States) {
        self.lanes.iter_mut().for_each(|lane| lane.extend(&mut states));
    }

    /// As [`Slider::link`].
    pub fn link(&mut self, links: &Links) {
        self.lanes.iter_mut().for_each(|lane| lane.link(links));
    }

    /// As [`Slider::read`]. Any collected values are left for the caller to add.
    pub fn read(&self, windows: &[[u32; 2]]) -> States {
        let mut states = self.empty.clone();
        self.lanes.iter().for_each(|lane| lane.read(windows, &mut states));
        states
    }

    /// As [`Slider::discard`].
    ///
    /// # Errors
    ///
    /// Arrow cannot copy the picked rows that remain.
    pub fn discard(&mut self, panes: usize) -> Result<(), ArrowError> {
        self.lanes.iter_mut().try_for_each(|lane| lane.discard(panes))
    }

    fn merged<P: Primitive + Debug + Send + Sync + 'static>(&mut self, access: Accessor<Vec<P>>) {
        if access(&mut self.empty).is_some() {
            self.lanes.push(Box::new(Merged { access, slider: Slider::default() }));
        }
    }

    fn picked(&mut self, access: Accessor<Picks>, winner: fn(&Picks) -> Winner) {
        if let Some(picks) = access(&mut self.empty) {
            let (panes, winner) = (picks.clone(), winner(picks));
            self.lanes.push(Box::new(Picked {
                access,
                winner,
                panes,
                discarded: 0,
                slider: Slider::default(),
            }));
        }
    }
}

/// Finds one primitive among the states.
type Accessor<T> = fn(&mut States) -> Option<&mut T>;

fn planned<T>(access: Accessor<T>, states: &mut States) -> &mut T {
    access(states).expect("the states come from this plan")
}

trait Lane: Debug + Send + Sync {
    fn extend(&mut self, states: &mut States);

    fn link(&mut self, links: &Links);

    fn read(&self, windows: &[[u32; 2]], states: &mut States);

    fn discard(&mut self, panes: usize) -> Result<(), ArrowError>;
}

#[derive(Debug)]
struct Merged<P> {
    access: Accessor<Vec<P>>,
    slider: Slider<P>,
}

#[inline(always)]
fn merge<P: Primitive>(mut earlier: P, later: P) -> P {
    earlier.merge(later);
    earlier
}

impl<P: Primitive + Debug + Send + Sync> Lane for Merged<P> {
    fn extend(&mut self, states: &mut States) {
        self.slider.extend(planned(self.access, states).iter().copied());
    }

    fn link(&mut self, links: &Links) {
        self.slider.link(links, merge);
    }

    fn read(&self, windows: &[[u32; 2]], states: &mut States) {
        *planned(self.access, states) = self.slider.read(windows, merge);
    }

    fn discard(&mut self, panes: usize) -> Result<(), ArrowError> {
        self.slider.discard(panes);
        Ok(())
    }
}

/// What slides here is the pane whose pick wins, numbered as if none had been discarded.
#[derive(Debug)]
struct Picked {
    access: Accessor<Picks>,
    winner: Winner,
    panes: Picks,
    discarded: u32,
    slider: Slider<u32>,
}

/// Which of two panes wins, if both have a value.
#[derive(Debug, Clone, Copy)]
enum Winner {
    Earlier,
    Later,
    /// The later one if it compares so with the earlier.
    Nearer(Ordering, Compare),
}

impl Winner {
    #[inline(always)]
    fn merge(self, panes: &Picks, discarded: u32) -> impl Fn(u32, u32) -> u32 {
        let pick = move |pane: u32| panes.rows[pane.wrapping_sub(discarded) as usize];
        let lacks = |pick: Pick| pick.source == Pick::NONE.source;
        move |earlier, later| {
            let is_later = match (self, pick(earlier), pick(later)) {
                (Self::Earlier, earlier, _) => lacks(earlier),
                (Self::Later, _, later) => !lacks(later),
                (Self::Nearer(wins, compare), earlier, later) => {
                    lacks(earlier) || (!lacks(later) && compare(panes, later, earlier) == wins)
                }
            };
            select_unpredictable(is_later, later, earlier)
        }
    }
}

impl Lane for Picked {
    fn extend(&mut self, states: &mut States) {
        let before = self.panes.rows.len() as u32;
        self.panes.append(planned(self.access, states));
        let panes = before..self.panes.rows.len() as u32;
        self.slider.extend(panes.map(|pane| pane.wrapping_add(self.discarded)));
    }

    fn link(&mut self, links: &Links) {
        self.slider.link(links, self.winner.merge(&self.panes, self.discarded));
    }

    fn read(&self, windows: &[[u32; 2]], states: &mut States) {
        let mut winners = self.slider.read(windows, self.winner.merge(&self.panes, self.discarded));
        winners.iter_mut().for_each(|pane| *pane = pane.wrapping_sub(self.discarded));
        *planned(self.access, states) = self.panes.select(&winners);
    }

    fn discard(&mut self, panes: usize) -> Result<(), ArrowError> {
        self.discarded = self.discarded.wrapping_add(panes as u32);
        self.slider.discard(panes);
        self.panes.discard(panes)
    }
}
