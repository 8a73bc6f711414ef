//! Which type a column's values have, when it is encoded or changes from chunk to chunk.

use arrow_schema::{DataType, Field, FieldRef};

use crate::Error;

/// The type of the values behind dictionary and run-end encodings.
pub fn decoded_type(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => decoded_type(values),
        DataType::RunEndEncoded(_, values) => decoded_type(values.data_type()),
        plain => plain,
    }
}

/// The decoded type that holds the values of both `a` and `b`.
///
/// | | |
/// |---|---|
/// | Integers | The narrowest that holds both: `i8` and `u8` give `i16` |
/// | An integer and a float | `f32` for 16 bits or fewer with `f32`, otherwise `f64` |
/// | Decimals, or a decimal and an integer | The larger scale, and enough digits |
/// | Timestamps, durations | The finer unit. Different zones give UTC |
/// | Strings, binaries | A layout that holds both |
/// | Lists | A list of the items' common type, with the item name of `a` |
/// | Null and any type | That type |
///
/// # Errors
///
/// Any other pair, such as a signed integer and `u64`, a boolean and a number, or a zoned and an
/// unzoned timestamp.
pub fn common_type(a: &DataType, b: &DataType) -> Result<DataType, Error> {
    let (a, b) = (decoded_type(a), decoded_type(b));
    promote(a, b).or_else(|| promote(b, a)).ok_or_else(|| Error::NoCommonType(a.clone(), b.clone()))
}

/// Knows each pair in one order only.
fn promote(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    let (a_bytes, b_bytes) = (a.primitive_width(), b.primitive_width());
    let wider = || if a_bytes < b_bytes { b.clone() } else { a.clone() };
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, _) => b.clone(),
        _ if a.is_signed_integer() && b.is_signed_integer() => wider(),
        _ if a.is_unsigned_integer() && b.is_unsigned_integer() => wider(),
        _ if a.is_floating() && b.is_floating() => wider(),
        (_, UInt8) if a.is_signed_integer() => promote(a, &Int16)?,
        (_, UInt16) if a.is_signed_integer() => promote(a, &Int32)?,
        (_, UInt32) if a.is_signed_integer() => Int64,
        (Int8 | Int16 | UInt8 | UInt16, Float32) => Float32,
        _ if a.is_integer() && b.is_floating() => Float64,
        (Timestamp(a_unit, a_zone), Timestamp(b_unit, b_zone))
            if a_zone.is_some() == b_zone.is_some() =>
        {
            let zone = if a_zone == b_zone { a_zone.clone() } else { Some("UTC".into()) };
            Timestamp(*a_unit.max(b_unit), zone)
        }
        (Date32, Date64) | (Date32, Timestamp(_, None)) => b.clone(),
        (Duration(a_unit), Duration(b_unit)) => Duration(*a_unit.max(b_unit)),
        (Utf8, LargeUtf8 | Utf8View) | (Utf8View, LargeUtf8) => b.clone(),
        (Binary, LargeBinary | BinaryView) | (BinaryView, LargeBinary) => b.clone(),
        (List(a), List(b)) => List(common_item(a, b)?),
        (List(a) | LargeList(a), List(b) | LargeList(b)) => LargeList(common_item(a, b)?),
        (FixedSizeList(a, a_len), FixedSizeList(b, b_len)) if a_len == b_len => {
            FixedSizeList(common_item(a, b)?, *a_len)
        }
        _ if a.is_decimal() => common_decimal(a, b)?,
        _ => return None,
    })
}

/// An item's name means nothing: Arrow writers call it `item`, and Parquet writers `element`.
fn common_item(a: &Field, b: &Field) -> Option<FieldRef> {
    let data_type = common_type(a.data_type(), b.data_type()).ok()?;
    Some(Field::new(a.name(), data_type, a.is_nullable() || b.is_nullable()).into())
}

fn common_decimal(a: &DataType, b: &DataType) -> Option<DataType> {
    let ((a_whole, a_scale), (b_whole, b_scale)) = (digits(a)?, digits(b)?);
    let scale = a_scale.max(b_scale);
    match u8::try_from(a_whole.max(b_whole) + i16::from(scale)).ok()? {
        precision @ ..=38 => Some(DataType::Decimal128(precision, scale)),
        precision @ ..=76 => Some(DataType::Decimal256(precision, scale)),
        _ => None,
    }
}

/// What a decimal's integer is divided by to give its value. One for any other type.
pub(crate) fn unit(data_type: &DataType) -> f64 {
    digits(data_type).map_or(1.0, |(_, scale)| 10_f64.powi(scale.into()))
}

/// The digits before and after the point, of a decimal or an integer.
fn digits(data_type: &DataType) -> Option<(i16, i8)> {
    use DataType::*;
    match *data_type {
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale) => Some((i16::from(precision) - i16::from(scale), scale)),
        Int8 | UInt8 => Some((3, 0)),
        Int16 | UInt16 => Some((5, 0)),
        Int32 | UInt32 => Some((10, 0)),
        Int64 | UInt64 => Some((20, 0)),
        _ => None,
    }
}
