//! The ways that a cell can be read.

use super::{
    Options,
    kind::Kind,
    numbers::{self, Decimal},
    times::{DATES, DateOrder, Epoch, RARE_DATES, Time},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Spelling {
    /// As programs write it.
    PlainNumber,
    Number(Decimal),
    Boolean,
    Iso,
    Date(&'static str),
    Compact,
    /// As the caller says.
    Epoch(Epoch),
    /// Only where that gives a recent time.
    GuessedEpoch(Epoch),
}

/// What a cell says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Cell {
    Boolean(bool),
    Integer(i128),
    /// Its bits.
    Float(u64),
    Time(Time),
}

impl Spelling {
    /// Those that leave a key as it is written, or as good as.
    pub(super) const OF_KEYS: [Self; 3] = [Self::PlainNumber, Self::Boolean, Self::Iso];

    /// All that the `options` allow of a value. Where several agree, the first is the quickest.
    pub(super) fn of_values(options: &Options) -> Vec<Self> {
        let mut all = match options.decimal {
            Some(decimal) => vec![Self::Number(decimal)],
            None => {
                vec![Self::PlainNumber, Self::Number(Decimal::Point), Self::Number(Decimal::Comma)]
            }
        };
        let dates = DATES.iter().filter(|(_, own)| {
            own.zip(options.date_order).is_none_or(|(own, stated)| own == stated)
        });
        let rare = RARE_DATES.iter().filter(|(_, own)| *own == options.date_order);
        all.extend([Self::Boolean, Self::Iso]);
        all.extend(dates.chain(rare).map(|(format, _)| Self::Date(format)));
        all
    }

    /// Those of times that are written as numbers.
    pub(super) fn of_counted_times(options: &Options) -> Vec<Self> {
        let guesses = [Epoch::S, Epoch::Ms, Epoch::Us, Epoch::Ns].map(Self::GuessedEpoch);
        match (options.epoch, options.date_order) {
            (Some(epoch), _) => vec![Self::Epoch(epoch)],
            (None, Some(DateOrder::Ymd)) => vec![Self::Compact],
            (None, _) => guesses.into_iter().chain([Self::Compact]).collect(),
        }
    }

    /// `cell` is trimmed.
    pub(super) fn read(self, cell: &[u8]) -> Option<Cell> {
        let time = match self {
            Self::PlainNumber => return numbers::plain(cell),
            Self::Number(decimal) => return decimal.read(cell),
            Self::Boolean => {
                let is_spelt = |&value: &bool| {
                    cell.eq_ignore_ascii_case(if value { b"true" } else { b"false" })
                };
                return [false, true].into_iter().find(is_spelt).map(Cell::Boolean);
            }
            // Eight digits are a date to ISO 8601, but seldom to whoever wrote them.
            Self::Iso if cell.iter().all(u8::is_ascii_digit) => None,
            Self::Iso => Time::iso(cell),
            Self::Date(format) => Time::dated(format, cell),
            Self::Compact => Time::compact(cell),
            Self::Epoch(epoch) => epoch.read(cell),
            Self::GuessedEpoch(epoch) => epoch.read(cell).filter(|time| time.is_recent()),
        };
        time.map(Cell::Time)
    }

    /// Completes "the value is not ...", for a cell that it and another spelling read differently.
    pub(super) fn doubt(self) -> &'static str {
        match self {
            Self::Date(_) | Self::Iso => {
                "clear about the order of day, month and year; use --date-order dmy, mdy or ymd"
            }
            Self::Compact | Self::Epoch(_) | Self::GuessedEpoch(_) => {
                "clearly seconds or a date's digits; use --epoch s or --date-order ymd"
            }
            _ => "clearly a fraction or thousands; use --decimal point or --decimal comma",
        }
    }
}

impl Cell {
    pub(super) fn float(value: f64) -> Self {
        Self::Float(value.to_bits())
    }

    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Boolean(_) => Kind::Boolean,
            Self::Integer(number) if i64::try_from(number).is_ok() => Kind::Integer,
            Self::Integer(_) => Kind::WideInteger,
            Self::Float(_) => Kind::Float,
            Self::Time(time) => time.kind(),
        }
    }

    pub(super) fn as_integer(self) -> Option<i128> {
        let Self::Integer(number) = self else { return None };
        Some(number)
    }

    pub(super) fn as_float(self) -> Option<f64> {
        let Self::Float(bits) = self else { return self.as_integer().map(|number| number as f64) };
        Some(f64::from_bits(bits))
    }

    pub(super) fn as_ticks(self, kind: Kind) -> Option<i64> {
        let Self::Time(time) = self else { return None };
        time.ticks(kind)
    }
}

/// Whether `cell` is one of the ways that programs write a null. Among letters, only nothing is.
pub(super) fn is_missing(cell: &[u8]) -> bool {
    matches!(
        cell,
        b"" | b"NA"
            | b"N/A"
            | b"n/a"
            | b"#N/A"
            | b"<NA>"
            | b"null"
            | b"NULL"
            | b"None"
            | b"NaT"
            | b"\\N"
    )
}
