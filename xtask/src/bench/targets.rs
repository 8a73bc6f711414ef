//! The project's speed targets, each beside its worst cell.

use super::{
    measure::{Cell, Run},
    table::{Table, ratio},
};

#[derive(Clone, Copy)]
enum Bound {
    AtLeast(f64),
    AtMost(f64),
    /// In milliseconds.
    Under(f64),
}

use Bound::{AtLeast, AtMost, Under};

pub(super) type Measure = fn(&Cell) -> Option<f64>;

pub(super) const SPEEDUP: Measure = |cell| cell.ratio("arcticdb", "bucketwise");
const SCALING: Measure = |cell| cell.ratio("one-thread", "two-threads");
const OVER_READ: Measure = |cell| cell.ratio("bucketwise", "read");
pub(super) const OVER_FIXED: Measure = |cell| cell.ratio("bucketwise", "fixed");
pub(super) const OVER_PLAIN: Measure = |cell| cell.ratio("bucketwise", "plain");
pub(super) const TENFOLD_TIME: Measure = |cell| cell.ratio("tenfold", "once");
/// Resident memory moves in huge pages, so a ratio of small figures would be noise.
pub(super) const TENFOLD_MEMORY: Measure =
    |cell| cell.ratio("tenfold-MB", "once-MB").filter(|_| cell.time("once-MB") > Some(100.0));

pub(super) const HELD_LEAD: Measure = |cell| cell.ratio("dask-held", "bucketwise-held");
/// A call that is about as fast as reading its input has met any target.
const LEAD_UNLESS_READING: Measure = |cell| cell.lead().filter(|_| OVER_READ(cell) > Some(1.3));

