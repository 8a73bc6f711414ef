//! Between Arrow arrays and [lanes](crate::lanes). Nothing else in the crate knows Arrow's types.

mod bytes;
mod column;
mod fixed;
mod floats;
mod indirect;
mod long;
mod nested;
mod short;
mod spans;
mod strings;
mod trim;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use fearless_simd::{Level, dispatch};

use self::column::Column;
use crate::{
    Error, Hashes, Keys, Options,
    keys::Rows,
    lanes::{Lane, Lanes, Shape},
};

pub(crate) use bytes::TextHash;
pub(crate) use indirect::dictionary_entries;

/// The deepest that a key type may be nested.
const MAX_DEPTH: usize = 64;

/// The key columns of one grouper.
#[derive(Debug)]
pub(crate) struct Codec {
    columns: Box<[Column]>,
    pub(crate) shape: Shape,
}

/// Working memory for dictionary and run-end columns.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    indices: Vec<u32>,
    values: Vec<Lane>,
}

impl Codec {
    pub(crate) fn new(key_types: &[DataType]) -> Result<Self, Error> {
        if let Some(column) =
            key_types.iter().position(|data_type| nested::is_deeper(data_type, MAX_DEPTH))
        {
            return Err(Error::TooDeep { column, limit: MAX_DEPTH });
        }
        let mut shape = Shape::default();
        let mut nullable = 0;
        let columns =
            key_types.iter().map(|data_type| Column::new(data_type, &mut shape, &mut nullable));
        let mut columns = columns.collect::<Result<Box<[_]>, _>>()?;
        let first_null_lane = shape.key_lanes;
        shape.key_lanes += nullable.div_ceil(64);
        shape.text_lanes.shrink_to_fit();
        columns.iter_mut().for_each(|column| column.place_after(first_null_lane, shape.key_lanes));
        Ok(Self { columns, shape })
    }

    pub(crate) fn key_types(&self) -> impl ExactSizeIterator<Item = &DataType> {
        self.columns.iter().map(Column::value_type)
    }

    pub(crate) fn output_types(&self) -> impl ExactSizeIterator<Item = &DataType> {
        self.columns.iter().map(Column::output_type)
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        let nested: usize = self.columns.iter().map(Column::allocated_bytes).sum();
        size_of_val(&*self.columns) + size_of_val(&*self.shape.text_lanes) + nested
    }

    /// Checks all that could make [`encode`](Self::encode) go wrong, but for the hashes.
    pub(crate) fn check_columns(&self, keys: &Keys) -> Result<(), Error> {
        if keys.columns.len() != self.columns.len() {
            return Err(Error::ColumnCount {
                expected: self.columns.len(),
                found: keys.columns.len(),
            });
        }
        for (column, (array, codec)) in keys.columns.iter().zip(&self.columns).enumerate() {
            if indirect::value_type(array.data_type()) != codec.value_type() {
                let (expected, found) = (codec.value_type().clone(), array.data_type().clone());
                return Err(Error::ColumnType { column, expected, found });
            }
            if array.len() != keys.rows {
                return Err(Error::ColumnLength {
                    column,
                    expected: keys.rows,
                    found: array.len(),
                });
            }
        }
        let longest = keys.rows.max(keys.taken().len());
        if u32::try_from(longest).is_err() {
            return Err(Error::BatchTooLong(longest));
        }
        let greatest = |rows: &[u32]| dispatch!(Level::new(), _ => rows.iter().fold(0, |most, &row| row.max(most)));
        match keys.selection.filter(|rows| !rows.is_empty()).map(greatest) {
            Some(row) if row as usize >= keys.rows => {
                Err(Error::OutOfRange { what: "row", index: row as usize, len: keys.rows })
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn check(&self, keys: &Keys, options: &Options) -> Result<(), Error> {
        self.check_columns(keys)?;
        match (keys.hashes, options.hashes) {
            (Some(hashes), Hashes::Supplied) => keys.check_buffer("hashes", hashes.len()),
            (None, Hashes::Computed) => Ok(()),
            _ => Err(Error::HashMode),
        }
    }

    /// Turns `rows` of checked `keys` into `lanes`.
    pub(crate) fn encode(
        &self,
        keys: &Keys,
        rows: &Rows,
        options: &Options,
        lanes: &mut Lanes,
        workspace: &mut Workspace,
    ) -> Result<(), Error> {
        let hash = if keys.hashes.is_some() { TextHash::Skip } else { TextHash::of_process() };
        self.encode_with(keys, rows, options, hash, lanes, workspace)?;
        if let Some(hashes) = keys.hashes {
            bytes::supply_hashes(&self.shape, hashes, rows, lanes);
        }
        Ok(())
    }

    pub(crate) fn encode_with(
        &self,
        keys: &Keys,
        rows: &Rows,
        options: &Options,
        hash: TextHash,
        lanes: &mut Lanes,
        workspace: &mut Workspace,
    ) -> Result<(), Error> {
        lanes.reset(&self.shape, rows.len());
        lanes.input = keys.columns.first().and_then(|array| fixed::bytes(array, rows));
        let mut columns = self.columns.iter().zip(keys.columns);
        columns.try_for_each(|(column, array)| {
            column.encode(&**array, rows, options, hash, lanes, workspace)
        })
    }

    /// One array per column, of the [output types](Self::output_types).
    pub(crate) fn decode(&self, lanes: &Lanes) -> Result<Vec<ArrayRef>, Error> {
        self.columns.iter().map(|column| column.decode(lanes)).collect()
    }
}
