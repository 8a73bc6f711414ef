//! CSV and TSV with a header row, parsed a block of records to a task.
//!
//! Types are guessed from the first rows. A later value that does not fit is a [`Misfit`], after
//! which a file's types can be settled from all its rows.

mod blocks;
mod column;
mod kind;

use std::{io::Read, path::Path, sync::Arc};

use anyhow::{Context, Result, bail};
use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema, SchemaRef};
use bucketwise::{Agg, Function, Suggestion};
use csv_nose::Sniffer;
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use self::{
    blocks::{Block, Blocks, Width},
    column::{Builder, Column},
    kind::Kind,
};
use super::{
    Selection,
    pipeline::{self, Tasks},
    source::Source,
};
use crate::failure::WrongCall;

/// The bytes from which the dialect is sniffed.
const SAMPLE_BYTES: usize = 64 * 1024;

#[derive(Debug, Clone, clap::Args)]
#[group(id = "csv")]
pub(crate) struct Options {
    /// The character between CSV fields, or tab [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter)]
    delimiter: Option<u8>,
    /// The type of a CSV column, repeatable: int, float or text [default: detected]
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = parse_type)]
    types: Vec<(String, Kind)>,
    /// The columns whose cells are told apart, not computed with.
    #[arg(skip)]
    keys: Vec<String>,
}

impl Options {
    pub(crate) fn with_keys(&self, keys: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { keys: keys.into_iter().map(Into::into).collect(), ..self.clone() }
    }

    pub(super) fn check_names(&self, schemas: &[SchemaRef]) -> Result<()> {
        let names =
            || schemas.iter().flat_map(|schema| schema.fields()).map(|field| &**field.name());
        if let Some((name, _)) =
            self.types.iter().find(|(name, _)| names().all(|known| known != name))
        {
            let suggestion = Suggestion::new(name, names());
            bail!(WrongCall(format!("--type: there is no column {name:?}; {suggestion}")));
        }
        Ok(())
    }
}

fn parse_delimiter(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => bail!("give one ASCII character, or tab"),
    }
}

fn parse_type(text: &str) -> Result<(String, Kind)> {
    match text.rsplit_once('=') {
        Some((column, "int")) => Ok((column.to_owned(), Kind::Integer)),
        Some((column, "float")) => Ok((column.to_owned(), Kind::Float)),
        Some((column, "text")) => Ok((column.to_owned(), Kind::Text)),
        _ => bail!("write COLUMN=int, COLUMN=float or COLUMN=text"),
    }
}

/// A value that is not of its column's type.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {value:?} in column {column:?} is not {expected}")]
pub(crate) struct Misfit {
    line: usize,
    value: String,
    column: String,
    expected: &'static str,
}

#[derive(Clone)]
pub(super) struct Layout {
    /// `None` for UTF-8, which needs no decoding.
    encoding: Option<&'static Encoding>,
    delimiter: u8,
    width: Width,
    columns: Vec<Column>,
    is_settled: bool,
}

impl Layout {
    pub(super) fn read(source: &Source, options: &Options) -> Result<Self> {
        let sample = source.head(SAMPLE_BYTES, has_a_row)?;
        let mut sniffer = Sniffer::new();
        sniffer.quote(csv_nose::Quote::Some(b'"'));
        if let Some(delimiter) = options.delimiter.or_else(|| named_delimiter(source)) {
            sniffer.delimiter(delimiter);
        }
        let sniffed = sniffer.sniff_bytes(&sample).context("this is not Parquet, Arrow or CSV")?;
        let mut layout = Self {
            encoding: Encoding::for_label(sniffed.encoding.name.as_bytes())
                .filter(|_| !sniffed.encoding.is_utf8),
            delimiter: sniffed.dialect.delimiter,
            width: Width::OneColumn,
            columns: Vec::new(),
            is_settled: false,
        };
        source.peek(|bytes| {
            let mut blocks = layout.blocks(bytes, source);
            layout.width = blocks.width()?;
            let names = blocks.header(layout.width)?;
            let stated = |name: &str| {
                options.types.iter().rfind(|(column, _)| column == name).map(|(_, kind)| *kind)
            };
            layout.columns = names
                .into_iter()
                .map(|name| Column::new(stated(&name), options.keys.contains(&name), name))
                .collect();
            blocks.next().map_or(Ok(()), |block| layout.observe(&block?))
        })?;
        Ok(layout)
    }

    pub(super) fn schema(&self) -> SchemaRef {
        schema(self.columns.iter())
    }

