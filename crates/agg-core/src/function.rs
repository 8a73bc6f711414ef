use std::{fmt, str::FromStr};

use crate::{Error, Suggestion};

/// An aggregate function. Parses from, and displays as, its name in lower case, which for a
/// quantile is followed by its fraction: `quantile(0.99)`.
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
    /// The sum of floats as `Float64`, with Neumaier's compensation.
    Fsum,
    /// The sample variance of numbers, as `Float64`. Null for fewer than two values, and NaN if
    /// any is not finite.
    Var,
    /// The square root of [`Var`](Self::Var).
    Std,
    /// The [quantile](Self::Quantile) at one half.
    Median,
    /// The exact quantile of numbers as `Float64`, interpolated linearly. It holds every value.
    Quantile(Fraction),
    /// The distinct non-null values of any type, as `Int64`. Never null. It needs a table of keys,
    /// so the facade computes it and a [`Plan`](crate::Plan) refuses it.
    NUnique,
    /// The mean of numbers as `Float64`, weighted by the [partner](crate::Plan::with_partner)
    /// column. Null if the weights add up to zero.
    WMean,
    /// The mean of numbers as `Float64`, each weighted by how long it holds. Values carry from
    /// bucket to bucket, so the facade computes it and a [`Plan`](crate::Plan) refuses it.
    TwMean,
    /// When the [minimum](Self::Min) first occurred, by the times in the partner column.
    ArgMin,
    /// When the [maximum](Self::Max) first occurred.
    ArgMax,
}

/// A number from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fraction(u64);

impl Fraction {
    /// One half.
    pub const HALF: Self = Self(0.5_f64.to_bits());

    /// `value`, if it is from 0 to 1.
    pub fn new(value: f64) -> Option<Self> {
        (0.0..=1.0).contains(&value).then(|| Self(value.abs().to_bits()))
    }

    /// The number.
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl Function {
    /// Every function, with one quantile for all.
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
        Self::Fsum,
        Self::Var,
        Self::Std,
        Self::Median,
        Self::Quantile(Fraction::HALF),
        Self::NUnique,
        Self::WMean,
        Self::TwMean,
        Self::ArgMin,
        Self::ArgMax,
    ];

    /// The name, without any argument.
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
            Self::Fsum => "fsum",
            Self::Var => "var",
            Self::Std => "std",
            Self::Median => "median",
            Self::Quantile(_) => "quantile",
            Self::NUnique => "n_unique",
            Self::WMean => "wmean",
            Self::TwMean => "twmean",
            Self::ArgMin => "argmin",
            Self::ArgMax => "argmax",
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Quantile(fraction) => write!(f, "quantile({})", fraction.get()),
            _ => f.write_str(self.name()),
        }
    }
}

impl FromStr for Function {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        if let Some(rest) =
            name.strip_prefix("quantile").filter(|rest| !rest.starts_with(char::is_alphabetic))
        {
            let number = rest.strip_circumfix('(', ')');
            let fraction = number.and_then(|number| Fraction::new(number.trim().parse().ok()?));
            return fraction.map(Self::Quantile).ok_or_else(|| Error::Quantile(name.to_owned()));
        }
        let functions = || Self::ALL.iter().copied();
        functions().find(|function| function.name() == name).ok_or_else(|| Error::Unknown {
            what: "function",
            name: name.to_owned(),
            suggestion: Suggestion::new(name, functions().map(Self::name)),
        })
    }
}
