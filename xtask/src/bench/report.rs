//! Which figures each suite shows.

use super::{
    chart::{self, Chart},
    measure::{Cell, Run},
    table::{Table, figure, ratio},
    targets::{self, OVER_FIXED, OVER_PLAIN, TENFOLD_MEMORY, TENFOLD_TIME},
};

/// A column of ratios: its heading, and how to work it out.
type Ratio = (&'static str, fn(&Cell) -> Option<f64>);

const SEARCHES: &[&str] =
    &["per-row", "arcticdb", "bucketwise", "avx2", "linear", "gallop", "vector"];
const RESAMPLES: &[&str] =
    &["read", "arcticdb", "bucketwise", "avx2", "avx2-trusted", "two-threads"];
const SPEEDUP: Ratio = ("speed-up", |cell| cell.ratio("arcticdb", "bucketwise"));
const OVER_BEST: Ratio = ("over best", Cell::regret);
const LEAD: Ratio = ("speed-up", Cell::lead);
const OVER_READ: Ratio = ("over read", |cell| cell.ratio("bucketwise", "read"));

const ENGINES: &[&str] = &[
    "bucketwise",
    "on-polars",
    "read",
    "polars",
    "duckdb",
    "datafusion",
    "clickhouse",
    "acero",
    "pandas",
    "arcticdb",
];

/// A page of results.
pub(super) struct Page {
    /// Of its files.
    pub(super) name: &'static str,
    title: &'static str,
    pub(super) chart: Option<&'static Chart>,
    pub(super) tables: Vec<Table>,
}

/// Those that the run has figures for.
pub(super) fn pages(run: &Run) -> Vec<Page> {
    let mut pages = vec![
        Page {
            name: "results",
            title: "The kernels and the Rust calls",
            chart: Some(&chart::KERNELS),
            tables: kernels(run),
        },
        Page { name: "race", title: "The race", chart: Some(&chart::RACE), tables: race(run) },
        Page {
            name: "sql",
            title: "Inside DataFusion",
            chart: Some(&chart::SQL),
            tables: sql(run),
        },
        Page { name: "survey", title: "The survey", chart: None, tables: survey(run) },
    ];
    pages.iter_mut().for_each(|page| page.tables.retain(|table| table.rows.len() > 1));
    pages.retain(|page| !page.tables.is_empty());
    pages
}

fn table(
    run: &Run,
    parts: &[&str],
    title: &'static str,
    contenders: &[&str],
    ratios: &[Ratio],
) -> Table {
    let headings =
        ["cell"].iter().chain(contenders).chain(ratios.iter().map(|(heading, _)| heading));
    let mut rows = vec![headings.map(|heading| heading.to_string()).collect()];
    for cell in run.cells(parts).filter(|cell| cell.time(contenders[0]).is_some()) {
        let times = contenders.iter().map(|contender| figure(cell.time(contender)));
        let ratios = ratios.iter().map(|(_, of)| ratio(of(cell)));
        rows.push([cell.title()].into_iter().chain(times).chain(ratios).collect());
    }
    Table { title, rows }
}

fn race(run: &Run) -> Vec<Table> {
    vec![
        table(run, &["race", "1-thread"], "One thread (ms)", ENGINES, &[LEAD, OVER_READ]),
        table(run, &["race", "2-threads"], "Two threads (ms)", ENGINES, &[LEAD, OVER_READ]),
        table(
            run,
            &["race", "dask"],
            "On a Dask cluster, from Parquet and from memory (ms)",
            &["bucketwise", "dask", "bucketwise-held", "dask-held"],
            &[LEAD, ("speed-up, held", targets::HELD_LEAD)],
        ),
        targets::race(run),
    ]
}

fn sql(run: &Run) -> Vec<Table> {
    let contenders = ["bucketwise", "datafusion"];
    vec![
        table(run, &["sql", "1-thread"], "One thread (ms)", &contenders, &[LEAD]),
        table(run, &["sql", "2-threads"], "Two threads (ms)", &contenders, &[LEAD]),
        targets::sql(run),
    ]
}

fn survey(run: &Run) -> Vec<Table> {
    let contenders = [
        "rust",
        "bucketwise",
        "polars",
        "clickhouse",
        "datafusion",
        "duckdb",
        "pandas",
        "command",
        "polars-file",
        "duckdb-file",
    ];
    let size = |size, title| {
        table(run, &["survey", size], title, &contenders, &[LEAD, ("on the file", Cell::file_lead)])
    };
    vec![
        targets::survey(run),
        size("10M", "Ten million rows (ms)"),
        size("100M", "A hundred million rows (ms)"),
        size("1k", "A thousand rows (ms)"),
    ]
}

fn kernels(run: &Run) -> Vec<Table> {
    let suite = |suite, title, contenders: &[&str], ratios: &[Ratio]| {
        table(run, &[suite], title, contenders, ratios)
    };
    vec![
        suite("mapping", "Mapping only, order unchecked (ms)", SEARCHES, &[SPEEDUP, OVER_BEST]),
        suite("sweep", "Mapping by rows per bucket (ms)", SEARCHES, &[SPEEDUP, OVER_BEST]),
        suite("whole", "Whole resample, order checked (ms)", RESAMPLES, &[SPEEDUP, OVER_READ]),
        suite(
            "ticks",
            "Ten million ticks, by rows per bucket (ms)",
            &["read", "bucketwise", "avx2", "two-threads"],
            &[OVER_READ],
        ),
        suite(
            "calendars",
            "Zoned and calendar rules, by rows per bucket (ms)",
            &["fixed", "bucketwise"],
            &[("over fixed", OVER_FIXED)],
        ),
        suite(
            "windows",
            "Windows of 100 buckets, by rows per bucket (ms)",
            &["plain", "bucketwise", "unaligned"],
            &[
                ("over plain", OVER_PLAIN),
                ("unaligned over plain", |cell| cell.ratio("unaligned", "plain")),
            ],
        ),
        suite(
            "fills",
            "Filling to a million rows, and to ten (ms)",
            &["once", "tenfold"],
            &[("time", TENFOLD_TIME)],
        ),
        suite(
            "keys",
            "Key to id (ns per row)",
            &["bucketwise", "hashbrown", "datafusion", "arrow-cpp"],
            &[LEAD],
        ),
        suite(
            "5M",
            "Peak memory of key to id (MB)",
            &["bucketwise-MB", "hashbrown-MB", "datafusion-MB"],
            &[],
        ),
        suite(
            "probe",
            "Probing a set, by its size and the hits (ns per row)",
            &["bucketwise", "hashbrown"],
            &[LEAD],
        ),
        suite(
            "stages",
            "The stages (ns per row)",
            &["early-filter", "find", "map-new-keys", "in-turn", "consume"],
            &[("over consume", |cell| cell.ratio("in-turn", "consume"))],
        ),
        suite(
            "shared",
            "The shared table (ns per row)",
            &["plain", "one-thread", "two-threads"],
            &[
                ("two over one", |cell| cell.ratio("one-thread", "two-threads")),
                ("two over plain", |cell| cell.ratio("plain", "two-threads")),
            ],
        ),
        suite("groups", "Group-by and bars, from Rust (ms)", &["bucketwise", "read"], &[OVER_READ]),
        suite(
            "scale",
            "The same rows once and ten times over (ms, and MB at the peak)",
            &["once", "tenfold", "once-MB", "tenfold-MB"],
            &[("time", TENFOLD_TIME), ("memory", TENFOLD_MEMORY)],
        ),
        targets::kernels(run),
    ]
}

impl Page {
    pub(super) fn markdown(&self, run: &Run) -> String {
        let Self { name, title, chart, .. } = self;
        let tables: Vec<_> = self.tables.iter().map(Table::markdown).collect();
        let picture = chart.map(|chart| format!("![{}]({name}.svg)\n\n", chart.caption));
        format!(
            "# {title}\n\n\
             Written by `cargo xtask bench`; [the method](README.md) explains the columns.\n\
             From one run on: {}.\n\n\
             {}{}",
            run.machine,
            picture.unwrap_or_default(),
            tables.join("\n")
        )
    }
}
