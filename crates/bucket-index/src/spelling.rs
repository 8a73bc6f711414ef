//! The one parser of lengths and rules: numbers, each with a unit.

use crate::{
    CalendarRule, CalendarUnit, Naming, Rule, Span,
    span::{DAY, MAX_NANOS, SECOND},
    working_days::weekday,
};

/// What to write instead.
type Hint = &'static str;

const EXAMPLES: Hint =
    "write a number and a unit (ns, us, ms, s, min, h, d, w, mo, q, y or B), such as 15min";
const TOO_LONG: Hint = "it is longer than any time column";
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// What a text such as `1h30min` says: an amount of a unit's smallest part.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Spelling {
    amount: i128,
    unit: Unit,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Unit {
    None,
    /// This many nanoseconds.
    Nanos(i128),
    /// This many months.
    Months(i128),
    WorkingDays,
    /// One of pandas' periods, which has a count of one.
    Pandas(CalendarRule),
}

const WEEK: Unit = Unit::Nanos(7 * DAY);

impl Spelling {
    pub(crate) fn parse(text: &str) -> Result<Self, Hint> {
        let text = text.trim();
        if let Ok(amount) = text.parse() {
            return Ok(Self { amount, unit: Unit::None });
        }
        let (sign, mut rest) = match text.strip_prefix('-') {
            Some(rest) => (-1, rest),
            None => (1, text.trim_prefix('+')),
        };
        // pandas lets a lone unit stand for one of it.
        let mut sum = Self::term(&mut rest, "1")?;
        while !rest.is_empty() {
            sum = sum.plus(Self::term(&mut rest, "")?)?;
        }
        Ok(Self { amount: sign * sum.amount, ..sum })
    }

    pub(crate) fn span(self) -> Result<Span, Hint> {
        match self.unit {
            Unit::None => Ok(Span::Integer(self.amount)),
            Unit::Nanos(_) => Ok(Span::Nanos(self.amount)),
            Unit::Months(_) => self.amount.try_into().map(Span::Months).map_err(|_| TOO_LONG),
            Unit::WorkingDays | Unit::Pandas(_) => Err("that is a rule; use d, w, mo, q or y"),
        }
    }

    pub(crate) fn rule(self) -> Result<Rule, Hint> {
        if self.amount <= 0 {
            return Err("the width must be above zero");
        }
        let count = |part: i128| u32::try_from(self.amount / part).map_err(|_| TOO_LONG);
        let is_whole = |part: i128| self.amount % part == 0;
        let calendar = |count, unit| Rule::Calendar(CalendarRule::new(count, unit));
        Ok(match self.unit {
            WEEK if is_whole(7 * DAY) => calendar(count(7 * DAY)?, CalendarUnit::Week),
            Unit::Nanos(DAY..) if is_whole(DAY) => Rule::Days(count(DAY)?),
            Unit::None | Unit::Nanos(_) => Rule::Fixed(self.span()?),
            Unit::Months(12) if is_whole(12) => calendar(count(12)?, CalendarUnit::Year),
            Unit::Months(3) if is_whole(3) => calendar(count(3)?, CalendarUnit::Quarter),
            Unit::Months(_) => calendar(count(1)?, CalendarUnit::Month),
            Unit::WorkingDays => Rule::WorkingDays(count(1)?),
            Unit::Pandas(one) => Rule::Calendar(CalendarRule { count: count(1)?, ..one }),
        })
    }

    /// Splits a number and its unit off `text`.
    fn term(text: &mut &str, default: &str) -> Result<Self, Hint> {
        let number = take_while(text, |c| c.is_ascii_digit() || c == '.');
        let unit = unit(take_while(text, |c| c.is_alphabetic() || c == '-'))?;
        let (parts, remainder) = match unit {
            Unit::Nanos(nanos) => (nanos, "it is not a whole number of nanoseconds"),
            Unit::Months(months) => (months, "it is not a whole number of months"),
            _ => (1, "the number must be whole"),
        };
        let amount = scale(if number.is_empty() { default } else { number }, parts)?;
        Ok(Self { amount: amount.ok_or(remainder)?, unit })
    }

