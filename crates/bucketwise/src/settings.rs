//! What a resample and a group-by are both told.

use std::num::NonZeroUsize;

use agg_core::Options;
use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use crate::{Agg, Search, SimdLevel, columns::schemas_of, threads::Threads};

/// The rows that a result may have beyond those of its input, unless the request says otherwise.
pub(crate) const MAX_ROWS: usize = 100_000_000;

#[derive(Debug, Clone, Default)]
pub(crate) struct Settings {
    pub(crate) by: Vec<String>,
    pub(crate) aggs: Vec<Agg>,
    pub(crate) options: Options,
    /// Those of input that this call does not see.
    pub(crate) schemas: Vec<SchemaRef>,
    pub(crate) threads: Threads,
    pub(crate) tuning: Tuning,
}

/// Choices that affect speed, and of the results only how floats round where they may.
///
/// The defaults are set by `cargo xtask bench whole` and `cargo xtask bench groups`.
#[derive(Debug, Clone, Copy)]
pub struct Tuning {
    /// How buckets are found.
    pub search: Search,
    /// The instruction set.
    pub simd: SimdLevel,
    /// The rows that are mapped at a time where buckets are short, so that the mapping stays in cache.
    pub slab_rows: NonZeroUsize,
    /// The values (rows times columns read) that make it worth waking one more thread.
    pub values_per_thread: NonZeroUsize,
    /// The rows that each thread hashes before all take stock.
    pub round_rows: NonZeroUsize,
    /// The groups that a table can have and stay in cache. Past them, threads split the keys
    /// among them, and a sorted resample forgets the keys of finished buckets.
    pub cached_groups: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            search: Search::Adaptive,
            simd: SimdLevel::new(),
            slab_rows: const { NonZeroUsize::new(64 * 1024).unwrap() },
            values_per_thread: const { NonZeroUsize::new(768 * 1024).unwrap() },
            round_rows: const { NonZeroUsize::new(256 * 1024).unwrap() },
            cached_groups: 144 * 1024,
        }
    }
}

impl Settings {
    /// The schemas that fix the types of the columns of `batches`.
    pub(crate) fn schemas_of(&self, batches: &[RecordBatch]) -> Vec<SchemaRef> {
        self.schemas_with(&schemas_of(batches))
    }

    pub(crate) fn schemas_with(&self, schemas: &[SchemaRef]) -> Vec<SchemaRef> {
        [&self.schemas, schemas].concat()
    }
}

/// The builder methods of a request that has `settings`.
macro_rules! setters {
    () => {
        /// Adds an aggregate. Those of one column share a single read of it.
        pub fn agg(mut self, agg: $crate::Agg) -> Self {
            self.settings.aggs.push(agg);
            self
        }

        /// Makes a result null if it has fewer values than this. The default is 1; at 0, a sum of
        /// nothing is 0.
        pub fn min_count(mut self, min_count: usize) -> Self {
            self.settings.options.min_count = min_count;
            self
        }

        /// Sets what NaN means. By default it propagates.
        pub fn nan(mut self, nan: $crate::Nan) -> Self {
            self.settings.options.nan = nan;
            self
        }

        /// Sets what happens to a sum that its type cannot hold. By default it is an error.
        pub fn overflow(mut self, overflow: $crate::Overflow) -> Self {
            self.settings.options.overflow = overflow;
            self
        }

        /// Gives the schemas of all partitions, so that each [`partial`](Self::partial) takes the
        /// same common types. It is needed only if they differ.
        pub fn schemas(mut self, schemas: &[arrow_schema::SchemaRef]) -> Self {
            self.settings.schemas = schemas.to_vec();
            self
        }

        /// Uses at most `count` threads, the caller's among them, instead of the current rayon
        /// pool. The others are kept for later calls. Small inputs stay on the calling thread either way.
        pub fn threads(mut self, count: std::num::NonZeroUsize) -> Self {
            self.settings.threads = $crate::threads::Threads::stated(count);
            self
        }

        /// Overrides choices that affect speed.
        pub fn tuning(mut self, tuning: $crate::Tuning) -> Self {
            self.settings.tuning = tuning;
            self
        }
    };
}

pub(crate) use setters;
