//! Runs one partition: feeds the operator, keeps the accounts, and decides when to hand over.

use std::sync::Arc;

use datafusion::{
    arrow::array::RecordBatch,
    error::{DataFusionError, Result},
    execution::{
        SendableRecordBatchStream, TaskContext, TryEmitter, async_try_stream,
        memory_pool::{MemoryConsumer, MemoryReservation},
    },
    physical_plan::{
        ExecutionPlanProperties,
        metrics::{
            BaselineMetrics, ExecutionPlanMetricsSet, MetricBuilder, MetricType, RatioMetrics,
            RecordOutput,
        },
        stream::RecordBatchStreamAdapter,
    },
};
use futures::TryStreamExt;

use crate::{
    handover::{Stock, Successor, skipping},
    operator::{Batches, Job},
    share::Share,
};

type Emitter = TryEmitter<RecordBatch, DataFusionError>;

pub(crate) fn execute(
    job: &Arc<Job>,
    stock: &Arc<Stock>,
    metrics: &ExecutionPlanMetricsSet,
    partition: usize,
    context: Arc<TaskContext>,
) -> Result<SendableRecordBatchStream> {
    let counter = MetricBuilder::new(metrics).with_type(MetricType::Summary);
    let handed_over = counter.counter("handed_over", partition);
    let share = Share::of(&context, stock.node.output_partitioning().partition_count());
    if !share.admits(job, &context) {
        handed_over.add(1);
        return stock.node.execute(partition, context);
    }
    let input = stock.node.children()[0].execute(partition, context.clone())?;
    // Under a limit it starts now, since the pool may be full by the time that it is needed.
    let is_limited = job.gives_states() && !matches!(share, Share::Unlimited);
    let successor = is_limited.then(|| stock.successor(partition, context.clone())).transpose()?;

    let run = Run::new(job.clone(), share, metrics, partition, context.clone());
    let (schema, stock) = (stock.node.schema(), stock.clone());
    let output = async_try_stream(move |mut emitter| async move {
        let rest = run.aggregate(Feed { input, successor, stock }, &mut emitter).await?;
        let Some(Feed { input, successor, stock }) = rest else { return Ok(()) };
        handed_over.add(1);
        // Without a limit, the reason is that grouping does not pay.
        let successor =
            successor.map_or_else(|| stock.successor(partition, skipping(&context)), Ok);
        let mut rest = successor?.take_over(input);
        while let Some(batch) = rest.try_next().await? {
            emitter.emit(batch).await;
        }
        Ok(())
    });
    Ok(Box::pin(RecordBatchStreamAdapter::new(schema, output)))
}

/// The rows still to come, and the operator that stands by for them.
struct Feed {
    input: SendableRecordBatchStream,
    successor: Option<Successor>,
    /// It keeps the plan below alive, and with that such things as a join's table.
    stock: Arc<Stock>,
}

struct Run {
    job: Arc<Job>,
    context: Arc<TaskContext>,
    share: Share,
    reservation: MemoryReservation,
    baseline: BaselineMetrics,
    /// Output rows over input rows, if the output is states.
    reduction: Option<RatioMetrics>,
}

impl Run {
    fn new(
        job: Arc<Job>,
        share: Share,
        metrics: &ExecutionPlanMetricsSet,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Self {
        let consumer = MemoryConsumer::new(format!("BucketwiseExec[{partition}]"));
        let ratio = MetricBuilder::new(metrics).with_type(MetricType::Summary);
        Self {
            reservation: consumer.register(context.memory_pool()),
            baseline: BaselineMetrics::new(metrics, partition),
            reduction: job
                .gives_states()
                .then(|| ratio.ratio_metrics("reduction_factor", partition)),
            job,
            context,
            share,
        }
    }

    /// Aggregates `feed` to its end, or until there is a reason to hand over the rest, which it gives.
    async fn aggregate(self, mut feed: Feed, emitter: &mut Emitter) -> Result<Option<Feed>> {
        let mut operator = self.job.start(self.context.session_config().batch_size())?;
        let mut rows = 0;
        let rest = loop {
            let Some(batch) = feed.input.try_next().await? else {
                // The operators below may hold much memory, which those above are about to need.
                drop(feed);
                break None;
            };
            if batch.num_rows() == 0 {
                continue;
            }
            rows += batch.num_rows();
            self.reduction.iter().for_each(|ratio| ratio.add_total(batch.num_rows()));
            let finished = self.timed(|| operator.push(&batch))?;
            drop(batch);
            self.emit(finished, emitter).await?;
            if !self.reserve(operator.memory_usage()) || self.is_futile(rows, operator.groups()) {
                break Some(feed);
            }
        };
        self.emit(self.timed(|| operator.finish())?, emitter).await?;
        Ok(rest)
    }

    /// Whether the operator may go on holding `bytes`.
    fn reserve(&self, bytes: usize) -> bool {
        if !self.job.gives_states() {
            // It was admitted, so the pool has no limit or this is one batch's worth.
            self.reservation.resize(bytes);
            return true;
        }
        let others = self.context.memory_pool().reserved().saturating_sub(self.reservation.size());
        self.share.covers(bytes, others + bytes) && self.reservation.try_resize(bytes).is_ok()
    }

    /// DataFusion's own test of whether so many rows are new groups that the next stage may as well have them.
    fn is_futile(&self, rows: usize, groups: usize) -> bool {
        let options = &self.context.session_config().options().execution;
        self.job.may_skip()
            && rows >= options.skip_partial_aggregation_probe_rows_threshold
            && groups as f64 / rows as f64 > options.skip_partial_aggregation_probe_ratio_threshold
    }

    async fn emit(&self, mut batches: Batches, emitter: &mut Emitter) -> Result<()> {
        while let Some(batch) = self.timed(|| batches.next()).transpose()? {
            self.reduction.iter().for_each(|ratio| ratio.add_part(batch.num_rows()));
            emitter.emit(batch.record_output(&self.baseline)).await;
        }
        Ok(())
    }

    fn timed<T>(&self, work: impl FnOnce() -> T) -> T {
        let _timer = self.baseline.elapsed_compute().timer();
        work()
    }
}
