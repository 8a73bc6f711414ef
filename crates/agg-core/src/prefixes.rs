//! Words that order wide values roughly, so that few of those need be compared in full.

use std::ops::Range;

use arrow_array::{
    Array, GenericByteArray, GenericByteViewArray,
    cast::AsArray,
    types::{ByteArrayType, ByteViewType, Decimal128Type, Decimal256Type},
};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;

/// The most bytes that a view holds itself.
const INLINE_BYTES: u32 = 12;

/// A word for each of `rows`. Of two values, the one with the greater word is greater, and equal
/// words say nothing. Those under nulls are arbitrary.
///
/// # Panics
///
/// If the values are not strings, binaries or wide decimals, or `rows` reaches past their end.
pub fn prefixes(array: &dyn Array, rows: Range<usize>) -> Vec<i64> {
    let clamped = |value: i128| value.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    match array.data_type() {
        DataType::Utf8 => of_offsets(array.as_string::<i32>(), rows),
        DataType::LargeUtf8 => of_offsets(array.as_string::<i64>(), rows),
        DataType::Binary => of_offsets(array.as_binary::<i32>(), rows),
        DataType::LargeBinary => of_offsets(array.as_binary::<i64>(), rows),
        DataType::Utf8View => of_views(array.as_string_view(), rows),
        DataType::BinaryView => of_views(array.as_binary_view(), rows),
        &DataType::FixedSizeBinary(len) => {
            let (bytes, len) = (array.as_fixed_size_binary().value_data(), len as usize);
            rows.map(|row| leading(&bytes[row * len..], len)).collect()
        }
        DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().values()[rows]
            .iter()
            .copied()
            .map(clamped)
            .collect(),
        DataType::Decimal256(..) => {
            let values = array.as_primitive::<Decimal256Type>().values()[rows].iter();
            values
                .map(|value| {
                    clamped(value.to_i128().unwrap_or(if value.is_negative() {
                        i128::MIN
                    } else {
                        i128::MAX
                    }))
                })
                .collect()
        }
        other => panic!("the plan refuses the extremes of {other}"),
    }
}

fn of_offsets<T: ByteArrayType>(array: &GenericByteArray<T>, rows: Range<usize>) -> Vec<i64> {
    let (bytes, offsets) = (array.value_data(), &array.value_offsets()[rows.start..=rows.end]);
    let prefix = |(&start, &end): (&T::Offset, &T::Offset)| {
        leading(&bytes[start.as_usize()..], (end - start).as_usize())
    };
    offsets.iter().zip(&offsets[1..]).map(prefix).collect()
}

fn of_views<T: ByteViewType + ?Sized>(
    array: &GenericByteViewArray<T>,
    rows: Range<usize>,
) -> Vec<i64> {
    let prefix = |(row, &view): (usize, &u128)| match view as u32 {
        len @ ..=INLINE_BYTES => leading(&view.to_le_bytes()[4..], len as usize),
        _ => leading(array.value(row).as_ref(), size_of::<i64>()),
    };
    rows.clone().zip(&array.views()[rows]).map(prefix).collect()
}

/// The start of a value that is the first `len` of `bytes`.
#[inline(always)]
fn leading(bytes: &[u8], len: usize) -> i64 {
    let padded = || std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
    let word = u64::from_be_bytes(bytes.first_chunk().copied().unwrap_or_else(padded));
    let beyond = u64::MAX.unbounded_shr(8 * len.min(8) as u32);
    (word & !beyond) as i64 ^ i64::MIN
}

#[cfg(test)]
mod tests {
    use arrow_array::{BinaryArray, BinaryViewArray};

    use super::*;

    #[test]
    fn they_never_contradict_the_values() {
        let mut values: Vec<Vec<u8>> =
            (0..14).flat_map(|len| [0, 1, 0x80, 0xff].map(|byte| vec![byte; len])).collect();
        values.sort();
        let plain = prefixes(&BinaryArray::from_iter_values(&values), 1..values.len());
        assert!(plain.is_sorted() && plain.first() < plain.last());
        assert_eq!(prefixes(&BinaryViewArray::from_iter_values(&values), 1..values.len()), plain);
    }
}
