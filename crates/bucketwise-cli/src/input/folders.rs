//! Folders of files, as Spark and its like write them.

use std::{
    iter,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use arrow_array::{ArrayRef, Date32Array, DictionaryArray, Int32Array, StringArray};
use arrow_schema::{DataType, Field};
use jiff::civil::Date;
use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

use crate::failure::WrongCall;

/// `paths`, with each folder replaced by the files under it. `part-9` comes before `part-10`.
pub(crate) fn list(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let is_data = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with(['.', '_']) || name.contains('=')
    };
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            // A shell's `*` brings along the mark of a finished job.
            files.extend((paths.len() == 1 || !path.ends_with("_SUCCESS")).then(|| path.clone()));
            continue;
        }
        let (before, walk) = (files.len(), WalkDir::new(path).follow_links(true));
        let walk = walk.sort_by_key(|entry| natural(&entry.file_name().to_string_lossy()));
        for entry in walk.into_iter().filter_entry(is_data) {
            files.extend(
                Some(entry?).filter(|own| own.file_type().is_file()).map(DirEntry::into_path),
            );
        }
        ensure!(
            files.len() > before,
            WrongCall(format!("the folder {} has no files", path.display()))
        );
    }
    Ok(files)
}

/// Orders runs of digits as numbers.
fn natural(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect()
}

/// A column that a folder named like `station=EWR` gives every row under it.
#[derive(Clone)]
pub(super) struct Partition {
    name: String,
    value: Value,
}

#[derive(Clone)]
enum Value {
    Text(Option<String>),
    /// Since 1970.
    Day(Option<i32>),
}

impl Partition {
    pub(super) fn all_of(file: &Path) -> impl Iterator<Item = Self> {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let folders = file.parent().into_iter().flatten().filter_map(|folder| folder.to_str());
        folders.filter_map(|folder| folder.split_once('=')).map(move |(name, value)| Self {
            name: decode(name),
            value: Value::Text((value != "__HIVE_DEFAULT_PARTITION__").then(|| decode(value))),
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// Reads its text as a date, for a column that is to be the times.
    pub(super) fn read_as_day(&mut self) -> Result<()> {
        let Value::Text(text) = &self.value else { return Ok(()) };
        let day = |text: &String| {
            let date = Date::strptime("%Y-%m-%d", text).with_context(|| {
                format!("{text:?} in the folder's name is not a date such as 2024-03-10")
            })?;
            anyhow::Ok(date.since(Date::constant(1970, 1, 1))?.get_days())
        };
        self.value = Value::Day(text.as_ref().map(day).transpose()?);
        Ok(())
    }

    pub(super) fn field(&self) -> Field {
        match self.value {
            Value::Text(_) => {
                Field::new_dictionary(&self.name, DataType::Int32, DataType::Utf8, true)
            }
            Value::Day(_) => Field::new(&self.name, DataType::Date32, true),
        }
    }

    pub(super) fn column(&self, rows: usize) -> ArrayRef {
        match &self.value {
            Value::Text(text) => {
                let value = Arc::new(StringArray::from(vec![text.as_deref()]));
                Arc::new(DictionaryArray::new(Int32Array::from_value(0, rows), value))
            }
            Value::Day(day) => Arc::new(Date32Array::from_iter(iter::repeat_n(day, rows))),
        }
    }
}
