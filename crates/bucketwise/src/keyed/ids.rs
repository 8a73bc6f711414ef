use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{Field, Schema, SchemaRef};
use hash_grouper::{GroupId, Grouper};

use super::frame::{Frame, batch_of, tidy};
use crate::{
    Error,
    columns::{Column, Extension},
    interrupt,
    output::{batch_ranges, in_fitting_batches},
};

/// Numbers the distinct rows of tables from 0, in order of first appearance, and remembers them.
///
/// Every column is part of the key. Columns go by their names if those are the table's, and otherwise
/// by their places. Null is a key, the two zeros are one, and so are all NaNs. For batches that are
/// known to have the right types, use [`Grouper`] itself.
#[derive(Debug)]
pub struct KeyTable {
    columns: Vec<Column>,
    grouper: Grouper,
}

impl KeyTable {
    /// An empty table for keys of `schema`, or of narrower types.
    ///
    /// # Errors
    ///
    /// There is no column, or a type is nested too deeply.
    pub fn new(schema: &Schema) -> Result<Self, Error> {
        let column = |field: &Field| {
            let plain = Column::key(field.name(), [field.data_type()].into_iter())?;
            Ok::<_, Error>(Column { extension: Extension::shared([field].into_iter())?, ..plain })
        };
        let columns =
            schema.fields().iter().map(|field| column(field)).collect::<Result<Vec<_>, _>>()?;
        if columns.is_empty() {
            return Err(Error::NoKeys);
        }
        let types: Vec<_> = columns.iter().map(|column| column.data_type.clone()).collect();
        Ok(Self { grouper: Grouper::new(&types)?, columns })
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.grouper.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each row's id, a piece at a time. New keys get the next ids.
    ///
    /// # Errors
    ///
    /// There is no batch, the columns do not fit the table's, or there would be too many keys.
    pub fn consume(&mut self, batches: &[RecordBatch]) -> Result<Vec<UInt32Array>, Error> {
        let Self { columns, grouper } = self;
        each_piece(columns, batches, |keys, mut ids| {
            grouper.consume(keys, &mut ids).map(|()| ids.into())
        })
    }

    /// As [`consume`](Self::consume), with null for a new key.
    pub fn lookup(&self, batches: &[RecordBatch]) -> Result<Vec<UInt32Array>, Error> {
        each_piece(&self.columns, batches, |keys, mut ids| {
            self.grouper.lookup(keys, &mut ids)?;
            let is_found = BooleanBuffer::collect_bool(ids.len(), |row| ids[row] != u32::ABSENT);
            Ok(UInt32Array::new(ids.into(), Some(is_found.into())))
        })
    }

    /// The keys in the order of their ids, as one batch or more.
    ///
    /// # Errors
    ///
    /// Arrow cannot build the arrays.
    pub fn uniques(&self) -> Result<Vec<RecordBatch>, Error> {
        let fields = self.columns.iter().zip(self.grouper.output_types());
        let fields = fields.map(|(column, data_type)| column.field(&column.name, data_type));
        let (schema, mut batches) =
            (SchemaRef::new(Schema::new(fields.collect::<Vec<_>>())), Vec::new());
        let batch = |ids: std::ops::Range<usize>| {
            batch_of(&schema, self.grouper.uniques_in(ids.clone())?, ids.len())
        };
        batch_ranges(self.len())
            .try_for_each(|ids| in_fitting_batches(ids, &batch, &mut batches))?;
        Ok(tidy(&schema, batches))
    }
}

/// What `number` makes of the keys of each piece, and of room for their ids.
fn each_piece(
    columns: &[Column],
    batches: &[RecordBatch],
    mut number: impl FnMut(&[ArrayRef], Vec<u32>) -> Result<UInt32Array, hash_grouper::Error>,
) -> Result<Vec<UInt32Array>, Error> {
    let frame = Frame::new(batches)?;
    let places = places(columns, &frame.schema);
    for (column, field) in columns.iter().zip(places.iter().map(|&place| frame.schema.field(place)))
    {
        // A cast would succeed, but could make two keys one.
        Extension::shared([&column.field(&column.name, &column.data_type), field].into_iter())?;
        Column::key(&column.name, [&column.data_type, field.data_type()].into_iter())?;
    }
    let piece = |batch: RecordBatch| {
        interrupt::check()?;
        let mut keys = Vec::from_iter(places.iter().map(|&place| batch.column(place).clone()));
        for (key, column) in keys.iter_mut().zip(columns) {
            *key = column.conform(key)?;
        }
        Ok(number(&keys, vec![0; batch.num_rows()])?)
    };
    frame.pieces().map(piece).collect()
}

/// The places in `schema`, in the order of `columns` if it has just their names.
fn places(columns: &[Column], schema: &Schema) -> Vec<usize> {
    let width = schema.fields().len();
    let named = columns.iter().filter_map(|column| schema.index_of(&column.name).ok());
    let named: Vec<_> = named.collect();
    if (0..width).all(|place| named.contains(&place)) && columns.len() == width {
        named
    } else {
        (0..width).collect()
    }
}
