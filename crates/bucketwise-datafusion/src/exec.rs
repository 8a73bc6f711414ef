//! The plan node. It keeps the node that it replaces, which answers all that planners ask.

use std::{fmt, sync::Arc};

use datafusion::{
    common::{Statistics, tree_node::TreeNodeRecursion},
    error::Result,
    execution::{SendableRecordBatchStream, TaskContext},
    physical_expr::{OrderingRequirements, PhysicalExpr},
    physical_plan::{
        ChildStats, ChildrenPropertiesMode, DisplayAs, DisplayFormatType, ExecutionPlan,
        InputDistributionRequirements, PlanProperties, ReplaceChildrenOptions, StatisticsArgs,
        aggregates::AggregateExec,
        execution_plan::CardinalityEffect,
        metrics::{ExecutionPlanMetricsSet, MetricsSet},
    },
};

use crate::{handover::Stock, operator::Job, stream};

/// An `AggregateExec` that runs on the bucketwise kernels. [`ReplaceAggregates`](crate::ReplaceAggregates)
/// makes it.
///
/// `EXPLAIN` shows its `method`: `buckets`, `runs` or `hash`. Beside DataFusion's usual metrics,
/// `handed_over` counts the partitions that DataFusion's own operator finished.
#[derive(Debug)]
pub struct BucketwiseExec {
    stock: Arc<Stock>,
    job: Arc<Job>,
    metrics: ExecutionPlanMetricsSet,
}

impl BucketwiseExec {
    /// The node that takes the place of `node`, if that is an aggregate which we do better.
    pub(crate) fn replace(node: &Arc<dyn ExecutionPlan>) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        let Some(aggregate) = node.downcast_ref::<AggregateExec>() else { return Ok(None) };
        Ok(Job::of(aggregate)?.map(|job| {
            let (stock, job) = (Arc::new(Stock::new(node.clone())), Arc::new(job));
            Arc::new(Self { stock, job, metrics: ExecutionPlanMetricsSet::new() }) as _
        }))
    }
}

impl DisplayAs for BucketwiseExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let stock = fmt::from_fn(|f| self.stock.node.fmt_as(format, f)).to_string();
        let (method, rest) = (self.job.method(), stock.trim_start_matches("AggregateExec: "));
        match format {
            DisplayFormatType::TreeRender => write!(f, "method={method}\n{rest}"),
            _ => write!(f, "{}: method={method}, {rest}", self.name()),
        }
    }
}

impl ExecutionPlan for BucketwiseExec {
    fn name(&self) -> &str {
        Self::static_name()
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        stream::execute(&self.job, &self.stock, &self.metrics, partition, context)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        let mut metrics = self.metrics.clone_inner();
        self.stock.add_metrics(&mut metrics);
        Some(metrics.with_output_rows_skew())
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.stock.node.children()
    }

    fn replace_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
        options: ReplaceChildrenOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        // The new input may be ordered otherwise, so the method is chosen again.
        let stock = self.stock.node.clone().replace_children(children, options)?;
        Ok(Self::replace(&stock)?.unwrap_or(stock))
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.replace_children(
            children,
            ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute),
        )
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.stock.node.properties()
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        self.stock.node.input_distribution_requirements()
    }

    fn required_input_ordering(&self) -> Vec<Option<OrderingRequirements>> {
        self.stock.node.required_input_ordering()
    }

    fn maintains_input_order(&self) -> Vec<bool> {
        self.stock.node.maintains_input_order()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.stock.node.apply_expressions(visit)
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        self.stock.node.child_stats_requests(partition)
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        args: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        self.stock.node.statistics_from_inputs(inputs, args)
    }

    fn cardinality_effect(&self) -> CardinalityEffect {
        self.stock.node.cardinality_effect()
    }
}
