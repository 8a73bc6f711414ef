//! Several files of any format, read as one table.

mod backlog;
pub(crate) mod csv;
mod file;
pub(crate) mod folders;
mod guard;
mod ipc;
mod needs;
mod parquet;
mod pipeline;
mod scan;
mod source;

use std::{collections::HashSet, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail};
use arrow_schema::SchemaRef;
use bucketwise::{
    Error, Suggestion,
    agg_core::{common_type, decoded_type},
};

use self::{
    file::{Format, Input},
    folders::Partition,
    source::Source,
};
pub(crate) use self::{needs::Needs, pipeline::Batches, scan::Scan};
use crate::{failure::WrongCall, progress::Progress, terminal};

/// How often the input may have to be read. A pipe that is needed twice is copied to disk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Passes {
    One,
    /// Again only to settle the types of a CSV file.
    ForTypes,
    Several,
}

pub(crate) struct Table {
    inputs: Vec<Arc<Input>>,
    needs: Needs,
    threads: usize,
}

/// What to read from one input.
struct Selection {
    /// The places of the columns, in increasing order.
    columns: Vec<usize>,
    /// The places of the keys.
    keys: Vec<usize>,
    batch_rows: usize,
    progress: Progress,
}

impl Table {
    pub(crate) fn open(
        paths: &[PathBuf],
        mut needs: Needs,
        csv: &csv::Options,
        passes: Passes,
        threads: usize,
    ) -> Result<Self> {
        if paths.iter().filter(|path| *path == "-").count() > 1 {
            bail!(WrongCall("standard input can be read only once".into()));
        }
        let mut inputs = Vec::new();
        for path in paths {
            let source = Source::open(path)?;
            let name = source.name().to_owned();
            let input = guard::decoding(|| {
                Input::open(source, Partition::all_of(path), csv, &needs, passes)
            })
            .context(name)?;
            if inputs.is_empty() {
                // The time column may be known by no name but the first file's.
                needs.known.extend_from_slice(&input.names);
            }
            inputs.push(Arc::new(input));
        }
        let mut table = Self { inputs, needs, threads };
        table.reconcile();
        csv.check_names(&table.schemas())?;
        Ok(table)
    }

    /// Each once, in the order of the inputs.
    pub(crate) fn schemas(&self) -> Vec<SchemaRef> {
        let (schemas, mut seen) = (self.inputs.iter().map(|input| input.schema()), HashSet::new());
        schemas.filter(|schema| seen.insert(schema.clone())).collect()
    }

    /// What `open` makes of the schemas. If it fails at a column whose type differs between files,
    /// the error names two of them.
    pub(crate) fn plan<T>(&self, open: impl FnOnce(&[SchemaRef]) -> Result<T, Error>) -> Result<T> {
        open(&self.schemas()).map_err(|error| {
            let clash = match &error {
                Error::Values { name, .. }
                | Error::LossyKey { name, .. }
                | Error::MixedZones(name) => self.clash(name),
                _ => None,
            };
            clash.into_iter().fold(error.into(), anyhow::Error::context)
        })
    }

    /// The first file that has `column`, and the one that is furthest from it in type.
    fn clash(&self, column: &str) -> Option<String> {
        let typed = self.inputs.iter().filter_map(|input| {
            let data_type = input.schema().field_with_name(column).ok()?.data_type().clone();
            (!data_type.is_null()).then_some((input.source.name(), data_type))
        });
        let (file, own) = typed.clone().next()?;
        let others = typed.filter(|(_, other)| *other != own);
        let (other_file, other) =
            others.min_by_key(|(_, other)| common_type(&own, other).is_ok())?;
        Some(format!("{file} has {own} where {other_file} has {other}"))
    }

    /// Fails, naming the file, unless every input has one of `columns`.
    pub(crate) fn require_any(&self, columns: &[String]) -> Result<()> {
        let lacks_all = |input: &&Arc<Input>| input.places(columns).is_empty();
        let Some(input) = self.inputs.iter().find(lacks_all) else { return Ok(()) };
        let (column, names) = (&columns[0], input.names.iter().map(String::as_str));
        let suggestion = Suggestion::new(column, names);
        bail!("{}: there is no column {column:?}; {suggestion}", input.source.name())
    }

    /// Says which of `columns` some inputs lack.
    pub(crate) fn note_gaps(&self, columns: &[String]) {
        for column in columns {
            let mut lacking = self.inputs.iter().filter(|input| !input.names.contains(column));
            let Some(first) = lacking.next().map(|input| input.source.name()) else { continue };
            let files = match lacking.count() {
                0 => first.to_owned(),
                others => format!("{first} and {others} more"),
            };
            terminal::say(
                "note",
                &format!("{column:?} is missing from {files}, and so null there"),
            );
        }
    }

