//! Naive models and seeded inputs that the workspace's tests and benchmarks share.
//!
//! This crate depends on none of the others, so that the models cannot borrow their mistakes.

pub mod arrays;
pub mod calendar;
pub mod grid;
pub mod keys;
pub mod model;

use std::ops::Range;

use arrow_array::RecordBatch;
use fearless_simd::Level;
use proptest::test_runner::{Config, RngSeed};
use rand::{RngExt, SeedableRng, rngs::SmallRng};

/// Every SIMD level that this machine can run, best first.
pub fn simd_levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        best.as_avx512().map(Level::Avx512),
        best.as_avx2().map(Level::Avx2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_sse2().map(Level::Sse2),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let levels = [Some(best)];
    levels.into_iter().flatten().collect()
}

/// A level's name, such as `AVX2`.
pub fn simd_name(level: Level) -> String {
    format!("{level:?}").split('(').next().unwrap_or_default().to_uppercase().replace('_', ".")
}

/// Property tests that run the same `cases` every time.
///
/// Set `PROPTEST_RNG_SEED` and `PROPTEST_CASES` to explore further.
pub fn config(cases: u32) -> Config {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    proptest::test_runner::contextualize_config(config)
}

/// A generator for the data of one case.
pub fn rng(seed: u64) -> SmallRng {
    SmallRng::seed_from_u64(seed)
}

/// One of `items`.
pub fn pick<T: Clone>(rng: &mut SmallRng, items: &[T]) -> T {
    items[rng.random_range(0..items.len())].clone()
}

/// A row count near one of the sizes at which the kernels change their ways.
pub fn row_count(rng: &mut SmallRng, most: usize) -> usize {
    let near = pick(rng, &[0, 8, 32, 64, 200, 1024, 2048, 4096, 16_384, 40_000_usize]);
    (near.min(most) + rng.random_range(0..=4)).saturating_sub(2)
}

/// Cuts `rows` rows into one chunk or more, some of them empty.
pub fn cut(rng: &mut SmallRng, rows: usize) -> Vec<Range<usize>> {
    let cuts = pick(rng, &[0, 1, 3, 20]);
    let mut ends: Vec<_> = (0..cuts).map(|_| rng.random_range(0..=rows)).chain([0, rows]).collect();
    ends.sort_unstable();
    ends.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// `batches`, of which there must be one, as one batch.
pub fn concat(batches: &[RecordBatch]) -> RecordBatch {
    arrow_select::concat::concat_batches(batches[0].schema_ref(), batches).unwrap()
}
