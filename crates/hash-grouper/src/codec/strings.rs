//! Strings and binaries, back from their lanes.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BinaryViewArray, FixedSizeBinaryArray, GenericBinaryArray, GenericStringArray,
    OffsetSizeTrait, builder::GenericBinaryBuilder,
};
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
        let mut builder = GenericBinaryBuilder::with_capacity(self.len, 0);
        for at in 0..self.len {
            let number = u128::from(self.own[1].at(at)) << 64 | u128::from(self.own[0].at(at));
            match (self.text.map_or(&[][..], |text| text.long(at)), number.checked_ilog2()) {
                (_, None) => builder.append_null(),
                ([], Some(marker)) => {
                    builder.append_value(&number.to_be_bytes()[16 - marker as usize / 8..])
                }
                (long, _) => builder.append_value(long),
            }
        }
        builder.finish()
    }
}
