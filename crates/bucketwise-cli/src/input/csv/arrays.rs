//! The cells of one column in one block, as an array.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, NullArray, PrimitiveArray, StringArray,
    builder::{BinaryBuilder, NullBufferBuilder},
    types::{ArrowPrimitiveType, Decimal128Type, Float64Type, Int64Type},
};
use arrow_schema::TimeUnit;

use super::{
    Misfit,
    column::{Column, Role},
    header::unpadded,
    kind::Kind,
    last_day::LastDay,
    numbers::changes_as_float,
    records::Cells,
    spelling::{Cell, Spelling, is_missing},
};

const CODE_AMONG_NUMBERS: &str =
    "a plain number like the others; to keep cells as they are written, use --type COLUMN=text";

/// With `is_padded`, the spaces around text are not part of it.
pub(super) fn parse(column: &Column, cells: Cells, is_padded: bool) -> Result<ArrayRef> {
    let (kind, parser) = (column.kind, Parser { column, cells });
    if matches!(column.role, Role::Key | Role::Picked) && kind != Kind::Text {
        let is_float_key = column.role == Role::Key && kind == Kind::Float;
        let is_lost =
            |cell| column.role.takes_for_code(cell) || (is_float_key && changes_as_float(cell));
        parser.refuse_any(|cell| is_lost(cell.trim_ascii()), CODE_AMONG_NUMBERS)?;
    }
    let is_plain = column.spellings == [Spelling::PlainNumber];
    let ticks = |cell| parser.read(cell)?.as_ticks(kind);
    let mut day = LastDay::default();
    let array: ArrayRef = match kind {
        Kind::Text => Arc::new(parser.text(is_padded)?),
        Kind::Missing => {
            parser.refuse_any(|cell| !is_missing(cell.trim_ascii()), kind.describe())?;
            Arc::new(NullArray::new(cells.len()))
        }
        Kind::Boolean => {
            let bit = |cell| {
                [false, true].iter().position(|&bit| parser.read(cell) == Some(Cell::Boolean(bit)))
            };
            let bits = parser.values::<Int64Type>(|cell| Some(bit(cell)? as i64))?;
            Arc::new(BooleanArray::from_unary(&bits, |bit| bit == 1))
        }
        Kind::Integer if is_plain => {
            Arc::new(parser.values::<Int64Type>(|cell| lexical_core::parse(cell).ok())?)
        }
        Kind::Float if is_plain => {
            Arc::new(parser.values::<Float64Type>(|cell| lexical_core::parse(cell).ok())?)
        }
        Kind::Integer => Arc::new(
            parser.values::<Int64Type>(|cell| parser.read(cell)?.as_integer()?.try_into().ok())?,
        ),
        Kind::Float => {
            Arc::new(parser.values::<Float64Type>(|cell| parser.read(cell)?.as_float())?)
        }
        Kind::WideInteger => {
            let values = parser.values::<Decimal128Type>(|cell| parser.read(cell)?.as_integer())?;
            Arc::new(values.with_data_type(kind.data_type()))
        }
        Kind::Date => Arc::new(parser.values::<Int64Type>(ticks)?),
        Kind::Time { unit: TimeUnit::Nanosecond, .. } => {
            Arc::new(parser.values::<Int64Type>(|cell| day.ticks::<1>(cell, || ticks(cell)))?)
        }
        Kind::Time { .. } => {
            Arc::new(parser.values::<Int64Type>(|cell| day.ticks::<1000>(cell, || ticks(cell)))?)
        }
    };
    Ok(arrow_cast::cast(&array, &kind.data_type())?)
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    column: &'a Column,
    cells: Cells<'a>,
}

impl<'a> Parser<'a> {
    /// What all of the column's spellings make of `cell`, if they agree.
    fn read(self, cell: &[u8]) -> Option<Cell> {
        let mut values = self.column.spellings.iter().map(|spelling| spelling.read(cell));
        values.next()?.filter(|&first| values.all(|other| other == Some(first)))
    }

    fn values<T: ArrowPrimitiveType>(
        self,
        mut parse: impl FnMut(&'a [u8]) -> Option<T::Native>,
    ) -> Result<PrimitiveArray<T>, Misfit> {
        let rows = self.cells.len();
        let (mut values, mut nulls) = (Vec::with_capacity(rows), NullBufferBuilder::new(rows));
        for (row, cell) in self.cells.iter().map(<[u8]>::trim_ascii).enumerate() {
            let value = parse(cell);
            if value.is_none() && !is_missing(cell) {
                return Err(self.column.misfit(
                    self.cells.line(row),
                    cell,
                    self.column.kind.describe(),
                ));
            }
            values.push(value.unwrap_or_default());
            nulls.append(value.is_some());
        }
        Ok(PrimitiveArray::new(values.into(), nulls.finish()))
    }

    fn text(self, is_padded: bool) -> Result<StringArray> {
        let bytes = self.cells.iter().map(<[u8]>::len).sum();
        let mut texts = BinaryBuilder::with_capacity(self.cells.len(), bytes);
        let spells_nulls = self.column.spells_nulls();
        for cell in self.cells.iter().map(|cell| if is_padded { unpadded(cell) } else { cell }) {
            let is_null = cell.is_empty() || (spells_nulls && is_missing(cell.trim_ascii()));
            texts.append_option((!is_null).then_some(cell));
        }
        let texts: BinaryArray = texts.finish();
        StringArray::try_from_binary(texts).or_else(|error| {
            self.refuse_any(|cell| str::from_utf8(cell).is_err(), Kind::Text.describe())?;
            Err(error.into())
        })
    }

    fn refuse_any(
        self,
        is_bad: impl Fn(&'a [u8]) -> bool,
        expected: &'static str,
    ) -> Result<(), Misfit> {
        match self.cells.iter().enumerate().find(|(_, cell)| is_bad(cell)) {
            Some((row, cell)) => Err(self.column.misfit(self.cells.line(row), cell, expected)),
            None => Ok(()),
        }
    }
}
