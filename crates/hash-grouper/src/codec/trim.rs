//! Drops what the rows of a nested array do not refer to.
//!
//! Arrow's `take` leaves the children of dictionaries and list views whole, and its row format then
//! encodes all of them, however few rows there are.

use arrow_array::{
    Array, DictionaryArray, GenericListViewArray, OffsetSizeTrait, PrimitiveArray, UInt64Array,
    cast::AsArray, downcast_dictionary_array, make_array, types::ArrowDictionaryKeyType,
};
use arrow_buffer::ArrowNativeType;
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType};
use arrow_select::take::take;

use super::nested::any_child;

/// The same values, with no child much longer than they need, at any depth.
pub(super) fn trim(data: ArrayData) -> Result<ArrayData, ArrowError> {
    if !shares_children(data.data_type()) {
        return Ok(data);
    }
    let array = &*make_array(data);
    let data = downcast_dictionary_array! {
        array => dictionary(array)?,
        DataType::ListView(_) => list_views(array.as_list_view::<i32>())?,
        DataType::LargeListView(_) => list_views(array.as_list_view::<i64>())?,
        _ => array.to_data()
    };
    let children = data.child_data().iter().cloned().map(trim).collect::<Result<_, _>>()?;
    data.into_builder().child_data(children).build()
}

fn shares_children(data_type: &DataType) -> bool {
    use DataType::{Dictionary, LargeListView, ListView};
    matches!(data_type, Dictionary(..) | ListView(_) | LargeListView(_))
        || any_child(data_type, &shares_children)
}

fn dictionary<K: ArrowDictionaryKeyType>(
    array: &DictionaryArray<K>,
) -> Result<ArrayData, ArrowError> {
    if array.values().len() <= array.len() || K::Native::from_usize(array.len()).is_none() {
        return Ok(array.to_data());
    }
    let keys = (0..array.len()).map(K::Native::usize_as).collect();
    let keys = PrimitiveArray::<K>::new(keys, array.nulls().cloned());
    Ok(DictionaryArray::try_new(keys, take(array.values(), array.keys(), None)?)?.into_data())
}

fn list_views<O: OffsetSizeTrait>(
    array: &GenericListViewArray<O>,
) -> Result<ArrayData, ArrowError> {
    let (field, offsets, sizes, values, nulls) = array.clone().into_parts();
    let used = sizes.iter().fold(0_usize, |used, size| used.saturating_add(size.as_usize()));
    if values.len() <= used || O::from_usize(used).is_none() {
        return Ok(array.to_data());
    }
    let (mut starts, mut items) = (Vec::new(), Vec::with_capacity(used));
    for (offset, size) in offsets.iter().zip(&sizes) {
        starts.push(O::usize_as(items.len()));
        items.extend((offset.as_usize() as u64..).take(size.as_usize()));
    }
    let values = take(&values, &UInt64Array::from(items), None)?;
    Ok(GenericListViewArray::try_new(field, starts.into(), sizes, values, nulls)?.into_data())
}
