//! What the caller says about CSV files.

use anyhow::{Context, Result, bail};
use arrow_schema::SchemaRef;
use bucketwise::Suggestion;
use encoding_rs::Encoding;

use super::{
    kind::Kind,
    numbers::Decimal,
    times::{DateOrder, Epoch},
};
use crate::failure::WrongCall;

#[derive(Debug, Clone, clap::Args)]
#[group(id = "csv")]
pub(crate) struct Options {
    /// The character between CSV fields, or tab [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = parse_delimiter)]
    pub(super) delimiter: Option<u8>,
    /// The encoding of CSV files, such as windows-1252 [default: detected]
    #[arg(long, value_name = "NAME", value_parser = parse_encoding)]
    pub(super) encoding: Option<&'static Encoding>,
    /// The mark before the fraction of CSV numbers [default: detected]
    #[arg(long, value_name = "point|comma", hide_possible_values = true)]
    pub(super) decimal: Option<Decimal>,
    /// The order of CSV dates such as 03/04/2024 [default: detected]
    #[arg(long, value_name = "dmy|mdy|ymd", hide_possible_values = true)]
    pub(super) date_order: Option<DateOrder>,
    /// What CSV times count, if they are numbers: time since 1970, or a spreadsheet's days [default: detected]
    #[arg(long, value_name = "s|ms|us|ns|excel", hide_possible_values = true)]
    pub(super) epoch: Option<Epoch>,
    /// The type of a CSV column, repeatable: int, float or text [default: detected]
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = parse_type)]
    types: Vec<(String, Kind)>,
}

impl Options {
    pub(super) fn stated_type(&self, name: &str) -> Option<Kind> {
        self.types.iter().rfind(|(column, _)| column == name).map(|(_, kind)| *kind)
    }

    /// The columns whose types are stated.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &str> {
        self.types.iter().map(|(name, _)| name.as_str())
    }

    pub(in crate::input) fn check_names(&self, schemas: &[SchemaRef]) -> Result<()> {
        let names =
            || schemas.iter().flat_map(|schema| schema.fields()).map(|field| &**field.name());
        if let Some(name) = self.columns().find(|&name| names().all(|known| known != name)) {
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

fn parse_encoding(name: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .context("give a name such as utf-8, utf-16le, windows-1252 or shift_jis")
}

fn parse_type(text: &str) -> Result<(String, Kind)> {
    match text.rsplit_once('=') {
        Some((column, "int")) => Ok((column.to_owned(), Kind::Integer)),
        Some((column, "float")) => Ok((column.to_owned(), Kind::Float)),
        Some((column, "text")) => Ok((column.to_owned(), Kind::Text)),
        _ => bail!("write COLUMN=int, COLUMN=float or COLUMN=text"),
    }
}
