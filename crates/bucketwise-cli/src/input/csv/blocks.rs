//! Cuts CSV text into blocks of whole records, which can then be parsed apart.

use std::io::Read;

use anyhow::{Context, Result, bail};
use csv::{ByteRecord, ReaderBuilder};
use memchr::{memchr_iter, memrchr2};

/// Small enough that a block and its columns stay in cache. Set by `benches/peers/command.py`.
const BLOCK_BYTES: usize = 256 * 1024;
const MAX_RECORD_BYTES: usize = 64 << 20;

/// Whole records.
pub(super) struct Block {
    pub(super) bytes: Vec<u8>,
    /// The line that it starts on, counting from 1.
    pub(super) line: usize,
    pub(super) delimiter: u8,
}

impl Block {
    /// The records from `offset` on, if there are any.
    fn after(&self, offset: usize) -> Option<Self> {
        let (rest, line) = (&self.bytes[self.text_at(offset)..], self.line_at(offset));
        (!rest.trim_ascii().is_empty()).then(|| Self { bytes: rest.to_vec(), line, ..*self })
    }

    pub(super) fn reader(&self) -> csv::Reader<&[u8]> {
        ReaderBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(&self.bytes)
    }

    /// The line of the first text from `offset` on.
    pub(super) fn line_at(&self, offset: usize) -> usize {
        self.line + memchr_iter(b'\n', &self.bytes[..self.text_at(offset)]).count()
    }

    fn text_at(&self, offset: usize) -> usize {
        offset + self.bytes[offset..].iter().take_while(|byte| b"\r\n".contains(byte)).count()
    }
}

/// Where a `record` starts in the block whose reader gave it.
pub(super) fn place_of(record: &ByteRecord) -> usize {
    record.position().map_or(0, |position| position.byte() as usize)
}

pub(super) struct Blocks<R> {
    text: R,
    delimiter: u8,
    /// Hand on whatever has arrived, rather than wait for a full block.
    is_live: bool,
    /// What has been read and not handed on. It starts a record, on `line`.
    pending: Vec<u8>,
    line: usize,
    has_ended: bool,
    /// A block to hand on before reading more, such as the rest of the one that held the header.
    first: Option<Block>,
}

impl<R: Read> Blocks<R> {
    pub(super) fn new(text: R, delimiter: u8, is_live: bool) -> Self {
        Self {
            text,
            delimiter,
            is_live,
            pending: Vec::new(),
            line: 1,
            has_ended: false,
            first: None,
        }
    }

    /// The next block, without using it up.
    pub(super) fn peek(&mut self) -> Result<Option<&Block>> {
        self.first = self.next().transpose()?;
        Ok(self.first.as_ref())
    }

    /// Gives the first record that `is_header`, with its number, and leaves the records after it.
    pub(super) fn take_through(
        &mut self,
        is_header: impl Fn(usize, &ByteRecord) -> bool,
    ) -> Result<(usize, ByteRecord)> {
        let (mut number, mut record) = (0, ByteRecord::new());
        loop {
            let block = self.next().context("the file has no header")??;
            let mut reader = block.reader();
            while reader.read_byte_record(&mut record)? {
                if is_header(number, &record) {
                    self.first = block.after(reader.position().byte() as usize);
                    return Ok((number, record));
                }
                number += 1;
            }
        }
    }

    fn read_block(&mut self) -> Result<Option<Block>> {
        let mut scan = Scan::default();
        let end = loop {
            self.has_ended = self.fill()? == 0;
            scan.advance(&self.pending, self.delimiter);
            // Only the first record can have begun in an earlier read.
            let first_end = scan.first_end.unwrap_or(self.pending.len());
            if first_end > MAX_RECORD_BYTES {
                bail!(
                    "the record on line {} is over the limit of 64 MiB; is a quote left open?",
                    self.line
                );
            }
            match scan.last_end {
                _ if self.has_ended && scan.is_quoted => {
                    bail!("a quote is never closed, in the record on line {}", self.line)
                }
                _ if self.has_ended => break self.pending.len(),
                Some(end) => break end,
                None => {}
            }
        };
        let rest = self.pending.split_off(end);
        let block = Block {
            bytes: std::mem::replace(&mut self.pending, rest),
            line: self.line,
            delimiter: self.delimiter,
        };
        self.line += memchr_iter(b'\n', &block.bytes).count();
        Ok((end > 0).then_some(block))
    }

