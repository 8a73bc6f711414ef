//! `distinct`, `is_in`, `join` and the table of keys.

use std::{
    num::NonZeroUsize,
    sync::{Mutex, PoisonError},
};

use arrow_array::RecordBatch;
use arrow_schema::DataType;
use bucketwise::{Error, Join};
use pyo3::prelude::*;

use crate::{
    call::{detached, exception, parse},
    table::{Chunks, Column, Input, Table},
};

#[pyfunction]
pub(crate) fn distinct(py: Python, data: Input, by: Option<Vec<String>>) -> PyResult<Table> {
    let by: Option<Vec<_>> = by.as_ref().map(|names| names.iter().map(String::as_str).collect());
    detached(py, || bucketwise::distinct(&data.batches()?, by.as_deref())).map(Table::of)
}

#[pyfunction]
pub(crate) fn is_in(
    py: Python,
    values: Chunks,
    candidates: Chunks,
    nulls: &str,
) -> PyResult<Column> {
    let (nulls, fields) = (parse(nulls)?, [&values.0, &candidates.0]);
    // The facade sees only the arrays, which do not say what they mean.
    if let [Some(own), Some(other)] =
        fields.map(|field| Some((field.extension_type_name()?, field.extension_type_metadata())))
        && own != other
    {
        return Err(exception(Error::MixedExtensions {
            name: "values".into(),
            extension: own.0.into(),
        }));
    }
    let found = detached(py, || bucketwise::is_in(&values.1, &candidates.1, nulls))?;
    Ok(Column::new(DataType::Boolean, found))
}

#[pyfunction]
pub(crate) fn join(
    py: Python,
    left: &Bound<PyAny>,
    right: &Bound<PyAny>,
    on: Vec<String>,
    how: &str,
    max_rows: Option<usize>,
    threads: Option<NonZeroUsize>,
) -> PyResult<Table> {
    let request = max_rows.into_iter().fold(Join::on(on).how(parse(how)?), Join::max_rows);
    let request = threads.into_iter().fold(request, Join::threads);
    // Two streams may share a connection, which serves one at a time.
    let read = |side: &Bound<PyAny>| {
        side.extract().and_then(|side: Input| detached(py, || side.batches()))
    };
    let (left, right) = (read(left)?, read(right)?);
    detached(py, || request.run(&left, &right)).map(Table::of)
}

/// It takes its types from the first keys that it consumes.
#[pyclass(frozen)]
#[derive(Default)]
pub(crate) struct KeyTable(Mutex<Option<bucketwise::KeyTable>>);

#[pymethods]
impl KeyTable {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn consume(&self, py: Python, keys: Input) -> PyResult<Column> {
        let ids = self.locked(py, |table| {
            let batches = keys.batches()?;
            let own = table.take().map_or_else(|| empty(&batches), Ok)?;
            table.insert(own).consume(&batches)
        });
        Ok(Column::new(DataType::UInt32, ids?))
    }

    fn lookup(&self, py: Python, keys: Input) -> PyResult<Column> {
        let ids = self.locked(py, |table| match (table, keys.batches()?) {
            (Some(table), batches) => table.lookup(&batches),
            (None, batches) => empty(&batches)?.lookup(&batches),
        });
        Ok(Column::new(DataType::UInt32, ids?))
    }

    fn uniques(&self, py: Python) -> PyResult<Option<Table>> {
        self.locked(py, |table| {
            table.as_ref().map(|table| table.uniques().map(Table::of)).transpose()
        })
    }

    fn __len__(&self, py: Python) -> PyResult<usize> {
        self.locked(py, |table| Ok(table.as_ref().map_or(0, bucketwise::KeyTable::len)))
    }
}

impl KeyTable {
    /// Threads wait for their turn without the GIL.
    fn locked<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut Option<bucketwise::KeyTable>) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        detached(py, || work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

fn empty(batches: &[RecordBatch]) -> Result<bucketwise::KeyTable, Error> {
    bucketwise::KeyTable::new(batches[0].schema_ref())
}
