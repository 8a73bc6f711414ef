//! A block's records, as columns of cells.
//!
//! Most blocks have no quotes and no blank lines, and their cells simply lie between the
//! delimiters and line breaks, which a vector scan finds. The csv crate rewrites any other block
//! in that form.

use std::{borrow::Cow, cmp::Ordering};

use anyhow::{Result, bail};
use csv::ByteRecord;
use fearless_simd::{Level, dispatch, prelude::*, u8x64};
use memchr::{memchr2, memmem};

use super::{
    blocks::{Block, place_of},
    header::Header,
};

/// Ctrl-Z, with which some programs end a file.
const END_OF_FILE: u8 = 0x1a;

pub(super) struct Records<'a> {
    block: &'a Block,
    width: usize,
    /// The cells, with one byte after each.
    text: Cow<'a, [u8]>,
    /// Where each cell starts, row after row, and then where another would.
    starts: Vec<u32>,
    /// Where each record starts in the block, if `text` is not that.
    places: Vec<usize>,
}

/// The cells of one column.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    records: &'a Records<'a>,
    column: usize,
}

impl<'a> Records<'a> {
    /// The records must be as wide as the `header`. Blank ones and repeats of it are left out.
    pub(super) fn new(block: &'a Block, header: &Header) -> Result<Self> {
        let (width, record) = (header.names.len(), &header.record);
        let written = Vec::from_iter(record).join(&block.delimiter);
        let may_repeat = width > 1 && memmem::find(&block.bytes, &written).is_some();
        let scanned = if may_repeat { None } else { Self::scan(block, width) };
        scanned.map_or_else(|| Self::rewrite(block, width, record), Ok)
    }

    pub(super) fn len(&self) -> usize {
        (self.starts.len() - 1) / self.width
    }

    pub(super) fn column(&self, column: usize) -> Cells<'_> {
        Cells { records: self, column }
    }

    fn scan(block: &'a Block, width: usize) -> Option<Self> {
        let text = &block.bytes[..];
        if !text.ends_with(b"\n") {
            return None;
        }
        let (starts, lines) =
            dispatch!(Level::new(), simd => find_starts(simd, text, block.delimiter))?;
        let is_regular = starts.len() - 1 == lines * width
            && (0..lines).all(|row| {
                let line = &text[starts[row * width] as usize..starts[(row + 1) * width] as usize];
                line.ends_with(b"\n")
                    && line
                        .iter()
                        .any(|&byte| byte != block.delimiter && !byte.is_ascii_whitespace())
            });
        is_regular.then(|| Self { block, width, text: text.into(), starts, places: Vec::new() })
    }

    fn rewrite(block: &'a Block, width: usize, header: &ByteRecord) -> Result<Self> {
        let (mut text, mut starts, mut places) =
            (Vec::with_capacity(block.bytes.len()), vec![0], Vec::new());
        let (mut reader, mut record) = (block.reader(), ByteRecord::new());
        while reader.read_byte_record(&mut record)? {
            let place = place_of(&record);
            // With one column, a quoted nothing is how a null is written.
            let is_blank = matches!(record.as_slice().trim_ascii(), [] | [END_OF_FILE]);
            if width > 1 && (is_blank || is_repeat(&record, header)) {
                continue;
            }
            let written = &block.bytes[place..reader.position().byte() as usize];
            if let Some(fault) = fault(&record, written, width) {
                bail!("line {} has {fault}", block.line_at(place));
            }
            for cell in &record {
                text.extend_from_slice(cell);
                text.push(b',');
                starts.push(text.len() as u32);
            }
            places.push(place);
        }
        Ok(Self { block, width, text: text.into(), starts, places })
    }
}

/// Whether `record` is the `header` again, perhaps behind the byte order mark of a joined file.
fn is_repeat(record: &ByteRecord, header: &ByteRecord) -> bool {
    let is_first = |name: &[u8]| match record[0].strip_prefix("\u{feff}".as_bytes()) {
        Some([b'"', cell @ .., b'"'] | cell) => cell == name,
        None => record[0] == *name,
    };
    header.get(0).is_some_and(is_first) && record.iter().skip(1).eq(header.iter().skip(1))
}

