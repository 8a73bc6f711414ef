//! Strings and binaries, back from their lanes.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryViewArray, FixedSizeBinaryArray, GenericBinaryArray, GenericByteViewArray,
    GenericStringArray, OffsetSizeTrait, StringViewArray, types::ByteViewType,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::DataType;

use crate::{
    Error,
    lanes::{Lane, Lanes, Text},
};

/// The strings of one column, read back from lanes.
pub(super) struct Strings<'a> {
    own: &'a [Lane],
    text: Option<Text<'a>>,
    len: usize,
}

impl<'a> Strings<'a> {
    pub(super) fn new(own: &'a [Lane], places: &'a Lane, lanes: &'a Lanes) -> Self {
        let text = own[1].get().zip(places.get()).map(|(highs, places)| Text {
            highs,
            places,
            buffers: &lanes.buffers,
        });
        Self { own, text, len: lanes.len }
    }

    /// Strings of the narrow types must be under 2 GiB in all.
    pub(super) fn to_array(&self, data_type: &DataType) -> Result<ArrayRef, Error> {
        Ok(match data_type {
            DataType::Utf8 => {
                Arc::new(GenericStringArray::try_from_binary(self.binaries::<i32>())?)
            }
            DataType::LargeUtf8 => {
                Arc::new(GenericStringArray::try_from_binary(self.binaries::<i64>())?)
            }
            DataType::LargeBinary => Arc::new(self.binaries::<i64>()),
            // Text in one piece is checked at once, where views are checked one by one.
            DataType::Utf8View => {
                let text = GenericStringArray::try_from_binary(self.binaries::<i64>())?;
                Arc::new(without_spare_buffers(StringViewArray::from(&text)))
            }
            DataType::BinaryView => {
                Arc::new(without_spare_buffers(BinaryViewArray::from(&self.binaries::<i64>())))
            }
            DataType::FixedSizeBinary(width) => {
                Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(
                    self.binaries::<i64>().iter(),
                    *width,
                )?)
            }
            _ => Arc::new(self.binaries::<i32>()),
        })
    }

    fn binaries<O: OffsetSizeTrait>(&self) -> GenericBinaryArray<O> {
        match ([0, 1].map(|half| self.own[half].get()), self.text) {
            ([Some(lows), None], _) => collect(lows.iter().map(|&low| u128::from(low)), |_| &[]),
            ([Some(lows), Some(highs)], None) => {
                collect(lows.iter().zip(highs).map(|(&low, &high)| join(low, high)), |_| &[])
            }
            (_, text) => {
                let numbers = (0..self.len).map(|at| join(self.own[0].at(at), self.own[1].at(at)));
                collect(numbers, |at| text.map_or(&[], |text| text.long(at)))
            }
        }
    }
}

fn without_spare_buffers<T: ByteViewType>(
    views: GenericByteViewArray<T>,
) -> GenericByteViewArray<T> {
    if views.total_buffer_bytes_used() == 0 { views.gc() } else { views }
}

#[inline(always)]
fn join(low: u64, high: u64) -> u128 {
    u128::from(high) << 64 | u128::from(low)
}

/// The strings whose lanes are `numbers`, of which `long` gives those that are long.
#[inline(always)]
fn collect<'a, O: OffsetSizeTrait>(
    numbers: impl ExactSizeIterator<Item = u128> + Clone,
    long: impl Fn(usize) -> &'a [u8],
) -> GenericBinaryArray<O> {
    let (mut offsets, mut used, mut has_nulls) = (vec![O::zero(); numbers.len() + 1], 0, false);
    for (at, (end, number)) in offsets[1..].iter_mut().zip(numbers.clone()).enumerate() {
        used +=
            if long(at).is_empty() { (number | 1).ilog2() as usize / 8 } else { long(at).len() };
        (*end, has_nulls) = (O::usize_as(used), has_nulls | (number == 0));
    }
    // A short string is written as 16 bytes, whose surplus the next string overwrites.
    let mut bytes = vec![0; used + 16];
    for (at, (bounds, number)) in offsets.windows(2).zip(numbers.clone()).enumerate() {
        let (room, len) = (&mut bytes[bounds[0].as_usize()..], (bounds[1] - bounds[0]).as_usize());
        match long(at) {
            [] => {
                room[..16].copy_from_slice(&number.wrapping_shl(128 - 8 * len as u32).to_be_bytes())
            }
            long => room[..len].copy_from_slice(long),
        }
    }
    bytes.truncate(used);
    let nulls = has_nulls.then(|| numbers.map(|number| number != 0).collect());
    GenericBinaryArray::new(OffsetBuffer::new(offsets.into()), bytes.into(), nulls)
}
