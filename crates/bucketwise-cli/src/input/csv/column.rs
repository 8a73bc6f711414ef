//! One CSV column: what its cells have shown it to be, and the array that they become.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::{
    ArrayRef, NullArray,
    builder::{BooleanBuilder, Decimal128Builder, Float64Builder, Int64Builder, StringBuilder},
};

use super::{
    Misfit,
    blocks::Line,
    kind::{Kind, Time, boolean, changes_as_float, is_code, is_missing, number, wide_integer},
};

/// The most of a value that a message quotes.
const QUOTED_CHARS: usize = 60;

const CODE_AMONG_NUMBERS: &str =
    "a plain number like the others; to keep keys as they are written, use --type COLUMN=text";

#[derive(Clone)]
pub(super) struct Column {
    name: String,
    kind: Kind,
    is_stated: bool,
    /// Whether a [code](is_code) makes it text, as it does a key whose type is not stated.
    keeps_codes: bool,
    /// Whether it is such a key, with a cell that [changes as a float](changes_as_float).
    shuns_floats: bool,
    /// What made it text, if something did.
    culprit: Option<Culprit>,
    /// Whether some cell is a number or a time, or is written like one.
    has_figures: bool,
    /// The cells that are times, and those that are anything else but null.
    times: usize,
    others: usize,
}

#[derive(Clone)]
struct Culprit {
    line: usize,
    value: String,
    /// What the column was until then.
    earlier: Kind,
}

impl Column {
    pub(super) fn new(stated: Option<Kind>, is_key: bool, name: String) -> Self {
        let kind = stated.unwrap_or(Kind::Missing);
        Self {
            name,
            kind,
            is_stated: stated.is_some(),
            keeps_codes: is_key && stated.is_none(),
            shuns_floats: false,
            culprit: None,
            has_figures: false,
            times: 0,
            others: 0,
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn kind(&self) -> Kind {
        self.kind
    }

    pub(super) fn is_time(&self) -> bool {
        is_time(self.kind)
    }

    /// Widens the column's type to hold `cell`.
    pub(super) fn observe(&mut self, cell: &[u8], line: Line) {
        if self.is_stated {
            return;
        }
        let own = if self.keeps_codes && is_code(cell) { Kind::Text } else { Kind::of(cell) };
        let is_figures =
            cell.iter().any(u8::is_ascii_digit) && !cell.iter().any(u8::is_ascii_alphabetic);
        self.has_figures |= is_figures || is_time(own);
        self.times += usize::from(is_time(own));
        self.others += usize::from(!is_time(own) && own != Kind::Missing);
        let earlier = self.kind;
        self.shuns_floats = self.shuns_floats || (self.keeps_codes && changes_as_float(cell));
        self.widen(own);
        if self.kind == Kind::Text && earlier != Kind::Text {
            self.culprit = Some(Culprit { line: line(), value: quote(cell), earlier });
        }
    }

    /// Widens a key to hold the cells of the same key in an `other` file.
    pub(super) fn agree_with(&mut self, other: &Self) {
        if self.keeps_codes && self.name == other.name {
            self.shuns_floats |= other.shuns_floats;
            self.widen(other.kind);
        }
    }

    fn widen(&mut self, kind: Kind) {
        self.kind = match self.kind.join(kind) {
            Kind::Float if self.shuns_floats => Kind::Text,
            joined => joined,
        };
    }

    pub(super) fn is_key(&self) -> bool {
        self.keeps_codes
    }

    /// Whether it is text, although half its cells or more are times.
    pub(super) fn is_spoilt_times(&self) -> bool {
        self.kind == Kind::Text && self.times >= self.others.max(1)
    }

    /// Whether it was made text by figures in the shape of a date.
    pub(super) fn resembles_dates(&self) -> bool {
        let is_date = |value: &str| {
            value
                .split(['/', '.', '-'])
                .take(3)
                .filter(|part| part.starts_with(|c: char| c.is_ascii_digit()))
                .count()
                == 3
        };
        self.culprit.as_ref().is_some_and(|culprit| is_date(&culprit.value))
    }

    pub(super) fn require_times(&self) -> Result<()> {
        self.refuse_text("an ISO 8601 time, such as 2024-03-10 or 2024-03-10T09:30:00")
    }

    pub(super) fn require_numbers(&self) -> Result<()> {
        self.refuse_text(Kind::Float.describe())
    }

    /// Figures that are compared as text give a plausible wrong answer: "9,5" is above "10,5".
    pub(super) fn require_clear_order(&self) -> Result<()> {
        if !self.has_figures {
            return Ok(());
        }
        let remedy = format!("to compare the values as text, use --type {}=text", self.name);
        self.refuse_text("a number or an ISO 8601 time")
            .map_err(|misfit| anyhow::anyhow!("{misfit}; {remedy}"))
    }

    fn refuse_text(&self, expected: &'static str) -> Result<()> {
        let Some(Culprit { line, value, earlier }) = self.culprit.clone() else { return Ok(()) };
        let expected =
            if matches!(earlier, Kind::Time { .. }) { earlier.describe() } else { expected };
        Err(Misfit { line, value, column: self.name.clone(), expected }.into())
    }
}

fn is_time(kind: Kind) -> bool {
    matches!(kind, Kind::Date | Kind::Time { .. })
}

fn quote(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).chars().take(QUOTED_CHARS).collect()
}

/// Parses the cells of one block.
pub(super) struct Builder<'a> {
    column: &'a Column,
    values: Values,
}

