//! Finds the header, below any titles.

use std::io::Read;

use anyhow::{Context, Result};
use csv::ByteRecord;

use super::blocks::Blocks;
use crate::input::Needs;

#[derive(Clone, Default)]
pub(super) struct Header {
    /// As the request spells them.
    pub(super) names: Vec<String>,
    /// Whether spaces follow the delimiters or line the columns up, as they then do in all rows.
    pub(super) is_padded: bool,
    /// The records before it.
    titles: usize,
}

impl Header {
    /// Leaves the records after it in `blocks`.
    pub(super) fn find(blocks: &mut Blocks<impl Read>, needs: &Needs) -> Result<Self> {
        let first = blocks.peek()?.context("the file has no header")?;
        // With one column every record looks like a title, so none is taken for one.
        let is_wide = first.reader().into_byte_records().flatten().any(|record| !is_title(&record));
        let named = first_naming(first.reader().into_byte_records().flatten(), needs);
        let (titles, record) = blocks.take_through(|number, record| match named {
            Some(named) => number == named,
            None => !is_wide || !is_title(record),
        })?;
        let is_padded = record.iter().any(|name| name.trim_ascii().len() < name.len());
        Ok(Self { names: needs.adopt(names(&record)), is_padded, titles })
    }

    /// Leaves the records after it in `blocks`, which read the file again.
    pub(super) fn skip(&self, blocks: &mut Blocks<impl Read>) -> Result<()> {
        blocks.take_through(|number, _| number == self.titles).map(drop)
    }
}

/// The first record that names every needed column and is wider than all before it, which are then
/// notes such as `Station,EWR`.
fn first_naming(records: impl Iterator<Item = ByteRecord>, needs: &Needs) -> Option<usize> {
    let mut widest = 0;
    records.into_iter().position(|record| {
        let filled = record.iter().filter(|cell| !cell.trim_ascii().is_empty()).count();
        let is_wider = filled > widest.max(1);
        widest = widest.max(filled);
        is_wider && needs.are_among(&needs.adopt(names(&record)))
    })
}

fn names(record: &ByteRecord) -> Vec<String> {
    record.iter().map(|name| String::from_utf8_lossy(name).trim().to_owned()).collect()
}

/// Whether nothing but the first cell is filled. A spreadsheet pads a title to the table's width.
fn is_title(record: &ByteRecord) -> bool {
    record.iter().skip(1).all(|cell| cell.trim_ascii().is_empty())
}
