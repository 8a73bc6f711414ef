//! Tables and columns, in and out through the Arrow PyCapsule interface.

use std::sync::Arc;

use arrow_array::{
    ArrayIterator, ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchReader, StructArray,
    new_null_array,
};
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef};
use bucketwise::{Aggregated, Error, to_batches};
use pyo3::{
    prelude::*,
    types::{PyCapsule, PyInt, PyList, PyTuple},
};
use pyo3_arrow::{
    ffi::{to_schema_pycapsule, to_stream_pycapsule},
    input::{AnyArray, AnyRecordBatch},
};

use crate::call::ColumnTypeError;

/// A table that the caller gave: a list of names and columns in memory, or else a stream. That
/// may come paired with the names of dictionaries whose order it does not mention.
pub(crate) enum Input {
    Columns(Vec<(FieldRef, Vec<ArrayRef>)>),
    Stream(Box<dyn RecordBatchReader + Send>),
}

impl<'py> FromPyObject<'_, 'py> for Input {
    type Error = PyErr;

    fn extract(data: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let Ok(columns) = data.cast::<PyList>() else {
            let (stream, ordered) = if data.is_instance_of::<PyTuple>() {
                data.extract()?
            } else {
                (data.to_owned(), Vec::new())
            };
            return Ok(Self::Stream(with_order(
                stream.extract::<AnyRecordBatch>()?.into_reader()?,
                &ordered,
            )));
        };
        let column = |pair: Bound<PyAny>| {
            let (name, column) = pair.extract::<(String, Bound<PyAny>)>()?;
            let unreadable = |cause| {
                ColumnTypeError::new_err(format!(
                    "column {name:?} is not standard Arrow data; cast it: {cause}"
                ))
            };
            let Chunks(field, chunks) = column.extract().map_err(unreadable)?;
            Ok((Arc::new(Arc::unwrap_or_clone(field).with_name(name)), chunks))
        };
        columns.iter().map(column).collect::<PyResult<_>>().map(Self::Columns)
    }
}

fn with_order(
    reader: Box<dyn RecordBatchReader + Send>,
    ordered: &[String],
) -> Box<dyn RecordBatchReader + Send> {
    if ordered.is_empty() {
        return reader;
    }
    let mark =
        |field: &FieldRef| Field::clone(field).with_dict_is_ordered(ordered.contains(field.name()));
    let schema = Schema::new(reader.schema().fields().iter().map(mark).collect::<Vec<_>>());
    Box::new(RecordBatchIterator::new(reader, schema.into()))
}

impl Input {
    /// All of it, as one batch or more.
    pub(crate) fn batches(self) -> Result<Vec<RecordBatch>, Error> {
        match self {
            Self::Columns(columns) => to_batches(columns),
            Self::Stream(reader) => {
                let empty = RecordBatch::new_empty(reader.schema());
                let batches = reader.collect::<Result<Vec<_>, _>>()?;
                Ok(if batches.is_empty() { vec![empty] } else { batches })
            }
        }
    }
}

/// A column that the caller gave, or the length of one that has only nulls and no type.
pub(crate) struct Chunks(pub(crate) FieldRef, pub(crate) Vec<ArrayRef>);

impl<'py> FromPyObject<'_, 'py> for Chunks {
    type Error = PyErr;

    fn extract(column: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(len) = column.cast::<PyInt>() {
            let field = Field::new("", DataType::Null, true);
            return Ok(Self(field.into(), vec![new_null_array(&DataType::Null, len.extract()?)]));
        }
        let (chunks, field) = column.extract::<AnyArray>()?.into_chunked_array()?.into_inner();
        Ok(Self(field, chunks))
    }
}

/// A table in Arrow memory, which any library with the PyCapsule interface takes without a copy.
#[pyclass(frozen, module = "bucketwise")]
pub(crate) struct Table {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Table {
    /// There must be a batch.
    pub(crate) fn of(batches: Vec<RecordBatch>) -> Self {
        Self { schema: batches[0].schema(), batches }
    }
}

impl From<Aggregated> for Table {
    fn from(result: Aggregated) -> Self {
        Self { schema: result.schema, batches: result.batches }
    }
}

#[pymethods]
impl Table {
    /// The names of the columns.
    #[getter]
    fn column_names(&self) -> Vec<&str> {
        self.schema.fields().iter().map(|field| field.name().as_str()).collect()
    }

    /// The column at `place`.
    fn column(&self, place: usize) -> PyResult<Column> {
        let field = self.schema.fields().get(place).cloned();
        let field = field.ok_or_else(|| pyo3::exceptions::PyIndexError::new_err(place))?;
        Ok(Column {
            field,
            chunks: self.batches.iter().map(|batch| batch.column(place).clone()).collect(),
        })
    }

    fn __len__(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    fn __repr__(&self) -> String {
        let fields = self
            .schema
            .fields()
            .iter()
            .map(|field| format!(", {:?}: {}", field.name(), field.data_type()));
        format!("bucketwise.Table({} rows{})", self.__len__(), fields.collect::<String>())
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        Ok(to_schema_pycapsule(py, &*self.schema)?)
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyCapsule>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let field = Field::new_struct("", self.schema.fields().clone(), false)
            .with_metadata(self.schema.metadata().clone());
        let rows = self
            .batches
            .clone()
            .into_iter()
            .map(|batch| Ok(Arc::new(StructArray::from(batch)) as ArrayRef));
        Ok(to_stream_pycapsule(
            py,
            Box::new(ArrayIterator::new(rows, field.into())),
            requested_schema,
        )?)
    }
}

/// A column in Arrow memory, which any library with the PyCapsule interface takes without a copy.
#[pyclass(frozen, module = "bucketwise")]
pub(crate) struct Column {
    field: FieldRef,
    chunks: Vec<ArrayRef>,
}

impl Column {
    pub(crate) fn new(data_type: DataType, chunks: Vec<impl arrow_array::Array + 'static>) -> Self {
        let chunks = chunks.into_iter().map(|chunk| Arc::new(chunk) as ArrayRef).collect();
        Self { field: Field::new("", data_type, true).into(), chunks }
    }
}

#[pymethods]
impl Column {
    fn __len__(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.len()).sum()
    }

    fn __repr__(&self) -> String {
        format!("bucketwise.Column({} rows of {})", self.__len__(), self.field.data_type())
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyCapsule>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let chunks =
            ArrayIterator::new(self.chunks.clone().into_iter().map(Ok), self.field.clone());
        Ok(to_stream_pycapsule(py, Box::new(chunks), requested_schema)?)
    }
}
