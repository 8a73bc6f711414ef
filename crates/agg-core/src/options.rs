use std::str::FromStr;

use crate::{Error, Suggestion};

/// The rules that all aggregates of a request follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Options {
    /// A result made of fewer values than this is null. At 0, a sum of nothing is 0. Counts and
    /// sizes are never null. The default is 1.
    pub min_count: usize,
    /// What NaN means.
    pub nan: Nan,
    /// What happens to a sum that its type cannot hold.
    pub overflow: Overflow,
}

impl Default for Options {
    fn default() -> Self {
        Self { min_count: 1, nan: Nan::default(), overflow: Overflow::default() }
    }
}

/// What NaN means. Parses from `propagate` and `skip`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Nan {
    /// NaN is a value: it is counted, and makes the sum, mean, minimum and maximum NaN.
    #[default]
    Propagate,
    /// NaN is null, for every function.
    Skip,
}

impl FromStr for Nan {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "propagate" => Ok(Self::Propagate),
            "skip" => Ok(Self::Skip),
            _ => Err(Error::Unknown {
                what: "NaN rule",
                name: name.to_owned(),
                suggestion: Suggestion::new(name, ["propagate", "skip"]),
            }),
        }
    }
}

/// What happens to a finished sum that its type cannot hold. Sums in progress never overflow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Overflow {
    /// [`Error::Overflow`].
    #[default]
    Fail,
    /// Integer and duration sums keep their low 64 bits. Decimal sums still fail.
    Wrap,
}
