//! The string layouts, behind one trait.

use std::ops::Range;

use arrow_array::{
    FixedSizeBinaryArray, GenericByteArray, GenericByteViewArray,
    types::{ByteArrayType, ByteViewType},
};
use arrow_buffer::{ArrowNativeType, Buffer};
use fearless_simd::Simd;

use super::short::{self, INLINE_BYTES};

/// Where one string lies.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    /// Its whole buffer, and where in that it ends.
    pub(super) bytes: &'a [u8],
    pub(super) end: usize,
    pub(super) len: usize,
    pub(super) buffer: usize,
}

/// Where the strings of an array lie.
pub(super) trait Spans<'a>: Copy {
    /// The buffers that spans number.
    fn buffers(self) -> impl Iterator<Item = Buffer>;

    fn spans(self, rows: Range<usize>) -> impl Iterator<Item = Span<'a>>;

    /// The lengths alone, which vectorise.
    fn lens(self, rows: Range<usize>) -> impl Iterator<Item = usize>;

    /// Encodes as many leading `rows` as the layout has a quick way for, and says how many. Their
    /// strings have under 8 bytes if `highs` is empty, and otherwise under 16.
    #[inline(always)]
    fn shuffle(
        self,
        _: impl Simd,
        _rows: Range<usize>,
        _lows: &mut [u64],
        _highs: &mut [u64],
    ) -> usize {
        0
    }

    /// The views of `rows`, if that is the layout.
    #[inline(always)]
    fn views(self, _rows: Range<usize>) -> Option<&'a [u128]> {
        None
    }
}

#[derive(Clone, Copy)]
pub(super) struct Offsets<'a, O> {
    offsets: &'a [O],
    data: &'a Buffer,
}

impl<'a, O: ArrowNativeType> Offsets<'a, O> {
    #[inline(always)]
    fn bounds(self, rows: Range<usize>) -> impl Iterator<Item = (usize, usize)> {
        let offsets = &self.offsets[rows.start..=rows.end];
        offsets.iter().zip(&offsets[1..]).map(|(start, end)| (start.as_usize(), end.as_usize()))
    }
}

impl<'a, O: ArrowNativeType> Spans<'a> for Offsets<'a, O> {
    fn buffers(self) -> impl Iterator<Item = Buffer> {
        std::iter::once(self.data.clone())
    }

    #[inline(always)]
    fn spans(self, rows: Range<usize>) -> impl Iterator<Item = Span<'a>> {
        let data = self.data.as_slice();
        self.bounds(rows).map(move |(start, end)| Span {
            bytes: data,
            end,
            len: end - start,
            buffer: 0,
        })
    }

    #[inline(always)]
    fn lens(self, rows: Range<usize>) -> impl Iterator<Item = usize> {
        self.bounds(rows).map(|(start, end)| end - start)
    }

    #[inline(always)]
    fn shuffle(
        self,
        simd: impl Simd,
        rows: Range<usize>,
        lows: &mut [u64],
        highs: &mut [u64],
    ) -> usize {
        if cfg!(target_endian = "big") {
            return 0;
        }
        short::end_to_end(simd, &self.offsets[rows.start..=rows.end], self.data, lows, highs)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Views<'a> {
    views: &'a [u128],
    data: &'a [Buffer],
}

impl<'a> Spans<'a> for Views<'a> {
    fn buffers(self) -> impl Iterator<Item = Buffer> {
        self.data.iter().cloned()
    }

    #[inline(always)]
    fn spans(self, rows: Range<usize>) -> impl Iterator<Item = Span<'a>> {
        self.views[rows.clone()].iter().zip(rows).map(
            #[inline(always)]
            move |(&view, row)| match (view as u32 as usize, (view >> 64) as u32 as usize) {
                // The string is in the view itself, after its length.
                (len @ ..=INLINE_BYTES, _) => Span {
                    bytes: bytemuck::cast_slice(self.views),
                    end: 16 * row + 4 + len,
                    len,
                    buffer: 0,
                },
                (len, buffer) => Span {
                    bytes: &self.data[buffer],
                    end: (view >> 96) as usize + len,
                    len,
                    buffer,
                },
            },
        )
    }

    #[inline(always)]
    fn lens(self, rows: Range<usize>) -> impl Iterator<Item = usize> {
        self.views[rows].iter().map(|&view| view as u32 as usize)
    }

    #[inline(always)]
    fn views(self, rows: Range<usize>) -> Option<&'a [u128]> {
        cfg!(target_endian = "little").then(|| &self.views[rows])
    }
}

impl<'a> Spans<'a> for &'a FixedSizeBinaryArray {
    fn buffers(self) -> impl Iterator<Item = Buffer> {
        std::iter::once(self.values().clone())
    }

    #[inline(always)]
    fn spans(self, rows: Range<usize>) -> impl Iterator<Item = Span<'a>> {
        let len = self.value_length() as usize;
        rows.map(move |row| Span { bytes: self.values(), end: (row + 1) * len, len, buffer: 0 })
    }

    #[inline(always)]
    fn lens(self, rows: Range<usize>) -> impl Iterator<Item = usize> {
        rows.map(|_| self.value_length() as usize)
    }
}

/// Listed rows of an array, numbered by their places in the list.
#[derive(Clone, Copy)]
pub(super) struct Listed<'r, S>(pub(super) S, pub(super) &'r [u32]);

impl<'a, S: Spans<'a>> Spans<'a> for Listed<'_, S> {
    fn buffers(self) -> impl Iterator<Item = Buffer> {
        self.0.buffers()
    }

    #[inline(always)]
    fn spans(self, rows: Range<usize>) -> impl Iterator<Item = Span<'a>> {
        self.1[rows]
            .iter()
            .map(move |&row| self.0.spans(row as usize..row as usize + 1).next().expect("one row"))
    }

    #[inline(always)]
    fn lens(self, rows: Range<usize>) -> impl Iterator<Item = usize> {
        self.spans(rows).map(|span| span.len)
    }
}

pub(super) fn offsets<T: ByteArrayType>(array: &GenericByteArray<T>) -> Offsets<'_, T::Offset> {
    Offsets { offsets: array.value_offsets(), data: array.values() }
}

pub(super) fn views<T: ByteViewType>(array: &GenericByteViewArray<T>) -> Views<'_> {
    Views { views: array.views(), data: array.data_buffers() }
}
