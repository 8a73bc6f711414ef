//! The project's speed targets, each beside its worst cell.

use super::{
    measure::{Cell, Run},
    table::{Table, ratio},
};

#[derive(Clone, Copy)]
enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

use Bound::{AtLeast, AtMost};

type Measure = fn(&Cell) -> Option<f64>;

const SPEEDUP: Measure = |cell| cell.ratio("arcticdb", "bucketwise");
const OVER_READ: Measure = |cell| cell.ratio("bucketwise", "read");

/// Each must hold in every cell that has the given parts.
const TARGETS: &[(&str, &[&str], Measure, Bound)] = &[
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
];

pub(super) fn table(run: &Run) -> Table {
    let mut rows = vec![["target", "bound", "worst", "", "cell"].map(str::to_owned).to_vec()];
    for &(name, parts, measure, bound) in TARGETS {
        let measured = run.cells(parts).filter_map(|cell| Some((measure(cell)?, cell)));
        let worst = measured.min_by(|a, b| bound.margin(a.0).total_cmp(&bound.margin(b.0)));
        rows.extend(
            worst.map(|(value, cell)| row(name, bound, value, cell.name.replace('/', " "))),
        );
    }
    let uneven = run.cells(&["mapping", "poisson"]).chain(run.cells(&["mapping", "bursty"]));
    let logs: Vec<_> = uneven.filter_map(SPEEDUP).map(f64::ln).collect();
    if !logs.is_empty() {
        let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
        let cells = format!("geometric mean of {}", logs.len());
        rows.push(row("Mapping speed-up, Poisson and bursty", AtLeast(2.5), mean, cells));
    }
    Table { title: "Targets", rows }
}

impl Bound {
    /// Negative when the bound is broken.
    fn margin(self, value: f64) -> f64 {
        match self {
            AtLeast(bound) => value - bound,
            AtMost(bound) => bound - value,
        }
    }
}

fn row(name: &str, bound: Bound, value: f64, cell: String) -> Vec<String> {
    let verdict = if bound.margin(value) >= 0.0 { "met" } else { "missed" };
    let bound = match bound {
        AtLeast(bound) => format!(">= {bound}x"),
        AtMost(bound) => format!("<= {bound}x"),
    };
    vec![name.to_owned(), bound, ratio(Some(value)), verdict.to_owned(), cell]
}
