//! The types that CSV text can spell, and the parser of each.

use arrow_schema::{DataType, TimeUnit};
use jiff::{civil::DateTime, fmt::temporal::Pieces};

/// What a cell holds, or the narrowest type that holds all cells of a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Missing,
    Boolean,
    Integer,
    /// Beyond 64 bits, where a float would lose digits.
    WideInteger,
    Float,
    Date,
    /// Microseconds unless they would lose digits, since nanoseconds span only five centuries.
    Time {
        unit: TimeUnit,
        has_offset: bool,
    },
    Text,
}

impl Kind {
    pub(super) fn of(cell: &[u8]) -> Self {
        let cell = cell.trim_ascii();
        if is_missing(cell) {
            Self::Missing
        } else if number::<i64>(cell).is_some() {
            Self::Integer
        } else if wide_integer(cell).is_some() {
            Self::WideInteger
        } else if number::<f64>(cell).is_some() {
            Self::Float
        } else if boolean(cell).is_some() {
            Self::Boolean
        } else {
            Time::parse(cell).map_or(Self::Text, |time| time.kind)
        }
    }

    /// The narrowest kind that holds both.
    pub(super) fn join(self, other: Self) -> Self {
        use Kind::*;
        match (self, other) {
            _ if self == other => self,
            (Missing, kind) | (kind, Missing) => kind,
            (Integer, WideInteger) | (WideInteger, Integer) => WideInteger,
            (Integer | WideInteger, Float) | (Float, Integer | WideInteger) => Float,
            (Date, time @ Time { has_offset: false, .. })
            | (time @ Time { has_offset: false, .. }, Date) => time,
            (Time { unit, has_offset }, Time { unit: other_unit, has_offset: other })
                if has_offset == other =>
            {
                Time { unit: unit.max(other_unit), has_offset }
            }
            _ => Text,
        }
    }

    pub(super) fn data_type(self) -> DataType {
        match self {
            Self::Missing => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::Integer => DataType::Int64,
            Self::WideInteger => DataType::Decimal128(38, 0),
            Self::Float => DataType::Float64,
            Self::Date => DataType::Date32,
            Self::Time { unit, has_offset } => {
                DataType::Timestamp(unit, has_offset.then(|| "UTC".into()))
            }
            Self::Text => DataType::Utf8,
        }
    }

    /// Completes "the value is not ...".
    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::Missing => "missing, as in the first rows; set the column's type with --type",
            Self::Boolean => "true or false",
            Self::Integer | Self::WideInteger => {
                "an integer; to read fractions too, use --type COLUMN=float"
            }
            Self::Float => "a number, written like 1234.5",
            Self::Date => "an ISO 8601 date, such as 2024-03-10",
            Self::Time { unit: TimeUnit::Nanosecond, has_offset: _ } => {
                "an ISO 8601 time like the others, between 1678 and 2261 as nanoseconds must be"
            }
            Self::Time { has_offset: true, .. } => {
                "an ISO 8601 time with an offset, like the others"
            }
            Self::Time { has_offset: false, .. } => {
                "an ISO 8601 time without an offset, like the others"
            }
            Self::Text => "UTF-8 text",
        }
    }
}

/// Whether `cell` is one of the ways that programs write a null. In text, only nothing is.
pub(super) fn is_missing(cell: &[u8]) -> bool {
    matches!(
        cell,
        b"" | b"NA" | b"N/A" | b"n/a" | b"#N/A" | b"null" | b"NULL" | b"None" | b"NaT" | b"\\N"
    )
}

/// Whether `cell` is digits that would lose a leading zero or plus as a number, as `007` would.
pub(super) fn is_code(cell: &[u8]) -> bool {
    matches!(cell.trim_ascii(), [b'0' | b'+', rest @ ..] if !rest.is_empty() && rest.iter().all(u8::is_ascii_digit))
}

/// Whether `cell` is a number that would not be written the same way again as a float, as `3.10`,
/// `1E5` and long ids would not.
pub(super) fn changes_as_float(cell: &[u8]) -> bool {
    let cell = cell.trim_ascii();
    let is_exact = cell.len() <= f64::DIGITS as usize && cell.iter().all(u8::is_ascii_digit);
    let is_rewritten = |float: f64| {
        [format!("{float}"), format!("{float:?}")].iter().all(|text| text.as_bytes() != cell)
    };
    !is_exact && number(cell).is_some_and(is_rewritten)
}

pub(super) fn number<T: std::str::FromStr>(cell: &[u8]) -> Option<T> {
    str::from_utf8(cell).ok()?.parse().ok()
}

pub(super) fn wide_integer(cell: &[u8]) -> Option<i128> {
    number(cell).filter(|number: &i128| number.unsigned_abs() < 10_u128.pow(38))
}

pub(super) fn boolean(cell: &[u8]) -> Option<bool> {
    [false, true]
        .into_iter()
        .find(|&value| cell.eq_ignore_ascii_case(if value { b"true" } else { b"false" }))
}

/// An ISO 8601 date or time.
pub(super) struct Time {
    kind: Kind,
    /// Since the epoch: in UTC if it has an offset, and else on its own clock.
    seconds: i64,
    nanos: i64,
}

impl Time {
    pub(super) fn parse(cell: &[u8]) -> Option<Self> {
        let pieces = Pieces::parse(cell).ok()?;
        let (time, offset) = (pieces.time(), pieces.to_numeric_offset());
        if offset.is_none() && pieces.time_zone_annotation().is_some() {
            return None;
        }
        let nanos = time.map_or(0, |time| time.subsec_nanosecond());
        let wall = pieces.date().to_datetime(time.unwrap_or_default());
        let since = wall.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0));
        let seconds = since.as_secs() - i64::from(since.subsec_nanos() < 0);
        let unit = if nanos % 1000 == 0 { TimeUnit::Microsecond } else { TimeUnit::Nanosecond };
        Some(Self {
            kind: time.map_or(Kind::Date, |_| Kind::Time { unit, has_offset: offset.is_some() }),
            seconds: seconds - offset.map_or(0, |offset| offset.seconds().into()),
            nanos: nanos.into(),
        })
    }

    /// The time as a column of `kind` stores it, if that loses nothing.
    pub(super) fn ticks(&self, kind: Kind) -> Option<i64> {
        match kind {
            _ if kind.join(self.kind) != kind => None,
            Kind::Time { unit: TimeUnit::Nanosecond, .. } => {
                self.seconds.checked_mul(1_000_000_000)?.checked_add(self.nanos)
            }
            Kind::Time { .. } => Some(self.seconds * 1_000_000 + self.nanos / 1000),
            _ => Some(self.seconds / 86_400),
        }
    }
}
