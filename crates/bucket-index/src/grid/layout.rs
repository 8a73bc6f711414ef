//! Checks a grid's description against a column, and lays out its edges, windows and range.

use std::{ops::RangeInclusive, sync::Arc};

use super::{
    Clock, GridSpec, Origin, Side,
    dates::{Choice, Dates, add_months, first_day, month_of},
    edges::{Edges, FOREVER, Lattice},
    local::{CalendarEdges, LocalEdges},
    ruler::{BetweenTicks, Point, Ruler},
    shift,
    windowing::{Length, Windowing},
};
use crate::{
    CalendarRule, Error, Moment, Naming, Rule, Span,
    span::{DAY, MAX_NANOS},
    working_days::{FIRST_MONDAY, WorkingDays},
};

#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    pub(super) spec: &'a GridSpec,
    pub(super) ruler: &'a Ruler,
}

/// A rule or a period, in the column's terms.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// Ticks that are not days of a calendar.
    Ticks(i128),
    /// Ticks that are.
    Days(i128),
    Months(i64),
    WorkingDays(i64),
}

impl Layout<'_> {
    /// The side that is closed, and the one that is the label or has it.
    pub(super) fn sides(self) -> Result<(Side, Side), Error> {
        match (self.spec.rule.naming(), self.spec.sides()) {
            (Naming::Edge, sides) => Ok(sides),
            (Naming::LastDay, (Side::Right, Side::Right)) => Ok((Side::Left, Side::Right)),
            (Naming::LastDay, _) => Err(Error::setting(
                "rule",
                "labels each period with its last day, so closed and label can only be right; \
                 to choose sides, use w, mo, q or y",
            )),
        }
    }

    /// `extent` is the first and last time in range.
    pub(super) fn windowing(self, extent: RangeInclusive<i64>) -> Result<Arc<Windowing>, Error> {
        let spec = self.spec;
        let has_days_off = spec.weekmask.is_some() || !spec.holidays.is_empty();
        if has_days_off && !matches!(spec.rule, Rule::WorkingDays(_)) {
            return Err(Error::setting(
                "rule",
                "takes no week mask or holidays; use B, for working days",
            ));
        }
        let (starts, step) = match &spec.rule {
            Rule::Edges(edges) => (self.list(edges)?, None),
            rule => {
                let step = self.step("rule", rule)?;
                (self.edges(step, self.origin(extent)?)?, Some(step))
            }
        };
        let period = spec.period.as_ref().map(|period| self.period(period)).transpose()?;
        let (length, is_aligned) = match (period, step) {
            (Some(period), None) => (self.listed_ends(&starts, period), false),
            (Some(period), Some(step)) if period != step => self.length(&starts, step, period)?,
            _ => (Length::Buckets(1), true),
        };
        Ok(Arc::new(Windowing { starts, length, is_aligned, day: self.ruler.day().unwrap_or(1) }))
    }

    fn step(self, setting: &'static str, rule: &Rule) -> Result<Step, Error> {
        let (ruler, calendar) = (self.ruler, || self.ruler.calendar_day(setting));
        let width = |span, clock| {
            let ticks = ruler.span(setting, span)?;
            let is_wall = clock == Clock::Wall || ruler.clock.is_none();
            let is_days = is_wall && ruler.day().is_some_and(|day| ticks % day == 0);
            Ok::<_, Error>(if is_days { Step::Days(ticks) } else { Step::Ticks(ticks) })
        };
        let days = |days: i128| width(Span::Nanos(days * DAY), Clock::Wall);
        let step = match *rule {
            Rule::Fixed(span) => width(span, self.spec.clock)?,
            Rule::Days(count) => days(count.into())?,
            Rule::Calendar(own @ CalendarRule { count, unit, .. }) => match unit.months() {
                None if own == CalendarRule::new(count, unit) => days(7 * i128::from(count))?,
                None => Step::Days(calendar()? * 7 * i128::from(count)),
                Some(months) => calendar().map(|_| Step::Months(months * i64::from(count)))?,
            },
            Rule::WorkingDays(count) => calendar().map(|_| Step::WorkingDays(count.into()))?,
            Rule::Edges(_) => return Err(Error::setting(setting, "must be a length, such as 7d")),
        };
        match step {
            Step::Ticks(..=0) | Step::Days(..=0) | Step::Months(0) | Step::WorkingDays(0) => {
                Err(Error::setting(setting, "must have a width above zero"))
            }
            _ => Ok(step),
        }
    }

    fn origin(self, extent: RangeInclusive<i64>) -> Result<Point, Error> {
        let ruler = self.ruler;
        let [first, last] =
            [*extent.start(), *extent.end()].map(|time| Point::Instant(time.into()));
        let midnights = || match ruler.day() {
            Some(width) => Ok(Lattice { origin: 0, width }),
            None => Err(ruler.misfit("origin", "it has no days; use start or end")),
        };
        let is_weeks =
            matches!(self.spec.rule, Rule::Calendar(rule) if rule.unit.months().is_none());
        Ok(match self.spec.origin {
            Origin::Epoch if is_weeks => {
                Point::Wall(i128::from(FIRST_MONDAY) * ruler.day().unwrap_or(0))
            }
            Origin::Epoch => Point::Wall(0),
            Origin::At(moment) => ruler.point("origin", moment, BetweenTicks::Refuse)?,
            Origin::Start => first,
            Origin::End => last,
            Origin::StartDay => Point::Wall(midnights()?.floor(ruler.wall(first))),
            Origin::EndDay => Point::Wall(midnights()?.ceil(ruler.wall(last))),
        })
    }

    fn edges(self, step: Step, origin: Point) -> Result<Edges, Error> {
        let ruler = self.ruler;
        let (months, offset) = match (self.spec.offset, step) {
            (Some(Span::Months(months)), Step::Months(_)) => (months.into(), 0),
            (offset, _) => (0, offset.map_or(Ok(0), |offset| ruler.span("offset", offset))?),
        };
        Ok(match (step, &ruler.clock, self.spec.clock) {
            (Step::Ticks(width), Some(clock), Clock::Wall) => Edges::Local(LocalEdges {
                wall: Lattice { origin: ruler.wall(origin) + offset, width },
                clock: clock.clone(),
            }),
            (Step::Ticks(width), ..) => {
                Edges::Even(Lattice { origin: ruler.instant(origin) + offset, width })
            }
            _ => Edges::Calendar(CalendarEdges {
                dates: self.dates(step, ruler.wall(origin))?.later(months).moved(offset),
                clock: ruler.wall_clock(),
            }),
        })
    }

    /// The dates of a calendar `step`, from the wall time `origin`.
    fn dates(self, step: Step, origin: i128) -> Result<Dates, Error> {
        let width = self.ruler.calendar_day("rule")?;
        let (days, day) =
            (Lattice { origin: origin.rem_euclid(width), width }, origin.div_euclid(width) as i64);
        let named = match self.spec.rule {
            Rule::Calendar(rule) => {
                rule.first.map(|first| (i64::from(first), rule.unit.months().unwrap_or(7)))
            }
            _ => None,
        };
        // How far a weekday or month is past the one that the rule names.
        let past = |own: i64| named.map_or(0, |(first, cycle)| (own - first).rem_euclid(cycle));
        Ok(match step {
            Step::Ticks(width) | Step::Days(width) => Dates::all(Lattice {
                origin: days.at((day - past(day - FIRST_MONDAY)).into()),
                width,
            }),
            Step::Months(step) => {
                let month = month_of(day);
                let day = if named.is_some() { 0 } else { day - first_day(month) };
                Dates {
                    lattice: days,
                    choice: Choice::Months { first: month - past(month), step, day },
                }
            }
            Step::WorkingDays(step) => {
                let holidays = self.spec.holidays.iter().map(|&date| holiday(date));
                let working = WorkingDays::new(
                    self.spec.weekmask.unwrap_or_default(),
                    holidays.collect::<Result<_, _>>()?,
                );
                Dates {
                    lattice: days,
                    choice: Choice::Working { first: working.number(day), step, working },
                }
            }
        })
    }

    fn period(self, period: &Rule) -> Result<Step, Error> {
        if matches!(*period, Rule::Calendar(own) if own != CalendarRule::new(own.count, own.unit)) {
            return Err(Error::setting("period", "must be a length; use w, mo, q or y"));
        }
        match self.step("period", period)? {
            Step::Ticks(_) if self.spec.rule.naming() == Naming::LastDay => {
                Err(Error::setting("period", "must be whole days, since the label is its last day"))
            }
            Step::WorkingDays(_) if !matches!(self.spec.rule, Rule::WorkingDays(_)) => {
                Err(Error::setting("period", "can be in working days only if the rule is"))
            }
            period => Ok(period),
        }
    }

    /// How windows of `period` end, and whether always where another starts.
    fn length(self, starts: &Edges, step: Step, period: Step) -> Result<(Length, bool), Error> {
        use Step::{Days, Months, Ticks, WorkingDays};
        let is_aligned = match (step, period) {
            (Ticks(step), Ticks(period) | Days(period)) | (Days(step), Days(period)) => {
                period % step == 0
            }
            (Months(step), Months(period)) | (WorkingDays(step), WorkingDays(period)) => {
                period % step == 0
            }
            (Days(step), Months(_)) => Some(step) == self.ruler.day(),
            _ => false,
        };
        let on_wall = |starts: &Dates, ends, months| Length::Wall {
            starts: Box::new(starts.clone()),
            ends: Box::new(ends),
            months,
            clock: self.ruler.wall_clock(),
        };
        let length = match (starts, period) {
            // Counting edges leaves out no row where the clocks go back, and repeats none.
            (Edges::Local(local), Ticks(ticks)) if is_aligned => {
                Length::Buckets(ticks / local.wall.width)
            }
            (Edges::Local(local), Days(ticks)) => {
                on_wall(&Dates::all(local.wall), Dates::all(local.wall).moved(ticks), 0)
            }
            (Edges::Calendar(_), Ticks(ticks)) if self.spec.clock == Clock::Elapsed => {
                Length::Elapsed(ticks)
            }
            (Edges::Calendar(CalendarEdges { dates, .. }), _) => match (step, period) {
                (_, Ticks(ticks) | Days(ticks)) => on_wall(dates, dates.clone().moved(ticks), 0),
                (Days(_) | WorkingDays(_), Months(months)) => on_wall(dates, dates.clone(), months),
                (_, Months(count) | WorkingDays(count)) => {
                    on_wall(dates, dates.clone().later(count), 0)
                }
            },
            (_, Ticks(ticks) | Days(ticks)) => Length::Elapsed(ticks),
            _ => {
                return Err(Error::setting(
                    "period",
                    "can be in months only if the rule is in days or more",
                ));
            }
        };
        Ok((length, is_aligned))
    }

    fn listed_ends(self, starts: &Edges, period: Step) -> Length {
        let Edges::Listed(edges) = starts else { unreachable!("only a list has no step") };
        let (clock, day) = (self.ruler.wall_clock(), self.ruler.day().unwrap_or(1));
        let end = |&start: &i128| match period {
            Step::Days(ticks) => clock.to_instant(clock.to_wall(start) + ticks),
            Step::Months(months) => clock.to_instant(add_months(clock.to_wall(start), months, day)),
            Step::Ticks(ticks) => start + ticks,
            Step::WorkingDays(_) => unreachable!("they need a rule of working days"),
        };
        // The last edge starts no window.
        let mut ends: Vec<_> = edges[..edges.len() - 1].iter().map(end).chain([FOREVER]).collect();
        (1..ends.len()).for_each(|at| ends[at] = ends[at].max(ends[at - 1]));
        Length::Listed(ends)
    }

    fn list(self, edges: &[Moment]) -> Result<Edges, Error> {
        let Self { spec, ruler } = self;
        let refuse = |problem: &str| Err(Error::setting("list of edges", problem));
        if spec.origin != Origin::Epoch || spec.offset.is_some() {
            return refuse("takes no origin or offset; move the edges themselves");
        }
        let points = edges.iter().map(|&edge| ruler.point("edge", edge, BetweenTicks::Refuse));
        let points = points.collect::<Result<Vec<_>, _>>()?;
        let increases = |pair: &[Point]| match (pair[0], pair[1]) {
            (Point::Wall(earlier), Point::Wall(later)) => earlier < later,
            (earlier, later) => ruler.instant(earlier) < ruler.instant(later),
        };
        if let Some(at) = points.windows(2).position(|pair| !increases(pair)) {
            return refuse(&format!(
                "must increase, but edge {} does not follow edge {at}",
                at + 1
            ));
        }
        let mut instants: Vec<_> = points.into_iter().map(|point| ruler.instant(point)).collect();
        // Wall times in one gap share its transition.
        instants.dedup();
        if instants.len() < 2 {
            return refuse("needs two edges or more");
        }
        Ok(Edges::Listed(instants.into()))
    }

    pub(super) fn range(
        self,
        edges: &Edges,
        closed: Side,
        ticks: &RangeInclusive<i64>,
    ) -> Result<RangeInclusive<i64>, Error> {
        let Self { spec, ruler } = self;
        let bound = |setting, moment: Option<Moment>| {
            let point = moment.map(|moment| ruler.point(setting, moment, BetweenTicks::RoundUp));
            Ok::<_, Error>(point.transpose()?.map(|point| ruler.instant(point)))
        };
        let (start, end) = (bound("start", spec.start)?, bound("end", spec.end)?);
        if start.zip(end).is_some_and(|(start, end)| end < start) {
            return Err(Error::setting("end", "is before the start"));
        }
        let mut start = start.unwrap_or(-FOREVER).max((*ticks.start()).into());
        let mut end = end.unwrap_or(FOREVER).min(i128::from(*ticks.end()) + 1);
        if let Edges::Listed(edges) = edges {
            start = start.max(edges[0] + shift(closed));
            end = end.min(edges[edges.len() - 1] + shift(closed));
        }
        Ok(if end <= start { RangeInclusive::new(1, 0) } else { start as i64..=(end - 1) as i64 })
    }
}

fn holiday(date: Moment) -> Result<i64, Error> {
    match date {
        Moment::Wall(nanos)
            if nanos % DAY == 0 && nanos.unsigned_abs() <= MAX_NANOS.unsigned_abs() =>
        {
            Ok((nanos / DAY) as i64)
        }
        _ => Err(Error::setting("holidays", "must be dates, such as 2024-12-25")),
    }
}
