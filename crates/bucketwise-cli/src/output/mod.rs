//! Where results go: a table on a terminal, CSV in a pipe, or a file that appears whole.

mod cells;
mod csv;
mod ipc;
mod parquet;
mod staging;
mod table;

use std::{
    io::{self, BufWriter, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use same_file::Handle;

use self::{csv::Formulas, staging::Staging};
use crate::failure::WrongCall;

#[derive(Debug, clap::Args)]
#[group(id = "destination")]
pub(crate) struct Options {
    /// Write to a .parquet, .arrow, .arrows, .csv or .tsv file [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// In CSV, leave text as it is even if a spreadsheet would run it as a formula
    #[arg(long)]
    verbatim: bool,
}

/// When standard output may see results. A file always waits for the end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Release {
    AtOnce,
    AtTheEnd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Format {
    Table,
    Delimited(u8),
    Parquet,
    IpcFile,
    IpcStream,
}

pub(crate) struct Destination {
    path: Option<PathBuf>,
    format: Format,
    formulas: Formulas,
    threads: usize,
}

/// A writer of one format.
trait Encoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;

    /// Passes on what a reader at the other end could already use.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()>;
}

type Sink = BufWriter<Box<dyn Write + Send>>;

impl Destination {
    pub(crate) fn new(options: &Options, inputs: &[PathBuf], threads: usize) -> Result<Self> {
        let path = options.output.clone().filter(|path| path != "-");
        if let Some(path) = path.as_ref().filter(|path| is_among(path, inputs)) {
            let path = path.display();
            bail!(WrongCall(format!(
                "{path} is also an input, whose rows would be lost; write to another file"
            )));
        }
        let format = match &path {
            Some(path) => format_of(path)?,
            None if io::stdout().is_terminal() => Format::Table,
            None => Format::Delimited(b','),
        };
        let formulas = if options.verbatim { Formulas::Keep } else { Formulas::Defuse };
        Ok(Self { path, format, formulas, threads })
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.format == Format::Table
    }

    pub(crate) fn open(&self, schema: &SchemaRef, release: Release) -> Result<Output> {
        let staging = match (&self.path, release) {
            (Some(path), _) => Some(Staging::for_file(path)?),
            (None, Release::AtTheEnd) => Some(Staging::for_stdout()),
            (None, Release::AtOnce) => None,
        };
        let sink: Sink = BufWriter::with_capacity(
            64 * 1024,
            match &staging {
                Some(staging) => Box::new(staging.clone()),
                None => Box::new(io::stdout()),
            },
        );
        let encoder = match self.format {
            Format::Table => table::encoder(sink, schema),
            Format::Delimited(delimiter) => csv::encoder(sink, schema, delimiter, self.formulas),
            Format::Parquet => parquet::encoder(sink, schema, self.threads),
            Format::IpcFile => ipc::file(sink, schema),
            Format::IpcStream => ipc::stream(sink, schema),
        };
        Ok(Output { encoder: encoder?, staging })
    }
}

fn is_among(path: &Path, inputs: &[PathBuf]) -> bool {
    // Opening a pipe would disturb its writer.
    let handle = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok())?;
    let input = |path: &PathBuf| if path == "-" { Handle::stdin().ok() } else { handle(path) };
    handle(path).is_some_and(|own| inputs.iter().filter_map(input).any(|input| input == own))
}

fn format_of(path: &Path) -> Result<Format> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    Ok(match &*extension {
        "parquet" | "pq" => Format::Parquet,
        "arrow" | "ipc" | "feather" => Format::IpcFile,
        "arrows" => Format::IpcStream,
        "csv" => Format::Delimited(b','),
        "tsv" => Format::Delimited(b'\t'),
        _ => bail!(WrongCall(format!(
            "cannot tell the format of {}; end its name in .parquet, .arrow, .arrows, .csv or .tsv",
            path.display()
        ))),
    })
}

/// One attempt at writing the results. Dropping it discards what it has kept back.
pub(crate) struct Output {
    encoder: Box<dyn Encoder>,
    staging: Option<Staging>,
}

impl Output {
    /// Whether nothing is seen of it before the end.
    pub(crate) fn is_kept_back(&self) -> bool {
        self.staging.is_some()
    }

    pub(crate) fn write(
        &mut self,
        batches: impl Iterator<Item = Result<RecordBatch, bucketwise::Error>>,
    ) -> Result<()> {
        let mut has_written = false;
        for batch in batches {
            self.encoder.write(&batch?)?;
            has_written = true;
        }
        if has_written && !self.is_kept_back() {
            self.encoder.flush()?;
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.encoder.finish()?;
        self.staging.map_or(Ok(()), Staging::release)
    }
}
