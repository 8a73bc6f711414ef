//! Calendars and clock changes by brute force, in seconds.
//!
//! The grid's wall times are listed with jiff's dates. The edges are then found by walking the UTC
//! line and reading the local clock: no wall time is ever converted to an instant.

use std::ops::Range;

use jiff::{
    SignedDuration, Timestamp, ToSpan,
    civil::{Date, DateTime},
    tz::{TimeZone, TimeZoneDatabase},
};
use rand::{RngExt, rngs::SmallRng};

use crate::{grid::Sides, pick};

const DAY: i64 = 86_400;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// A random grid as a user would write it, some times, and the windows that it has around them.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "the fields are the options of the same names")]
pub struct Scenario {
    pub zone: String,
    pub every: String,
    pub period: Option<String>,
    pub origin: String,
    pub offset: Option<String>,
    pub clock: &'static str,
    pub weekmask: Option<String>,
    pub holidays: Vec<String>,
    /// As they are spelt.
    pub sides: Sides,
    /// Sorted.
    pub times: Vec<i64>,
    /// In order, with some to spare at both ends. Without a period they are the buckets.
    pub windows: Vec<Window>,
}

/// One window of a [`Scenario`].
#[derive(Debug, Clone, PartialEq)]
pub struct Window {
    /// Its edges.
    pub edges: Range<i64>,
    /// Whether the right one belongs to it.
    pub closed_right: bool,
    /// Its label.
    pub label: i64,
}

