//! The validity of one block, in a form that the kernels can read without a branch.

use std::ops::Range;

use arrow_buffer::NullBuffer;
use fearless_simd::{Level, dispatch, f64x8, i64x8, prelude::*};

/// One bit per row of a block, from bit 0, with spare words after the last row.
///
/// Arrow's bitmaps start at any bit and end without padding. Copying one costs a 64th of reading
/// the values.
#[derive(Debug, Clone, Default)]
pub(crate) struct Validity {
    /// Little-endian. The bits past the block's rows are arbitrary.
    words: Vec<u64>,
}

/// Lets a read of 64 bits start up to 64 rows past the block.
const SPARE_WORDS: usize = 3;

impl Validity {
    /// Copies `rows` of `nulls`.
    pub(crate) fn load(&mut self, nulls: &NullBuffer, rows: Range<usize>) {
        let bits = nulls.offset() + rows.start..nulls.offset() + rows.end;
        let bytes = &nulls.validity()[bits.start / 8..bits.end.div_ceil(8)];
        self.words.resize(rows.len() / 64 + SPARE_WORDS, 0);
        bytemuck::cast_slice_mut(&mut self.words)[..bytes.len()].copy_from_slice(bytes);
        let shift = bits.start % 8;
        if shift != 0 {
            for at in 0..self.words.len() - 1 {
                let word = self.word(at) >> shift | self.word(at + 1) << (64 - shift);
                self.words[at] = word.to_le();
            }
        }
    }

    /// Marks `rows` rows as valid.
    pub(crate) fn fill(&mut self, rows: usize) {
        self.words.clear();
        self.words.resize(rows / 64 + SPARE_WORDS, u64::MAX);
    }

    /// Marks as null the rows that are so in `nulls`.
    pub(crate) fn clear(&mut self, nulls: &NullBuffer) {
        let others = nulls.inner().bit_chunks().iter_padded();
        self.words.iter_mut().zip(others).for_each(|(word, other)| *word &= other.to_le());
    }

    /// Marks as null the rows whose float `words` are NaN.
    pub(crate) fn clear_nans(&mut self, level: Level, words: &[i64]) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.words);
        let (vectors, tail) = words.as_chunks::<8>();
        dispatch!(level, simd => {
            for (byte, words) in bytes.iter_mut().zip(vectors) {
                let floats: f64x8<_> = i64x8::load_array_ref(simd, words).bitcast();
                *byte &= !floats.is_nan().to_bitmask() as u8;
            }
        });
        for (bit, &word) in tail.iter().enumerate() {
            bytes[vectors.len()] &= !(u8::from(f64::from_bits(word as u64).is_nan()) << bit);
        }
    }

    #[inline(always)]
    pub(crate) fn bits(&self) -> Bits<'_> {
        Bits(bytemuck::cast_slice(&self.words))
    }

    /// The valid rows among `rows`.
    #[inline(always)]
    pub(crate) fn count(&self, rows: Range<usize>) -> usize {
        if rows.len() <= Bits::ROWS {
            return (self.bits().at(rows.start) & low_bits(rows.len())).count_ones() as usize;
        }
        let (first, last) = (rows.start / 64, rows.end / 64);
        let below = |word, row: usize| (self.word(word) & low_bits(row % 64)).count_ones();
        let between: u32 = self.words[first..last].iter().map(|word| word.count_ones()).sum();
        (between + below(last, rows.end) - below(first, rows.start)) as usize
    }

    /// Prepares, in `scratch`, to count many short ranges.
    #[inline(always)]
    pub(crate) fn ranks<'a>(&self, scratch: &'a mut Vec<(u64, usize)>) -> Ranks<'a> {
        scratch.resize(self.words.len(), (0, 0));
        let mut count = 0;
        for (entry, &word) in scratch.iter_mut().zip(&self.words) {
            *entry = (u64::from_le(word), count);
            count += word.count_ones() as usize;
        }
        Ranks(scratch)
    }

    /// The first valid row among `rows`.
    #[inline(always)]
    pub(crate) fn first(&self, mut rows: Range<usize>) -> Option<usize> {
        while !rows.is_empty() {
            let bits = self.bits().at(rows.start) & low_bits(rows.len().min(Bits::ROWS));
            if bits != 0 {
                return Some(rows.start + bits.trailing_zeros() as usize);
            }
            rows.start += Bits::ROWS;
        }
        None
    }

    /// The last valid row among `rows`.
    #[inline(always)]
    pub(crate) fn last(&self, mut rows: Range<usize>) -> Option<usize> {
        while !rows.is_empty() {
            let start = rows.end - rows.len().min(Bits::ROWS);
            let bits = self.bits().at(start) & low_bits(rows.end - start);
            if bits != 0 {
                return Some(start + bits.ilog2() as usize);
            }
            rows.end = start;
        }
        None
    }

    #[inline(always)]
    fn word(&self, at: usize) -> u64 {
        u64::from_le(self.words[at])
    }
}

/// Each word of a [`Validity`], and the valid rows before it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ranks<'a>(&'a [(u64, usize)]);

impl Ranks<'_> {
    /// The valid rows before `row`.
    #[inline(always)]
    pub(crate) fn before(self, row: usize) -> usize {
        let (word, earlier) = self.0[row / 64];
        earlier + (word & low_bits(row % 64)).count_ones() as usize
    }
}

/// Says which rows hold a value. Kernels are compiled once for each kind.
pub(crate) trait Presence: Copy {
    /// One bit for each of at least 56 rows from `row` on.
    fn at(self, row: usize) -> u64;

    /// How many rows before `row` a run of [`strides`](Self::strides) must start.
    fn lead(row: usize) -> usize;

    /// The bits of 32 rows at a time, from `row` on.
    fn strides(&self, row: usize) -> impl Iterator<Item = &[u8; 4]>;
}

/// No row is null.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Full;

impl Presence for Full {
    #[inline(always)]
    fn at(self, _: usize) -> u64 {
        u64::MAX
    }

    #[inline(always)]
    fn lead(_: usize) -> usize {
        0
    }

    #[inline(always)]
    fn strides(&self, _: usize) -> impl Iterator<Item = &[u8; 4]> {
        std::iter::repeat(&[u8::MAX; 4])
    }
}

/// The bytes of a [`Validity`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Bits<'a>(&'a [u8]);

impl Bits<'_> {
    /// The rows that one unaligned read is sure to cover.
    const ROWS: usize = 56;
}

impl Presence for Bits<'_> {
    #[inline(always)]
    fn at(self, row: usize) -> u64 {
        let bytes = self.0[row / 8..row / 8 + 8].try_into().expect("the slice has eight bytes");
        u64::from_le_bytes(bytes) >> (row % 8)
    }

    #[inline(always)]
    fn lead(row: usize) -> usize {
        row % 8
    }

    #[inline(always)]
    fn strides(&self, row: usize) -> impl Iterator<Item = &[u8; 4]> {
        self.0[row / 8..].as_chunks().0.iter()
    }
}

/// The valid rows among `rows`, in order.
#[inline(always)]
pub(crate) fn valid_rows(
    validity: Option<&Validity>,
    rows: Range<usize>,
) -> impl Iterator<Item = usize> {
    let bits = validity.map(Validity::bits);
    rows.filter(move |&row| bits.is_none_or(|bits| bits.at(row) & 1 == 1))
}

/// A mask of the `count` lowest bits, for a count below 64.
#[inline(always)]
pub(crate) fn low_bits(count: usize) -> u64 {
    (1 << count) - 1
}
