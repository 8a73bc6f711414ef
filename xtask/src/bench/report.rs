//! Which figures each suite shows.

use super::{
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

pub(super) fn tables(run: &Run) -> Vec<Table> {
    let suite = |suite, title, contenders: &[&str], ratios: &[Ratio]| {
        let headings =
            ["cell"].iter().chain(contenders).chain(ratios.iter().map(|(heading, _)| heading));
        let mut rows = vec![headings.map(|heading| heading.to_string()).collect()];
        for cell in run.cells(&[suite]).filter(|cell| cell.time(contenders[0]).is_some()) {
            let times = contenders.iter().map(|contender| figure(cell.time(contender)));
            let ratios = ratios.iter().map(|(_, of)| ratio(of(cell)));
            rows.push([cell.title()].into_iter().chain(times).chain(ratios).collect());
        }
        Table { title, rows }
    };
    let tables = [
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
        suite(
            "groups",
            "Group-by and bars, beside whole engines (ms)",
            &["bucketwise", "read", "polars", "duckdb", "datafusion", "clickhouse", "acero"],
            &[LEAD, OVER_READ],
        ),
        suite(
            "scale",
            "The same rows once and ten times over (ms, and MB at the peak)",
            &["once", "tenfold", "once-MB", "tenfold-MB"],
            &[("time", TENFOLD_TIME), ("memory", TENFOLD_MEMORY)],
        ),
        targets::table(run),
    ];
    tables.into_iter().filter(|table| table.rows.len() > 1).collect()
}

pub(super) fn markdown(run: &Run, tables: &[Table]) -> String {
    let tables: Vec<_> = tables.iter().map(Table::markdown).collect();
    format!(
        "# Benchmark results\n\n\
         Written by `cargo xtask bench`; [the method](README.md) explains the columns.\n\
         Medians from one run on: {}.\n\n\
         ![Time relative to the baselines](results.svg)\n\n{}",
        run.machine,
        tables.join("\n")
    )
}