impl Window {
    /// Whether it holds `time`, of which a second has `unit` ticks.
    pub fn holds(&self, time: i64, unit: i64) -> bool {
        let [start, end] =
            [self.edges.start, self.edges.end].map(|edge| i128::from(edge) * i128::from(unit));
        (start..end).contains(&(i128::from(time) - i128::from(self.closed_right)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Step {
    Seconds(i64),
    Days(i64),
    Months(i64),
    WorkingDays(i64),
}

/// Each spelling with its step, the weekday or month (from 1) that it must start with and their
/// cycle, and whether it is labelled with its last day.
type Spelling = (&'static str, Step, Option<(i8, i8)>, bool);

const RULES: &[Spelling] = &[
    ("1s", Step::Seconds(1), None, false),
    ("7min", Step::Seconds(420), None, false),
    ("15 minutes", Step::Seconds(900), None, false),
    ("1h", Step::Seconds(3600), None, false),
    ("2H", Step::Seconds(7200), None, false),
    ("7h", Step::Seconds(7 * 3600), None, false),
    ("24h", Step::Seconds(DAY), None, false),
    ("1d12h", Step::Seconds(36 * 3600), None, false),
    ("1d", Step::Days(1), None, false),
    ("D", Step::Days(1), None, false),
    ("3d", Step::Days(3), None, false),
    ("1w", Step::Days(7), None, false),
    ("W", Step::Days(7), Some((1, 7)), true),
    ("W-FRI", Step::Days(7), Some((6, 7)), true),
    ("2W-SUN", Step::Days(14), Some((1, 7)), true),
    ("1mo", Step::Months(1), None, false),
    ("5MS", Step::Months(5), None, false),
    ("ME", Step::Months(1), Some((1, 1)), true),
    ("1q", Step::Months(3), None, false),
    ("QS-FEB", Step::Months(3), Some((2, 3)), false),
    ("QE-NOV", Step::Months(3), Some((12, 3)), true),
    ("1y", Step::Months(12), None, false),
    ("YE-JUN", Step::Months(12), Some((7, 12)), true),
    ("B", Step::WorkingDays(1), None, false),
    ("B", Step::WorkingDays(1), None, false),
    ("3B", Step::WorkingDays(3), None, false),
];

/// The name of every zone in the database.
pub fn zones() -> Vec<String> {
    TimeZoneDatabase::bundled().available().map(|name| name.to_string()).collect()
}

/// The seconds at which the clocks of `zone` change, from `second` on.
pub fn transitions(zone: &str, second: i64, most: usize) -> Vec<i64> {
    let zone = TimeZoneDatabase::bundled().get(zone).unwrap();
    zone.following(Timestamp::constant(second, 0))
        .take(most)
        .map(|own| own.timestamp().as_second())
        .collect()
}

impl Step {
    fn seconds(self) -> i64 {
        match self {
            Self::Seconds(seconds) => seconds,
            Self::Days(days) => days * DAY,
            Self::Months(months) => months * 31 * DAY,
            Self::WorkingDays(days) => days * 3 * DAY,
        }
    }

    fn text(self) -> String {
        match self {
            Self::Seconds(seconds) => format!("{seconds}s"),
            Self::Days(days) => format!("{days}d"),
            Self::Months(months) => format!("{months}mo"),
            Self::WorkingDays(days) => format!("{days}B"),
        }
    }

    fn random_period(self, rng: &mut SmallRng, is_last_day: bool) -> Self {
        let hours = Self::Seconds(if is_last_day {
            DAY
        } else {
            pick(rng, &[900, 23_400, DAY, 30 * 3600])
        });
        match self {
            Self::Seconds(width @ ..3600) if width > 1 && rng.random_ratio(1, 4) => Self::Days(1),
            Self::Seconds(width @ 3600..) if rng.random_ratio(1, 3) => Self::Days(1 + width / DAY),
            Self::Seconds(width) => {
                Self::Seconds((width * pick(rng, &[1, 2, 4, 5, 14]) / 2).max(1))
            }
            Self::Days(days) => {
                pick(rng, &[hours, Self::Days(3 * days), Self::Days(10), Self::Months(1)])
            }
            Self::Months(months) => {
                pick(rng, &[hours, Self::Days(45), Self::Months(2 * months), Self::Months(4)])
            }
            Self::WorkingDays(_) => pick(
                rng,
                &[
                    hours,
                    hours,
                    Self::Days(7),
                    Self::WorkingDays(6),
                    Self::WorkingDays(2),
                    Self::Months(1),
                ],
            ),
        }
    }
}

/// What the wall times of a grid follow from.
struct Calendar {
    step: Step,
    origin: i64,
    /// In months, and in seconds.
    offset: (i64, i64),
    mask: [bool; 7],
    holidays: Vec<Date>,
}

impl Calendar {
    /// Every wall time in `range`, each with the one that is `later` months or working days on.
    fn walls(&self, range: Range<i64>, later: i64) -> Vec<(i64, i64)> {
        let (origin, (months, offset)) = (civil(self.origin), self.offset);
        let pairs: Vec<_> = match self.step {
            Step::Seconds(_) | Step::Days(_) => {
                let width = self.step.seconds();
                let first = (range.start - self.origin - offset) / width - 1;
                (first..)
                    .map(|k| self.origin + k * width)
                    .take_while(|wall| wall + offset < range.end)
                    .map(|wall| (wall, wall))
                    .collect()
            }
            Step::Months(step) => {
                let since = |wall: i64| {
                    i64::from(civil(wall - offset).year() - origin.year()) * 12 - months
                };
                let at = |own: i64| seconds(origin + (own + months).months());
                let numbers =
                    (since(range.start) - 12) / step - 1..(since(range.end) + 12) / step + 1;
                numbers.map(|k| (at(k * step), at(k * step + later))).collect()
            }
            Step::WorkingDays(step) => {
                let is_worked = |day: &Date| {
                    self.mask[day.weekday().to_monday_zero_offset() as usize]
                        && !self.holidays.contains(day)
                };
                let first = civil((range.start - offset).min(self.origin)).date();
                let last = civil((range.end - offset + 90 * DAY).max(self.origin)).date();
                let days = first.series(1.day()).take_while(|&day| day < last);
                let days: Vec<_> = days.filter(is_worked).collect();
                let phase = days.partition_point(|&day| day < origin.date()) % step as usize;
                let at = |day: &Date| seconds(day.to_datetime(origin.time()));
                days.iter()
                    .zip(&days[later as usize..])
                    .skip(phase)
                    .step_by(step as usize)
                    .map(|(a, b)| (at(a), at(b)))
                    .collect()
            }
        };
        pairs
            .into_iter()
            .map(|(a, b)| (a + offset, b + offset))
            .filter(|(wall, _)| range.contains(wall))
            .collect()
    }
}

impl Scenario {
    /// One with `rows` times around `center`, all `within` a range, and a period if it `has_period`.
    pub fn random(
        rng: &mut SmallRng,
        zone: &str,
        center: i64,
        within: Range<i64>,
        rows: usize,
        has_period: bool,
    ) -> Self {
        let clock = Clock(TimeZoneDatabase::bundled().get(zone).unwrap());
        let (every, step, named, is_last_day) = pick(rng, RULES);
        let period = has_period.then(|| step.random_period(rng, is_last_day));
        let is_elapsed = rng.random_ratio(1, 4) && !is_last_day;
        let reach =
            step.seconds() * if step.seconds() > 40 * DAY { 2 } else { pick(rng, &[3, 3, 25]) };
        let mut times: Vec<_> = (0..rows.max(1))
            .map(|_| {
                let (reach, grain) = (
                    pick(rng, &[reach, reach, reach.min(DAY)]),
                    pick(rng, &[1, 900, 3600, DAY]).min(reach),
                );
                let time = center + rng.random_range(-reach..=reach);
                (time - clock.read(time).rem_euclid(grain) + pick(rng, &[0, 0, -1, 1]))
                    .clamp(within.start, within.end - 1)
            })
            .collect();
        times.sort_unstable();

        let (origin_text, origin, instant) = random_origin(rng, &clock, &times, every, center);
        let origin = named.map_or(origin, |named| back_to(origin, named));
        let months = if matches!(step, Step::Months(_)) && rng.random_ratio(1, 5) {
            pick(rng, &[-1, 4])
        } else {
            0
        };
        let offset = if months == 0 {
            pick(rng, &[0, 0, 0, 1800, 9000, 34_200, -6 * 3600, 3 * DAY + 1])
        } else {
            0
        };
        let is_working = matches!(step, Step::WorkingDays(_));
        let mask = pick(rng, &["1111100", "1111100", "1111001", "1111111", "0010100"]);
        let holidays = (0..pick(rng, &[0, 2, 12]))
            .map(|_| civil(center + rng.random_range(-15..15) * DAY).date());
        let calendar = Calendar {
            step,
            origin,
            offset: (months, offset),
            mask: std::array::from_fn(|day| mask.as_bytes()[day] == b'1'),
            holidays: holidays.filter(|_| is_working).collect(),
        };
        let sides = Sides {
            closed_right: is_last_day || rng.random(),
            label_right: is_last_day || rng.random(),
        };

        let spare = 3 * (step.seconds() + period.map_or(0, Step::seconds))
            + if is_working { 40 * DAY } else { 0 };
        let range = times[0].min(center) - spare - reach
            ..times[times.len() - 1].max(center) + 2 * spare + reach;
        let bounds = match step {
            Step::Seconds(width) if is_elapsed => {
                let origin = instant.unwrap_or_else(|| clock.first_reached(&[origin])[0]) + offset;
                let starts = ((range.start - origin) / width..(range.end - origin) / width)
                    .map(|k| origin + k * width);
                starts.map(|start| (start, start + period.unwrap_or(step).seconds(), 0)).collect()
            }
            Step::Seconds(width) if width % DAY != 0 => {
                clock.short_windows(&calendar, range, period.unwrap_or(step))
            }
            _ => clock.calendar_windows(&calendar, range, period.unwrap_or(step), is_elapsed),
        };
        let window = |(start, end, last_day)| Window {
            edges: start..end,
            closed_right: sides.closed_right && !is_last_day,
            label: if is_last_day {
                last_day
            } else if sides.label_right {
                end
            } else {
                start
            },
        };
        Self {
            zone: zone.to_owned(),
            every: every.to_owned(),
            period: period.map(Step::text),
            origin: origin_text,
            offset: [(months, "mo"), (offset, "s")]
                .iter()
                .find(|own| own.0 != 0)
                .map(|(amount, unit)| format!("{amount}{unit}")),
            clock: if is_elapsed { "elapsed" } else { "wall" },
            weekmask: is_working.then(|| mask.to_owned()),
            holidays: calendar.holidays.iter().map(Date::to_string).collect(),
            sides,
            times,
            windows: bounds.into_iter().map(window).collect(),
        }
    }
}

/// An origin's text and wall time, and its instant if it is given as one.
fn random_origin(
    rng: &mut SmallRng,
    clock: &Clock,
    times: &[i64],
    every: &str,
    center: i64,
) -> (String, i64, Option<i64>) {
    let (first, last) = (times[0], times[times.len() - 1]);
    let given = center + rng.random_range(-400..400) * DAY + pick(rng, &[0, 0, 4000]);
    let month_end = seconds(civil(given).last_of_month());
    match rng.random_range(0..11) {
        0 => ("start".into(), clock.read(first), Some(first)),
        1 => ("end".into(), clock.read(last), Some(last)),
        2 => ("start_day".into(), clock.read(first).div_euclid(DAY) * DAY, None),
        3 => ("end_day".into(), (clock.read(last) + DAY - 1).div_euclid(DAY) * DAY, None),
        4 => (Timestamp::constant(given, 0).to_string(), clock.read(given), Some(given)),
        5 => (civil(month_end).to_string(), month_end, None),
        // Working days are counted from the origin one by one.
        own if own == 6 || (every.ends_with('B') && center.abs() > 1 << 32) => {
            (civil(given).to_string(), given, None)
        }
        _ => ("epoch".into(), if every.to_lowercase().contains('w') { 4 * DAY } else { 0 }, None),
    }
}

/// The last start of a week or a month at or before `wall` that is the `first` in its `cycle`.
fn back_to(wall: i64, (first, cycle): (i8, i8)) -> i64 {
    let is_start = |time: &DateTime| match cycle {
        7 => time.weekday().to_monday_one_offset() == first,
        _ => time.day() == 1 && (time.month() - first) % cycle == 0,
    };
    seconds(civil(wall).series((-1).day()).find(is_start).unwrap())
}

fn civil(wall: i64) -> DateTime {
    EPOCH + SignedDuration::from_secs(wall)
}

fn seconds(time: DateTime) -> i64 {
    time.duration_since(EPOCH).as_secs()
}

struct Clock(TimeZone);

/// A window's start, its end, and the start of its last day.
type Bounds = (i64, i64, i64);

impl Clock {
    fn read(&self, second: i64) -> i64 {
        second + i64::from(self.0.to_offset(Timestamp::constant(second, 0)).seconds())
    }

    /// The seconds at which the clock shows or passes one of the sorted `walls`, each with how many
    /// of them it is then at or past.
    fn walk(&self, walls: &[i64]) -> Vec<(i64, usize)> {
        let look = |second| {
            let wall = self.read(second);
            (second, wall, walls.partition_point(|&own| own <= wall))
        };
        let (mut hits, mut now, mut stride) = (Vec::new(), look(walls[0] - 2 * DAY), 1);
        while now.0 < walls[walls.len() - 1] + 2 * DAY {
            let next @ (second, wall, passed) = look(now.0 + stride);
            if stride == 1 && (passed > now.2 || walls[..passed].last() == Some(&wall)) {
                hits.push((second, passed));
            }
            // It strides towards the next wall time, and slows to single seconds where anything happens.
            if stride == 1 || (wall - now.1 == stride && passed == now.2) {
                let ahead = walls.get(passed).map_or(DAY, |next| next - wall - 1);
                (now, stride) = (next, ahead.clamp(1, DAY / 2));
            } else {
                stride /= 2;
            }
        }
        hits
    }

    /// For each of `walls`, the first second at which the clock shows it or a later time.
    fn first_reached(&self, walls: &[i64]) -> Vec<i64> {
        let mut sorted = walls.to_vec();
        sorted.sort_unstable();
        let mut reached = Vec::new();
        self.walk(&sorted)
            .into_iter()
            .for_each(|(second, passed)| reached.resize(passed.max(reached.len()), second));
        walls.iter().map(|wall| reached[sorted.partition_point(|own| own < wall)]).collect()
    }

    /// For a width that is not whole days.
    fn short_windows(&self, calendar: &Calendar, range: Range<i64>, period: Step) -> Vec<Bounds> {
        let (width, length) = (calendar.step.seconds(), period.seconds());
        let (ends, span) =
            ([self.read(range.start), self.read(range.end)], range.end - range.start);
        let shown = ends[0].min(ends[1]) - span..ends[0].max(ends[1]) + span;
        let walls: Vec<_> = calendar.walls(shown, 0).into_iter().map(|(wall, _)| wall).collect();
        let hits: Vec<_> =
            self.walk(&walls).into_iter().filter(|(second, _)| *second < range.end).collect();
        let latest = hits.iter().scan(0, |most, &(_, passed)| {
            *most = passed.max(*most);
            Some(walls[*most - 1] + length)
        });
        let ends = match (length % DAY, length % width) {
            (0, _) => self.first_reached(&latest.collect::<Vec<_>>()),
            (_, 0) => {
                hits.iter().skip((length / width) as usize).map(|&(second, _)| second).collect()
            }
            _ => hits.iter().map(|(second, _)| second + length).collect(),
        };
        hits.iter()
            .zip(ends)
            .map(|(&(start, _), end)| (start, end, 0))
            .filter(|own| own.0 >= range.start)
            .collect()
    }

    fn calendar_windows(
        &self,
        calendar: &Calendar,
        range: Range<i64>,
        period: Step,
        is_elapsed: bool,
    ) -> Vec<Bounds> {
        let later = match (calendar.step, period) {
            (Step::Months(_), Step::Months(count)) | (_, Step::WorkingDays(count)) => count,
            _ => 0,
        };
        let end = |(wall, stepped): (i64, i64)| match period {
            _ if later > 0 => stepped,
            Step::Months(months) => seconds(civil(wall) + months.months()),
            _ => wall + period.seconds(),
        };
        let walls = calendar.walls(range, later);
        let starts = self.first_reached(&walls.iter().map(|&(wall, _)| wall).collect::<Vec<_>>());
        let [ends, last_days] = [0, DAY].map(|less| {
            self.first_reached(&walls.iter().map(|&own| end(own) - less).collect::<Vec<_>>())
        });
        // Of the dates that the clock passes at once, the last is the one that is left.
        let kept =
            (1..walls.len()).filter(|&next| starts[next - 1] < starts[next]).map(|next| next - 1);
        kept.map(|at| match period {
            Step::Seconds(length) if is_elapsed => (starts[at], starts[at] + length, 0),
            _ => (starts[at], ends[at], last_days[at]),
        })
        .collect()
    }
}
