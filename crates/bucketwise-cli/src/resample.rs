//! `bucketwise resample`.
//!
//! It starts out hopeful: that the rows are sorted, and that a CSV column is what its first rows
//! suggest. If either proves wrong it starts again, so until the end it keeps its output back.

use anyhow::Result;
use arrow_array::RecordBatch;
use bucketwise::{Error, Order, Resample, bucket_index::Error::Unsorted};

use crate::{
    args::ResampleArgs,
    input::{Passes, Table, csv::Misfit, folders},
    output::{Destination, Release},
    terminal,
};

/// The rows that are read before their fills and windows are written, if nobody waits for those.
/// A rule that is a hundred times too fine is then refused before anything is written.
const COUNTED_ROWS: usize = 1 << 20;

pub(crate) fn run(args: &ResampleArgs) -> Result<()> {
    let files = folders::list(&args.common.files)?;
    let destination = Destination::new(&args.common.output, &files, args.common.threads())?;
    let passes = match (args.order, args.origin) {
        (order, origin)
            if origin.follows_end() || (order == Order::Any && origin.follows_start()) =>
        {
            Passes::Several
        }
        (Order::Any, _) => Passes::ForTypes,
        _ => Passes::One,
    };
    let mut table = args.common.open(&files, args.needs(), passes)?;

    let mut order =
        if args.order == Order::Any && table.can_be_reread() { Order::Sorted } else { args.order };
    loop {
        table.check()?;
        let may_restart = order != args.order || table.has_guessed_types();
        let release = if may_restart { Release::AtTheEnd } else { Release::AtOnce };
        let Err(error) = attempt(args, order, &table, &destination, release) else {
            return Ok(());
        };
        let doubt = error.downcast_ref::<Error>();
        let doubt = doubt.filter(|error| order != args.order && error.may_stem_from_order());
        if doubt.is_some_and(is_late_row) {
            order = args.order;
        } else if (doubt.is_some() || error.is::<Misfit>()) && table.can_settle_types() {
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

/// Reads only the times, so that sorted input is never hashed just to fail in the same way again.
fn is_sorted(request: &Resample, table: &Table) -> Result<bool> {
    let stream = request.stream(&table.schemas())?;
    let time: Vec<_> = stream.input_columns().take(1).map(str::to_owned).collect();
    table.scan(&time).run(|batches| stream.is_sorted(batches))
}

fn attempt(
    args: &ResampleArgs,
    order: Order,
    table: &Table,
    destination: &Destination,
    release: Release,
) -> Result<()> {
    let mut stream = table.plan(|schemas| args.request().order(order).stream(schemas))?;
    let columns: Vec<_> = stream.input_columns().map(str::to_owned).collect();
    table.require_any(&columns[..1])?;
    table.rows().into_iter().for_each(|rows| stream.expect_rows(rows));
    if stream.wants_survey() {
        table
            .scan(&columns[..1])
            .run(|mut batches| batches.try_for_each(|batch| Ok(stream.survey(&batch?)?)))?;
    }
    let mut output = destination.open(stream.schema(), release)?;
    let patience = if args.may_add_rows() && output.is_kept_back() { COUNTED_ROWS } else { 0 };
    let mut waiting = 0;
    let mut take = |batch: Result<RecordBatch>| {
        let batch = batch?;
        stream.push(&batch)?;
        waiting += batch.num_rows();
        if waiting < patience {
            return Ok(());
        }
        waiting = 0;
        output.write(stream.take())
    };
    if destination.is_terminal() && release == Release::AtOnce {
        table.scan(&columns).quietly().try_for_each(take)?;
    } else {
        table.scan(&columns).run(|mut batches| batches.try_for_each(&mut take))?;
    }
    stream.close()?;
    output.write(stream.take())?;
    output.finish()?;
    table.note_gaps(&columns);
    match stream.finish()?.null_times {
        0 => {}
        1 => terminal::say("note", "left out 1 row whose time is null"),
        rows => terminal::say("note", &format!("left out {rows} rows whose time is null")),
    }
    Ok(())
}
