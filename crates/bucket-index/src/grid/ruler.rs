//! Turns the spans and moments of a grid's description into a column's ticks.

use arrow_schema::DataType;

use crate::{
    Error, Moment, Span, Zone,
    span::{DAY, MAX_NANOS},
    time_type::Scale,
    zone::WallClock,
};

/// The unit and zone of a time column.
#[derive(Debug, Clone)]
pub(crate) struct Ruler {
    /// The type of the labels: the column's, in the grid's zone.
    pub(super) data_type: DataType,
    pub(super) clock: Option<WallClock>,
    scale: Scale,
}

/// A point in ticks, on the line that it was given on.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Point {
    Wall(i128),
    Instant(i128),
}

/// What to do with a moment that falls between two ticks.
#[derive(Clone, Copy)]
pub(crate) enum BetweenTicks {
    Refuse,
    RoundUp,
}

impl Ruler {
    pub(crate) fn new(column: &DataType, scale: Scale, zone: Option<&Zone>) -> Result<Self, Error> {
        let (data_type, zone) = match (column, zone) {
            (DataType::Timestamp(unit, _), Some(zone)) => {
                (DataType::Timestamp(*unit, Some(zone.name().into())), Some(zone.clone()))
            }
            (DataType::Timestamp(_, Some(name)), None) if !name.is_empty() => {
                (column.clone(), Some(name.parse()?))
            }
            (_, None) => (column.clone(), None),
            (_, Some(_)) => {
                return Err(Error::setting("time zone", format!("needs timestamps, not {column}")));
            }
        };
        let clock = match (zone, scale) {
            (Some(zone), Scale::Calendar(tick)) => Some(WallClock::new(zone, tick)),
            _ => None,
        };
        Ok(Self { data_type, clock, scale })
    }

    /// The ticks in a day, on a column of timestamps or dates.
    pub(super) fn day(&self) -> Option<i128> {
        match self.scale {
            Scale::Calendar(tick) => Some(DAY / tick),
            Scale::Elapsed(_) | Scale::Integer => None,
        }
    }

    /// As [`day`](Self::day), for a `setting` that needs a calendar.
    pub(super) fn calendar_day(&self, setting: &'static str) -> Result<i128, Error> {
        self.day().ok_or_else(|| self.misfit(setting, "it has no calendar; use a fixed width"))
    }

    pub(super) fn wall_clock(&self) -> WallClock {
        self.clock.clone().unwrap_or(WallClock::NONE)
    }

    pub(super) fn span(&self, setting: &'static str, span: Span) -> Result<i128, Error> {
        self.measure(setting, span, BetweenTicks::Refuse)
    }

    pub(crate) fn point(
        &self,
        setting: &'static str,
        moment: Moment,
        between: BetweenTicks,
    ) -> Result<Point, Error> {
        let ticks = |span| self.measure(setting, span, between);
        let refuse = |remedy| Err(self.misfit(setting, remedy));
        match (moment, self.day().is_some()) {
            (Moment::Ticks(ticks), _) => Ok(Point::Instant(ticks.into())),
            (Moment::FromZero(span), false) => ticks(span).map(Point::Instant),
            (Moment::FromZero(_), true) => refuse("give a date or time, such as 2024-03-10"),
            (Moment::Wall(_) | Moment::Instant(_), false) => refuse("it cannot be a date"),
            (Moment::Wall(nanos), true) => ticks(Span::Nanos(nanos)).map(Point::Wall),
            (Moment::Instant(_), true) if self.clock.is_none() => {
                refuse("it has a UTC offset and the column has none; drop it, or set a time zone")
            }
            (Moment::Instant(nanos), true) => ticks(Span::Nanos(nanos)).map(Point::Instant),
        }
    }

    pub(crate) fn instant(&self, point: Point) -> i128 {
        match (point, &self.clock) {
            (Point::Wall(wall), Some(clock)) => clock.to_instant(wall),
            (Point::Wall(ticks) | Point::Instant(ticks), _) => ticks,
        }
    }

    pub(super) fn wall(&self, point: Point) -> i128 {
        match (point, &self.clock) {
            (Point::Instant(instant), Some(clock)) => clock.to_wall(instant),
            (Point::Wall(ticks) | Point::Instant(ticks), _) => ticks,
        }
    }

    pub(crate) fn misfit(&self, setting: &'static str, remedy: &str) -> Error {
        Error::setting(setting, format!("does not suit a column of {}: {remedy}", self.data_type))
    }

    fn measure(
        &self,
        setting: &'static str,
        span: Span,
        between: BetweenTicks,
    ) -> Result<i128, Error> {
        let (length, tick) = match (span, self.scale) {
            (Span::Nanos(nanos), Scale::Calendar(tick) | Scale::Elapsed(tick)) => (nanos, tick),
            (Span::Months(_), _) => {
                return Err(Error::setting(setting, "cannot be in months here; use days or less"));
            }
            (Span::Integer(number), Scale::Integer) => (number, 1),
            (Span::Integer(0), _) => (0, 1),
            (Span::Integer(_), _) => return Err(self.misfit(setting, "add a unit, as in 15min")),
            (Span::Nanos(_), _) => return Err(self.misfit(setting, "give a number with no unit")),
        };
        if !(-MAX_NANOS..=MAX_NANOS).contains(&length) {
            return Err(Error::setting(setting, "is beyond the reach of any time column"));
        }
        match between {
            BetweenTicks::Refuse if length % tick != 0 => {
                Err(self.misfit(setting, "it is not a whole number of the column's units"))
            }
            _ => Ok((length + tick - 1).div_euclid(tick)),
        }
    }
}
