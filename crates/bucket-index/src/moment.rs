use std::str::FromStr;

use arrow_schema::DataType;

use crate::{
    Error, Span,
    grid::ruler::{BetweenTicks, Ruler},
    time_type::TimeType,
};

/// A point on a time column: an origin, a bound of the range, or an edge.
///
/// Parses from ISO 8601 (`2024-03-10`, `2024-03-10 09:30`, `2024-03-10T09:30:00-04:00`), and for
/// duration and integer columns from a [`Span`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// A value as the column stores it.
    Ticks(i64),
    /// Nanoseconds since 1970-01-01 00:00 on the wall clock of the grid's zone.
    ///
    /// A time that the clock skips moves to the transition; one that it repeats is the first.
    Wall(i128),
    /// Nanoseconds since the UTC epoch. Needs a zoned grid.
    Instant(i128),
    /// A distance from zero, on a duration or integer column.
    FromZero(Span),
}

impl Moment {
    /// The value that a column of `data_type` stores for it.
    ///
    /// # Errors
    ///
    /// The type is not a time, or has no such value.
    pub fn ticks(self, data_type: &DataType) -> Result<i64, Error> {
        let time_type = TimeType::new(data_type)?;
        let ruler = Ruler::new(data_type, time_type.scale, None)?;
        let instant = ruler.instant(ruler.point("time", self, BetweenTicks::Refuse)?);
        let fitting = i64::try_from(instant).ok().filter(|ticks| time_type.ticks.contains(ticks));
        fitting.ok_or_else(|| ruler.misfit("time", "it is out of range"))
    }
}

impl FromStr for Moment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if let Ok(span) = text.parse() {
            return Ok(Self::FromZero(span));
        }
        #[cfg(feature = "calendar")]
        if let Some(moment) = crate::calendar::parse_moment(text.trim()) {
            return Ok(moment);
        }
        let hint = if cfg!(feature = "calendar") {
            "write a real date in ISO 8601, such as 2024-03-10 or 2024-03-10T09:30:00-04:00"
        } else {
            "dates need the calendar feature"
        };
        Err(Error::parse("time", text, hint))
    }
}
