//! Random arrays of every value type, with awkward values under and between their nulls.

use std::sync::Arc;

use arrow_array::{types::*, *};
use arrow_buffer::{NullBuffer, OffsetBuffer, i256};
use arrow_cast::cast;
use arrow_schema::{DataType, Field, IntervalUnit, TimeUnit};
use rand::{RngExt, rngs::SmallRng};

use crate::{model::storage, pick};

/// One type of each kind that the aggregates tell apart.
pub fn value_types() -> Vec<DataType> {
    use DataType::*;
    let times = [
        Date32,
        Date64,
        Time32(TimeUnit::Second),
        Time64(TimeUnit::Nanosecond),
        Timestamp(TimeUnit::Nanosecond, Some("+01:00".into())),
        Duration(TimeUnit::Millisecond),
    ];
    let integers = [Boolean, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64];
    let decimals = [Decimal32(9, 2), Decimal64(18, 3), Decimal128(38, 4), Decimal256(76, 5)];
    let bytes = [Utf8, LargeUtf8, Utf8View, Binary, LargeBinary, BinaryView, FixedSizeBinary(2)];
    let others = [Float16, Float32, Float64, List(Arc::new(Field::new_list_field(Int32, true)))];
    [&integers[..], &others, &decimals, &times, &bytes].concat()
}

/// The [value types](value_types), and those that only keys tell apart.
pub fn key_types() -> Vec<DataType> {
    use DataType::*;
    let list = |item| List(Arc::new(Field::new_list_field(item, true)));
    let fields = vec![Field::new("a", Float32, true), Field::new("b", list(Utf8), true)];
    let intervals =
        [IntervalUnit::YearMonth, IntervalUnit::DayTime, IntervalUnit::MonthDayNano].map(Interval);
    let others = [
        Null,
        Utf8,
        Int64,
        FixedSizeBinary(11),
        FixedSizeBinary(40),
        list(Float64),
        Struct(fields.into()),
    ];
    [&value_types()[..], &intervals, &others].concat()
}

/// The `picks` of `values`, as a dictionary.
pub fn dictionary(picks: &UInt32Array, values: &ArrayRef) -> ArrayRef {
    Arc::new(DictionaryArray::new(picks.clone(), values.clone()))
}

/// The `picks` of `values`, as runs.
pub fn runs(picks: &UInt32Array, values: &ArrayRef) -> ArrayRef {
    let runs = picks.values().chunk_by(|a, b| a == b);
    let ends = runs.clone().scan(0, |end, run| {
        *end += run.len() as i32;
        Some(*end)
    });
    let values = arrow_select::take::take(
        values,
        &UInt32Array::from_iter_values(runs.map(|run| run[0])),
        None,
    );
    Arc::new(RunArray::try_new(&Int32Array::from_iter_values(ends), &values.unwrap()).unwrap())
}

/// A sliced array of `rows` values. Its finite floats are quarters, so their sums are exact.
pub fn random(rng: &mut SmallRng, data_type: &DataType, rows: usize) -> ArrayRef {
    if *data_type == DataType::Null {
        return new_null_array(data_type, rows);
    }
    let offset = rng.random_range(0..10);
    let array = dense(rng, data_type, offset + rows);
    let null_share = pick(rng, &[0.0, 0.0, 0.2, 0.97, 1.0]);
    let is_null: BooleanArray = (0..array.len()).map(|_| rng.random_bool(null_share)).collect();
    arrow_select::nullif::nullif(&array, &is_null).unwrap().slice(offset, rows)
}

/// Floats of many magnitudes, whose sum depends on the order of additions, with NaN under nulls.
pub fn rough_floats(rng: &mut SmallRng, rows: usize) -> Float64Array {
    let null_share = pick(rng, &[0.0, 0.3]);
    let nulls: NullBuffer = (0..rows).map(|_| !rng.random_bool(null_share)).collect();
    let value = |is_valid| match is_valid {
        true => rng.random_range(-1.0..1.0) * 10_f64.powi(rng.random_range(-8..8)),
        false => f64::NAN,
    };
    Float64Array::new(nulls.iter().map(value).collect(), Some(nulls))
}