enum Values {
    Missing(usize),
    Boolean(BooleanBuilder),
    Integer(Int64Builder),
    WideInteger(Decimal128Builder),
    Float(Float64Builder),
    Ticks(Int64Builder),
    Text(StringBuilder),
}

impl<'a> Builder<'a> {
    pub(super) fn new(column: &'a Column) -> Self {
        let values = match column.kind {
            Kind::Missing => Values::Missing(0),
            Kind::Boolean => Values::Boolean(BooleanBuilder::new()),
            Kind::Integer => Values::Integer(Int64Builder::new()),
            Kind::WideInteger => Values::WideInteger(
                Decimal128Builder::new().with_data_type(column.kind.data_type()),
            ),
            Kind::Float => Values::Float(Float64Builder::new()),
            Kind::Date | Kind::Time { .. } => Values::Ticks(Int64Builder::new()),
            Kind::Text => Values::Text(StringBuilder::new()),
        };
        Self { column, values }
    }

    #[inline]
    pub(super) fn push(&mut self, cell: &[u8], line: Line) -> Result<()> {
        /// `Some(None)` is a null, and `None` a misfit.
        #[inline]
        fn read<T>(cell: &[u8], parse: impl FnOnce(&[u8]) -> Option<T>) -> Option<Option<T>> {
            let cell = cell.trim_ascii();
            parse(cell).map(Some).or_else(|| is_missing(cell).then_some(None))
        }
        let kind = self.column.kind;
        let is_lost = self.column.keeps_codes
            && kind != Kind::Text
            && (is_code(cell) || (kind == Kind::Float && changes_as_float(cell)));
        let pushed = match &mut self.values {
            _ if is_lost => None,
            Values::Missing(rows) => is_missing(cell.trim_ascii()).then(|| *rows += 1),
            Values::Boolean(values) => read(cell, boolean).map(|value| values.append_option(value)),
            Values::Integer(values) => read(cell, number).map(|value| values.append_option(value)),
            Values::WideInteger(values) => {
                read(cell, wide_integer).map(|value| values.append_option(value))
            }
            Values::Float(values) => read(cell, number).map(|value| values.append_option(value)),
            Values::Ticks(values) => read(cell, |cell| Time::parse(cell)?.ticks(kind))
                .map(|value| values.append_option(value)),
            Values::Text(values) => str::from_utf8(cell)
                .ok()
                .map(|text| values.append_option(Some(text).filter(|text| !text.is_empty()))),
        };
        pushed.ok_or_else(|| {
            Misfit {
                line: line(),
                value: quote(cell),
                column: self.column.name.clone(),
                expected: if is_lost { CODE_AMONG_NUMBERS } else { kind.describe() },
            }
            .into()
        })
    }

    pub(super) fn finish(self) -> Result<ArrayRef> {
        Ok(match self.values {
            Values::Missing(rows) => Arc::new(NullArray::new(rows)),
            Values::Boolean(mut values) => Arc::new(values.finish()),
            Values::Integer(mut values) => Arc::new(values.finish()),
            Values::WideInteger(mut values) => Arc::new(values.finish()),
            Values::Float(mut values) => Arc::new(values.finish()),
            Values::Ticks(mut values) => {
                arrow_cast::cast(&values.finish(), &self.column.kind.data_type())?
            }
            Values::Text(mut values) => Arc::new(values.finish()),
        })
    }
}
