use std::fmt::Write;

use arrow_schema::{DataType, TimeUnit};
use jiff::{SignedDuration, civil::DateTime, fmt::temporal::DateTimePrinter};

use crate::{Error, Zone};

/// Writes timestamps in ISO 8601, with their offset if they have a zone.
///
/// It uses the zone database that the grids use, so a label reads as the edge that it is. A time
/// outside the years -9999 to 9999 is written as its number of ticks.
#[derive(Debug, Clone)]
pub struct TimeText {
    ticks_per_second: i64,
    zone: Option<Zone>,
}

impl TimeText {
    /// A writer for `data_type`, or `None` if that is not a timestamp.
    ///
    /// # Errors
    ///
    /// The type's zone is unknown.
    pub fn new(data_type: &DataType) -> Result<Option<Self>, Error> {
        let DataType::Timestamp(unit, zone) = data_type else { return Ok(None) };
        let ticks_per_second = match unit {
            TimeUnit::Second => 1,
            TimeUnit::Millisecond => 1_000,
            TimeUnit::Microsecond => 1_000_000,
            TimeUnit::Nanosecond => 1_000_000_000,
        };
        let zone = zone.as_deref().filter(|name| !name.is_empty()).map(str::parse).transpose()?;
        Ok(Some(Self { ticks_per_second, zone }))
    }

    /// Appends the timestamp that is `ticks` after the epoch.
    pub fn write(&self, ticks: i64, text: &mut String) {
        let second = ticks.div_euclid(self.ticks_per_second);
        let nanos =
            ticks.rem_euclid(self.ticks_per_second) * (1_000_000_000 / self.ticks_per_second);
        let offset = self.zone.as_ref().map(|zone| zone.offset_at(second));
        let since =
            SignedDuration::new(second.saturating_add(offset.unwrap_or(0).into()), nanos as i32);
        let wall = DateTime::constant(1970, 1, 1, 0, 0, 0, 0).checked_add(since);
        let Ok(wall) = wall else { return write!(text, "{ticks}").expect("strings take any text") };
        DateTimePrinter::new().print_datetime(&wall, &mut *text).expect("strings take any text");
        if let Some(offset) = offset {
            write_offset(offset, text);
        }
    }
}

/// Offsets from before standard time have seconds, without which the instant would change.
fn write_offset(offset: i32, text: &mut String) {
    let seconds = offset.unsigned_abs();
    let mut push = |separator, number: u32| {
        text.extend([
            separator,
            char::from(b'0' + (number / 10) as u8),
            char::from(b'0' + (number % 10) as u8),
        ]);
    };
    push(if offset < 0 { '-' } else { '+' }, seconds / 3_600);
    push(':', seconds / 60 % 60);
    if !seconds.is_multiple_of(60) {
        push(':', seconds % 60);
    }
}
