use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;

use crate::{ReplaceAggregates, time_bucket};

/// Installs bucketwise in a session.
pub trait WithBucketwise {
    /// Adds [`time_bucket`], and [`ReplaceAggregates`] after the optimizer rules so far.
    #[must_use]
    fn with_bucketwise(self) -> Self;
}

impl WithBucketwise for SessionStateBuilder {
    fn with_bucketwise(mut self) -> Self {
        self.scalar_functions().get_or_insert_default().push(time_bucket());
        self.with_physical_optimizer_rule(Arc::new(ReplaceAggregates))
    }
}
