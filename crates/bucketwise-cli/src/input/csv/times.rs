//! The ways that people write times.

use arrow_schema::TimeUnit;
use jiff::{
    civil::{self, Date, DateTime},
    fmt::{strtime::BrokenDownTime, temporal::Pieces},
    tz::Offset,
};

use super::kind::Kind;

const SECOND: i128 = 1_000_000_000;
pub(super) const DAY: i128 = 86_400 * SECOND;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

/// Spellings of a date beside ISO 8601, with their order if that of another has the same look.
pub(super) const DATES: &[(&str, Option<DateOrder>)] = {
    use DateOrder::*;
    &[
        ("%Y/%m/%d", None),
        ("%Y.%m.%d", None),
        ("%Y-%m", None),
        ("%d/%m/%Y", Some(Dmy)),
        ("%m/%d/%Y", Some(Mdy)),
        ("%d-%m-%Y", Some(Dmy)),
        ("%m-%d-%Y", Some(Mdy)),
        ("%d.%m.%Y", Some(Dmy)),
        ("%d/%m/%y", Some(Dmy)),
        ("%m/%d/%y", Some(Mdy)),
        ("%y/%m/%d", Some(Ymd)),
        ("%d-%m-%y", Some(Dmy)),
        ("%m-%d-%y", Some(Mdy)),
        ("%y-%m-%d", Some(Ymd)),
        ("%d.%m.%y", Some(Dmy)),
        ("%y.%m.%d", Some(Ymd)),
        ("%d-%b-%Y", None),
        ("%d-%b-%y", Some(Dmy)),
        ("%d/%b/%Y", None),
        ("%d %b %Y", None),
        ("%d %B %Y", None),
        ("%b %d, %Y", None),
        ("%B %d, %Y", None),
        ("%b %d %Y", None),
        ("%a, %d %b %Y", None),
        ("%A, %B %d, %Y", None),
    ]
};

/// Those that are read only where their order is stated.
pub(super) const RARE_DATES: &[(&str, Option<DateOrder>)] = {
    use DateOrder::*;
    &[
        ("%m.%d.%Y", Some(Mdy)),
        ("%m.%d.%y", Some(Mdy)),
        ("%d-%b-%y", Some(Mdy)),
        ("%y-%b-%d", Some(Ymd)),
    ]
};

/// Longest first, since a format may match the start of a longer one's text.
const CLOCKS: [&str; 7] = [
    "%I:%M:%S%.f %p",
    "%I:%M %p",
    "%I %p",
    "%I:%M:%S%.f\u{202f}%p",
    "%I:%M\u{202f}%p",
    "%H:%M:%S%.f",
    "%H:%M",
];

/// What a time that is written as a number counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Epoch {
    S,
    Ms,
    Us,
    Ns,
    Excel,
}

/// A date or a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Time {
    /// Since 1970: in UTC if it has an offset, and else on its own clock.
    nanos: i128,
    has_clock: bool,
    has_offset: bool,
}

impl Time {
    /// ISO 8601, or a date of that form with any clock.
    pub(super) fn iso(cell: &[u8]) -> Option<Self> {
        if !matches!(cell.first()?, b'0'..=b'9' | b'+' | b'-') {
            return None;
        }
        let Ok(pieces) = Pieces::parse(cell) else { return Self::dated("%Y-%m-%d", cell) };
        let offset = pieces.to_numeric_offset();
        let is_known = offset.is_some() || pieces.time_zone_annotation().is_none();
        (is_known && is_real(offset)).then(|| Self::new(pieces.date(), pieces.time(), offset))
    }

    /// A date of `format`, and perhaps a clock with an offset.
    pub(super) fn dated(format: &str, cell: &[u8]) -> Option<Self> {
        let (mut date, len) = BrokenDownTime::parse_prefix(format, cell).ok()?;
        date.set_day(date.day().or(Some(1))).ok()?;
        // A year of two digits is not one of the first century.
        let date = date.to_date().ok().filter(|date| date.year() >= 1000)?;
        let rest = match &cell[len..] {
            [] => return Some(Self::new(date, None, None)),
            // The date is short of a part, as in `02.04. 09:12:03`, and has taken the hour for it.
            [b':', ..] if cell[..len].iter().any(u8::is_ascii_whitespace) => return None,
            [b' ' | b'T' | b',' | b':', rest @ ..] => rest.trim_ascii_start(),
            _ => return None,
        };
        // Saves failing at the clocks of twelve hours, which is slow.
        let clocks =
            if rest.iter().any(|byte| b"Mm".contains(byte)) { &CLOCKS } else { &CLOCKS[5..] };
        // The end of a day is the start of the next.
        let next_day = rest.strip_prefix(b"24:").map(|rest| [b"00:", rest].concat());
        let rest = next_day.as_deref().unwrap_or(rest);
        let (clock, len) =
            clocks.iter().find_map(|clock| BrokenDownTime::parse_prefix(clock, rest).ok())?;
        let clock = clock.to_time().ok()?;
        let date = match next_day {
            Some(_) => date.tomorrow().ok().filter(|_| clock == civil::Time::midnight())?,
            None => date,
        };
        let offset = match rest[len..].trim_ascii_start() {
            b"" => None,
            b"Z" | b"UTC" | b"GMT" => Some(Offset::UTC),
            text => ["%:z", "%z", "%:::z"]
                .iter()
                .find_map(|zone| BrokenDownTime::parse(zone, without_zone_name(text)).ok())?
                .offset(),
        };
        is_real(offset).then(|| Self::new(date, Some(clock), offset))
    }

