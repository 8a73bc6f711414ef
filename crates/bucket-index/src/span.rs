//! Lengths of time, and the one parser of their spellings.

use std::{str::FromStr, time::Duration};

use crate::Error;

pub(crate) const SECOND: i128 = 1_000_000_000;
pub(crate) const DAY: i128 = 86_400 * SECOND;

/// No column spans more than 2^64 seconds. The margin keeps sums of spans clear of overflow.
pub(crate) const MAX_NANOS: i128 = 1 << 100;

/// A signed length along a time column.
///
/// Parses from text such as `90s`, `-1h30min`, `1.5h` or `5 minutes`, where a day is 24 hours,
/// and from a bare integer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Span {
    /// Nanoseconds, for timestamps, dates and durations.
    Nanos(i128),
    /// A plain number, for integer columns.
    Integer(i128),
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self::Nanos(i128::from(duration.as_secs()) * SECOND + i128::from(duration.subsec_nanos()))
    }
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match Spelling::parse(text) {
            Ok(Spelling::Span(span)) => Ok(span),
            Ok(Spelling::Days(days)) => Ok(Self::Nanos(days * DAY)),
            Ok(Spelling::Calendar) => {
                Err(Error::parse("length of time", text, "use days or shorter units"))
            }
            Err(hint) => Err(Error::parse("length of time", text, hint)),
        }
    }
}

/// What a text such as `1h30min` says.
pub(crate) enum Spelling {
    Span(Span),
    /// A whole number of days, spelt as days.
    Days(i128),
    /// Weeks, months, quarters, years or working days.
    Calendar,
}

impl Spelling {
    /// Fails with a hint at what to write instead.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Ok(number) = text.parse() {
            return Ok(Self::Span(Span::Integer(number)));
        }
        let (sign, mut rest) = match text.strip_prefix('-') {
            Some(rest) => (-1, rest),
            None => (1, text.strip_prefix('+').unwrap_or(text)),
        };
        let (mut nanos, mut only_days, mut is_first) = (0, true, true);
        while is_first || !rest.is_empty() {
            let number = take_while(&mut rest, |c| c.is_ascii_digit() || c == '.');
            let name = take_while(&mut rest, |c| c.is_alphabetic() || c == '-');
            let Some(unit) = unit_nanos(name)? else { return Ok(Self::Calendar) };
            // pandas lets a lone unit stand for one of it.
            let number = if number.is_empty() && is_first { "1" } else { number };
            nanos += scale(number, unit)?;
            if nanos > MAX_NANOS {
                return Err(TOO_LONG.into());
            }
            only_days &= unit == DAY;
            is_first = false;
        }
        Ok(if only_days && nanos % DAY == 0 {
            Self::Days(sign * nanos / DAY)
        } else {
            Self::Span(Span::Nanos(sign * nanos))
        })
    }
}

const EXAMPLES: &str = "write a number and a unit (ns, us, ms, s, min, h or d), such as 15min";
const AMBIGUOUS_M: &str = "M is minutes in some tools and months in others; write min for minutes. \
    Months are not supported, but their edges can be listed";
const TOO_LONG: &str = "it is longer than any time column";

/// Splits off the leading characters that pass `test`, and the spaces after them.
fn take_while<'a>(text: &mut &'a str, test: impl Fn(char) -> bool) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|c| !test(c)).unwrap_or(text.len()));
    *text = rest.trim_start();
    taken
}

/// The length of a unit, or `None` for a calendar period that has no fixed one.
fn unit_nanos(name: &str) -> Result<Option<i128>, String> {
    // Case matters for these few: `ms` and `MS`, `m` and `M` are far apart.
    match name.split('-').next().unwrap_or(name) {
        "M" => return Err(AMBIGUOUS_M.into()),
        "T" => return Err("T means different things in different tools; write min".into()),
        "B" | "W" | "MS" | "ME" | "QS" | "QE" | "YS" | "YE" => return Ok(None),
        "Ms" | "mS" => return Err("write ms for milliseconds".into()),
        _ => {}
    }
    let name = name.to_lowercase();
    let word = if name.len() > 3 { name.strip_suffix('s').unwrap_or(&name) } else { &name };
    Ok(Some(match word {
        "ns" | "nanosecond" => 1,
        "us" | "µs" | "μs" | "microsecond" => 1_000,
        "ms" | "millisecond" => 1_000_000,
        "s" | "sec" | "second" => SECOND,
        "m" | "min" | "minute" => 60 * SECOND,
        "h" | "hr" | "hrs" | "hour" => 3_600 * SECOND,
        "d" | "day" => DAY,
        "w" | "week" | "mo" | "month" | "q" | "quarter" | "y" | "year" => return Ok(None),
        _ => return Err(EXAMPLES.into()),
    }))
}

/// Multiplies a decimal number by `unit`, exactly.
fn scale(number: &str, unit: i128) -> Result<i128, &'static str> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = [whole, fraction].concat();
    if digits.is_empty() || fraction.contains('.') {
        return Err(EXAMPLES);
    }
    let product = digits.parse::<i128>().ok().and_then(|digits| digits.checked_mul(unit));
    let product = product.ok_or(TOO_LONG)?;
    let divisor = u32::try_from(fraction.len()).ok().and_then(|places| 10_i128.checked_pow(places));
    match divisor {
        Some(divisor) if product / divisor > MAX_NANOS => Err(TOO_LONG),
        Some(divisor) if product % divisor == 0 => Ok(product / divisor),
        _ => Err("it is not a whole number of nanoseconds"),
    }
}
