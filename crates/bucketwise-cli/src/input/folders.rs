//! Folders of files, as Spark and its like write them.

use std::{
    iter,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, ensure};
use arrow_array::{ArrayRef, DictionaryArray, Int32Array, StringArray};
use arrow_schema::{DataType, Field};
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

/// A column of text that a folder named like `station=EWR` gives every row under it.
#[derive(Clone)]
pub(super) struct Partition {
    name: String,
    value: Option<String>,
}

impl Partition {
    pub(super) fn all_of(file: &Path) -> impl Iterator<Item = Self> {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let folders = file.parent().into_iter().flatten().filter_map(|folder| folder.to_str());
        folders.filter_map(|folder| folder.split_once('=')).map(move |(name, value)| Self {
            name: decode(name),
            value: (value != "__HIVE_DEFAULT_PARTITION__").then(|| decode(value)),
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn field(&self) -> Field {
        Field::new_dictionary(&self.name, DataType::Int32, DataType::Utf8, true)
    }

    pub(super) fn column(&self, rows: usize) -> ArrayRef {
        let value = Arc::new(StringArray::from(vec![self.value.as_deref()]));
        Arc::new(DictionaryArray::new(Int32Array::from_iter_values(iter::repeat_n(0, rows)), value))
    }
}
