//! `bucketwise resample`.
//!
//! It starts out hopeful: that the rows are sorted, and that a CSV column is what its first rows
//! suggest. If either proves wrong it starts again, so until the end it keeps its output back.

use std::num::NonZeroUsize;

use anyhow::Result;
use arrow_array::RecordBatch;
use bucketwise::{Error, Order, Resample, bucket_index::Error::Unsorted};

use crate::{
    args::ResampleArgs,
    input::{Passes, Table, csv::Misfit},
    output::{Destination, Release},
    progress::Progress,
    terminal,
};

pub(crate) fn run(args: &ResampleArgs) -> Result<()> {
    let destination = Destination::new(&args.output)?;
    let may_reread = args.order == Order::Any || args.origin.follows_end();
    let passes = if may_reread { Passes::Several } else { Passes::One };
    let threads = args.threads.or(std::thread::available_parallelism().ok());
    let mut table =
        Table::open(&args.files, &args.csv, passes, threads.map_or(1, NonZeroUsize::get))?;

    let mut order = if args.order == Order::Any { Order::Sorted } else { args.order };
    loop {
        table.check_text(args.on.as_deref(), &args.aggs)?;
        let may_restart = order != args.order || table.has_guessed_types();
        let release = if may_restart { Release::AtTheEnd } else { Release::AtOnce };
        let Err(error) = attempt(&args.request().order(order), &table, &destination, release)
        else {
            return Ok(());
        };
        let doubt = error.downcast_ref::<Error>();
        let doubt = doubt.filter(|error| order != args.order && error.may_stem_from_order());
        if doubt.is_some_and(is_late_row) {
            order = args.order;
        } else if (doubt.is_some() || error.is::<Misfit>()) && table.has_guessed_types() {
            // A sum of integers that overflows may yet prove to be one of floats.
            table.settle_types()?;
        } else if doubt.is_some() && !is_sorted(&args.request(), &table)? {
            order = args.order;
        } else {
            return Err(error);
        }
    }
}

fn is_late_row(error: &Error) -> bool {
    matches!(error, Error::Time { cause: Unsorted { .. }, .. })
}

/// Reads only the times, so that sorted input is never held just to fail in the same way again.
fn is_sorted(request: &Resample, table: &Table) -> Result<bool> {
    let stream = request.stream(&table.schemas())?;
    let time: Vec<_> = stream.input_columns().take(1).map(str::to_owned).collect();
    let progress = Progress::new(table.bytes(&time));
    let outcome = stream.is_sorted(table.read(&time, &progress).inspect(|_| progress.reveal()));
    progress.clear();
    outcome
}

fn attempt(
    request: &Resample,
    table: &Table,
    destination: &Destination,
    release: Release,
) -> Result<()> {
    let mut stream = request.stream(&table.schemas())?;
    let columns: Vec<_> = stream.input_columns().map(str::to_owned).collect();
    table.require(&columns[0])?;
    let shows_progress = !destination.is_terminal() || release == Release::AtTheEnd;
    let read = |columns: &[String], take: &mut dyn FnMut(RecordBatch) -> Result<()>| {
        let progress = Progress::new(table.bytes(columns));
        let outcome = table.read(columns, &progress).try_for_each(|batch| {
            if shows_progress {
                progress.reveal();
            }
            take(batch?)
        });
        progress.clear();
        outcome
    };

    if stream.wants_survey() {
        read(&columns[..1], &mut |batch| Ok(stream.survey(&batch)?))?;
    }
    let mut output = destination.open(stream.schema(), release)?;
    read(&columns, &mut |batch| {
        stream.push(&batch)?;
        output.write(stream.take())
    })?;
    let result = stream.finish()?;
    output.write(result.batches)?;
    output.finish()?;
    match result.null_times {
        0 => {}
        1 => terminal::say("note", "left out 1 row whose time is null"),
        rows => terminal::say("note", &format!("left out {rows} rows whose time is null")),
    }
    Ok(())
}
