//! `cargo xtask bench`: runs criterion, and turns its medians into tables and a chart.

mod arrow_driver;
mod chart;
mod measure;
mod python;
mod report;
mod table;
mod targets;

use std::fs;

use anyhow::Result;

use crate::workspace_root;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Keep only the cells whose name has all of these parts, such as `whole dense-10 nulls`.
    /// The suites are mapping, whole, ticks, calendars, windows, fills, keys, probe, stages, shared, groups and scale, and sweep, which runs only when named
    filters: Vec<String>,
    /// Take fewer samples and keys, and skip most 100-column cells, to finish within two minutes
    #[arg(long)]
    quick: bool,
    /// Also time the other engines, which it installs under target/. Needs `python3` and a C++ compiler
    #[arg(long)]
    peers: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let scratch = workspace_root().join("target/bench");
    let run = measure::run(options, &scratch.join("criterion"))?;
    let tables = report::tables(&run);
    println!("{}\n", run.machine);
    tables.iter().for_each(|table| println!("{}", table.text()));

    // Only a whole run may replace the published figures.
    let is_whole = options.filters.is_empty() && !options.quick && options.peers;
    let folder = if is_whole { workspace_root().join("docs/benchmarks") } else { scratch };
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("results.md"), report::markdown(&run, &tables))?;
    chart::draw(&run, &folder.join("results.svg"))?;
    println!(
        "Wrote results.md and results.svg to {}",
        folder.strip_prefix(workspace_root())?.display()
    );
    Ok(())
}