    /// Gives each key one type in all `layouts`, since a cell such as `NA` reads differently by type.
    pub(super) fn share_keys(mut layouts: Vec<&mut Self>) {
        let mut widest: Vec<Column> = Vec::new();
        for key in
            layouts.iter().flat_map(|layout| &layout.columns).filter(|column| column.is_key())
        {
            match widest.iter_mut().find(|known| known.name() == key.name()) {
                Some(known) => known.agree_with(key),
                None => widest.push(key.clone()),
            }
        }
        for column in layouts.iter_mut().flat_map(|layout| &mut layout.columns) {
            widest.iter().for_each(|known| column.agree_with(known));
        }
    }

    pub(super) fn is_settled(&self) -> bool {
        self.is_settled
    }

    /// Takes the types from every row.
    pub(super) fn settle(&mut self, source: &Source) -> Result<()> {
        let mut blocks = self.blocks(source.reader(None)?, source);
        blocks.header(self.width)?;
        self.is_settled = true;
        blocks.try_for_each(|block| self.observe(&block?))
    }

    pub(super) fn check_times(&self, on: Option<&str>) -> Result<()> {
        let has_times = self.columns.iter().any(Column::is_time);
        for column in &self.columns {
            // Were a spoilt time column passed over, another might be taken in its place.
            let may_be_meant = column.is_spoilt_times() || (!has_times && column.resembles_dates());
            if on.map_or(may_be_meant, |on| on == column.name()) {
                column.require_times()?;
            }
        }
        Ok(())
    }

    pub(super) fn check_values(&self, aggs: &[Agg]) -> Result<()> {
        use Function::*;
        for column in &self.columns {
            for agg in aggs {
                match agg.function() {
                    _ if agg.weight() == Some(column.name()) => column.require_numbers()?,
                    _ if agg.column() != column.name() => {}
                    Count | Size | First | Last | NUnique => {}
                    Min | Max | ArgMin | ArgMax => column.require_clear_order()?,
                    _ => column.require_numbers()?,
                }
            }
        }
        Ok(())
    }

    pub(super) fn tasks(&self, source: &Source, selection: Selection) -> Result<Tasks> {
        let mut blocks = self.blocks(source.reader(Some(selection.progress))?, source);
        blocks.header(self.width)?;
        let schema = schema(selection.columns.iter().map(|&place| &self.columns[place]));
        let shared = Arc::new((self.clone(), selection.columns, schema));
        Ok(Box::new(blocks.map(move |block| {
            let shared = shared.clone();
            pipeline::once(move || shared.0.parse(&block?, &shared.1, shared.2.clone()))
        })))
    }

    fn blocks<R: Read>(&self, bytes: R, source: &Source) -> Blocks<impl Read + use<R>> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(self.encoding).utf8_passthru(true).strip_bom(true);
        Blocks::new(decoder.build(bytes), self.delimiter, source.len().is_none())
    }

    fn observe(&mut self, block: &Block) -> Result<()> {
        block.for_each_record(self.columns.len(), |record, line| {
            self.columns
                .iter_mut()
                .zip(record)
                .for_each(|(column, cell)| column.observe(cell, line));
            Ok(())
        })
    }

    fn parse(&self, block: &Block, places: &[usize], schema: SchemaRef) -> Result<RecordBatch> {
        let mut builders: Vec<_> =
            places.iter().map(|&place| Builder::new(&self.columns[place])).collect();
        let mut rows = 0;
        block.for_each_record(self.columns.len(), |record, line| {
            rows += 1;
            builders
                .iter_mut()
                .zip(places)
                .try_for_each(|(builder, &place)| builder.push(&record[place], line))
        })?;
        let columns = builders.into_iter().map(Builder::finish).collect::<Result<_>>()?;
        Ok(RecordBatch::try_new_with_options(
            schema,
            columns,
            &RecordBatchOptions::new().with_row_count(Some(rows)),
        )?)
    }
}

/// Whether `head` has a header and a row to sniff. The sniffer passes over comments and blank lines.
fn has_a_row(head: &[u8]) -> bool {
    let lines = head.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    lines.filter(|line| !matches!(line.trim_ascii(), [] | [b'#', ..])).count() >= 2
}

/// The delimiter that a file's name promises. `.csv` promises none: many use semicolons.
fn named_delimiter(source: &Source) -> Option<u8> {
    Path::new(source.name()).extension()?.eq_ignore_ascii_case("tsv").then_some(b'\t')
}

fn schema<'a>(columns: impl Iterator<Item = &'a Column>) -> SchemaRef {
    let fields = columns.map(|column| Field::new(column.name(), column.kind().data_type(), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}
