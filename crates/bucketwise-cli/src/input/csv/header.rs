//! Finds the header, below any titles.

use std::{collections::HashSet, io::Read};

use anyhow::{Context, Result, bail};
use csv::ByteRecord;

use super::{
    blocks::{Block, Blocks, place_of},
    looks::Timely,
};
use crate::input::Needs;

#[derive(Clone, Default)]
pub(super) struct Header {
    /// As the request spells them.
    pub(super) names: Vec<String>,
    /// Whether spaces follow the delimiters or line the columns up, as they then do in all rows.
    pub(super) is_padded: bool,
    /// As it is written. Files that were joined repeat it.
    pub(super) record: ByteRecord,
    /// The records before it.
    titles: usize,
}

impl Header {
    /// Leaves the records after it in `blocks`.
    pub(super) fn find(blocks: &mut Blocks<impl Read>, needs: &Needs) -> Result<Self> {
        let first = blocks.peek()?.context("the file has no header")?;
        // With one column every record looks like a title, so none is taken for one.
        let is_wide = first.reader().into_byte_records().flatten().any(|record| !is_title(&record));
        let named = first_naming(first, needs);
        named.map_or(Ok(()), |named| require_no_table_above(first, named))?;
        let (titles, record) = blocks.take_through(|number, record| match named {
            Some(named) => number == named,
            None => !is_wide || !is_title(record),
        })?;
        let is_padded = record.iter().any(|name| name.trim_ascii().len() < name.len());
        let mut names = needs.adopt(names(&record));
        // Some programs end every row but the header with a delimiter.
        let is_open = |row: ByteRecord| row.len() == names.len() + 1 && row[names.len()].is_empty();
        let are_open = |block: &Block| {
            let mut rows = block.reader().into_byte_records().flatten().peekable();
            rows.peek().is_some() && rows.all(is_open)
        };
        if blocks.peek()?.is_some_and(are_open) {
            names.push(String::new());
        }
        Ok(Self { names, is_padded, record, titles })
    }

    /// Leaves the records after it in `blocks`, which read the file again.
    pub(super) fn skip(&self, blocks: &mut Blocks<impl Read>) -> Result<()> {
        blocks.take_through(|number, _| number == self.titles).map(drop)
    }
}

/// The first record that names every needed column, if all before it can be notes such as
/// `Station,EWR`: they are comments or narrower, or it names several columns and they none.
pub(super) fn first_naming(block: &Block, needs: &Needs) -> Option<usize> {
    let is_wanted = |name: &&String| {
        needs.reads(name) || (needs.seeks_times() && Timely::of(name) == Timely::Wholly)
    };
    let (mut widest, mut is_any_named) = (0, false);
    block.reader().into_byte_records().flatten().position(|record| {
        let filled = record.iter().filter(|cell| !cell.trim_ascii().is_empty()).count();
        let names = needs.adopt(names(&record));
        let named = names.iter().filter(is_wanted).count();
        let is_header = filled > widest.max(1) || (named > 1 && !is_any_named);
        widest = if is_comment(&record) { widest } else { widest.max(filled) };
        is_any_named |= named > 0;
        is_header && needs.are_among(&names)
    })
}

/// Fails if the records before number `header` are no notes, but rows under some of its names.
fn require_no_table_above(block: &Block, header: usize) -> Result<()> {
    let records: Vec<_> = block.reader().into_byte_records().flatten().take(header + 1).collect();
    let [earlier @ .., _, last] = &records[..] else { return Ok(()) };
    let known: HashSet<_> = names(last).into_iter().filter(|name| !name.is_empty()).collect();
    let is_header =
        |record: &&ByteRecord| known.intersection(&names(record).into_iter().collect()).count() > 1;
    let Some(first) = earlier.iter().filter(|record| !is_comment(record)).find(is_header) else {
        return Ok(());
    };
    let [first, last] = [first, last].map(|record| block.line_at(place_of(record)));
    bail!("line {last} is a header that differs from that on line {first}; give each part a file")
}

fn names(record: &ByteRecord) -> Vec<String> {
    record.iter().map(|name| String::from_utf8_lossy(unpadded(name)).trim().to_owned()).collect()
}

/// `cell` without its spaces, and without the quotes that those hid from the reader.
pub(super) fn unpadded(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', quoted @ .., b'"'] if cell[0] != b'"' => quoted,
        trimmed => trimmed,
    }
}

fn is_comment(record: &ByteRecord) -> bool {
    record.as_slice().starts_with(b"#")
}

/// Whether nothing but the first cell is filled. A spreadsheet pads a title to the table's width.
fn is_title(record: &ByteRecord) -> bool {
    record.iter().skip(1).all(|cell| cell.trim_ascii().is_empty())
}
