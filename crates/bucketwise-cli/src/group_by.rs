//! `bucketwise group-by`.
//!
//! If a CSV column proves not to be what its first rows suggest, it starts again.

use anyhow::Result;
use bucketwise::Error;

use crate::{
    args::GroupByArgs,
    folding::Folding,
    input::{Passes, Table, csv::Misfit, folders},
    output::{Destination, Release},
};

pub(crate) fn run(args: &GroupByArgs) -> Result<()> {
    let files = folders::list(&args.common.files)?;
    let destination = Destination::new(&args.common.output, &files, args.common.threads())?;
    let mut table = args.common.open(&files, args.needs(), Passes::ForTypes)?;
    loop {
        table.check()?;
        let Err(error) = attempt(args, &table, &destination) else { return Ok(()) };
        // A sum of integers that overflows may yet prove to be one of floats.
        let overflows = matches!(error.downcast_ref(), Some(Error::Overflow { .. }));
        if !((overflows || error.is::<Misfit>()) && table.can_settle_types()) {
            return Err(error);
        }
        table.settle_types()?;
    }
}

fn attempt(args: &GroupByArgs, table: &Table, destination: &Destination) -> Result<()> {
    let request = args.request();
    let mut stream = table.plan(|schemas| request.stream(schemas))?;
    let columns: Vec<_> = stream.input_columns().map(str::to_owned).collect();
    table.require_any(&columns)?;
    // No group is finished before the end, but a bad destination should fail before the work.
    let mut output = destination.open(stream.schema(), Release::AtTheEnd)?;
    let mut scan = table.scan(&columns);
    let groups = match Folding::if_worthwhile(&request, table, &mut scan) {
        Some(folding) => folding.run(scan)?,
        None => {
            scan.run(|mut batches| batches.try_for_each(|batch| Ok(stream.push(&batch?)?)))?;
            stream.finish()?
        }
    };
    output.write(groups.batches.into_iter().map(Ok))?;
    output.finish()?;
    table.note_gaps(&columns);
    Ok(())
}
