//! Time zones, seen as a sequence of periods with one offset each.

use std::{str::FromStr, sync::Arc};

use crate::{Error, span::SECOND};

/// A time zone: an IANA name such as `Europe/Berlin`, or a fixed offset such as `+05:30`.
///
/// Names come from a bundled database, and need the `calendar` feature. Outside the years -9999
/// to 9999 the nearest known offset holds.
#[derive(Debug, Clone)]
pub struct Zone {
    name: Arc<str>,
    offsets: Offsets,
}

#[derive(Debug, Clone)]
enum Offsets {
    Fixed(i32),
    #[cfg(feature = "calendar")]
    Named(jiff::tz::TimeZone),
}

impl Zone {
    /// The zone's name, as an Arrow type spells it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the zone is UTC under any name, such as `+00:00` or `Etc/UTC`.
    pub fn is_utc(&self) -> bool {
        let period = WallClock::new(self.clone(), SECOND).period(0);
        matches!(period, Period { start: None, end: None, offset: 0, .. })
    }

    /// The seconds that the zone's clock is ahead of UTC at `second` since the epoch.
    #[cfg_attr(not(feature = "calendar"), expect(unused_variables, reason = "offsets are fixed"))]
    pub fn offset_at(&self, second: i64) -> i32 {
        match &self.offsets {
            Offsets::Fixed(offset) => *offset,
            #[cfg(feature = "calendar")]
            Offsets::Named(zone) => crate::calendar::offset_at(zone, second.into()),
        }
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
        if let Some(zone) = crate::calendar::find_zone(name) {
            let name = zone.iana_name().unwrap_or(name).into();
            return Ok(Self { name, offsets: Offsets::Named(zone) });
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
pub(crate) struct Period {
    pub(crate) start: Option<i128>,
    pub(crate) end: Option<i128>,
    /// Wall time minus the instant.
    pub(crate) offset: i128,
    /// How far the clock moved at `start`: forwards over a gap, or backwards into a fold.
    pub(crate) jump: i128,
}

/// A zone that counts in a column's ticks.
#[derive(Debug, Clone)]
pub(crate) struct WallClock {
    zone: Zone,
    ticks_per_second: i128,
}

impl WallClock {
    pub(crate) fn new(zone: Zone, tick_nanos: i128) -> Self {
        Self { zone, ticks_per_second: SECOND / tick_nanos }
    }

    pub(crate) fn period(&self, instant: i128) -> Period {
        let seconds = match &self.zone.offsets {
            Offsets::Fixed(offset) => {
                Period { start: None, end: None, offset: (*offset).into(), jump: 0 }
            }
            #[cfg(feature = "calendar")]
            Offsets::Named(zone) => {
                crate::calendar::period(zone, instant.div_euclid(self.ticks_per_second))
            }
        };
        let ticks = |seconds: i128| seconds * self.ticks_per_second;
        let period = Period {
            start: seconds.start.map(ticks),
            end: seconds.end.map(ticks),
            offset: ticks(seconds.offset),
            jump: ticks(seconds.jump),
        };
        debug_assert!(period.end.is_none_or(|end| instant < end));
        period
    }

    pub(crate) fn to_wall(&self, instant: i128) -> i128 {
        instant + self.period(instant).offset
    }

    /// The first instant at which the clock reads `wall` or later.
    pub(crate) fn to_instant(&self, wall: i128) -> i128 {
        // No offset reaches two days, so the answer lies ahead.
        let mut from = wall - 2 * 86_400 * self.ticks_per_second;
        loop {
            let period = self.period(from);
            let instant = from.max(wall - period.offset);
            match period.end {
                Some(end) if end <= instant => from = end,
                _ => return instant,
            }
        }
    }
}
