//! A column as the caller gives it, and a block of it as the kernels see it.

use std::ops::Range;

use agg_core::{Plan, absent_rows, decode, decoded_type};
use arrow_array::{Array, ArrayRef, downcast_primitive_array};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType;

use crate::Error;

/// One column of a batch. An array converts into one, and the default is a column that the batch
/// lacks, which acts as nulls.
#[derive(Debug, Clone, Copy, Default)]
pub struct Values<'a> {
    /// The values.
    pub array: Option<&'a ArrayRef>,
    /// The [partner column](Plan::with_partner). Without it, a plan that reads one takes all rows
    /// for null.
    pub partner: Option<&'a ArrayRef>,
}

impl<'a> From<&'a ArrayRef> for Values<'a> {
    fn from(array: &'a ArrayRef) -> Self {
        Self { array: Some(array), partner: None }
    }
}

/// Some rows of a column, decoded, of which at least one has a value.
#[derive(Debug)]
pub(crate) struct Block {
    pub(crate) array: ArrayRef,
    pub(crate) partner: Option<ArrayRef>,
    /// The rows that count as null, if any do.
    pub(crate) nulls: Option<NullBuffer>,
}

impl Values<'_> {
    pub(crate) fn check(self, column: usize, plan: &Plan, rows: usize) -> Result<(), Error> {
        let arrays =
            [self.array.zip(Some(plan.value_type())), self.partner.zip(plan.partner_type())];
        for (array, expected) in arrays.into_iter().flatten() {
            let found = decoded_type(array.data_type());
            if found != expected && *found != DataType::Null {
                let (expected, found) = (expected.clone(), found.clone());
                return Err(Error::ColumnType { column, expected, found });
            }
            if array.len() != rows {
                return Err(Error::ColumnLength { column, expected: rows, found: array.len() });
            }
        }
        Ok(())
    }

    pub(crate) fn block(self, plan: &Plan, rows: Range<usize>) -> Result<Option<Block>, Error> {
        let cut = |array: &ArrayRef| decode(array.slice(rows.start, rows.len()));
        let (array, partner) = match (self.array, plan.partner_type().map(|_| self.partner)) {
            (None, _) | (_, Some(None)) => return Ok(None),
            (Some(array), partner) => (cut(array)?, partner.flatten().map(cut).transpose()?),
        };
        let [own, partners] =
            [Some(&array), partner.as_ref()].map(|array| absent_rows(array?, plan.options().nan));
        let nulls = NullBuffer::union(own.as_ref(), partners.as_ref());
        let has_values = nulls.as_ref().is_none_or(|nulls| nulls.null_count() < rows.len());
        Ok(has_values.then_some(Block { array, partner, nulls }))
    }
}

impl Block {
    /// The bytes of its values and of their partners, where those are of fixed width.
    pub(crate) fn bytes(&self) -> impl Iterator<Item = &[u8]> {
        [&self.array].into_iter().chain(&self.partner).filter_map(|array| {
            let array = &**array;
            downcast_primitive_array! {
                array => Some(array.values().inner().as_slice()),
                _ => None
            }
        })
    }

    #[inline(always)]
    pub(crate) fn for_each_valid(&self, visit: impl FnMut(usize)) {
        match &self.nulls {
            None => (0..self.array.len()).for_each(visit),
            Some(nulls) => nulls.valid_indices().for_each(visit),
        }
    }

    pub(crate) fn valid_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.array.len())
            .filter(|&row| self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)))
    }
}
