use std::{fmt, str::FromStr};

use crate::{Error, Suggestion};

/// An aggregate function. Parses from, and displays as, its name in lower case.
///
/// All skip nulls, and follow the request's [`Options`](crate::Options).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Function {
    /// The non-null values of any type, as `Int64`. Never null.
    Count,
    /// The rows, null or not, as `Int64`. Never null.
    Size,
    /// The sum: `Int64` for signed integers and booleans, `UInt64` for unsigned ones, `Float64`
    /// for floats, the widest precision for decimals, and a duration for durations. Only floats
    /// round.
    Sum,
    /// The mean of numbers as `Float64`, or of times as their own type, rounded down. Integers,
    /// decimals and times are summed exactly first.
    Mean,
    /// The least value of an ordered type. Strings compare by bytes, and -0.0 is below 0.0.
    Min,
    /// The greatest value of an ordered type.
    Max,
    /// The first non-null value, of any type.
    First,
    /// The last non-null value, of any type.
    Last,
    /// The first, greatest, least and last of numbers: `open`, `high`, `low` and `close`.
    Ohlc,
}

impl Function {
    /// Every function.
    pub const ALL: &[Self] = &[
        Self::Count,
        Self::Size,
        Self::Sum,
        Self::Mean,
        Self::Min,
        Self::Max,
        Self::First,
        Self::Last,
        Self::Ohlc,
    ];

    /// The name that it parses from.
    pub fn name(self) -> &'static str {
        match self {
            Self::Count => "count",
            Self::Size => "size",
            Self::Sum => "sum",
            Self::Mean => "mean",
            Self::Min => "min",
            Self::Max => "max",
            Self::First => "first",
            Self::Last => "last",
            Self::Ohlc => "ohlc",
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Function {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let functions = || Self::ALL.iter().copied();
        functions().find(|function| function.name() == name).ok_or_else(|| Error::Unknown {
            what: "function",
            name: name.to_owned(),
            suggestion: Suggestion::new(name, functions().map(Self::name)),
        })
    }
}
