//! Which days are working days, and their numbers.

use std::{fmt, str::FromStr, sync::Arc};

use crate::{Error, search::gallop_forwards};

const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The day of the first Monday, counted from 1970-01-01.
pub(crate) const FIRST_MONDAY: i64 = 4;

/// The weekdays that are worked: at least one, and by default Monday to Friday.
///
/// Parses from seven digits that start with Monday (`1111100`), or from names and ranges of them
/// (`Mon Tue Wed`, `Sun-Thu`).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Weekmask([bool; 7]);

impl Weekmask {
    /// The mask of these `days`, from Monday, if any is worked.
    pub fn new(days: [bool; 7]) -> Option<Self> {
        days.contains(&true).then_some(Self(days))
    }
}

impl Default for Weekmask {
    fn default() -> Self {
        Self([true, true, true, true, true, false, false])
    }
}

impl fmt::Display for Weekmask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|&is_worked| write!(f, "{}", u8::from(is_worked)))
    }
}

impl FromStr for Weekmask {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        const HINT: &str =
            "name at least one working day, as in Mon-Fri, \"Sun Mon Tue\" or 1111100";
        let digits = <[u8; 7]>::try_from(text.trim().as_bytes()).ok();
        let digits = digits.filter(|digits| digits.iter().all(|digit| b"01".contains(digit)));
        let days = digits.map(|digits| digits.map(|digit| digit == b'1')).or_else(|| named(text));
        days.and_then(Self::new).ok_or_else(|| Error::parse("week mask", text, HINT))
    }
}

fn named(text: &str) -> Option<[bool; 7]> {
    let mut days = [false; 7];
    for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        let (first, last) = (weekday(first)?, weekday(last)?);
        (0..=(last + 7 - first) % 7).for_each(|nth| days[usize::from((first + nth) % 7)] = true);
    }
    Some(days)
}

/// The number of the weekday that `name` is the start of. Monday is 0.
pub(crate) fn weekday(name: &str) -> Option<u8> {
    let name = name.to_lowercase();
    WEEKDAYS.iter().position(|day| name.len() >= 3 && day.starts_with(&name)).map(|day| day as u8)
}

/// Numbers the working days, without walking over them.
///
/// A *weekday number* counts the days that the mask allows. A working day's number is that, less
/// the holidays before it.
#[derive(Debug, Clone)]
pub(crate) struct WorkingDays {
    /// The weekdays that are worked, and how many of them come before each weekday.
    worked: [u8; 7],
    before: [u8; 7],
    per_week: i64,
    /// Each holiday's weekday number, and the number of the working day after it.
    holidays: Arc<[(i64, i64)]>,
}

impl WorkingDays {
    pub(crate) fn new(Weekmask(mask): Weekmask, mut holidays: Vec<i64>) -> Self {
        let (mut worked, mut before, mut count) = ([0; 7], [0; 7], 0);
        for day in 0..7 {
            (worked[usize::from(count)], before[usize::from(day)]) = (day, count);
            count += u8::from(mask[usize::from(day)]);
        }
        let per_week = count.into();
        let weekdays = Self { worked, before, per_week, holidays: Arc::default() };
        holidays.retain(|day| mask[(day - FIRST_MONDAY).rem_euclid(7) as usize]);
        holidays.sort_unstable();
        holidays.dedup();
        let numbers = holidays.iter().map(|&day| weekdays.number(day));
        Self { holidays: numbers.zip(0..).map(|(own, nth)| (own, own - nth)).collect(), ..weekdays }
    }

    /// The number of the first working day from `day` on.
    pub(crate) fn number(&self, day: i64) -> i64 {
        let since = day - FIRST_MONDAY;
        let within = self.before[since.rem_euclid(7) as usize];
        let own = since.div_euclid(7) * self.per_week + i64::from(within);
        own - self.holidays.partition_point(|&(holiday, _)| holiday < own) as i64
    }

    /// Fills `days` with the working day that has the number `first`, and then every `step`th.
    pub(crate) fn list(&self, first: i64, step: i64, days: &mut [i64]) {
        let split =
            |number: i64| (7 * number.div_euclid(self.per_week), number.rem_euclid(self.per_week));
        let (mut number, mut holidays, stride) = (first, 0, split(step));
        let (mut monday, mut nth, mut until) = (0, 0, i64::MIN);
        for day in days {
            if until <= number {
                holidays +=
                    gallop_forwards(&self.holidays[holidays..], |&(_, after)| after <= number);
                (monday, nth) = split(number + holidays as i64);
                until = self.holidays.get(holidays).map_or(i64::MAX, |&(_, after)| after);
            }
            *day = FIRST_MONDAY + monday + i64::from(self.worked[nth as usize]);
            (number, monday, nth) = (number + step, monday + stride.0, nth + stride.1);
            if nth >= self.per_week {
                (monday, nth) = (monday + 7, nth - self.per_week);
            }
        }
    }
}
