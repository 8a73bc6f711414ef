//! The primitives of one column, for every group.

use arrow_schema::{ArrowError, DataType};

use crate::{
    Collected, Picks, WordKind, WordType,
    entries::Entries,
    primitive::{Compensated, End, Extent, Moments, Peak, Weighted, WideSum},
};

/// The primitives that a [`Plan`](crate::Plan) needs, with one entry per group.
///
/// A driver fills the ones that are present. Aggregates that need the same primitive share it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct States {
    /// The rows.
    pub sizes: Option<Vec<i64>>,
    /// The non-null values.
    pub counts: Option<Vec<i64>>,
    /// The sums of the values.
    pub sums: Option<Sums>,
    /// The least and greatest values.
    pub extremes: Option<Extremes>,
    /// The first values.
    pub firsts: Option<Picks>,
    /// The last values.
    pub lasts: Option<Picks>,
    /// The compensated sums.
    pub compensated: Option<Vec<Compensated>>,
    /// The spreads.
    pub moments: Option<Vec<Moments>>,
    /// The sums that take the partner column for weights.
    pub weighted: Option<Vec<Weighted>>,
    /// The least [words](WordType), with the partner column for times.
    pub lows: Option<Vec<Peak>>,
    /// The greatest words, likewise.
    pub highs: Option<Vec<Peak>>,
    /// All values.
    pub collected: Option<Collected>,
}

/// Each group's sum.
#[derive(Debug, Clone)]
pub enum Sums {
    /// Of integer [words](WordType).
    Integer(Vec<i128>),
    /// Of floats.
    Float(Vec<f64>),
    /// Of 128- and 256-bit decimals.
    Wide(Vec<WideSum>),
}

/// Each group's least and greatest value.
#[derive(Debug, Clone)]
pub enum Extremes {
    /// Of [words](WordType), by their keys.
    Words(Vec<Extent>),
    /// Of wider values, by position. They have stamps if their times are needed.
    Rows {
        /// The least values.
        least: Picks,
        /// The greatest values.
        greatest: Picks,
    },
}

/// A primitive that an aggregate asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    Size,
    Count,
    Sum,
    Extremes,
    First,
    Last,
    Compensated,
    Moments,
    Weighted,
    Peak(End),
    Collected,
}

/// Lists the primitives, for either kind of borrow. Names and order are part of the stored format.
macro_rules! entries {
    ($states:ident, $borrow:ident, $erased:ty) => {{
        let sums = $states.sums.$borrow().map(|sums| match sums {
            Sums::Integer(sums) => sums as $erased,
            Sums::Float(sums) => sums,
            Sums::Wide(sums) => sums,
        });
        let [extents, least, greatest]: [Option<$erased>; 3] = match $states.extremes.$borrow() {
            Some(Extremes::Words(extents)) => [Some(extents), None, None],
            Some(Extremes::Rows { least, greatest }) => [None, Some(least), Some(greatest)],
            None => [None, None, None],
        };
        let all: [(_, Option<$erased>); _] = [
            ("size", $states.sizes.$borrow().map(|own| own as _)),
            ("count", $states.counts.$borrow().map(|own| own as _)),
            ("sum", sums),
            ("extent", extents),
            ("min", least),
            ("max", greatest),
            ("first", $states.firsts.$borrow().map(|own| own as _)),
            ("last", $states.lasts.$borrow().map(|own| own as _)),
            ("fsum", $states.compensated.$borrow().map(|own| own as _)),
            ("moments", $states.moments.$borrow().map(|own| own as _)),
            ("weighted", $states.weighted.$borrow().map(|own| own as _)),
            ("argmin", $states.lows.$borrow().map(|own| own as _)),
            ("argmax", $states.highs.$borrow().map(|own| own as _)),
            ("values", $states.collected.$borrow().map(|own| own as _)),
        ];
        all.into_iter().filter_map(|(name, entries)| Some((name, entries?)))
    }};
}

impl States {
    /// Sets the number of groups, which must not shrink. New ones are empty.
    pub fn resize(&mut self, groups: usize) {
        self.entries_mut().for_each(|entries| entries.resize(groups));
    }

    /// Drops the first `groups` groups, renumbers the rest from 0, and lets go of input arrays.
    pub fn discard(&mut self, groups: usize) -> Result<(), ArrowError> {
        self.entries_mut().try_for_each(|entries| entries.discard(groups))
    }

    /// The bytes that they take, with the input that picked rows still lie in.
    pub fn memory_usage(&self) -> usize {
        self.entries().map(|(_, entries)| entries.memory_usage()).sum()
    }

    /// How many leading groups can be finished at once: all, unless their strings pass 2 GiB.
    pub fn fitting(&self) -> usize {
        self.entries().map(|(_, entries)| entries.fitting()).min().unwrap_or(usize::MAX)
    }

    pub(crate) fn add(&mut self, need: Need, data_type: &DataType) {
        let picks = || Picks::new(data_type);
        let kind = WordType::of(data_type).map(|words| words.kind());
        match (need, kind) {
            (Need::Size, _) => self.sizes = Some(Vec::new()),
            (Need::Count, _) => self.counts = Some(Vec::new()),
            (Need::Sum, Some(WordKind::Float)) => self.sums = Some(Sums::Float(Vec::new())),
            (Need::Sum, Some(_)) => self.sums = Some(Sums::Integer(Vec::new())),
            (Need::Sum, None) => self.sums = Some(Sums::Wide(Vec::new())),
            (Need::Extremes, Some(_)) => self.extremes = Some(Extremes::Words(Vec::new())),
            (Need::Peak(End::Least), Some(_)) => self.lows = Some(Vec::new()),
            (Need::Peak(End::Greatest), Some(_)) => self.highs = Some(Vec::new()),
            (Need::Extremes, None) => {
                self.extremes
                    .get_or_insert_with(|| Extremes::Rows { least: picks(), greatest: picks() });
            }
            (Need::Peak(_), None) => {
                let [least, greatest] = [(); 2].map(|()| picks().stamped());
                self.extremes = Some(Extremes::Rows { least, greatest });
            }
            (Need::First, _) => self.firsts = Some(picks()),
            (Need::Last, _) => self.lasts = Some(picks()),
            (Need::Compensated, _) => self.compensated = Some(Vec::new()),
            (Need::Moments, _) => self.moments = Some(Vec::new()),
            (Need::Weighted, _) => self.weighted = Some(Vec::new()),
            (Need::Collected, _) => self.collected = Some(Collected::default()),
        }
    }

    /// The primitives that are present, with their names.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&'static str, &dyn Entries)> {
        entries!(self, as_ref, &dyn Entries)
    }

    pub(crate) fn entries_mut(&mut self) -> impl Iterator<Item = &mut dyn Entries> {
        entries!(self, as_mut, &mut dyn Entries).map(|(_, entries)| entries)
    }
}
