//! The wall times of a calendar's edges, each computed from its number.
//!
//! Days count from 1970-01-01, and months from January 1970. Any that a column can reach, with any
//! rule added, fits 64 bits.

use super::edges::Lattice;
use crate::{span::floor_div, working_days::WorkingDays};

/// The days and the months in 400 years.
const CYCLE_DAYS: i64 = 146_097;
const CYCLE_MONTHS: i64 = 4_800;

#[derive(Debug, Clone)]
pub(super) enum Dates {
    /// Days or weeks.
    Even(Lattice),
    /// Every `step`th month from `first`, on the day `day` (from 0) or the month's last.
    Months { days: Lattice, first: i64, step: i64, day: i64 },
    /// Every `step`th working day from the one numbered `first`.
    Working { days: Lattice, first: i64, step: i64, working: WorkingDays },
}

impl Dates {
    /// The number of the last date at or before `wall`.
    pub(super) fn number(&self, wall: i128) -> i128 {
        match self {
            Self::Even(lattice) => lattice.number(wall),
            Self::Months { days, first, step, day } => {
                let own = days.number(wall) as i64;
                let month = month_of(own);
                let month = month - i64::from(own < day_in(month, *day));
                (month - first).div_euclid(*step).into()
            }
            Self::Working { days, first, step, working } => {
                (working.number(days.number(wall) as i64 + 1) - 1 - first).div_euclid(*step).into()
            }
        }
    }

    pub(super) fn wall(&self, number: i128) -> i128 {
        let mut found = 0;
        self.list(number, |wall| (found = wall, false).1);
        found
    }

    /// Hands `take` the dates from `number` on, until it returns false.
    #[inline(always)]
    pub(super) fn list(&self, number: i128, mut take: impl FnMut(i128) -> bool) {
        let from = |first: i64, step: i64| first + number as i64 * step;
        let at = |days: &Lattice, day: i64| {
            days.origin + i128::from(day) * i128::from(days.width as i64)
        };
        match self {
            Self::Even(lattice) => {
                let mut wall = lattice.at(number);
                while take(wall) {
                    wall += lattice.width;
                }
            }
            Self::Months { days, first, step, day } => {
                let mut month = from(*first, *step);
                while take(at(days, day_in(month, *day))) {
                    month += step;
                }
            }
            Self::Working { days, first, step, working } => {
                for day in working.days(from(*first, *step), *step) {
                    if !take(at(days, day)) {
                        break;
                    }
                }
            }
        }
    }

    pub(super) fn least_width(&self) -> i128 {
        match self {
            Self::Even(lattice) => lattice.width,
            Self::Months { days, step, .. } => 30 * days.width * i128::from(*step),
            Self::Working { days, step, .. } => days.width * i128::from(*step),
        }
    }

    /// The wall times that are `ticks` later.
    pub(super) fn moved(mut self, ticks: i128) -> Self {
        let (Self::Even(days) | Self::Months { days, .. } | Self::Working { days, .. }) = &mut self;
        days.origin += ticks;
        self
    }

    /// The dates that are `count` of their own unit later: months, or working days.
    pub(super) fn later(mut self, count: i64) -> Self {
        if let Self::Months { first, .. } | Self::Working { first, .. } = &mut self {
            *first += count;
        }
        self
    }
}

/// The same time of day and day of the month as `wall`, `months` later. A `day` is so many ticks.
pub(super) fn add_months(wall: i128, months: i64, day: i128) -> i128 {
    let own = floor_div(wall, day) as i64;
    let month = month_of(own);
    wall + i128::from(day_in(month + months, own - first_day(month)) - own) * day
}

/// The `day`th day of `month`, from 0, or its last.
#[inline(always)]
fn day_in(month: i64, day: i64) -> i64 {
    let own = first_day(month) + day;
    if day < 28 { own } else { own.min(first_day(month + 1) - 1) }
}

#[inline(always)]
pub(super) fn first_day(month: i64) -> i64 {
    // Years that start in March have their leap day last, and 153 days in every five months.
    const JANUARY_1970: (i64, i64) = (1969 * 12 + 10, 719_468);
    let since = month + JANUARY_1970.0;
    let (cycles, within) = (since.div_euclid(CYCLE_MONTHS), since.rem_euclid(CYCLE_MONTHS) as u32);
    let (year, month) = (within / 12, within % 12);
    let days = 365 * year + year / 4 - year / 100 + (153 * month + 2) / 5;
    cycles * CYCLE_DAYS + i64::from(days) - JANUARY_1970.1
}

pub(super) fn month_of(day: i64) -> i64 {
    // Months stray from their average by a few days at most.
    let (cycles, within) = (day.div_euclid(CYCLE_DAYS), day.rem_euclid(CYCLE_DAYS));
    let near = cycles * CYCLE_MONTHS + (within + 15) * CYCLE_MONTHS / CYCLE_DAYS;
    near - i64::from(day < first_day(near))
}
