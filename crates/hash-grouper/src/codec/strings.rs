//! Strings and binaries, back from their lanes.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryViewArray, FixedSizeBinaryArray, GenericBinaryArray, GenericStringArray,
    OffsetSizeTrait,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;

use crate::{
    Error,
    lanes::{Lane, Lanes, SHORT_BYTES, Text},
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
        let views = || BinaryViewArray::from(&self.binaries::<i64>());
        Ok(match data_type {
            DataType::Utf8 => {
                Arc::new(GenericStringArray::try_from_binary(self.binaries::<i32>())?)
            }
            DataType::LargeUtf8 => {
                Arc::new(GenericStringArray::try_from_binary(self.binaries::<i64>())?)
            }
            DataType::LargeBinary => Arc::new(self.binaries::<i64>()),
            DataType::Utf8View => Arc::new(views().to_string_view()?),
            DataType::BinaryView => Arc::new(views()),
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
        let [lows, highs] = [0, 1].map(|half| self.own[half].get());
        let number = |at: usize| {
            let [low, high] = [lows, highs].map(|lane| u128::from(lane.map_or(0, |lane| lane[at])));
            high << 64 | low
        };
        let long = |at: usize| self.text.map_or(&[][..], |text| text.long(at));
        let offsets = OffsetBuffer::<O>::from_lengths((0..self.len).map(|at| match long(at) {
            [] => (number(at) | 1).ilog2() as usize / 8,
            long => long.len(),
        }));
        // A short string is written as 16 bytes, whose surplus the next string overwrites.
        let used = offsets[self.len].as_usize();
        let mut bytes = vec![0; used + 16];
        for (at, (start, len)) in offsets.iter().zip(offsets.lengths()).enumerate() {
            let room = &mut bytes[start.as_usize()..];
            if len > SHORT_BYTES {
                room[..len].copy_from_slice(long(at));
            } else {
                room[..16]
                    .copy_from_slice(&number(at).wrapping_shl(128 - 8 * len as u32).to_be_bytes());
            }
        }
        bytes.truncate(used);
        let nulls = NullBuffer::new(BooleanBuffer::collect_bool(self.len, |at| number(at) != 0));
        GenericBinaryArray::new(
            offsets,
            bytes.into(),
            Some(nulls).filter(|nulls| nulls.null_count() > 0),
        )
    }
}
