use std::sync::Arc;

use datafusion::{
    common::tree_node::{Transformed, TransformedResult, TreeNode},
    config::ConfigOptions,
    error::Result,
    physical_optimizer::PhysicalOptimizerRule,
    physical_plan::ExecutionPlan,
};

use crate::BucketwiseExec;

/// Replaces each `AggregateExec` that it can with a [`BucketwiseExec`].
///
/// Other rules know DataFusion's node by its type, so this one must come after them. In a
/// distributed engine, apply it on the workers.
#[derive(Debug, Clone, Copy, Default)]
pub struct ReplaceAggregates;

impl PhysicalOptimizerRule for ReplaceAggregates {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        plan.transform_up(|node| {
            Ok(match BucketwiseExec::replace(&node)? {
                Some(ours) => Transformed::yes(ours),
                None => Transformed::no(node),
            })
        })
        .data()
    }

    fn name(&self) -> &str {
        "bucketwise"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