    /// The rows of all inputs, if they all say.
    pub(crate) fn rows(&self) -> Option<usize> {
        self.inputs.iter().try_fold(0_usize, |rows, input| match &input.format {
            Format::Parquet(layout) => rows.checked_add(layout.rows?),
            Format::Ipc(_) | Format::Csv(_) => None,
        })
    }

    /// The bytes that reading `columns` will take from files, unless one is a pipe.
    fn bytes(&self, columns: &[String]) -> Option<u64> {
        let bytes = |input: &Arc<Input>| match &input.format {
            Format::Parquet(layout) => Some(layout.bytes(&input.places(columns))),
            Format::Ipc(_) | Format::Csv(_) => input.source.len(),
        };
        self.inputs.iter().map(bytes).sum()
    }

    /// The row groups of all inputs, if they are Parquet and have one for each decoder.
    pub(crate) fn ample_row_groups(&self) -> Option<usize> {
        let row_groups = |input: &Arc<Input>| match &input.format {
            Format::Parquet(layout) => Some(layout.row_groups),
            Format::Ipc(_) | Format::Csv(_) => None,
        };
        let decoders = self.threads.min(pipeline::MAX_DECODERS);
        let all: Option<usize> = self.inputs.iter().map(row_groups).sum();
        all.filter(|&all| decoders > 1 && all >= decoders)
    }

    /// The rows of all inputs in order, with those of `columns` that each has and whose cells
    /// matter. Those of the first, which is the time or a key, always do.
    pub(crate) fn scan(&self, columns: &[String]) -> Scan {
        let matters = |column: &&String| **column == columns[0] || !self.needs.only_sizes(column);
        let columns: Vec<_> = columns.iter().filter(matters).cloned().collect();
        let batch_rows = pipeline::batch_rows(self.threads, columns.len());
        let (keys, progress) = (self.needs.keys.clone(), Progress::new(self.bytes(&columns)));
        let shared = progress.clone();
        let tasks = self.inputs.clone().into_iter().flat_map(move |input| {
            let [columns, keys] = [&columns, &keys].map(|names| input.places(names));
            input.tasks(Selection { columns, keys, batch_rows, progress: shared.clone() })
        });
        Scan { tasks: Box::new(tasks), threads: self.threads, progress }
    }

    /// Whether some CSV types rest on the first rows alone, and could be settled by a full pass.
    pub(crate) fn has_guessed_types(&self) -> bool {
        self.csv_inputs().any(|(source, layout)| source.len().is_some() && !layout.is_settled())
    }

    /// Whether types were guessed, and the rows can be read again to be sure of them.
    pub(crate) fn can_settle_types(&self) -> bool {
        self.has_guessed_types() && self.can_be_reread()
    }

    pub(crate) fn settle_types(&mut self) -> Result<()> {
        for input in &mut self.inputs {
            if let Input { source, format: Format::Csv(layout), .. } = Arc::make_mut(input)
                && source.len().is_some()
            {
                layout.settle(source, &self.needs).with_context(|| source.name().to_owned())?;
            }
        }
        self.reconcile();
        Ok(())
    }

    /// Whether no input is a pipe that is gone once read.
    pub(crate) fn can_be_reread(&self) -> bool {
        self.inputs.iter().all(|input| input.source.len().is_some())
    }

    fn reconcile(&mut self) {
        if self.csv_inputs().next().is_none() {
            return;
        }
        let mut texts = HashSet::new();
        for input in self.inputs.iter().filter(|input| !matches!(input.format, Format::Csv(_))) {
            let schema = input.schema();
            let fields =
                schema.fields().iter().filter(|own| decoded_type(own.data_type()).is_string());
            texts.extend(fields.map(|field| field.name().clone()));
        }
        let layouts =
            self.inputs.iter_mut().filter_map(|input| match &mut Arc::make_mut(input).format {
                Format::Csv(layout) => Some(layout),
                _ => None,
            });
        csv::Layout::reconcile(layouts.collect(), &texts, &self.needs);
    }

    /// Fails at the value that keeps a CSV column from being the times or numbers that are needed.
    /// If it can be read in two ways, or no times have come yet, all rows have their say first.
    pub(crate) fn check(&mut self) -> Result<()> {
        let checked = self.csv_inputs().try_for_each(|(source, layout)| {
            layout.check(&self.needs).with_context(|| source.name().to_owned())
        });
        let misfit = checked.as_ref().err().and_then(|error| error.downcast_ref::<csv::Misfit>());
        let awaits_times = self.csv_inputs().any(|(_, layout)| layout.awaits_times(&self.needs));
        let is_open = misfit.map_or(awaits_times, |misfit| misfit.is_doubt);
        if is_open && self.has_guessed_types() {
            self.settle_types()?;
            return self.check();
        }
        checked
    }

    fn csv_inputs(&self) -> impl Iterator<Item = (&Source, &csv::Layout)> {
        self.inputs.iter().filter_map(|input| match &input.format {
            Format::Csv(layout) => Some((&input.source, layout)),
            _ => None,
        })
    }
}
