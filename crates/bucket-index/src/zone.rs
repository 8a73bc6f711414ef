//! Time zones, seen as a sequence of eras with one offset each.

use std::{str::FromStr, sync::Arc};

use crate::{
    Error,
    span::{SECOND, floor_div},
};

/// A time zone: an IANA name such as `Europe/Berlin`, or a fixed offset such as `+05:30`.
///
/// Names come from a bundled database, and need the `calendar` feature. After the year 9999 the
/// last offset holds.
#[derive(Debug, Clone)]
pub struct Zone {
    name: Arc<str>,
    offsets: Offsets,
}

#[derive(Debug, Clone)]
enum Offsets {
    Fixed(i32),
    #[cfg(feature = "calendar")]
    Named(Arc<crate::calendar::Transitions>),
}

impl Offsets {
    /// In seconds.
    #[inline]
    #[cfg_attr(not(feature = "calendar"), expect(unused_variables, reason = "offsets are fixed"))]
    fn era(&self, second: impl FnOnce() -> i128) -> Era {
        match self {
            Self::Fixed(offset) => {
                Era { start: None, end: None, offset: (*offset).into(), jump: 0 }
            }
            #[cfg(feature = "calendar")]
            Self::Named(transitions) => transitions.era(second()),
        }
    }
}

impl Zone {
    /// The zone's name, as an Arrow type spells it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the zone is UTC under any name, such as `+00:00` or `Etc/UTC`.
    pub fn is_utc(&self) -> bool {
        matches!(self.offsets, Offsets::Fixed(0))
    }

    /// The seconds that the zone's clock is ahead of UTC at `second` since the epoch.
    pub fn offset_at(&self, second: i64) -> i32 {
        self.offsets.era(|| second.into()).offset as i32
    }
}

impl FromStr for Zone {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        if let Some(seconds) = parse_offset(name) {
            let sign = if seconds < 0 { '-' } else { '+' };
            let minutes = seconds.abs() / 60;
            let name = format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60);
            return Ok(Self { name: name.into(), offsets: Offsets::Fixed(seconds) });
        }
        if name.eq_ignore_ascii_case("UTC") || name == "Z" {
            return Ok(Self { name: "UTC".into(), offsets: Offsets::Fixed(0) });
        }
        #[cfg(feature = "calendar")]
        if let Some((name, transitions)) = crate::calendar::find_zone(name) {
            let offsets = transitions.fixed().map_or(Offsets::Named(transitions), Offsets::Fixed);
            return Ok(Self { name, offsets });
        }
        #[cfg(feature = "calendar")]
        if let Some(near) = crate::calendar::nearest_zone(name) {
            return Err(Error::parse("time zone", name, format!("did you mean {near}?")));
        }
        let hint = if cfg!(feature = "calendar") {
            "use an IANA name such as Europe/Berlin, or an offset such as +05:30"
        } else {
            "use an offset such as +05:30; names need the calendar feature"
        };
        Err(Error::parse("time zone", name, hint))
    }
}

/// Reads Arrow's `+HH:MM`, `+HHMM` and `+HH` as seconds.
fn parse_offset(text: &str) -> Option<i32> {
    let number = |tens: u8, ones: u8| {
        Some((char::from(tens).to_digit(10)? * 10 + char::from(ones).to_digit(10)?) as i32)
    };
    let (sign, hours, minutes) = match *text.as_bytes() {
        [sign, a, b] => (sign, number(a, b)?, 0),
        [sign, a, b, c, d] | [sign, a, b, b':', c, d] => (sign, number(a, b)?, number(c, d)?),
        _ => return None,
    };
    let seconds = (hours < 24 && minutes < 60).then_some(hours * 3_600 + minutes * 60)?;
    match sign {
        b'+' => Some(seconds),
        b'-' => Some(-seconds),
        _ => None,
    }
}

/// The instants between two transitions. A missing bound is infinite.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Era {
    pub(crate) start: Option<i128>,
    pub(crate) end: Option<i128>,
    /// Wall time minus the instant.
    pub(crate) offset: i128,
    /// How far the clock moved at `start`: forwards over a gap, or backwards into a fold.
    pub(crate) jump: i128,
}

impl Era {
    /// The latest wall time that the clock has shown by `instant`, which is in the era.
    pub(crate) fn reached(self, instant: i128) -> i128 {
        self.start.map_or(instant, |start| instant.max(start - 1 - self.jump)) + self.offset
    }
}

/// A zone that counts in a column's ticks.
#[derive(Debug, Clone)]
pub(crate) struct WallClock {
    offsets: Offsets,
    ticks_per_second: i64,
}

impl WallClock {
    /// The clock of a column without a zone.
    pub(crate) const NONE: Self = Self { offsets: Offsets::Fixed(0), ticks_per_second: 0 };

    pub(crate) fn new(zone: Zone, tick_nanos: i128) -> Self {
        Self { offsets: zone.offsets, ticks_per_second: (SECOND / tick_nanos) as i64 }
    }

    /// The ticks in a day, if the column has a zone.
    pub(crate) fn day(&self) -> i128 {
        86_400 * i128::from(self.ticks_per_second)
    }

    pub(crate) fn is_fixed(&self) -> bool {
        matches!(self.offsets, Offsets::Fixed(_))
    }

    #[inline]
    pub(crate) fn era(&self, instant: i128) -> Era {
        let seconds = self.offsets.era(|| floor_div(instant, self.ticks_per_second.into()));
        let ticks = |seconds: i128| i128::from(seconds as i64) * i128::from(self.ticks_per_second);
        let era = Era {
            start: seconds.start.map(ticks),
            end: seconds.end.map(ticks),
            offset: ticks(seconds.offset),
            jump: ticks(seconds.jump),
        };
        debug_assert!(era.end.is_none_or(|end| instant < end));
        era
    }

    pub(crate) fn to_wall(&self, instant: i128) -> i128 {
        instant + self.era(instant).offset
    }

    /// The first instant at which the clock reads `wall` or later.
    pub(crate) fn to_instant(&self, wall: i128) -> i128 {
        self.locate(wall).0
    }

    /// As [`to_instant`](Self::to_instant) for each of sorted `walls`, which are days from the ends
    /// of `i64`. Says whether the clock skipped any.
    pub(crate) fn to_instants(&self, walls: &mut [i64]) -> bool {
        match &self.offsets {
            Offsets::Fixed(offset) => {
                walls
                    .iter_mut()
                    .for_each(|wall| *wall -= i64::from(*offset) * self.ticks_per_second);
                false
            }
            #[cfg(feature = "calendar")]
            Offsets::Named(transitions) => transitions.to_instants(walls, self.ticks_per_second),
        }
    }

    /// As [`to_instant`](Self::to_instant), with the instant's era.
    pub(crate) fn locate(&self, wall: i128) -> (i128, Era) {
        // No offset reaches two days, so the answer lies ahead.
        let mut from = wall - 2 * self.day();
        loop {
            let era = self.era(from);
            let instant = from.max(wall - era.offset);
            match era.end {
                Some(end) if end <= instant => from = end,
                _ => return (instant, era),
            }
        }
    }
}