    fn fill(&mut self) -> std::io::Result<usize> {
        let start = self.pending.len();
        self.pending.resize(start + BLOCK_BYTES, 0);
        let mut end = start;
        loop {
            let read = self.text.read(&mut self.pending[end..])?;
            end += read;
            if read == 0 || end == self.pending.len() || self.is_live {
                self.pending.truncate(end);
                return Ok(end - start);
            }
        }
    }
}

impl<R: Read> Iterator for Blocks<R> {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Result<Block>> {
        if self.first.is_some() || self.has_ended {
            return self.first.take().map(Ok);
        }
        self.read_block().inspect_err(|_| self.has_ended = true).transpose()
    }
}

/// Finds the line breaks that are outside quotes, by hopping from quote to quote.
#[derive(Default)]
struct Scan {
    done: usize,
    is_quoted: bool,
    /// Just after the last closing quote, where another quote makes a doubled one.
    closed_at: usize,
    /// Where the first record ends.
    first_end: Option<usize>,
    /// Where the text after the last whole record starts.
    last_end: Option<usize>,
}

impl Scan {
    fn advance(&mut self, text: &[u8], delimiter: u8) {
        let from = self.done;
        for quote in memchr_iter(b'"', &text[from..]).map(|at| from + at) {
            if self.is_quoted {
                (self.is_quoted, self.closed_at) = (false, quote + 1);
            } else {
                self.find_breaks(&text[..quote]);
                // In the middle of a field, a quote is just a character.
                self.is_quoted =
                    quote == self.closed_at || [delimiter, b'\r', b'\n'].contains(&text[quote - 1]);
            }
            self.done = quote + 1;
        }
        if !self.is_quoted {
            self.find_breaks(text);
        }
        self.done = text.len();
    }

    fn find_breaks(&mut self, text: &[u8]) {
        let unquoted = &text[self.done..];
        if let Some(last) = memrchr2(b'\r', b'\n', unquoted) {
            self.first_end = self
                .first_end
                .or_else(|| Some(self.done + memchr::memchr2(b'\r', b'\n', unquoted)?));
            self.last_end = Some(self.done + last + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{super::records::Records, *};
    use crate::input::{Needs, csv::header::Header};

    /// Gives a few bytes at a time, as a pipe may.
    struct Trickle<'a>(&'a [u8], usize);

    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            self.0.read(&mut buffer[..self.1])
        }
    }

    #[test]
    fn records_survive_every_cut() {
        let text = "a,b\r\n\"x\n\"\"y\"\",\",5\" disk\n\n\"\",\"\r\nz\"\nlast,\"\"\"\"";
        for step in 1..=text.len() {
            let mut blocks = Blocks::new(Trickle(text.as_bytes(), step), b',', true);
            let header = Header::find(&mut blocks, &Needs::default()).unwrap();
            assert_eq!(header.names, ["a", "b"]);
            let mut found = Vec::new();
            for block in blocks.map(Result::unwrap) {
                let records = Records::new(&block, &header).unwrap();
                let [left, right] = [0, 1].map(|column| records.column(column));
                for (row, (a, b)) in left.iter().zip(right.iter()).enumerate() {
                    found.push(format!(
                        "{} {:?}",
                        left.line(row),
                        [a, b].map(String::from_utf8_lossy)
                    ));
                }
            }
            let expected =
                [r#"2 ["x\n\"y\",", "5\" disk"]"#, r#"5 ["", "\r\nz"]"#, r#"7 ["last", "\""]"#];
            assert_eq!(found, expected, "step {step}");
        }
    }

    #[test]
    fn an_endless_record_is_refused_at_the_limit() {
        let mut blocks = Blocks::new(b"a\n\"".chain(std::io::repeat(b'\n')), b',', false);
        let error = blocks.find_map(Result::err).unwrap().to_string();
        assert_eq!(
            error,
            "the record on line 2 is over the limit of 64 MiB; is a quote left open?"
        );
    }
}
