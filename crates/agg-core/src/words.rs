//! Every fixed-width type of up to 64 bits, seen as 64-bit words.
//!
//! The drivers then need kernels for words alone, which keeps the grid of type, aggregate and
//! SIMD level small. Narrow types are widened a cache-sized block at a time.

use std::{ops::Range, sync::Arc};

use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray, cast::AsArray, types::*,
};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use fearless_simd::{Level, dispatch};
use half::f16;

/// What the bits of a word mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WordKind {
    /// An `i64`.
    Signed,
    /// A `u64`.
    Unsigned,
    /// An `f64`.
    Float,
}

impl WordKind {
    /// Maps a word to an `i64` that sorts as its value does, and such a key back to its word.
    ///
    /// -0.0 sorts below 0.0, and NaNs sort beyond the infinities, by their sign.
    #[inline(always)]
    pub fn key(self, word: i64) -> i64 {
        let (if_negative, always) = self.key_flips();
        word ^ (word >> 63 & if_negative) ^ always
    }

    /// The bits that [`key`](Self::key) flips in negative words, and those it flips in all.
    #[inline(always)]
    pub fn key_flips(self) -> (i64, i64) {
        match self {
            Self::Signed => (0, 0),
            Self::Unsigned => (0, i64::MIN),
            Self::Float => (i64::MAX, 0),
        }
    }
}

type Read = for<'a> fn(Level, &'a dyn Array, Range<usize>, &'a mut Vec<i64>) -> &'a [i64];
type Write = fn(Vec<i64>, Option<NullBuffer>, &DataType) -> ArrayRef;

/// Converts between the arrays of one type and words.
#[derive(Debug, Clone, Copy)]
pub struct WordType {
    kind: WordKind,
    read: Read,
    write: Write,
}

impl WordType {
    /// The conversion for booleans, and for numbers and times of up to 64 bits.
    pub fn of(data_type: &DataType) -> Option<Self> {
        use {DataType as D, TimeUnit::*};
        Some(match data_type {
            D::Boolean => Self { kind: WordKind::Signed, read: read_bits, write: write_bits },
            D::Int8 => Self::primitive::<Int8Type>(),
            D::Int16 => Self::primitive::<Int16Type>(),
            D::Int32 => Self::primitive::<Int32Type>(),
            D::Int64 => Self::primitive::<Int64Type>(),
            D::UInt8 => Self::primitive::<UInt8Type>(),
            D::UInt16 => Self::primitive::<UInt16Type>(),
            D::UInt32 => Self::primitive::<UInt32Type>(),
            D::UInt64 => Self::primitive::<UInt64Type>(),
            D::Float16 => Self::primitive::<Float16Type>(),
            D::Float32 => Self::primitive::<Float32Type>(),
            D::Float64 => Self::primitive::<Float64Type>(),
            D::Decimal32(..) => Self::primitive::<Decimal32Type>(),
            D::Decimal64(..) => Self::primitive::<Decimal64Type>(),
            D::Date32 => Self::primitive::<Date32Type>(),
            D::Date64 => Self::primitive::<Date64Type>(),
            D::Time32(Second) => Self::primitive::<Time32SecondType>(),
            D::Time32(Millisecond) => Self::primitive::<Time32MillisecondType>(),
            D::Time64(Microsecond) => Self::primitive::<Time64MicrosecondType>(),
            D::Time64(Nanosecond) => Self::primitive::<Time64NanosecondType>(),
            D::Timestamp(Second, _) => Self::primitive::<TimestampSecondType>(),
            D::Timestamp(Millisecond, _) => Self::primitive::<TimestampMillisecondType>(),
            D::Timestamp(Microsecond, _) => Self::primitive::<TimestampMicrosecondType>(),
            D::Timestamp(Nanosecond, _) => Self::primitive::<TimestampNanosecondType>(),
            D::Duration(Second) => Self::primitive::<DurationSecondType>(),
            D::Duration(Millisecond) => Self::primitive::<DurationMillisecondType>(),
            D::Duration(Microsecond) => Self::primitive::<DurationMicrosecondType>(),
            D::Duration(Nanosecond) => Self::primitive::<DurationNanosecondType>(),
            D::Interval(IntervalUnit::YearMonth) => Self::primitive::<IntervalYearMonthType>(),
            _ => return None,
        })
    }

    /// What the words mean.
    pub fn kind(&self) -> WordKind {
        self.kind
    }