    /// The sum keeps the shorter unit, so that `1d12h` is a fixed width and `1w2d` is days.
    fn plus(self, other: Self) -> Result<Self, Hint> {
        let unit = match (self.unit, other.unit) {
            (Unit::Nanos(a), Unit::Nanos(b)) => Unit::Nanos(a.min(b)),
            (Unit::Months(a), Unit::Months(b)) => Unit::Months(a.min(b)),
            _ => {
                return Err(
                    "months and working days vary in length, so they mix with no other unit",
                );
            }
        };
        let amount = self.amount + other.amount;
        if amount > MAX_NANOS { Err(TOO_LONG) } else { Ok(Self { amount, unit }) }
    }
}

/// Splits off the leading characters that pass `test`, and the spaces after them.
fn take_while<'a>(text: &mut &'a str, test: impl Fn(char) -> bool) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|c| !test(c)).unwrap_or(text.len()));
    *text = rest.trim_start();
    taken
}

fn unit(name: &str) -> Result<Unit, Hint> {
    // Case matters for these few: `ms` and `MS`, `m` and `M` are far apart.
    let (stem, anchor) = name.split_once('-').map_or((name, None), |(a, b)| (a, Some(b)));
    let period = |unit, naming| pandas(unit, naming, anchor).map(Unit::Pandas);
    match stem {
        "M" => Err("M is minutes in some tools and months in others; write min for minutes, \
            mo for months, or ME for months labelled with their last day"),
        "T" => Err("T means different things in different tools; write min"),
        "Q" => Err("Q is labelled with the quarter's start in some tools and its end in others; \
            write q or QE"),
        "Y" | "A" => Err("it is labelled with the year's start in some tools and its end in \
            others; write y or YE"),
        "Ms" | "mS" => Err("write ms for milliseconds, or mo for months"),
        "W" => period(CalendarUnit::Week, Naming::LastDay),
        "MS" => period(CalendarUnit::Month, Naming::Edge),
        "ME" => period(CalendarUnit::Month, Naming::LastDay),
        "QS" => period(CalendarUnit::Quarter, Naming::Edge),
        "QE" => period(CalendarUnit::Quarter, Naming::LastDay),
        "YS" => period(CalendarUnit::Year, Naming::Edge),
        "YE" => period(CalendarUnit::Year, Naming::LastDay),
        _ => plain_unit(&name.to_lowercase()),
    }
}

fn plain_unit(name: &str) -> Result<Unit, Hint> {
    let word = if name.len() > 3 { name.trim_suffix('s') } else { name };
    Ok(match word {
        "ns" | "nanosecond" => Unit::Nanos(1),
        "us" | "µs" | "μs" | "microsecond" => Unit::Nanos(1_000),
        "ms" | "millisecond" => Unit::Nanos(1_000_000),
        "s" | "sec" | "second" => Unit::Nanos(SECOND),
        "m" | "min" | "minute" => Unit::Nanos(60 * SECOND),
        "h" | "hr" | "hrs" | "hour" => Unit::Nanos(3_600 * SECOND),
        "d" | "day" => Unit::Nanos(DAY),
        "w" | "week" => WEEK,
        "mo" | "month" => Unit::Months(1),
        "q" | "quarter" => Unit::Months(3),
        "y" | "year" => Unit::Months(12),
        "b" => Unit::WorkingDays,
        _ => return Err(EXAMPLES),
    })
}

/// A period such as `W-FRI`. Its `anchor` names the end where the label does, and else the start.
fn pandas(unit: CalendarUnit, naming: Naming, anchor: Option<&str>) -> Result<CalendarRule, Hint> {
    let after = u8::from(naming == Naming::LastDay);
    let first = |name: &str| match unit {
        CalendarUnit::Week => {
            weekday(name).map(|day| (day + after) % 7).ok_or("name a weekday, as in W-FRI")
        }
        CalendarUnit::Month => Err("months take nothing after a hyphen; move them with an offset"),
        CalendarUnit::Quarter | CalendarUnit::Year => {
            let month = MONTHS.iter().position(|month| month.eq_ignore_ascii_case(name));
            month.map(|month| (month as u8 + after) % 12).ok_or("name a month, as in QE-NOV")
        }
    };
    // A bare `W` ends on Sunday, and a bare `QE` in December.
    let usual = (naming == Naming::LastDay).then_some(0);
    Ok(CalendarRule {
        first: anchor.map(first).transpose()?.or(usual),
        naming,
        ..CalendarRule::new(1, unit)
    })
}

/// Multiplies a decimal number by `unit`, if that gives a whole number.
fn scale(number: &str, unit: i128) -> Result<Option<i128>, Hint> {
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
        Some(divisor) if product % divisor == 0 => Ok(Some(product / divisor)),
        _ => Ok(None),
    }
}
