//! A file's encoding and delimiter.

use std::{io::Read, path::Path};

use anyhow::{Context, Result, ensure};
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv_nose::Sniffer;
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    Options,
    blocks::{Block, Blocks},
    header::first_naming,
};
use crate::{
    input::{Needs, source::Source},
    terminal,
};

/// The bytes from which the dialect is sniffed.
const SAMPLE_BYTES: usize = 64 * 1024;
/// A header has its say on the delimiter if it is within this many line breaks, of which CRLF is two.
const HEADER_BREAKS: usize = 200;
const UNKNOWN: &str = "this is not Parquet, Arrow or CSV";

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    /// `None` while the text has been ASCII.
    encoding: Option<&'static Encoding>,
    pub(super) delimiter: u8,
}

impl Dialect {
    pub(super) fn sniff(source: &Source, options: &Options, needs: &Needs) -> Result<Self> {
        let sample = source.head(SAMPLE_BYTES, has_a_row)?;
        let marked = Encoding::for_bom(&sample).map(|(encoding, _)| encoding);
        let mut dialect = Self { encoding: marked.or(options.encoding), delimiter: b',' };
        ensure!(
            dialect.encoding.is_some() || !sample.iter().take(16).any(|&byte| byte == 0),
            "{UNKNOWN}; if it is UTF-16 text, use --encoding utf-16le or utf-16be"
        );
        dialect.observe(&sample, source);

        let mut sniffer = Sniffer::new();
        sniffer.quote(csv_nose::Quote::Some(b'"'));
        let (text, ..) = dialect.encoding.unwrap_or(UTF_8).decode(&sample);
        let stated = options.delimiter.or_else(|| named_delimiter(source));
        if let Some(delimiter) = stated.or_else(|| needed_delimiter(&text, needs)) {
            sniffer.delimiter(delimiter);
        }
        dialect.delimiter =
            sniffer.sniff_bytes(text.as_bytes()).context(UNKNOWN)?.dialect.delimiter;
        Ok(dialect)
    }

    /// Takes the encoding from the first `bytes` that are not ASCII.
    pub(super) fn observe(&mut self, bytes: &[u8], source: &Source) {
        if self.encoding.is_some() || bytes.is_ascii() {
            return;
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, false);
        // A few accents prove nothing, and a western domain has the detector lean to Windows-1252.
        let guess = detector.guess(Some(b"fr"), Utf8Detection::Allow);
        // One stray byte must not garble the rest.
        let is_mixed =
            guess == WINDOWS_1252 && bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
        self.encoding = Some(if is_mixed { UTF_8 } else { guess });
        if self.encoding != Some(UTF_8) {
            let (name, guess) = (source.name(), guess.name());
            terminal::say("note", &format!("reading {name} as {guess}; --encoding names another"));
        }
    }

    /// `bytes`, which start `source`, as UTF-8.
    pub(super) fn blocks<R: Read>(self, bytes: R, source: &Source) -> Blocks<impl Read + use<R>> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder
            .encoding(self.encoding.filter(|&own| own != UTF_8))
            .utf8_passthru(true)
            .strip_bom(true);
        Blocks::new(decoder.build(bytes), self.delimiter, source.len().is_none())
    }
}

/// Whether `head` has a header and a row to sniff. The sniffer passes over comments and blank lines.
fn has_a_row(head: &[u8]) -> bool {
    let lines = head.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    lines.filter(|line| !matches!(line.trim_ascii(), [] | [b'#', ..])).count() >= 2
}

/// The one delimiter under which `text` has a header with the needed columns. Titles above decimal
/// commas mislead the sniffer.
fn needed_delimiter(text: &str, needs: &Needs) -> Option<u8> {
    let head: String = text.split_inclusive(['\n', '\r']).take(HEADER_BREAKS).collect();
    let mut fitting = b",;\t|".iter().copied().filter(|&delimiter| {
        first_naming(&Block { bytes: head.clone().into(), line: 1, delimiter }, needs).is_some()
    });
    fitting.next().filter(|_| fitting.next().is_none())
}

/// The delimiter that a file's name promises. `.csv` promises none: many use semicolons.
fn named_delimiter(source: &Source) -> Option<u8> {
    Path::new(source.name()).extension()?.eq_ignore_ascii_case("tsv").then_some(b'\t')
}
