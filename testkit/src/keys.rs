//! Keys as plain values, for a plain map.

use arrow_array::{Array, ArrayRef, cast::AsArray};
use arrow_cast::display::array_value_to_string;
use arrow_schema::DataType;

/// One row of some key columns.
pub type Key = Vec<Value>;

/// One value, of any type.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Value {
    /// A null.
    Null,
    /// The bytes of a fixed-width value, or the text of any other that has no children.
    Bytes(Vec<u8>),
    /// The items of a list, or the fields of a struct.
    Children(Vec<Value>),
}

/// Which floats are equal.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Equality {
    /// Both zeros, and all NaNs.
    ZerosAndNans,
    /// Both zeros.
    Zeros,
    /// Only the same bits.
    Bits,
}

/// The rows of plain `columns`.
pub fn keys_of(columns: &[ArrayRef], equality: Equality) -> Vec<Key> {
    (0..columns[0].len())
        .map(|row| columns.iter().map(|column| value(column, row, equality)).collect())
        .collect()
}

fn value(array: &dyn Array, row: usize, equality: Equality) -> Value {
    let data_type = array.data_type();
    if array.is_null(row) || *data_type == DataType::Null {
        return Value::Null;
    }
    if let Some(lists) = array.as_list_opt::<i32>() {
        let items = lists.value(row);
        return Value::Children(
            (0..items.len()).map(|item| value(&items, item, equality)).collect(),
        );
    }
    if let Some(structs) = array.as_struct_opt() {
        return Value::Children(
            structs.columns().iter().map(|field| value(field, row, equality)).collect(),
        );
    }
    let text = || array_value_to_string(array, row).unwrap();
    let Some(width) = data_type.primitive_width() else { return Value::Bytes(text().into()) };
    match data_type.is_floating().then(|| text().parse::<f64>().unwrap()) {
        Some(0.0) if equality != Equality::Bits => Value::Bytes(b"zero".into()),
        Some(float) if float.is_nan() && equality == Equality::ZerosAndNans => {
            Value::Bytes(b"NaN".into())
        }
        _ => Value::Bytes(array.to_data().buffers()[0][row * width..][..width].into()),
    }
}