/// What is wrong with a `record` that is `written` so, in a table of `width` columns.
fn fault(record: &ByteRecord, mut written: &[u8], width: usize) -> Option<String> {
    // The reader lets a stray quote swallow the lines up to the next one.
    for cell in record.iter().filter(|cell| memchr2(b'\n', b'\r', cell).is_some()) {
        let pieces: Vec<_> = cell.split(|&byte| byte == b'"').collect();
        let quoted = [b"\"", &pieces.join(&b"\"\""[..])[..], b"\""].concat();
        let Some(start) = memmem::find(written, &quoted) else {
            return Some("a quote that is not closed where its cell ends".into());
        };
        written = &written[start + quoted.len()..];
    }
    let cause = match record.len().cmp(&width) {
        Ordering::Equal => return None,
        Ordering::Less => "the file is cut short, or this is a footer to remove",
        Ordering::Greater => {
            "a cell that holds the delimiter needs quotes, with no space before them"
        }
    };
    Some(format!("{} fields but the header has {width}; {cause}", record.len()))
}

impl<'a> Cells<'a> {
    pub(super) fn len(self) -> usize {
        self.records.len()
    }

    #[inline]
    pub(super) fn iter(self) -> impl Iterator<Item = &'a [u8]> {
        let Records { text, starts, width, places, .. } = self.records;
        let may_have_return = places.is_empty() && self.column == width - 1;
        starts.windows(2).skip(self.column).step_by(*width).map(move |pair| {
            match &text[pair[0] as usize..pair[1] as usize - 1] {
                [cell @ .., b'\r'] if may_have_return => cell,
                cell => cell,
            }
        })
    }

    /// The line that `row` starts on. It is slow, and only messages need it.
    pub(super) fn line(self, row: usize) -> usize {
        let Records { block, width, starts, places, .. } = self.records;
        block.line_at(places.get(row).copied().unwrap_or(starts[row * width] as usize))
    }
}

/// The places after each delimiter and line feed, and the number of those feeds, unless `text` has
/// a quote, or a carriage return without a feed.
#[inline(always)]
fn find_starts<S: Simd>(simd: S, text: &[u8], delimiter: u8) -> Option<(Vec<u32>, usize)> {
    let (whole, tail) = text.as_chunks::<64>();
    let mut last = [if delimiter == b'x' { b'y' } else { b'x' }; 64];
    last[..tail.len()].copy_from_slice(tail);
    let mut starts = Vec::with_capacity(text.len() / 4);
    starts.push(0);
    let (mut lines, mut awaits_feed) = (0, 0);
    for (first, bytes) in (1..).step_by(64).zip(whole.iter().chain([&last])) {
        let bytes = u8x64::load_array_ref(simd, bytes);
        let (feeds, returns) =
            (bytes.simd_eq(b'\n').to_bitmask(), bytes.simd_eq(b'\r').to_bitmask());
        if bytes.simd_eq(b'"').to_bitmask() | (returns << 1 | awaits_feed) & !feeds != 0 {
            return None;
        }
        let mut marks = feeds | bytes.simd_eq(delimiter).to_bitmask();
        starts.extend((0..marks.count_ones()).map(|_| {
            let bit = marks.trailing_zeros();
            marks &= marks - 1;
            first + bit
        }));
        (lines, awaits_feed) = (lines + feeds.count_ones() as usize, returns >> 63);
    }
    Some((starts, lines))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(records: &Records) -> Vec<(usize, Vec<u8>)> {
        let columns = (0..records.width).map(|column| records.column(column));
        columns
            .flat_map(|cells| {
                cells.iter().enumerate().map(move |(row, cell)| (cells.line(row), cell.to_vec()))
            })
            .collect()
    }

    #[test]
    fn a_scan_finds_what_the_csv_crate_does() {
        let (pieces, mut scanned) = (["a", ",", "\n", "\r\n", "\r", "\"", " "], 0);
        for (number, lead) in (0..7_usize.pow(5)).flat_map(|number| [(number, 0), (number, 59)]) {
            let mut text = "z".repeat(lead);
            text.extend((0..5).map(|place| pieces[number / 7_usize.pow(place) % 7]));
            let block = Block { bytes: text.clone().into_bytes(), line: 1, delimiter: b',' };
            for (width, records) in
                (1..=3).filter_map(|width| Some((width, Records::scan(&block, width)?)))
            {
                assert_eq!(
                    listed(&records),
                    listed(&Records::rewrite(&block, width, &ByteRecord::new()).unwrap()),
                    "{text:?}"
                );
                scanned += 1;
            }
        }
        assert!(scanned > 200);
    }
}
