//! Lengths of time.

use std::{str::FromStr, time::Duration};

use crate::{Error, spelling::Spelling};

pub(crate) const SECOND: i128 = 1_000_000_000;
pub(crate) const DAY: i128 = 86_400 * SECOND;

/// No column spans more than 2^64 seconds. The margin keeps sums of spans clear of overflow.
pub(crate) const MAX_NANOS: i128 = 1 << 100;

/// A signed length along a time column.
///
/// Parses from text such as `90s`, `-1h30min`, `1.5h`, `5 minutes` or `3mo`, where a day is 24
/// hours, and from a bare integer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Span {
    /// Nanoseconds, for timestamps, dates and durations.
    Nanos(i128),
    /// A plain number, for integer columns.
    Integer(i128),
    /// Months, for the offset of a rule in months, quarters or years.
    Months(i32),
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self::Nanos(i128::from(duration.as_secs()) * SECOND + i128::from(duration.subsec_nanos()))
    }
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = |hint: &str| Error::parse("length of time", text, hint);
        Spelling::parse(text).and_then(Spelling::span).map_err(invalid)
    }
}

/// Divides by a positive `divisor` and rounds down. Dividing in 128 bits is a library call, which
/// nearly all times can do without.
#[inline]
pub(crate) fn floor_div(number: i128, divisor: i128) -> i128 {
    match (i64::try_from(number), i64::try_from(divisor)) {
        (Ok(number), Ok(divisor)) => number.div_euclid(divisor).into(),
        _ => number.div_euclid(divisor),
    }
}
