//! The wall times of a calendar's edges, each computed from its number.
//!
//! Days count from 1970-01-01, and months from January 1970. Any that a column can reach, with any
//! rule added, fits 64 bits.

use super::edges::Lattice;
use crate::{span::floor_div, working_days::WorkingDays};

/// The days and the months in 400 years.
const CYCLE_DAYS: i64 = 146_097;
const CYCLE_MONTHS: i64 = 4_800;

/// Some of the points of a lattice.
#[derive(Debug, Clone)]
pub(super) struct Dates {
    /// Unless all are edges, its points are the days.
    pub(super) lattice: Lattice,
    pub(super) choice: Choice,
}

#[derive(Debug, Clone)]
pub(super) enum Choice {
    /// For days and weeks.
    All,
    /// Every `step`th month from `first`, on the day `day` (from 0) or the month's last.
    Months { first: i64, step: i64, day: i64 },
    /// Every `step`th working day from the one numbered `first`.
    Working { first: i64, step: i64, working: WorkingDays },
}

impl Dates {
    pub(super) fn all(lattice: Lattice) -> Self {
        Self { lattice, choice: Choice::All }
    }

    /// Its lattice, if it has all points of that.
    pub(super) fn as_even(&self) -> Option<Lattice> {
        matches!(self.choice, Choice::All).then_some(self.lattice)
    }

    /// The number of the last date at or before `wall`.
    pub(super) fn number(&self, wall: i128) -> i128 {
        let point = self.lattice.number(wall);
        match &self.choice {
            Choice::All => point,
            Choice::Months { first, step, day } => {
                let month = month_of(point as i64);
                let month = month - i64::from((point as i64) < day_in(month, *day));
                (month - first).div_euclid(*step).into()
            }
            Choice::Working { first, step, working } => {
                (working.number(point as i64 + 1) - 1 - first).div_euclid(*step).into()
            }
        }
    }

    pub(super) fn wall(&self, number: i128) -> i128 {
        let mut day = [0];
        self.list_points(number as i64, &mut day);
        self.lattice.at(if let Choice::All = self.choice { number } else { day[0].into() })
    }

    /// Fills `walls` with the dates from `number` on, each moved `back`. They must fit.
    pub(super) fn list(&self, number: i128, back: i128, walls: &mut [i64]) {
        self.list_points(number as i64, walls);
        let (origin, width) = ((self.lattice.origin - back) as i64, self.lattice.width as i64);
        walls.iter_mut().for_each(|own| *own = origin.wrapping_add(own.wrapping_mul(width)));
    }

    /// At most the mean distance of many dates.
    pub(super) fn usual_width(&self) -> i128 {
        let points = match self.choice {
            Choice::All => 1,
            Choice::Months { step, .. } => 30 * step,
            Choice::Working { step, .. } => step,
        };
        self.lattice.width * i128::from(points)
    }

    /// The wall times that are `ticks` later.
    pub(super) fn moved(mut self, ticks: i128) -> Self {
        self.lattice.origin += ticks;
        self
    }

    /// The dates that are `count` of their own unit later: months, or working days.
    pub(super) fn later(mut self, count: i64) -> Self {
        if let Choice::Months { first, .. } | Choice::Working { first, .. } = &mut self.choice {
            *first += count;
        }
        self
    }

    #[inline(always)]
    fn list_points(&self, number: i64, points: &mut [i64]) {
        match &self.choice {
            Choice::All => {
                points.iter_mut().zip(0..).for_each(|(own, nth)| *own = number.wrapping_add(nth))
            }
            Choice::Months { first, step, day } => {
                list_months(first + number * step, *step, *day, points)
            }
            Choice::Working { first, step, working } => {
                working.list(first + number * step, *step, points)
            }
        }
    }
}

/// The same time of day and day of the month as `wall`, `months` later. A `day` is so many ticks.
pub(super) fn add_months(wall: i128, months: i64, day: i128) -> i128 {
    let own = floor_div(wall, day) as i64;
    let month = month_of(own);
    wall + i128::from(day_in(month + months, own - first_day(month)) - own) * day
}

/// The first day of each month of a cycle, and of the next cycle.
static FIRST_DAYS: [i32; CYCLE_MONTHS as usize + 1] = {
    let (mut days, mut month) = ([0; _], 0);
    while month < CYCLE_MONTHS as usize {
        let year = 1970 + month / 12;
        let leap_day = (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)) as i32;
        days[month + 1] =
            days[month] + [31, 28 + leap_day, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month % 12];
        month += 1;
    }
    days
};

/// Fills `days` with the `day`th day, from 0, or else the last, of every `step`th month from `first`.
#[inline(always)]
fn list_months(first: i64, step: i64, day: i64, days: &mut [i64]) {
    let (mut base, mut month) = (0, first);
    for own in days {
        if !(0..CYCLE_MONTHS).contains(&month) {
            (base, month) = (
                base + month.div_euclid(CYCLE_MONTHS) * CYCLE_DAYS,
                month.rem_euclid(CYCLE_MONTHS),
            );
        }
        let [start, end] = [0, 1].map(|next| i64::from(FIRST_DAYS[month as usize + next]));
        (*own, month) = (base + (start + day).min(end - 1), month + step);
    }
}

fn day_in(month: i64, day: i64) -> i64 {
    let mut found = [0];
    list_months(month, 1, day, &mut found);
    found[0]
}

pub(super) fn first_day(month: i64) -> i64 {
    day_in(month, 0)
}

pub(super) fn month_of(day: i64) -> i64 {
    // Months stray from their average by a few days at most.
    let (cycles, within) = (day.div_euclid(CYCLE_DAYS), day.rem_euclid(CYCLE_DAYS));
    let near = cycles * CYCLE_MONTHS + (within + 15) * CYCLE_MONTHS / CYCLE_DAYS;
    near - i64::from(day < first_day(near))
}
