//! The Arrow types that can be times, and their mapping to `i64` ticks.

use std::{
    borrow::Cow,
    ops::{Range, RangeInclusive},
    sync::Arc,
};

use arrow_array::{
    Array, ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, Int64Array, PrimitiveArray,
    cast::AsArray, types::*,
};
use arrow_schema::{DataType, TimeUnit};

use crate::{
    Error,
    span::{DAY, SECOND},
};

/// What a column's ticks measure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scale {
    /// Points in time, this many nanoseconds apart.
    Calendar(i128),
    /// Lengths of time, this many nanoseconds apart.
    Elapsed(i128),
    Integer,
}

/// How to read and write the arrays of one time type.
#[derive(Debug, Clone)]
pub(crate) struct TimeType {
    pub(crate) scale: Scale,
    /// The ticks that the type can hold.
    pub(crate) ticks: RangeInclusive<i64>,
    pub(crate) read: fn(&dyn Array, Range<usize>) -> Cow<'_, [i64]>,
    pub(crate) write: fn(Vec<i64>, &DataType) -> ArrayRef,
}

impl TimeType {
    pub(crate) fn new(data_type: &DataType) -> Result<Self, Error> {
        use {DataType as D, Scale::*, TimeUnit::*};
        const MILLI: i128 = 1_000_000;
        Ok(match data_type {
            D::Timestamp(Second, _) => Self::wide::<TimestampSecondType>(Calendar(SECOND)),
            D::Timestamp(Millisecond, _) => Self::wide::<TimestampMillisecondType>(Calendar(MILLI)),
            D::Timestamp(Microsecond, _) => Self::wide::<TimestampMicrosecondType>(Calendar(1_000)),
            D::Timestamp(Nanosecond, _) => Self::wide::<TimestampNanosecondType>(Calendar(1)),
            D::Date32 => Self::narrow::<Date32Type>(Calendar(DAY)),
            D::Date64 => Self::wide::<Date64Type>(Calendar(MILLI)),
            D::Duration(Second) => Self::wide::<DurationSecondType>(Elapsed(SECOND)),
            D::Duration(Millisecond) => Self::wide::<DurationMillisecondType>(Elapsed(MILLI)),
            D::Duration(Microsecond) => Self::wide::<DurationMicrosecondType>(Elapsed(1_000)),
            D::Duration(Nanosecond) => Self::wide::<DurationNanosecondType>(Elapsed(1)),
            D::Int8 => Self::narrow::<Int8Type>(Integer),
            D::Int16 => Self::narrow::<Int16Type>(Integer),
            D::Int32 => Self::narrow::<Int32Type>(Integer),
            D::Int64 => Self::wide::<Int64Type>(Integer),
            D::UInt8 => Self::narrow::<UInt8Type>(Integer),
            D::UInt16 => Self::narrow::<UInt16Type>(Integer),
            D::UInt32 => Self::narrow::<UInt32Type>(Integer),
            D::UInt64 => Self { ticks: 0..=i64::MAX, ..Self::wide::<UInt64Type>(Integer) },
            other => return Err(Error::NotATime(other.clone())),
        })
    }

    /// A 64-bit type, whose buffers are used as they are.
    fn wide<T: ArrowPrimitiveType<Native: bytemuck::Pod>>(scale: Scale) -> Self {
        Self {
            scale,
            ticks: i64::MIN..=i64::MAX,
            read: |array, rows| {
                Cow::Borrowed(bytemuck::cast_slice(&array.as_primitive::<T>().values()[rows]))
            },
            write: |ticks, data_type| {
                let values = Int64Array::from(ticks).into_parts().1.into_inner();
                let array = PrimitiveArray::<T>::new(values.into(), None);
                Arc::new(array.with_data_type(data_type.clone()))
            },
        }
    }

    fn narrow<T: ArrowPrimitiveType<Native: Into<i64> + TryFrom<i64>>>(scale: Scale) -> Self {
        Self {
            scale,
            ticks: T::Native::MIN_TOTAL_ORDER.into()..=T::Native::MAX_TOTAL_ORDER.into(),
            read: |array, rows| {
                array.as_primitive::<T>().values()[rows].iter().map(|&t| t.into()).collect()
            },
            write: |ticks, _| {
                // Labels fit, unless the order was trusted and wrong; then any value will do.
                let values = ticks.into_iter().map(|tick| tick.try_into().unwrap_or_default());
                Arc::new(PrimitiveArray::<T>::from_iter_values(values))
            },
        }
    }
}
