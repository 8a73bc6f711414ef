//! Runs the benchmarks, and reads back what criterion measured.

use std::{
    collections::HashMap,
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::{Options, arrow_driver};
use crate::{cargo, python::Environment};

const PEERS: [&str; 10] = [
    "hashbrown",
    "arrow-cpp",
    "polars",
    "duckdb",
    "datafusion",
    "clickhouse",
    "acero",
    "pandas",
    "arcticdb",
    "dask",
];

/// Everything that one run measured.
pub(super) struct Run {
    /// The processor and SIMD level, as a line of text.
    pub(super) machine: String,
    pub(super) cells: Vec<Cell>,
}

/// One workload, and its figures: each contender's median, and any others by their names.
pub(super) struct Cell {
    /// Such as `mapping/Dense-1k/even`.
    pub(super) name: String,
    pub(super) medians: HashMap<String, f64>,
    /// What divides nanoseconds into the table's unit: milliseconds, or nanoseconds per row.
    unit: f64,
}

impl Run {
    /// The cells whose name has all of `parts`.
    pub(super) fn cells<'a>(&'a self, parts: &'a [&str]) -> impl Iterator<Item = &'a Cell> {
        self.cells
            .iter()
            .filter(|cell| parts.iter().all(|part| cell.name.split('/').any(|own| own == *part)))
    }
}

impl Cell {
    /// The name without its suite.
    pub(super) fn title(&self) -> String {
        self.name.split('/').skip(1).collect::<Vec<_>>().join(" ")
    }

    pub(super) fn time(&self, contender: &str) -> Option<f64> {
        self.medians.get(contender).copied()
    }

    /// How many times as long `slower` takes as `faster`.
    pub(super) fn ratio(&self, slower: &str, faster: &str) -> Option<f64> {
        Some(self.time(slower)? / self.time(faster)?)
    }

    /// How many times as long the fastest peer takes as bucketwise.
    pub(super) fn lead(&self) -> Option<f64> {
        self.lead_of("bucketwise", &PEERS)
    }

    /// The same for the command, beside the peers on its file.
    pub(super) fn file_lead(&self) -> Option<f64> {
        self.lead_of("command", &["polars-file", "duckdb-file"])
    }

    fn lead_of(&self, own: &str, peers: &[&str]) -> Option<f64> {
        peers.iter().filter_map(|peer| self.ratio(peer, own)).reduce(f64::min)
    }

    /// The adaptive search's time over that of the best forced one.
    pub(super) fn regret(&self) -> Option<f64> {
        let forced = ["linear", "gallop", "vector"].map(|search| self.ratio("bucketwise", search));
        forced.into_iter().flatten().reduce(f64::max)
    }
}

pub(super) fn run(options: &Options, home: &Path) -> Result<Run> {
    if home.exists() {
        fs::remove_dir_all(home)?;
    }
    fs::create_dir_all(home)?;
    let is_named = |suite: &str| options.filters.iter().any(|filter| filter == suite);
    let features = match options.peers && !is_named("race") && !is_named("survey") {
        _ if is_named("sql") => " --features sql",
        true => " --features peers",
        false => "",
    };
    let bench = format!("bench --package bucketwise-benches{features}");
    ensure!(cargo(&bench).arg("--no-run").status()?.success(), "the benchmarks did not build");

    let mut command = cargo(&bench);
    if options.peers && is_named("survey") {
        crate::run(&mut cargo("build --release --package bucketwise-cli"))?;
    }
    if options.peers {
        let peers =
            Environment::with_package("target/bench/peers", "benches/peers/requirements.txt")?;
        let driver = home.with_file_name("arrow-grouper");
        command.env("BENCH_ARROW_DRIVER", arrow_driver::build(peers.interpreter(), &driver)?);
        command.envs((!options.no_race).then_some(("BENCH_PYTHON", peers.interpreter())));
    }
    command.env("CRITERION_HOME", home).env("BENCH_FILTERS", options.filters.join(" "));
    if options.quick {
        command.env("BENCH_QUICK", "1");
    }
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(fs::File::create(home.with_extension("log"))?)
        .spawn()?;
    let (mut simd, mut cells) = (String::new(), Vec::<Cell>::new());
    for line in BufReader::new(child.stdout.take().context("no output")?).lines() {
        match line?.split_once(": ") {
            Some(("simd", level)) => simd = level.to_owned(),
            Some(("cell", name)) if cells.last().is_none_or(|cell| cell.name != name) => {
                eprintln!("timing {name}");
                cells.push(Cell { name: name.to_owned(), medians: HashMap::new(), unit: 1e6 });
            }
            Some(("rows", rows)) => cells.last_mut().context("no cell")?.unit = rows.parse()?,
            Some(("figure", figure)) => {
                let (name, value) = figure.split_once(' ').context("no value")?;
                cells
                    .last_mut()
                    .context("no cell")?
                    .medians
                    .insert(name.to_owned(), value.parse()?);
            }
            _ => {}
        }
    }
    if !child.wait()?.success() {
        bail!("the benchmarks failed:\n{}", fs::read_to_string(home.with_extension("log"))?);
    }
    ensure!(!cells.is_empty(), "no cell matches {:?}", options.filters);
    read_medians(home, &mut cells)?;
    let cores = std::thread::available_parallelism()?;
    Ok(Run { machine: format!("{}, {cores} cores, {simd}", processor()), cells })
}

/// Keeps each contender's best round, since noise only ever adds time.
fn read_medians(home: &Path, cells: &mut [Cell]) -> Result<()> {
    let json = |path: &Path| anyhow::Ok(serde_json::from_slice::<Value>(&fs::read(path)?)?);
    for round in subfolders(subfolders(subfolders(vec![home.to_owned()])?)?)? {
        let names = json(&round.join("new/benchmark.json"))?;
        let estimates = json(&round.join("new/estimates.json"))?;
        let cell = cells
            .iter_mut()
            .find(|cell| names["group_id"] == *cell.name)
            .context("an unknown cell")?;
        let name = names["function_id"].as_str().context("no contender")?;
        let nanos = estimates["median"]["point_estimate"].as_f64().context("no median")?;
        let best = cell.medians.entry(name.to_owned()).or_insert(f64::INFINITY);
        *best = best.min(nanos / cell.unit);
    }
    Ok(())
}

fn subfolders(folders: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for folder in folders {
        for entry in fs::read_dir(folder)? {
            found.push(entry?.path());
        }
    }
    Ok(found)
}

fn processor() -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).to_owned()
}
