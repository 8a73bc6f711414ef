//! Columns of fixed width: booleans, numbers, times, intervals and short fixed binaries.

use arrow_array::{
    Array, ArrayRef, BooleanArray, cast::AsArray, downcast_primitive_array, make_array,
};
use arrow_buffer::{
    ArrowNativeType, BooleanBuffer, Buffer, MutableBuffer, NullBuffer, ScalarBuffer,
    bit_chunk_iterator::BitChunks,
};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use fearless_simd::{Level, dispatch};

use super::floats::Format;
use crate::{Error, Options, keys::Rows, lanes::Lane};

/// Wider fixed binaries are treated as strings.
const MAX_BYTES: usize = 32;

/// The lanes that a fixed type needs, or `None` for another type.
pub(super) fn lane_count(data_type: &DataType) -> Option<usize> {
    width(data_type).filter(|&bytes| bytes <= MAX_BYTES).map(|bytes| bytes.div_ceil(8))
}

fn width(data_type: &DataType) -> Option<usize> {
    match data_type {
        DataType::Boolean => Some(1),
        DataType::FixedSizeBinary(bytes) => usize::try_from(*bytes).ok(),
        other => other.primitive_width(),
    }
}

/// The bytes of consecutive `rows` of an array of whole bytes.
pub(super) fn bytes(array: &dyn Array, rows: &Rows) -> Option<Buffer> {
    let Rows::Range(rows) = rows else { return None };
    downcast_primitive_array! {
        array => Some(array.values().slice(rows.start, rows.len()).into_inner()),
        DataType::FixedSizeBinary(_) => {
            Some(array.as_fixed_size_binary().slice(rows.start, rows.len()).into_parts().1)
        }
        _ => None
    }
}

/// Signed integers keep their sign, so that a range around zero stays narrow.
pub(super) fn encode(array: &dyn Array, rows: &Rows, options: &Options, lanes: &mut [Lane]) {
    let (level, floats, data_type) = (options.simd, options.floats, array.data_type());
    let buffer = downcast_primitive_array! {
        array => array.values().inner(),
        DataType::Boolean => return bits(level, array.as_boolean().values(), rows, &mut lanes[0]),
        _ => return wide(level, array.as_fixed_size_binary().values(), width(data_type).unwrap_or(0), rows, lanes)
    };
    let lane = &mut lanes[0];
    match (data_type, width(data_type).unwrap_or(0), rows) {
        (DataType::Float16, ..) => {
            map(level, buffer, rows, lane, |bits: u16| Format::HALF.canonical(bits.into(), floats))
        }
        (DataType::Float32, ..) => map(level, buffer, rows, lane, |bits: u32| {
            Format::SINGLE.canonical(bits.into(), floats)
        }),
        (DataType::Float64, ..) => {
            map(level, buffer, rows, lane, |bits: u64| Format::DOUBLE.canonical(bits, floats))
        }
        (DataType::UInt8, ..) => map::<u8>(level, buffer, rows, lane, u64::from),
        (DataType::UInt16, ..) => map::<u16>(level, buffer, rows, lane, u64::from),
        (DataType::UInt32, ..) => map::<u32>(level, buffer, rows, lane, u64::from),
        (_, 1, _) => map(level, buffer, rows, lane, |value: i8| value as u64),
        (_, 2, _) => map(level, buffer, rows, lane, |value: i16| value as u64),
        (_, 4, _) => map(level, buffer, rows, lane, |value: i32| value as u64),
        // Day-time intervals are as wide as a lane, but need not be aligned like one.
        (DataType::Interval(_), bytes, _) | (_, bytes @ 9.., _) => {
            wide(level, buffer, bytes, rows, lanes)
        }
        (_, _, Rows::Range(rows)) => {
            lane.share(ScalarBuffer::new(buffer.clone(), rows.start, rows.len()))
        }
        (_, _, Rows::List(_)) => map(level, buffer, rows, lane, |value: u64| value),
    }
}

#[inline(always)]
fn map<T: ArrowNativeType>(
    level: Level,
    buffer: &Buffer,
    rows: &Rows,
    lane: &mut Lane,
    convert: impl Fn(T) -> u64,
) {
    let (values, numbers) = (buffer.typed_data::<T>(), lane.fill(rows.len()));
    dispatch!(level, _ => rows.gather(values, numbers, &convert));
}

fn bits(level: Level, values: &BooleanBuffer, rows: &Rows, lane: &mut Lane) {
    let numbers = lane.fill(rows.len());
    let Rows::Range(range) = rows else {
        return (0..)
            .zip(numbers)
            .for_each(|(at, number)| *number = values.value(rows.row(at)).into());
    };
    let words = BitChunks::new(values.values(), values.offset() + range.start, range.len());
    dispatch!(level, _ => {
        for (numbers, word) in numbers.chunks_mut(64).zip(words.iter_padded()) {
            for (bit, number) in numbers.iter_mut().enumerate() {
                *number = word >> bit & 1;
            }
        }
    });
}

/// The width of most wide keys: decimals and UUIDs.
fn pairs(level: Level, values: &[[u8; 16]], low: &mut [u64], high: &mut [u64]) {
    dispatch!(level, _ => {
        for ((low, high), &value) in low.iter_mut().zip(&mut *high).zip(values) {
            [*low, *high] = bytemuck::cast::<_, [u64; 2]>(value).map(u64::from_le);
        }
    });
}

fn wide(level: Level, bytes: &[u8], width: usize, rows: &Rows, lanes: &mut [Lane]) {
    if let (16, Rows::Range(rows), [low, high, ..]) = (width, rows, &mut *lanes) {
        let values = &bytes.as_chunks().0[rows.clone()];
        return pairs(level, values, low.fill(rows.len()), high.fill(rows.len()));
    }
    for (start, lane) in (0..width).step_by(8).zip(lanes) {
        for (position, number) in lane.fill(rows.len()).iter_mut().enumerate() {
            let part = &bytes[rows.row(position) * width..][start..width];
            *number = match part.first_chunk() {
                Some(&eight) => u64::from_le_bytes(eight),
                None => part.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)),
            };
        }
    }
}

pub(super) fn decode(
    data_type: &DataType,
    lanes: &[Lane],
    len: usize,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef, Error> {
    fn narrow<T: ArrowNativeType>(lane: &Lane, len: usize, convert: impl Fn(u64) -> T) -> Buffer {
        lane.get()
            .map_or_else(
                || vec![T::default(); len],
                |numbers| numbers.iter().copied().map(convert).collect(),
            )
            .into()
    }
    let buffer = match width(data_type).unwrap_or(0) {
        _ if *data_type == DataType::Boolean => {
            let values = BooleanBuffer::collect_bool(len, |at| lanes[0].at(at) != 0);
            return Ok(std::sync::Arc::new(BooleanArray::new(values, nulls)));
        }
        4 if data_type.is_primitive() => narrow(&lanes[0], len, |number| number as u32),
        8 if data_type.is_primitive() => narrow(&lanes[0], len, |number| number),
        width => {
            let mut bytes = MutableBuffer::new(len * width + 8);
            for at in 0..len {
                lanes.iter().for_each(|lane| bytes.extend_from_slice(&lane.at(at).to_le_bytes()));
                bytes.truncate((at + 1) * width);
            }
            bytes.into()
        }
    };
    Ok(make_array(
        ArrayData::builder(data_type.clone()).len(len).add_buffer(buffer).nulls(nulls).build()?,
    ))
}
