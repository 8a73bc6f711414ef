//! The ways that people write times.

use arrow_schema::TimeUnit;
use jiff::{
    civil::{self, Date, DateTime},
    fmt::{strtime::BrokenDownTime, temporal::Pieces},
    tz::Offset,
};

use super::kind::Kind;

const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;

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
        ("%d-%b-%y", None),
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

/// Longest first, since a format may match the start of a longer one's text.
const CLOCKS: [&str; 5] = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M", "%I %p"];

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
        is_known.then(|| Self::new(pieces.date(), pieces.time(), offset))
    }

    /// A date of `format`, and perhaps a clock with an offset.
    pub(super) fn dated(format: &str, cell: &[u8]) -> Option<Self> {
        let (date, len) = BrokenDownTime::parse_prefix(format, cell).ok()?;
        // A year of two digits is not one of the first century.
        let date = date.to_date().ok().filter(|date| date.year() >= 1000)?;
        let rest = match &cell[len..] {
            [] => return Some(Self::new(date, None, None)),
            [b' ' | b'T' | b',' | b':', rest @ ..] => rest.trim_ascii_start(),
            _ => return None,
        };
        // Saves failing at the clocks of twelve hours, which is slow.
        let clocks =
            if rest.iter().any(|byte| b"Mm".contains(byte)) { &CLOCKS } else { &CLOCKS[2..] };
        let (clock, len) =
            clocks.iter().find_map(|clock| BrokenDownTime::parse_prefix(clock, rest).ok())?;
        let offset = match rest[len..].trim_ascii_start() {
            b"" => None,
            b"Z" | b"UTC" | b"GMT" => Some(Offset::UTC),
            text => ["%:z", "%z"]
                .iter()
                .find_map(|zone| BrokenDownTime::parse(zone, text).ok())?
                .offset(),
        };
        Some(Self::new(date, Some(clock.to_time().ok()?), offset))
    }

    /// Digits from the year to the day, hour, minute or second, as in `202403100930`.
    pub(super) fn compact(cell: &[u8]) -> Option<Self> {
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

/// The last day that was read in full. Most rows share theirs with the row before, and then only
/// the clock need be read.
#[derive(Default)]
pub(super) struct LastDay<'a> {
    /// The text before the clock, which is empty if no day is known, and after it.
    around: (&'a [u8], &'a [u8]),
    midnight: i64,
}

impl<'a> LastDay<'a> {
    /// The ticks of `cell`, of `TICK` nanoseconds each. `read` gives those of any cell.
    #[inline]
    pub(super) fn ticks<const TICK: i64>(
        &mut self,
        cell: &'a [u8],
        read: impl FnOnce() -> Option<i64>,
    ) -> Option<i64> {
        let (before, after) = self.around;
        if !before.is_empty()
            && let Some((nanos, rest)) = cell.strip_prefix(before).and_then(clock)
            && rest.len() == after.len()
            && (rest.is_empty() || rest == after)
            && nanos % TICK == 0
        {
            return self.midnight.checked_add(nanos / TICK);
        }
        let ticks = read()?;
        *self = Self::of::<TICK>(cell, ticks).unwrap_or_default();
        Some(ticks)
    }

    fn of<const TICK: i64>(cell: &'a [u8], ticks: i64) -> Option<Self> {
        let (before, rest) = cell.split_at(memchr::memchr(b':', cell)?.checked_sub(2)?);
        let (nanos, after) = clock(rest)?;
        let is_plain = before.ends_with(b" ") || before.ends_with(b"T");
        let midnight = ticks.checked_sub(nanos / TICK)?;
        (is_plain && !after.iter().any(|byte| b"Mm,".contains(byte)))
            .then_some(Self { around: (before, after), midnight })
    }
}

/// The nanoseconds of a leading `09:30`, `09:30:15` or `09:30:15.25`, and the text after it.
#[inline]
fn clock(text: &[u8]) -> Option<(i64, &[u8])> {
    let pair = |tens: u8, ones: u8, limit: i64| {
        let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
        Some(i64::from(tens) * 10 + i64::from(ones)).filter(|&number| ones < 10 && number < limit)
    };
    let &[a, b, b':', c, d, ref rest @ ..] = text else { return None };
    let minutes = pair(a, b, 24)? * 60 + pair(c, d, 60)?;
    let &[b':', e, f, ref rest @ ..] = rest else { return Some((minutes * 60_000_000_000, rest)) };
    let mut nanos = (minutes * 60 + pair(e, f, 60)?) * 1_000_000_000;
    let [b'.', digits @ ..] = rest else { return Some((nanos, rest)) };
    const WEIGHTS: [i64; 9] =
        [100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];
    let mut len = 0;
    for (digit, weight) in digits.iter().take_while(|digit| digit.is_ascii_digit()).zip(WEIGHTS) {
        (nanos, len) = (nanos + i64::from(digit - b'0') * weight, len + 1);
    }
    (len > 0).then(|| (nanos, &digits[len..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_day_changes_no_reading() {
        let clocks = [
            "09:30",
            "9:30",
            "09:30:15",
            "23:59:60",
            "24:00",
            "09:60",
            "0a:30",
            "09:30:15.",
            "09:30:15,5",
            "09:30:15.25",
            "09:30:15.0000001",
            "09:30:15.1234567891",
            "12:30:00 AM",
            "01:30:00 AM",
            "13:30:00 AM",
            "09:30Z",
            "10:30:00+05:30",
            "10:31:00+05:30",
            "10:31:00-05:30",
            "09+05:30",
            "09+06:30",
        ];
        let cells = ["2024-03-10T", "2024-03-10 ", "1969-12-31 "]
            .map(|day| clocks.map(|clock| format!("{day}{clock}")));
        for has_offset in [false, true] {
            let kind = Kind::Time { unit: TimeUnit::Microsecond, has_offset };
            let read = |cell: &str| Time::iso(cell.as_bytes())?.ticks(kind);
            for earlier in cells.as_flattened() {
                for later in cells.as_flattened() {
                    let mut day = LastDay::default();
                    let found = [earlier, later]
                        .map(|cell| day.ticks::<1000>(cell.as_bytes(), || read(cell)));
                    assert_eq!(found, [read(earlier), read(later)], "{earlier} {later}");
                }
            }
        }
    }
}
