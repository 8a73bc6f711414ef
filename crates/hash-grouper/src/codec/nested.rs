//! Lists, structs, maps and unions, as the bytes of Arrow's row format.

use std::slice;

use arrow_array::{Array, ArrayRef, LargeBinaryArray, cast::AsArray, make_array};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_row::{RowConverter, SortField};
use arrow_schema::{ArrowError, DataType};
use arrow_select::take::take;

use super::{floats::Format, trim::trim};
use crate::{Error, Floats, keys::Rows};

/// Unoptimised, Arrow's kernels take tens of kilobytes of stack for each level of nesting, which at
/// the limit is more than a thread has.
const STACK_BYTES_PER_LEVEL: usize = 128 * 1024;

#[derive(Debug)]
pub(super) struct Nested {
    converter: RowConverter,
    /// What the converter gives back, which has plain values in place of dictionaries.
    output_type: DataType,
    /// The bytes of a null, which a null row has no lanes for.
    null: Box<[u8]>,
    stack_bytes: usize,
}

impl Nested {
    pub(super) fn new(data_type: &DataType) -> Result<Self, Error> {
        if has_empty_union(data_type) {
            let cause = "a union with no fields has no values, so it cannot be a key";
            return Err(ArrowError::InvalidArgumentError(cause.to_owned()).into());
        }
        let levels = (1..).find(|&levels| !is_deeper(data_type, levels)).unwrap_or(1);
        let stack_bytes = levels * STACK_BYTES_PER_LEVEL;
        with_stack(stack_bytes, || {
            let converter = RowConverter::new(vec![SortField::new(data_type.clone())])?;
            let null = converter.convert_columns(&[arrow_array::new_null_array(data_type, 1)])?;
            let output_type = converter.convert_rows(&null)?.remove(0).data_type().clone();
            Ok(Self { null: null.row(0).data().into(), converter, output_type, stack_bytes })
        })
    }

    pub(super) fn output_type(&self) -> &DataType {
        &self.output_type
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        size_of::<Self>() + self.converter.size() + self.null.len()
    }

    pub(super) fn encode(
        &self,
        array: &dyn Array,
        rows: &Rows,
        floats: Floats,
    ) -> Result<LargeBinaryArray, Error> {
        // Taking, unlike slicing, also trims the children that the passes below cover whole.
        let indices = rows.indices();
        let encoded = with_stack(self.stack_bytes, || {
            let taken = trim(take(array, &indices, None)?.to_data())?;
            let array = make_array(merge_floats(taken, floats)?);
            Ok(self.converter.convert_columns(slice::from_ref(&array))?)
        })?;
        Ok(LargeBinaryArray::from_iter_values(encoded.iter().map(|row| row.data())))
    }

    pub(super) fn decode(&self, encoded: &ArrayRef) -> Result<ArrayRef, Error> {
        let parser = self.converter.parser();
        let rows = encoded
            .as_binary::<i64>()
            .iter()
            .map(|bytes| parser.parse(bytes.unwrap_or(&self.null)));
        with_stack(self.stack_bytes, || Ok(self.converter.convert_rows(rows)?.remove(0)))
    }
}

fn with_stack<T>(bytes: usize, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    stacker::maybe_grow(bytes, 2 * bytes, work)
}

/// Whether `data_type` has more than `levels` levels of children. It looks no deeper than that.
pub(super) fn is_deeper(data_type: &DataType, levels: usize) -> bool {
    any_child(data_type, &|child| levels == 0 || is_deeper(child, levels - 1))
}

fn has_empty_union(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Union(fields, _) if fields.is_empty())
        || any_child(data_type, &has_empty_union)
}

fn has_floats(data_type: &DataType) -> bool {
    data_type.is_floating() || any_child(data_type, &has_floats)
}

pub(super) fn any_child(data_type: &DataType, test: &dyn Fn(&DataType) -> bool) -> bool {
    use DataType::*;
    match data_type {
        List(field) | LargeList(field) | ListView(field) | LargeListView(field) => {
            test(field.data_type())
        }
        FixedSizeList(field, _) | Map(field, _) | RunEndEncoded(_, field) => {
            test(field.data_type())
        }
        Struct(fields) => fields.iter().any(|field| test(field.data_type())),
        Union(fields, _) => fields.iter().any(|(_, field)| test(field.data_type())),
        Dictionary(_, values) => test(values),
        _ => false,
    }
}

/// Gives the floats that `floats` calls equal the same bits, at every depth.
fn merge_floats(data: ArrayData, floats: Floats) -> Result<ArrayData, Error> {
    if floats == Floats::Bits || !has_floats(data.data_type()) {
        return Ok(data);
    }
    let merge = |format: Format, bits: u64| format.canonical(bits, floats);
    let values = || &data.buffers()[0];
    let buffer: Buffer = match data.data_type() {
        DataType::Float16 => values()
            .typed_data::<u16>()
            .iter()
            .map(|&bits| merge(Format::HALF, bits.into()) as u16)
            .collect(),
        DataType::Float32 => values()
            .typed_data::<u32>()
            .iter()
            .map(|&bits| merge(Format::SINGLE, bits.into()) as u32)
            .collect(),
        DataType::Float64 => {
            values().typed_data::<u64>().iter().map(|&bits| merge(Format::DOUBLE, bits)).collect()
        }
        _ => {
            let children =
                data.child_data().iter().map(|child| merge_floats(child.clone(), floats));
            let children = children.collect::<Result<_, _>>()?;
            return Ok(data.into_builder().child_data(children).build()?);
        }
    };
    Ok(data.into_builder().buffers(vec![buffer]).build()?)
}
