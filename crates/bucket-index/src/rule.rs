use std::{str::FromStr, time::Duration};

use crate::{Error, Moment, Span, spelling::Spelling};

/// How far apart a grid's edges are.
///
/// Parses from a fixed width (`250ms`, `1h30min`, `5 minutes`, pandas' `S` and `H`, or a bare
/// number for an integer column), a calendar period (`1d`, `2w`, `1mo`, `1q`, `1y`, and pandas' `D`,
/// `MS`, `QS`, `YS`, `W`, `W-FRI`, `ME`, `QE`, `YE`, `QE-NOV` and the like), working days (`B`), or
/// edges with commas between them.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// A fixed width. In a zone it follows the [`Clock`](crate::Clock).
    Fixed(Span),
    /// Calendar days: in a zone, 23 or 25 hours long when the clocks change.
    Days(u32),
    /// Weeks, months, quarters or years.
    Calendar(CalendarRule),
    /// Working days, by the grid's [week mask](crate::GridSpec::weekmask) and holidays. A day off
    /// has no edge, so it joins a neighbour.
    WorkingDays(u32),
    /// The edges themselves, strictly increasing. Rows outside them are left out.
    Edges(Vec<Moment>),
}

/// A number of weeks, months, quarters or years.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CalendarRule {
    /// How many make a bucket.
    pub count: u32,
    /// What is counted.
    pub unit: CalendarUnit,
    /// The weekday (0 is Monday) or month (0 is January) that they start with, whatever the origin.
    /// The origin then moves back to the nearest such start, and keeps its time of day.
    pub first: Option<u8>,
    /// What names a bucket.
    pub naming: Naming,
}

/// What a [`CalendarRule`] counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CalendarUnit {
    /// Seven days, by default from Monday.
    Week,
    /// A month. An origin on a day that some month lacks falls on that month's last.
    Month,
    /// Three months.
    Quarter,
    /// Twelve months.
    Year,
}

/// What names the buckets of a [`CalendarRule`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// The edge that the grid's [label side](crate::GridSpec::label) says.
    Edge,
    /// The last day, as in pandas' `W` and `ME`. The buckets are closed on the left.
    LastDay,
}

impl CalendarRule {
    /// `count` of `unit`, from the origin and named by an edge.
    pub fn new(count: u32, unit: CalendarUnit) -> Self {
        Self { count, unit, first: None, naming: Naming::Edge }
    }
}

impl CalendarUnit {
    /// The months in it, unless it is a week.
    pub(crate) fn months(self) -> Option<i64> {
        match self {
            Self::Week => None,
            Self::Month => Some(1),
            Self::Quarter => Some(3),
            Self::Year => Some(12),
        }
    }
}

impl Rule {
    pub(crate) fn naming(&self) -> Naming {
        match self {
            Self::Calendar(rule) => rule.naming,
            _ => Naming::Edge,
        }
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.contains(',') {
            return text.split(',').map(str::parse).collect::<Result<_, _>>().map(Self::Edges);
        }
        let invalid = |hint: &str| Error::parse("rule", text, hint);
        Spelling::parse(text).and_then(Spelling::rule).map_err(invalid)
    }
}

impl From<Duration> for Rule {
    fn from(width: Duration) -> Self {
        Self::Fixed(width.into())
    }
}
