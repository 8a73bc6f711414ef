//! The primitives of one column, for every group.

use arrow_schema::{ArrowError, DataType};

use crate::{
    Pick, Picks, WordKind, WordType,
    primitive::{Extent, Primitive, WideSum},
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
    /// Of wider values, by position.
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
}

/// What every primitive's entries can do, whatever they hold.
trait Entries {
    fn resize(&mut self, groups: usize);

    fn discard(&mut self, groups: usize) -> Result<(), ArrowError>;

    /// How many leading groups fit one array.
    fn fitting(&self) -> usize;
}

impl<P: Primitive> Entries for Vec<P> {
    fn resize(&mut self, groups: usize) {
        self.resize(groups, P::EMPTY);
    }

    fn discard(&mut self, groups: usize) -> Result<(), ArrowError> {
        self.drain(..groups);
        Ok(())
    }

    fn fitting(&self) -> usize {
        self.len()
    }
}

impl Entries for Picks {
    fn resize(&mut self, groups: usize) {
        self.rows.resize(groups, Pick::NONE);
    }

    fn discard(&mut self, groups: usize) -> Result<(), ArrowError> {
        self.discard(groups)
    }

    fn fitting(&self) -> usize {
        self.fitting(i32::MAX as usize)
    }
}

impl States {
    /// Sets the number of groups. New ones are empty.
    pub fn resize(&mut self, groups: usize) {
        self.entries().for_each(|entries| entries.resize(groups));
    }

    /// Drops the first `groups` groups, renumbers the rest from 0, and lets go of input arrays.
    pub fn discard(&mut self, groups: usize) -> Result<(), ArrowError> {
        self.entries().try_for_each(|entries| entries.discard(groups))
    }

    /// How many leading groups can be finished at once: all, unless their strings pass 2 GiB.
    pub fn fitting(&mut self) -> usize {
        self.entries().map(|entries| entries.fitting()).min().unwrap_or(usize::MAX)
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
            (Need::Extremes, None) => {
                self.extremes = Some(Extremes::Rows { least: picks(), greatest: picks() });
            }
            (Need::First, _) => self.firsts = Some(picks()),
            (Need::Last, _) => self.lasts = Some(picks()),
        }
    }

    fn entries(&mut self) -> impl Iterator<Item = &mut dyn Entries> {
        fn erase(entries: &mut impl Entries) -> &mut dyn Entries {
            entries
        }
        let sums = self.sums.as_mut().map(|sums| match sums {
            Sums::Integer(sums) => erase(sums),
            Sums::Float(sums) => erase(sums),
            Sums::Wide(sums) => erase(sums),
        });
        let (least, greatest) = match &mut self.extremes {
            Some(Extremes::Words(extents)) => (Some(erase(extents)), None),
            Some(Extremes::Rows { least, greatest }) => (Some(erase(least)), Some(erase(greatest))),
            None => (None, None),
        };
        let counts = [&mut self.sizes, &mut self.counts].map(|counts| counts.as_mut().map(erase));
        let picks = [&mut self.firsts, &mut self.lasts].map(|picks| picks.as_mut().map(erase));
        counts.into_iter().chain([sums, least, greatest]).chain(picks).flatten()
    }
}