/// It must hold in every cell that has the given parts.
type Target = (&'static str, &'static [&'static str], Measure, Bound);

const KERNELS: &[Target] = &[
    ("Mapping speed-up, even spacing", &["mapping", "even"], SPEEDUP, AtLeast(2.0)),
    ("Mapping speed-up, Empty", &["mapping", "Empty"], SPEEDUP, AtLeast(10.0)),
    ("Mapping speed-up, any cell", &["mapping"], SPEEDUP, AtLeast(1.0)),
    ("Adaptive over the best forced search", &["mapping"], Cell::regret, AtMost(1.15)),
    ("Whole over read, 1,000 rows per bucket", &["whole", "Dense-1k"], OVER_READ, AtMost(1.3)),
    ("Whole over read, 100 rows per bucket", &["whole", "Dense-100"], OVER_READ, AtMost(1.6)),
    ("Whole over read, 10 rows per bucket", &["whole", "Dense-10"], OVER_READ, AtMost(4.0)),
    ("AVX2 speed-up, mapping", &["mapping"], |cell| cell.ratio("arcticdb", "avx2"), AtLeast(1.0)),
    (
        "AVX2 speed-up, whole, neither checks order",
        &["whole"],
        |cell| cell.ratio("arcticdb", "avx2-trusted"),
        AtLeast(1.0),
    ),
    (
        "AVX2 speed-up, whole, only bucketwise checks",
        &["whole"],
        |cell| cell.ratio("arcticdb", "avx2"),
        AtLeast(1.0),
    ),
    (
        "Two threads' speed-up over one",
        &[],
        |cell| cell.ratio("bucketwise", "two-threads"),
        AtLeast(1.0),
    ),
    ("Calendar over fixed, 1,000 rows per bucket", &["calendars", "1000"], OVER_FIXED, AtMost(1.2)),
    ("Calendar over fixed, 100 rows per bucket", &["calendars", "100"], OVER_FIXED, AtMost(1.2)),
    ("Calendar over fixed, 10 rows per bucket", &["calendars", "10"], OVER_FIXED, AtMost(1.2)),
    ("Hundredfold overlap over none", &["windows"], OVER_PLAIN, AtMost(3.0)),
    ("Ten times the filled rows: time", &["fills"], TENFOLD_TIME, AtMost(12.0)),
    ("Key to id speed-up, any shape", &["keys"], Cell::lead, AtLeast(1.2)),
    ("Key to id speed-up, five million integers", &["keys", "5M"], Cell::lead, AtLeast(3.0)),
    (
        "Peak memory over DataFusion's",
        &["keys", "5M"],
        |cell| cell.ratio("bucketwise-MB", "datafusion-MB"),
        AtMost(1.0),
    ),
    ("Probe speed-up, 1M keys, 1% hits", &["probe", "1M", "1%"], Cell::lead, AtLeast(2.0)),
    ("Probe speed-up, 10M keys, 1% hits", &["probe", "10M", "1%"], Cell::lead, AtLeast(2.0)),
    (
        "The stages in turn over consume",
        &["stages"],
        |cell| cell.ratio("in-turn", "consume"),
        AtMost(1.1),
    ),
    ("Shared table, two threads over one, 100k", &["shared", "100k"], SCALING, AtLeast(1.5)),
    (
        "Shared table, two threads over one, distinct",
        &["shared", "distinct"],
        SCALING,
        AtLeast(1.0),
    ),
    ("Ten times the rows: time", &["scale"], TENFOLD_TIME, AtMost(12.0)),
    ("Ten times the rows: memory", &["scale"], TENFOLD_MEMORY, AtMost(1.0)),
];

const RACE: &[Target] = &[
    ("Resampling, any workload", &["race", "resample"], LEAD_UNLESS_READING, AtLeast(2.0)),
    ("Group-by, any workload", &["race", "group-by"], LEAD_UNLESS_READING, AtLeast(1.3)),
    ("Bars, 500 symbols", &["race", "bars", "500-symbols"], Cell::lead, AtLeast(3.0)),
    ("Bars, 50,000 symbols", &["race", "bars", "50k-symbols"], Cell::lead, AtLeast(2.0)),
    ("Shuffled input", &["race", "shuffled"], Cell::lead, AtLeast(1.0)),
    ("5,000 rows", &["race", "small"], Cell::lead, AtLeast(2.0)),
    (
        "500 chunks over one",
        &["race", "spanning"],
        |cell| Some(cell.time("bucketwise")? - cell.time("one-chunk")?),
        Under(0.3),
    ),
    ("Dask, from Parquet", &["race", "dask"], Cell::lead, AtLeast(2.0)),
    ("Dask, from memory", &["race", "dask"], HELD_LEAD, AtLeast(2.0)),
];

const SURVEY: &[Target] = &[
    ("From Python, 1k", &["survey", "1k"], Cell::lead, AtLeast(1.0)),
    ("From Python, 10M", &["survey", "10M"], Cell::lead, AtLeast(1.0)),
    ("From Python, 100M", &["survey", "100M"], Cell::lead, AtLeast(1.0)),
    ("The command, 10M", &["survey", "10M"], Cell::file_lead, AtLeast(1.0)),
    ("The command, 100M", &["survey", "100M"], Cell::file_lead, AtLeast(1.0)),
];

const SQL: &[Target] = &[
    ("Time-ordered bucketing", &["sql", "ordered"], Cell::lead, AtLeast(3.0)),
    ("Any query", &["sql"], Cell::lead, AtLeast(0.95)),
];

pub(super) fn kernels(run: &Run) -> Table {
    let mut table = worst_cells(run, KERNELS);
    let uneven = run.cells(&["mapping", "poisson"]).chain(run.cells(&["mapping", "bursty"]));
    table.rows.extend(mean_row(
        "Mapping speed-up, Poisson and bursty",
        2.5,
        uneven.filter_map(SPEEDUP),
    ));
    table.rows.extend(mean_row(
        "Key to id speed-up",
        2.5,
        run.cells(&["keys"]).filter_map(Cell::lead),
    ));
    table
}

pub(super) fn race(run: &Run) -> Table {
    let mut table = worst_cells(run, RACE);
    table.rows.extend(mean_leads(run, "Resampling", ["race", "resample"], 4.0));
    table.rows.extend(mean_leads(run, "Group-by", ["race", "group-by"], 2.0));
    table
}

pub(super) fn sql(run: &Run) -> Table {
    let mut table = worst_cells(run, SQL);
    table.rows.extend(mean_leads(run, "The h2o questions", ["sql", "h2o"], 1.5));
    table
}

pub(super) fn survey(run: &Run) -> Table {
    let mut table = worst_cells(run, SURVEY);
    for (name, size, lead) in [
        ("From Python, 1k", "1k", Cell::lead as Measure),
        ("From Python, 10M", "10M", Cell::lead),
        ("The command, 10M", "10M", Cell::file_lead),
    ] {
        table.rows.extend(mean_row(name, 1.0, run.cells(&["survey", size]).filter_map(lead)));
    }
    table
}

/// A row for each number of threads.
fn mean_leads(run: &Run, name: &str, [suite, family]: [&str; 2], least: f64) -> Vec<Vec<String>> {
    let row = |threads| {
        let parts = [suite, family, threads];
        mean_row(&format!("{name}, {threads}"), least, run.cells(&parts).filter_map(Cell::lead))
    };
    ["1-thread", "2-threads"].into_iter().filter_map(row).collect()
}

fn worst_cells(run: &Run, targets: &[Target]) -> Table {
    let mut rows = vec![["target", "bound", "worst", "", "cell"].map(str::to_owned).to_vec()];
    for &(name, parts, measure, bound) in targets {
        let measured = run.cells(parts).filter_map(|cell| Some((measure(cell)?, cell)));
        let worst = measured.min_by(|a, b| bound.margin(a.0).total_cmp(&bound.margin(b.0)));
        rows.extend(
            worst.map(|(value, cell)| row(name, bound, value, cell.name.replace('/', " "))),
        );
    }
    Table { title: "Targets", rows }
}

impl Bound {
    /// Negative when the bound is broken.
    fn margin(self, value: f64) -> f64 {
        match self {
            AtLeast(bound) => value - bound,
            AtMost(bound) | Under(bound) => bound - value,
        }
    }
}

fn mean_row(name: &str, least: f64, speedups: impl Iterator<Item = f64>) -> Option<Vec<String>> {
    let logs: Vec<_> = speedups.map(f64::ln).collect();
    let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
    (!logs.is_empty())
        .then(|| row(name, AtLeast(least), mean, format!("geometric mean of {}", logs.len())))
}

fn row(name: &str, bound: Bound, value: f64, cell: String) -> Vec<String> {
    let verdict = if bound.margin(value) >= 0.0 { "met" } else { "missed" };
    let (bound, value) = match bound {
        AtLeast(bound) => (format!(">= {bound}x"), ratio(Some(value))),
        AtMost(bound) => (format!("<= {bound}x"), ratio(Some(value))),
        Under(bound) => (format!("< {bound} ms"), format!("{value:.2} ms")),
    };
    vec![name.to_owned(), bound, value, verdict.to_owned(), cell]
}