    /// Digits from the year to the day, hour, minute or second, as in `202403100930`.
    pub(super) fn compact(cell: &[u8]) -> Option<Self> {
        // pandas writes whole numbers as floats where some are missing.
        let cell = cell.strip_suffix(b".0").unwrap_or(cell);
        if let Some((day, [b'2', b'4', rest @ ..])) = cell.split_at_checked(8) {
            let start = Self::compact(&[day, b"00", rest].concat())?;
            return (start.nanos % DAY == 0).then_some(Self { nanos: start.nanos + DAY, ..start });
        }
        let format =
            "%Y%m%d%H%M%S".get(..cell.len().checked_sub(2)?).filter(|format| format.len() >= 6)?;
        let parts = BrokenDownTime::parse(format, cell).ok()?;
        let date = parts.to_date().ok().filter(|date| (1800..2200).contains(&date.year()))?;
        Some(Self::new(date, parts.hour().and_then(|_| parts.to_time().ok()), None))
    }

    /// Whether it lies from 1980 to 2200, as a number can in only one unit.
    pub(super) fn is_recent(self) -> bool {
        (3652 * DAY..84_006 * DAY).contains(&self.nanos)
    }

    pub(super) fn kind(self) -> Kind {
        let unit =
            if self.nanos % 1000 == 0 { TimeUnit::Microsecond } else { TimeUnit::Nanosecond };
        if self.has_clock { Kind::Time { unit, has_offset: self.has_offset } } else { Kind::Date }
    }

    /// The time as a column of `kind` stores it, if that loses nothing.
    pub(super) fn ticks(self, kind: Kind) -> Option<i64> {
        let tick = (kind.join(self.kind()) == kind).then(|| kind.tick_nanos())?;
        (self.nanos / i128::from(tick)).try_into().ok()
    }

    fn new(date: Date, clock: Option<civil::Time>, offset: Option<Offset>) -> Self {
        let wall = date.to_datetime(clock.unwrap_or_default());
        let nanos = wall.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_nanos();
        let ahead = offset.map_or(0, |offset| i128::from(offset.seconds()) * SECOND);
        Self { nanos: nanos - ahead, has_clock: clock.is_some(), has_offset: offset.is_some() }
    }
}

/// No zone is over twelve hours behind, so `06:00-14:00` is a span of time.
fn is_real(offset: Option<Offset>) -> bool {
    offset.is_none_or(|offset| offset.seconds() >= -12 * 3600)
}

/// `-0500 EST` and `GMT-0500` are `-0500`.
fn without_zone_name(offset: &[u8]) -> &[u8] {
    let offset = offset.strip_prefix(b"GMT").or(offset.strip_prefix(b"UTC")).unwrap_or(offset);
    match memchr::memchr(b' ', offset).map(|space| offset.split_at(space)) {
        Some((digits, name)) if name[1..].iter().all(u8::is_ascii_uppercase) && name.len() > 3 => {
            digits
        }
        _ => offset,
    }
}

impl Epoch {
    pub(super) fn read(self, cell: &[u8]) -> Option<Time> {
        let mark = cell.iter().position(|byte| b".,".contains(byte)).unwrap_or(cell.len());
        let whole: i64 = lexical_core::parse(&cell[..mark]).ok()?;
        let digits = cell.get(mark + 1..).unwrap_or_default();
        let unit = [SECOND, 1_000_000, 1000, 1, DAY][self as usize];
        let part = digits.iter().rev().try_fold(0, |part, &digit| {
            digit.is_ascii_digit().then(|| (part + i128::from(digit - b'0') * unit) / 10)
        })?;
        let nanos = i128::from(whole) * unit + if cell[0] == b'-' { -part } else { part };
        let nanos = match self {
            // A fraction of a day is rounded, and spreadsheets count from the end of 1899.
            Self::Excel => (nanos + 500_000).div_euclid(1_000_000) * 1_000_000 - 25_569 * DAY,
            _ => nanos,
        };
        Some(Time { nanos, has_clock: true, has_offset: false })
    }
}
