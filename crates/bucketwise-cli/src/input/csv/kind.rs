//! The types that CSV text can spell.

use arrow_schema::{DataType, TimeUnit};

use super::times::DAY;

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
    pub(super) fn is_time(self) -> bool {
        matches!(self, Self::Date | Self::Time { .. })
    }

    /// What a column of dates or times counts in.
    pub(super) fn tick_nanos(self) -> i64 {
        match self {
            Self::Time { unit: TimeUnit::Nanosecond, .. } => 1,
            Self::Time { .. } => 1000,
            _ => DAY as i64,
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
            Self::Float => "a number like the others",
            Self::Date => "a date like the others",
            Self::Time { unit: TimeUnit::Nanosecond, has_offset: _ } => {
                "a time like the others, between 1678 and 2261 as nanoseconds must be"
            }
            Self::Time { has_offset: true, .. } => "a time with an offset, like the others",
            Self::Time { has_offset: false, .. } => "a time without an offset, like the others",
            Self::Text => "UTF-8 text; name the encoding with --encoding",
        }
    }
}
