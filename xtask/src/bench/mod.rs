//! `cargo xtask bench`: runs criterion, and turns its medians into tables and a chart.

mod arrow_driver;
mod chart;
mod measure;
mod report;
mod table;
mod targets;

use std::fs;

use anyhow::Result;

use crate::workspace_root;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Keep only the cells whose name has all of these parts, such as `whole dense-10 nulls`.
    /// The suites are mapping, whole, ticks, calendars, windows, fills, keys, probe, stages, shared, groups, scale and race, and sql, survey and sweep, which run only when named
    filters: Vec<String>,
    /// Take fewer samples and keys, and skip most 100-column cells, to finish in a few minutes
    #[arg(long)]
    quick: bool,
    /// Also time the other engines, which it installs under target/. Needs `python3` and a C++ compiler
    #[arg(long)]
    peers: bool,
    /// Leave out the race, which takes half of the time
    #[arg(long, requires = "peers")]
    no_race: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let scratch = workspace_root().join("target/bench");
    let run = measure::run(options, &scratch.join("criterion"))?;
    println!("{}\n", run.machine);
    for page in report::pages(&run) {
        page.tables.iter().for_each(|table| println!("{}", table.text()));
        // Only a run of all its cells may replace a published page.
        let is_whole = (options.peers || page.name == "sql")
            && !options.quick
            && options.filters.iter().all(|filter| filter == page.name);
        let folder =
            if is_whole { workspace_root().join("docs/benchmarks") } else { scratch.clone() };
        let path = folder.join(page.name).with_extension("md");
        fs::write(&path, page.markdown(&run))?;
        page.chart
            .iter()
            .try_for_each(|chart| chart::draw(&run, chart, &path.with_extension("svg")))?;
        println!("Wrote {}", path.strip_prefix(workspace_root())?.display());
    }
    Ok(())
}
