//! How much of a memory pool our operators use before DataFusion's take over.

use datafusion::execution::{TaskContext, memory_pool::MemoryLimit};

use crate::operator::Job;

/// A node takes at most the reciprocal of this from a bounded pool. Its tables are not the size
/// of DataFusion's, and the difference must not be what starves another operator.
const POOL_SHARES: usize = 8;
/// A partition's share must have this for each row of a batch, which is well above its working
/// memory. In a tighter pool, whether DataFusion's spilling succeeds can hang on the very batches
/// that it is given.
const BYTES_PER_BATCH_ROW: usize = 512;
/// Tables have fixed costs, so smaller batches count as this many rows.
const LEAST_BATCH_ROWS: usize = 8192;

/// What one partition may take from the memory pool.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Share {
    Unlimited,
    /// Whatever the pool grants.
    Unknown,
    Bytes {
        own: usize,
        pool: usize,
    },
}

impl Share {
    pub(crate) fn of(context: &TaskContext, partitions: usize) -> Self {
        match context.memory_pool().memory_limit() {
            MemoryLimit::Infinite => Self::Unlimited,
            MemoryLimit::Unknown => Self::Unknown,
            MemoryLimit::Finite(pool) => Self::Bytes { own: pool / POOL_SHARES / partitions, pool },
        }
    }

    /// Whether `job` may start. One that gives results cannot hand over once it has.
    pub(crate) fn admits(self, job: &Job, context: &TaskContext) -> bool {
        match self {
            Self::Unlimited => true,
            Self::Unknown => job.gives_states(),
            Self::Bytes { .. } => {
                let rows = context.session_config().batch_size().max(LEAST_BATCH_ROWS);
                self.covers(
                    rows.saturating_mul(BYTES_PER_BATCH_ROW),
                    context.memory_pool().reserved(),
                ) && (job.gives_states() || job.holds_one_batch())
            }
        }
    }

    /// Whether `bytes` are within it, when the whole pool has lent `reserved`.
    pub(crate) fn covers(self, bytes: usize, reserved: usize) -> bool {
        match self {
            Self::Bytes { own, pool } => bytes <= own && reserved <= pool / 2,
            _ => true,
        }
    }
}
