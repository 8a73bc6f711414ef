//! Several files of any format, read as one table.

mod backlog;
pub(crate) mod csv;
mod guard;
mod ipc;
mod needs;
mod parquet;
mod pipeline;
mod source;

use std::{iter, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail};
use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema, SchemaRef};
use bucketwise::Suggestion;

pub(crate) use self::needs::Needs;
use self::{
    pipeline::{Batches, Tasks},
    source::Source,
};
use crate::{failure::WrongCall, progress::Progress};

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

#[derive(Clone)]
struct Input {
    source: Source,
    format: Format,
    /// The names of its columns, as the request spells them.
    names: Vec<String>,
}

#[derive(Clone)]
enum Format {
    Parquet(parquet::Layout),
    Ipc(ipc::Layout),
    Csv(csv::Layout),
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
            let input =
                guard::decoding(|| Input::open(source, csv, &needs, passes)).context(name)?;
            if inputs.is_empty() {
                // The time column may be known by no name but the first file's.
                needs.known.extend_from_slice(&input.names);
            }
            inputs.push(Arc::new(input));
        }
        let mut table = Self { inputs, needs, threads };
        table.share_keys();
        csv.check_names(&table.schemas())?;
        Ok(table)
    }

    pub(crate) fn schemas(&self) -> Vec<SchemaRef> {
        self.inputs.iter().map(|input| input.schema()).collect()
    }

    /// Fails, naming the file, unless every input has `column`.
    pub(crate) fn require(&self, column: &str) -> Result<()> {
        let Some(input) = self.inputs.iter().find(|input| input.schema().index_of(column).is_err())
        else {
            return Ok(());
        };
        let schema = input.schema();
        let suggestion =
            Suggestion::new(column, schema.fields().iter().map(|field| &**field.name()));
        bail!("{}: there is no column {column:?}; {suggestion}", input.source.name())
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
            Format::Parquet(layout) => Some(layout.bytes(&places(&input.schema(), columns))),
            Format::Ipc(_) | Format::Csv(_) => input.source.len(),
        };
        self.inputs.iter().map(bytes).sum()
    }

    /// The rows of all inputs in order, with those of `columns` that each has.
    pub(crate) fn read(
        &self,
        columns: &[String],
        progress: &Progress,
    ) -> impl Iterator<Item = Result<RecordBatch>> + use<> {
        let batch_rows = pipeline::batch_rows(self.threads, columns.len());
        let (columns, keys, progress) =
            (columns.to_vec(), self.needs.keys.clone(), progress.clone());
        let tasks = self.inputs.clone().into_iter().flat_map(move |input| {
            let [columns, keys] = [&columns, &keys].map(|names| places(&input.schema(), names));
            input.tasks(Selection { columns, keys, batch_rows, progress: progress.clone() })
        });
        pipeline::run(Box::new(tasks), self.threads)
    }

    /// Has `work` take what [`read`](Self::read) gives, under a progress bar.
    pub(crate) fn read_with_progress<T>(
        &self,
        columns: &[String],
        work: impl FnOnce(Box<dyn Iterator<Item = Result<RecordBatch>> + '_>) -> Result<T>,
    ) -> Result<T> {
        let progress = Progress::new(self.bytes(columns));
        let outcome = work(Box::new(self.read(columns, &progress).inspect(|_| progress.reveal())));
        progress.clear();
        outcome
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
        self.share_keys();
        Ok(())
    }

    /// Whether no input is a pipe that is gone once read.
    pub(crate) fn can_be_reread(&self) -> bool {
        self.inputs.iter().all(|input| input.source.len().is_some())
    }

    fn share_keys(&mut self) {
        let layouts =
            self.inputs.iter_mut().filter_map(|input| match &mut Arc::make_mut(input).format {
                Format::Csv(layout) => Some(layout),
                _ => None,
            });
        csv::Layout::share_keys(layouts.collect());
    }

    /// Fails at the value that keeps a CSV column from being the times or numbers that are needed.
    /// If it can be read in two ways, all rows have their say first.
    pub(crate) fn check(&mut self) -> Result<()> {
        let checked = self.csv_inputs().try_for_each(|(source, layout)| {
            layout.check(&self.needs).with_context(|| source.name().to_owned())
        });
        let misfit = checked.as_ref().err().and_then(|error| error.downcast_ref::<csv::Misfit>());
        if misfit.is_some_and(|misfit| misfit.is_doubt) && self.has_guessed_types() {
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

impl Input {
    /// Tells the format by the first bytes, since pipes have no extension.
    fn open(mut source: Source, csv: &csv::Options, needs: &Needs, passes: Passes) -> Result<Self> {
        let head = source.head(8, |head| head.len() >= 8)?;
        let is_stream = head.starts_with(&[0xff; 4]);
        if passes == Passes::Several
            || (passes == Passes::ForTypes && !is_stream)
            || head.starts_with(b"PAR1")
            || head.starts_with(b"ARROW1")
        {
            source.spool()?;
        }
        let format = match head[..] {
            [] => bail!("the file is empty"),
            [b'P', b'A', b'R', b'1', ..] => Format::Parquet(parquet::Layout::read(&source)?),
            [b'A', b'R', b'R', b'O', b'W', b'1', ..] => Format::Ipc(ipc::Layout::of_file(&source)?),
            _ if is_stream => Format::Ipc(ipc::Layout::of_stream(&source)?),
            [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
                bail!("the file is compressed; decompress it into a pipe, and read - instead")
            }
            [b'P', b'K', 3, 4, ..] => bail!("this is a workbook or a zip archive; save it as CSV"),
            _ => Format::Csv(csv::Layout::read(&source, csv, needs)?),
        };
        let names = format.schema().fields().iter().map(|field| field.name().clone()).collect();
        Ok(Self { source, format, names: needs.adopt(names) })
    }

    fn schema(&self) -> SchemaRef {
        renamed(&self.format.schema(), &self.names)
    }

    /// The input's tasks, with its name on every error.
    fn tasks(&self, selection: Selection) -> Tasks {
        let names: Arc<[_]> =
            selection.columns.iter().map(|&place| self.names[place].clone()).collect();
        let tasks = guard::decoding(|| match &self.format {
            Format::Parquet(layout) => layout.tasks(&self.source, selection),
            Format::Ipc(layout) => layout.tasks(&self.source, selection),
            Format::Csv(layout) => layout.tasks(&self.source, selection),
        });
        let tasks =
            tasks.unwrap_or_else(|error| Box::new(iter::once(pipeline::once(|| Err(error)))));
        let name = self.source.name().to_owned();
        Box::new(tasks.map(move |mut batches| {
            let (name, names) = (name.clone(), names.clone());
            let rename = move |batch: Result<RecordBatch>| {
                let (schema, columns, rows) = batch?.into_parts();
                let options = RecordBatchOptions::new().with_row_count(Some(rows));
                Ok(RecordBatch::try_new_with_options(renamed(&schema, &names), columns, &options)?)
            };
            let next = move || {
                guard::decoding(|| batches.next().map(&rename).transpose())
                    .with_context(|| name.clone())
                    .transpose()
            };
            Box::new(iter::from_fn(next)) as Batches
        }))
    }
}

impl Format {
    fn schema(&self) -> SchemaRef {
        match self {
            Self::Parquet(layout) => layout.schema(),
            Self::Ipc(layout) => layout.schema(),
            Self::Csv(layout) => layout.schema(),
        }
    }
}

fn renamed(schema: &SchemaRef, names: &[String]) -> SchemaRef {
    let pairs = schema.fields().iter().zip(names);
    if pairs.clone().all(|(field, name)| field.name() == name) {
        return schema.clone();
    }
    Arc::new(Schema::new(
        pairs.map(|(field, name)| Field::clone(field).with_name(name)).collect::<Vec<_>>(),
    ))
}

fn places(schema: &Schema, columns: &[String]) -> Vec<usize> {
    (0..schema.fields().len())
        .filter(|&place| columns.contains(schema.field(place).name()))
        .collect()
}
