use std::{str::FromStr, time::Duration};

use crate::{Error, Moment, Span, span::Spelling};

/// How far apart a grid's edges are.
///
/// Parses from a fixed width (`250ms`, `1h30min`, `5 minutes`, pandas' `S` and `H`, or a bare
/// number for an integer column), from days (`1d`, `D`), or from edges with commas between them.
/// Weeks, months, quarters, years and working days are refused with [`Error::UnsupportedRule`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// A fixed width. In a zone it follows the [`Clock`](crate::Clock).
    Fixed(Span),
    /// Calendar days: in a zone, 23 or 25 hours long when the clocks change.
    Days(u32),
    /// The edges themselves, strictly increasing. Rows outside them are left out.
    Edges(Vec<Moment>),
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.contains(',') {
            return text.split(',').map(str::parse).collect::<Result<_, _>>().map(Self::Edges);
        }
        let invalid = |hint: &str| Error::parse("rule", text, hint);
        match Spelling::parse(text).map_err(|hint| invalid(&hint))? {
            Spelling::Days(..=0) | Spelling::Span(Span::Nanos(..=0) | Span::Integer(..=0)) => {
                Err(invalid("the width must be above zero"))
            }
            Spelling::Days(days) => {
                days.try_into().map(Self::Days).map_err(|_| invalid("it has too many days"))
            }
            Spelling::Span(span) => Ok(Self::Fixed(span)),
            Spelling::Calendar => Err(Error::UnsupportedRule(text.to_owned())),
        }
    }
}

impl From<Duration> for Rule {
    fn from(width: Duration) -> Self {
        Self::Fixed(width.into())
    }
}