fn dense(rng: &mut SmallRng, data_type: &DataType, rows: usize) -> ArrayRef {
    use DataType::*;
    // Mostly small values; or the odd extreme; or extremes alone, whose sums overflow.
    let wild_share = pick(rng, &[0.0, 0.0, 0.002, 1.0]);
    let mut integers = |low: i128, high: i128| -> Vec<i128> {
        let mut one = || match rng.random_bool(wild_share) {
            true => pick(rng, &[low, high, low / 2 + 1, high / 2, high >> 14, low >> 15]),
            false => rng.random_range(low.max(-100)..=high.min(100)),
        };
        (0..rows).map(|_| one()).collect()
    };
    let bits = 8 * data_type.primitive_width().unwrap_or(0) as u32;
    let whole =
        |values: Vec<i128>| Decimal128Array::from(values).with_precision_and_scale(38, 0).unwrap();
    let mut decimals =
        |digits| integers(1 - 10_i128.pow(digits), 10_i128.pow(digits) - 1).into_iter();
    let array: ArrayRef = match data_type {
        Decimal32(..) => {
            return typed::<Decimal32Type>(decimals(9).map(|value| value as i32), data_type);
        }
        Decimal64(..) => {
            return typed::<Decimal64Type>(decimals(18).map(|value| value as i64), data_type);
        }
        Decimal128(..) => return typed::<Decimal128Type>(decimals(38), data_type),
        Decimal256(..) => {
            return typed::<Decimal256Type>(
                decimals(38).map(|value| i256::from_i128(value) << 70_u8),
                data_type,
            );
        }
        Boolean => {
            Arc::new(BooleanArray::from_iter(integers(0, 1).into_iter().map(|bit| bit == 1)))
        }
        _ if data_type.is_unsigned_integer() => Arc::new(whole(integers(0, (1 << bits) - 1))),
        _ if data_type.is_integer() => {
            Arc::new(whole(integers(-1 << (bits - 1), (1 << (bits - 1)) - 1)))
        }
        Interval(_) => {
            let bytes = (0..rows * bits as usize / 32).map(|_| rng.random_range(-1..=1_i32));
            let data = new_null_array(data_type, rows).into_data().into_builder().nulls(None);
            return make_array(
                data.buffers(vec![bytes.collect()]).align_buffers(true).build().unwrap(),
            );
        }
        _ if data_type.is_temporal() => dense(rng, &storage(data_type), rows),
        _ if data_type.is_floating() => {
            let odd = [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
            let reach = pick(rng, &[0, 400]);
            let mut one = || match rng.random_bool(wild_share * 0.3) {
                true => pick(rng, &odd),
                false => f64::from(rng.random_range(0..=reach)) * pick(rng, &[-0.25, 0.25]),
            };
            Arc::new(Float64Array::from_iter_values((0..rows).map(|_| one())))
        }
        FixedSizeBinary(width) => {
            let mut one = || {
                (0..*width)
                    .map(|_| u8::from(rng.random_ratio(1, *width as u32)) * 200)
                    .collect::<Vec<_>>()
            };
            Arc::new(BinaryArray::from_iter_values((0..rows).map(|_| one())))
        }
        List(item) => {
            let offsets = OffsetBuffer::from_lengths((0..rows).map(|_| rng.random_range(0..3)));
            let items = random(rng, item.data_type(), offsets[rows] as usize);
            Arc::new(ListArray::new(item.clone(), offsets, items, None))
        }
        Struct(fields) => {
            let columns = fields.iter().map(|field| random(rng, field.data_type(), rows)).collect();
            Arc::new(StructArray::new(fields.clone(), columns, None))
        }
        _ => {
            let stems = [
                "",
                "é",
                "sixsix",
                "eleven long",
                "fourteen bytes",
                "a stem longer than a view holds",
            ];
            let stems = &stems[..rng.random_range(1..=stems.len())];
            let mut one = || format!("{}{}", pick(rng, stems), rng.random_range(0..50));
            Arc::new(StringArray::from_iter_values((0..rows).map(|_| one())))
        }
    };
    cast(&array, data_type).unwrap()
}

fn typed<T: ArrowPrimitiveType>(
    values: impl Iterator<Item = T::Native>,
    data_type: &DataType,
) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::from_iter_values(values).with_data_type(data_type.clone()))
}

/// Small weights, some of them zero or null.
pub fn weights(rng: &mut SmallRng, rows: usize) -> ArrayRef {
    let null_share = pick(rng, &[0.0, 0.2]);
    Arc::new(Int16Array::from_iter(
        (0..rows).map(|_| (!rng.random_bool(null_share)).then(|| rng.random_range(0..4))),
    ))
}

/// Whether sums of [random] values times [weights] are exact as floats.
pub fn weighs_exactly(data_type: &DataType) -> bool {
    data_type.is_floating() || (data_type.is_integer() && data_type.primitive_width() < Some(8))
}
