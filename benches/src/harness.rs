//! Criterion, with the filters and the pace that `cargo xtask bench` asks for.

use std::{env, fmt, hint::black_box, time::Duration};

use criterion::{Criterion, SamplingMode};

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
        let (warm_up, measure, samples) = if is_quick { (30, 110, 10) } else { (200, 800, 20) };
        let criterion = Criterion::default()
            .warm_up_time(Duration::from_millis(warm_up))
            .measurement_time(Duration::from_millis(measure))
            .sample_size(samples)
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
            Cell { criterion: &mut self.criterion, name }
        })
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Harness").field("filters", &self.filters).finish_non_exhaustive()
    }
}

/// One workload, on which contenders are timed back to back.
pub(crate) struct Cell<'a> {
    criterion: &'a mut Criterion,
    name: String,
}

impl Cell<'_> {
    pub(crate) fn time<R>(&mut self, contender: &str, mut run: impl FnMut() -> R) {
        let mut group = self.criterion.benchmark_group(&self.name);
        group.sampling_mode(SamplingMode::Flat);
        group.bench_function(contender, |bencher| bencher.iter(|| black_box(run())));
    }

    pub(crate) fn check(&self, contender: &str, is_right: bool) {
        assert!(is_right, "{contender} gives a wrong answer on {}", self.name);
    }
}