    /// The words of `rows`, borrowed from a 64-bit array or else widened into `scratch`.
    ///
    /// The words under nulls are arbitrary.
    ///
    /// # Panics
    ///
    /// If `array` is not of this type, or `rows` reaches past its end.
    #[inline]
    pub fn read<'a>(
        &self,
        simd: Level,
        array: &'a dyn Array,
        rows: Range<usize>,
        scratch: &'a mut Vec<i64>,
    ) -> &'a [i64] {
        (self.read)(simd, array, rows, scratch)
    }

    /// An array of `words`, which must be in the range of `data_type` where they are not null.
    ///
    /// # Panics
    ///
    /// If `data_type` has no words.
    pub fn write(words: Vec<i64>, nulls: Option<NullBuffer>, data_type: &DataType) -> ArrayRef {
        let word_type = Self::of(data_type).expect("the plan chose a word type");
        (word_type.write)(words, nulls, data_type)
    }

    fn primitive<T: ArrowPrimitiveType<Native: Word>>() -> Self {
        Self {
            kind: T::Native::KIND,
            read: |simd, array, rows, scratch| {
                Word::widen(simd, &array.as_primitive::<T>().values()[rows], scratch)
            },
            write: |words, nulls, data_type| {
                // In place, when the type is as wide as a word.
                let values: Vec<T::Native> = words.into_iter().map(Word::from_word).collect();
                let array = PrimitiveArray::<T>::new(values.into(), nulls);
                Arc::new(array.with_data_type(data_type.clone()))
            },
        }
    }
}

trait Word: bytemuck::Pod {
    const KIND: WordKind;

    fn to_word(self) -> i64;

    fn from_word(word: i64) -> Self;

    fn widen<'a>(simd: Level, values: &'a [Self], scratch: &'a mut Vec<i64>) -> &'a [i64] {
        if size_of::<Self>() == size_of::<i64>() {
            return bytemuck::cast_slice(values);
        }
        let words = lend(scratch, values.len());
        dispatch!(simd, _ => {
            for (word, value) in words.iter_mut().zip(values) {
                *word = value.to_word();
            }
        });
        words
    }
}

macro_rules! words {
    ($kind:ident: $($native:ty),+ => $to_word:expr, $from_word:expr) => {$(
        impl Word for $native {
            const KIND: WordKind = WordKind::$kind;

            #[inline(always)]
            fn to_word(self) -> i64 {
                $to_word(self)
            }

            #[inline(always)]
            fn from_word(word: i64) -> Self {
                $from_word(word)
            }
        }
    )+};
}

words!(Signed: i8, i16, i32, i64 => i64::from, |word| word as Self);
words!(Unsigned: u8, u16, u32, u64 => |value| value as i64, |word| word as Self);
words!(Float: f32, f64 => float_word, |word| f64::from_bits(word as u64) as Self);
words!(Float: f16 => float_word, |word| Self::from_f64(f64::from_bits(word as u64)));

#[inline(always)]
fn float_word(value: impl Into<f64>) -> i64 {
    value.into().to_bits() as i64
}

/// The first `len` items of a reused vector, with whatever they held.
#[inline]
pub fn lend<T: Copy + Default>(scratch: &mut Vec<T>, len: usize) -> &mut [T] {
    scratch.resize(len.max(scratch.len()), T::default());
    &mut scratch[..len]
}

/// The bytes that a vector has allocated.
pub fn capacity_bytes<T>(items: &Vec<T>) -> usize {
    items.capacity() * size_of::<T>()
}

fn read_bits<'a>(
    simd: Level,
    array: &'a dyn Array,
    rows: Range<usize>,
    scratch: &'a mut Vec<i64>,
) -> &'a [i64] {
    let bits = array.as_boolean().values().slice(rows.start, rows.len());
    let words = lend(scratch, rows.len().next_multiple_of(64));
    dispatch!(simd, _ => {
        for (words, bits) in words.as_chunks_mut::<64>().0.iter_mut().zip(bits.bit_chunks().iter_padded()) {
            for (bit, word) in words.iter_mut().enumerate() {
                *word = (bits >> bit & 1) as i64;
            }
        }
    });
    &words[..rows.len()]
}

fn write_bits(words: Vec<i64>, nulls: Option<NullBuffer>, _: &DataType) -> ArrayRef {
    Arc::new(BooleanArray::new(words.iter().map(|&word| word != 0).collect(), nulls))
}
