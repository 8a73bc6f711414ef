//! The string layouts, behind one trait.

use arrow_array::{
    FixedSizeBinaryArray, GenericByteArray, GenericByteViewArray,
    types::{ByteArrayType, ByteViewType},
};
use arrow_buffer::{ArrowNativeType, Buffer};

/// Where the strings of an array lie.
pub(super) trait Spans: Copy {
    /// The buffers that [`span`](Self::span) numbers.
    fn buffers(self) -> impl Iterator<Item = Buffer>;

    fn len(self, row: usize) -> usize;

    /// The bytes of a buffer up to the end of the string, and the buffer's number.
    fn span(&self, row: usize) -> (&[u8], usize);
}

#[derive(Clone, Copy)]
pub(super) struct Offsets<'a, O> {
    offsets: &'a [O],
    data: &'a Buffer,
    bytes: &'a [u8],
}

impl<O: ArrowNativeType> Spans for Offsets<'_, O> {
    fn buffers(self) -> impl Iterator<Item = Buffer> {
        std::iter::once(self.data.clone())
    }

    #[inline(always)]
    fn len(self, row: usize) -> usize {
        self.offsets[row + 1].as_usize().wrapping_sub(self.offsets[row].as_usize())
    }

    #[inline(always)]
    fn span(&self, row: usize) -> (&[u8], usize) {
        (&self.bytes[..self.offsets[row + 1].as_usize()], 0)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Views<'a> {
    views: &'a [u128],
    data: &'a [Buffer],
}

impl Spans for Views<'_> {
    fn buffers(self) -> impl Iterator<Item = Buffer> {
        self.data.iter().cloned()
    }

    #[inline(always)]
    fn len(self, row: usize) -> usize {
        self.views[row] as u32 as usize
    }

    #[inline(always)]
    fn span(&self, row: usize) -> (&[u8], usize) {
        let (view, len) = (self.views[row], self.len(row));
        if len <= 12 {
            return (&bytemuck::cast_slice(self.views)[..16 * row + 4 + len], 0);
        }
        let buffer = (view >> 64) as u32 as usize;
        (&self.data[buffer][..(view >> 96) as usize + len], buffer)
    }
}

impl Spans for &FixedSizeBinaryArray {
    fn buffers(self) -> impl Iterator<Item = Buffer> {
        std::iter::once(self.values().clone())
    }

    #[inline(always)]
    fn len(self, _: usize) -> usize {
        self.value_length() as usize
    }

    #[inline(always)]
    fn span(&self, row: usize) -> (&[u8], usize) {
        (&self.values()[..(row + 1) * self.value_length() as usize], 0)
    }
}

pub(super) fn offsets<T: ByteArrayType>(array: &GenericByteArray<T>) -> Offsets<'_, T::Offset> {
    Offsets { offsets: array.value_offsets(), data: array.values(), bytes: array.values() }
}

pub(super) fn views<T: ByteViewType>(array: &GenericByteViewArray<T>) -> Views<'_> {
    Views { views: array.views(), data: array.data_buffers() }
}
