//! Criterion, with the filters and the pace that `cargo xtask bench` asks for.

use std::{
    env, fmt,
    hint::black_box,
    time::{Duration, Instant},
};

use criterion::{BenchmarkId, Criterion, SamplingMode};

/// A cell stops once it has taken this long for each round that it should have had.
const ROUND_ALLOWANCE: Duration = Duration::from_millis(300);

/// Times contenders, cell by cell.
pub struct Harness {
    criterion: Criterion,
    filters: Vec<String>,
    is_quick: bool,
}

impl Harness {
    /// Reads `BENCH_FILTERS` (words that a cell's name must all contain) and `BENCH_QUICK`, and
    /// prints the SIMD level for the report.
    pub fn from_env() -> Self {
        let filters = env::var("BENCH_FILTERS").unwrap_or_default().to_lowercase();
        let is_quick = env::var_os("BENCH_QUICK").is_some();
        let criterion = Criterion::default()
            .warm_up_time(Duration::from_millis(4))
            .measurement_time(Duration::from_millis(12))
            .sample_size(10)
            .nresamples(1001);
        println!("simd: {}", testkit::simd_name(fearless_simd::Level::new()));
        Self {
            criterion,
            filters: filters.split_whitespace().map(str::to_owned).collect(),
            is_quick,
        }
    }

    pub(crate) fn is_quick(&self) -> bool {
        self.is_quick
    }

    pub(crate) fn is_asked_for(&self, suite: &str) -> bool {
        self.filters.iter().any(|filter| filter.starts_with(suite))
    }

    /// The cell `name`, unless the filters leave it out.
    ///
    /// A filter matches whole parts of the name, so that `dense-10` is not `dense-100`.
    pub(crate) fn cell(&mut self, name: String) -> Option<Cell<'_>> {
        let path = format!("/{}/", name.to_lowercase());
        let is_wanted = self.filters.iter().all(|filter| path.contains(&format!("/{filter}/")));
        is_wanted.then(|| {
            println!("cell: {name}");
            Cell {
                criterion: &mut self.criterion,
                name,
                rounds: if self.is_quick { 3 } else { 20 },
            }
        })
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Harness").field("filters", &self.filters).finish_non_exhaustive()
    }
}

/// One workload, on which contenders are timed.
pub(crate) struct Cell<'a> {
    criterion: &'a mut Criterion,
    name: String,
    rounds: usize,
}

/// A name, and the work to time.
pub(crate) type Contender<'a> = (&'static str, Box<dyn FnMut() + 'a>);

pub(crate) fn contender<'a, R>(
    name: &'static str,
    mut run: impl FnMut() -> R + 'a,
) -> Contender<'a> {
    (name, Box::new(move || drop(black_box(run()))))
}

impl Cell<'_> {
    pub(crate) fn check(&self, contender: &str, is_right: bool) {
        assert!(is_right, "{contender} gives a wrong answer on {}", self.name);
    }

    /// Reports a figure that is not criterion's.
    pub(crate) fn figure(&self, name: &str, value: f64) {
        println!("figure: {name} {value}");
    }

    /// Has the times reported in nanoseconds for each of `rows` rows, not in milliseconds.
    pub(crate) fn per_row(self, rows: usize) -> Self {
        println!("rows: {rows}");
        self
    }

    /// Times the contenders in turn, for several short rounds, so that all meet the same noise.
    ///
    /// Criterion takes ten samples at least, so slow cells get fewer rounds.
    pub(crate) fn race(self, mut contenders: Vec<Contender>) {
        let mut group = self.criterion.benchmark_group(&self.name);
        group.sampling_mode(SamplingMode::Flat);
        let deadline = Instant::now() + ROUND_ALLOWANCE * self.rounds as u32;
        for round in (0..self.rounds).take_while(|_| Instant::now() < deadline) {
            for (name, run) in &mut contenders {
                group.bench_function(BenchmarkId::new(*name, round), |bencher| {
                    bencher.iter(&mut *run)
                });
            }
        }
    }
}
