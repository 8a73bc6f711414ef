//! How every driver reads a column: decoded, with its absent rows, and as floats.

use std::ops::Range;

use arrow_array::{
    Array, ArrayRef, RunArray, UInt64Array,
    cast::AsArray,
    downcast_run_array,
    types::{
        Decimal128Type, Decimal256Type, Float16Type, Float32Type, Float64Type, RunEndIndexType,
    },
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, NullBuffer, i256};
use arrow_schema::{ArrowError, DataType};
use arrow_select::take::take;
use fearless_simd::{Level, dispatch};
use num_traits::ToPrimitive;

use crate::{Nan, WordKind, WordType, value_type::unit, words::lend};

/// The plain values of a dictionary or run-end array. Other arrays are returned as they are.
///
/// # Errors
///
/// The values are more than one array holds.
pub fn decode(array: ArrayRef) -> Result<ArrayRef, ArrowError> {
    if let Some(dictionary) = array.as_any_dictionary_opt() {
        return decode(take(dictionary.values(), dictionary.keys(), None)?);
    }
    let runs = array.as_ref();
    downcast_run_array! {
        runs => decode(expand(runs)?),
        _ => Ok(array)
    }
}

fn expand<R: RunEndIndexType>(runs: &RunArray<R>) -> Result<ArrayRef, ArrowError> {
    let mut indices = Vec::with_capacity(runs.len());
    let ends = runs.run_ends().sliced_values();
    for (run, end) in (runs.get_start_physical_index() as u64..).zip(ends) {
        indices.resize(end.as_usize(), run);
    }
    take(runs.values(), &UInt64Array::from(indices), None)
}

/// The rows of a plain `array` that count as null under `nan`, if there are any.
pub fn absent_rows(array: &dyn Array, nan: Nan) -> Option<NullBuffer> {
    fn numbers<T: Copy>(values: &[T], is_nan: impl Fn(T) -> bool) -> Option<NullBuffer> {
        Some(BooleanBuffer::collect_bool(values.len(), |row| !is_nan(values[row])).into())
    }
    let nans = match array.data_type() {
        _ if nan == Nan::Propagate => None,
        DataType::Float16 => {
            numbers(array.as_primitive::<Float16Type>().values(), half::f16::is_nan)
        }
        DataType::Float32 => numbers(array.as_primitive::<Float32Type>().values(), f32::is_nan),
        DataType::Float64 => numbers(array.as_primitive::<Float64Type>().values(), f64::is_nan),
        _ => None,
    };
    let nulls = NullBuffer::union(array.logical_nulls().as_ref(), nans.as_ref());
    nulls.filter(|nulls| nulls.null_count() > 0)
}

/// Reads numbers of any type as `f64`, into memory that it reuses.
#[derive(Debug, Clone, Default)]
pub struct FloatReader {
    words: Vec<i64>,
    floats: Vec<f64>,
    remainders: Vec<f64>,
}

impl FloatReader {
    /// The values of `rows`. Those under nulls are arbitrary.
    ///
    /// # Panics
    ///
    /// If `array` is not plain numbers, or `rows` reaches past its end.
    pub fn read<'a>(
        &'a mut self,
        simd: Level,
        array: &'a dyn Array,
        rows: Range<usize>,
    ) -> &'a [f64] {
        let (unit, floats) = (unit(array.data_type()), &mut self.floats);
        let Some(word_type) = WordType::of(array.data_type()) else {
            return match array.as_primitive_opt::<Decimal128Type>() {
                Some(array) => {
                    convert(simd, &array.values()[rows], floats, |value| value as f64 / unit)
                }
                None => {
                    let values = &array.as_primitive::<Decimal256Type>().values()[rows];
                    convert(simd, values, floats, |value| value.to_f64().unwrap_or(f64::NAN) / unit)
                }
            };
        };
        let words = word_type.read(simd, array, rows, &mut self.words);
        match word_type.kind() {
            WordKind::Float => bytemuck::cast_slice(words),
            WordKind::Unsigned => convert(simd, words, floats, |word| word as u64 as f64),
            WordKind::Signed if unit == 1.0 => convert(simd, words, floats, |word| word as f64),
            WordKind::Signed => convert(simd, words, floats, |word| word as f64 / unit),
        }
    }

    /// What each value of `rows` lacks as [`read`](Self::read) gives it, if they are decimals, or
    /// integers of which some are too large for a float to hold.
    ///
    /// # Panics
    ///
    /// If `rows` reaches past the end of `array`.
    pub fn remainders(
        &mut self,
        simd: Level,
        array: &dyn Array,
        rows: Range<usize>,
    ) -> Option<&[f64]> {
        if array.data_type().is_decimal() {
            return Some(self.decimal_remainders(simd, array, rows));
        }
        let is_wide = matches!(array.data_type(), DataType::Int64 | DataType::UInt64);
        let word_type = WordType::of(array.data_type()).filter(|_| is_wide)?;
        let (words, is_signed) = (
            word_type.read(simd, array, rows, &mut self.words),
            word_type.kind() == WordKind::Signed,
        );
        let magnitude = |word: i64| if is_signed { word.unsigned_abs() } else { word as u64 };
        let all_bits =
            dispatch!(simd, _ => words.iter().fold(0, |all, &word| all | magnitude(word)));
        // The halves are exact, so what their sum loses can be worked out.
        let remainder = |word: i64| {
            let (high, low) = (word & !i64::from(u32::MAX), f64::from(word as u32));
            let high = if is_signed { high as f64 } else { high as u64 as f64 };
            high - (high + low) + low
        };
        (all_bits >> f64::MANTISSA_DIGITS != 0)
            .then(|| convert(simd, words, &mut self.remainders, remainder))
    }

    fn decimal_remainders(&mut self, simd: Level, array: &dyn Array, rows: Range<usize>) -> &[f64] {
        let (unit, remainders) = (unit(array.data_type()), &mut self.remainders);
        // Digits are lost in making a float of the stored integer, and again in dividing that.
        let lost =
            move |float: f64, rest: f64| ((-float / unit).mul_add(unit, float) + rest) / unit;
        let of =
            move |value: i128| lost(value as f64, value.wrapping_sub(value as f64 as i128) as f64);
        if let Some(word_type) = WordType::of(array.data_type()) {
            let words = word_type.read(simd, array, rows, &mut self.words);
            return convert(simd, words, remainders, |word| of(word.into()));
        }
        if let Some(array) = array.as_primitive_opt::<Decimal128Type>() {
            return convert(simd, &array.values()[rows], remainders, of);
        }
        convert(simd, &array.as_primitive::<Decimal256Type>().values()[rows], remainders, |value| {
            let float = value.to_f64().unwrap_or(f64::NAN);
            let rest = i256::from_f64(float).and_then(|held| value.wrapping_sub(held).to_f64());
            lost(float, rest.unwrap_or(0.0))
        })
    }
}

fn convert<'a, T: Copy>(
    simd: Level,
    values: &[T],
    scratch: &'a mut Vec<f64>,
    to_float: impl Fn(T) -> f64,
) -> &'a [f64] {
    let floats = lend(scratch, values.len());
    dispatch!(simd, _ => {
        for (float, &value) in floats.iter_mut().zip(values) {
            *float = to_float(value);
        }
    });
    floats
}
