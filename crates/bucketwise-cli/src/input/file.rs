//! One input, of any format, with its columns named as the request spells them.

use std::{iter, sync::Arc};

use anyhow::{Context, Result, bail};
use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema, SchemaRef};

use super::{
    Needs, Passes, Selection, csv,
    folders::Partition,
    guard, ipc, parquet,
    pipeline::{self, Batches, Tasks},
    source::Source,
};

#[derive(Clone)]
pub(super) struct Input {
    pub(super) source: Source,
    pub(super) format: Format,
    /// They follow the format's columns.
    partitions: Vec<Partition>,
    /// Of all its columns.
    pub(super) names: Vec<String>,
}

#[derive(Clone)]
pub(super) enum Format {
    Parquet(parquet::Layout),
    Ipc(ipc::Layout),
    Csv(csv::Layout),
}

impl Input {
    /// Tells the format by the first bytes, since pipes have no extension.
    pub(super) fn open(
        mut source: Source,
        folders: impl Iterator<Item = Partition>,
        csv: &csv::Options,
        needs: &Needs,
        passes: Passes,
    ) -> Result<Self> {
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
        let mut names: Vec<_> =
            format.schema().fields().iter().map(|field| field.name().clone()).collect();
        let mut partitions = Vec::new();
        for partition in folders {
            if !names.iter().any(|name| name == partition.name()) {
                names.push(partition.name().to_owned());
                partitions.push(partition);
            }
        }
        let names = needs.adopt(names);
        for (partition, name) in partitions.iter_mut().rev().zip(names.iter().rev()) {
            if needs.on.as_ref() == Some(name) {
                partition.read_as_day()?;
            }
        }
        Ok(Self { source, format, partitions, names })
    }

    pub(super) fn schema(&self) -> SchemaRef {
        completed(&self.format.schema(), &self.partitions, &self.names)
    }

    /// The places of those of `columns` that it has, in increasing order.
    pub(super) fn places(&self, columns: &[String]) -> Vec<usize> {
        (0..self.names.len()).filter(|&place| columns.contains(&self.names[place])).collect()
    }

    /// The input's tasks, with its name on every error.
    pub(super) fn tasks(&self, mut selection: Selection) -> Tasks {
        let names: Arc<[_]> =
            selection.columns.iter().map(|&place| self.names[place].clone()).collect();
        let stored = self.names.len() - self.partitions.len();
        let partitions = selection.columns.extract_if(.., |place| *place >= stored);
        let partitions: Arc<[_]> =
            partitions.map(|place| self.partitions[place - stored].clone()).collect();
        let tasks = guard::decoding(|| match &self.format {
            Format::Parquet(layout) => layout.tasks(&self.source, selection),
            Format::Ipc(layout) => layout.tasks(&self.source, selection),
            Format::Csv(layout) => layout.tasks(&self.source, selection),
        });
        let tasks =
            tasks.unwrap_or_else(|error| Box::new(iter::once(pipeline::once(|| Err(error)))));
        let name = self.source.name().to_owned();
        Box::new(tasks.map(move |mut batches| {
            let (name, names, partitions) = (name.clone(), names.clone(), partitions.clone());
            let complete = move |batch: Result<RecordBatch>| {
                let (schema, mut columns, rows) = batch?.into_parts();
                columns.extend(partitions.iter().map(|partition| partition.column(rows)));
                let schema = completed(&schema, &partitions, &names);
                let options = RecordBatchOptions::new().with_row_count(Some(rows));
                Ok(RecordBatch::try_new_with_options(schema, columns, &options)?)
            };
            let next = move || {
                guard::decoding(|| batches.next().map(&complete).transpose())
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

/// The `stored` columns and then the `partitions`, under these `names`.
fn completed(stored: &Schema, partitions: &[Partition], names: &[String]) -> SchemaRef {
    let stored = stored.fields().iter().map(|field| Field::clone(field));
    let fields = stored.chain(partitions.iter().map(Partition::field));
    let fields = fields.zip(names).map(|(field, name)| field.with_name(name));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}
