//! Hands what is left of a partition to DataFusion's own operator.
//!
//! That one can spill, and can turn single rows into states, so ours need do neither. A stage
//! that gives states may change hands at any row, since the next stage merges the groups of both.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use datafusion::{
    arrow::datatypes::SchemaRef,
    error::Result,
    execution::{SendableRecordBatchStream, TaskContext},
    physical_plan::{
        ChildrenPropertiesMode, ExecutionPlan, ReplaceChildrenOptions,
        metrics::MetricsSet,
        stream::RecordBatchStreamAdapter,
        streaming::{PartitionStream, StreamingTableExec},
    },
};
use futures::{FutureExt, StreamExt, channel::oneshot, stream};

/// DataFusion's node, and the copies of it that have been started.
#[derive(Debug)]
pub(crate) struct Stock {
    pub(crate) node: Arc<dyn ExecutionPlan>,
    copies: Mutex<Vec<Arc<dyn ExecutionPlan>>>,
}

/// DataFusion's operator for one partition, waiting for its input.
pub(crate) struct Successor {
    input: oneshot::Sender<SendableRecordBatchStream>,
    output: SendableRecordBatchStream,
}

impl Stock {
    pub(crate) fn new(node: Arc<dyn ExecutionPlan>) -> Self {
        Self { node, copies: Mutex::default() }
    }

    /// Starts DataFusion's operator, which takes its first memory at once.
    pub(crate) fn successor(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<Successor> {
        let (schema, (input, receiver)) = (self.node.children()[0].schema(), oneshot::channel());
        let rest = Arc::new(Rest { schema: schema.clone(), stream: Mutex::new(Some(receiver)) });
        // Only `partition` is run. It keeps its number for the metrics and the memory pool.
        let partitions = vec![rest as Arc<dyn PartitionStream>; partition + 1];
        let table = StreamingTableExec::try_new(schema, partitions, None, [], false, None)?;
        let keep = ReplaceChildrenOptions::new(ChildrenPropertiesMode::Keep);
        let copy = self.node.clone().replace_children(vec![Arc::new(table)], keep)?;
        lock(&self.copies).push(copy.clone());
        Ok(Successor { input, output: copy.execute(partition, context)? })
    }

    pub(crate) fn add_metrics(&self, metrics: &mut MetricsSet) {
        for own in lock(&self.copies).iter().chain([&self.node]).filter_map(|node| node.metrics()) {
            // The skew is worked out again, over the rows of both operators.
            let kept = own.iter().filter(|metric| metric.value().name() != "output_rows_skew");
            kept.for_each(|metric| metrics.push(metric.clone()));
        }
    }
}

impl Successor {
    /// Its output for the `rest` of the partition.
    pub(crate) fn take_over(self, rest: SendableRecordBatchStream) -> SendableRecordBatchStream {
        // The receiver is gone only if the operator wants no input.
        _ = self.input.send(rest);
        self.output
    }
}

/// A context in which a partial stage stops grouping after one batch.
pub(crate) fn skipping(context: &TaskContext) -> Arc<TaskContext> {
    let mut config = context.session_config().clone();
    let execution = &mut config.options_mut().execution;
    execution.skip_partial_aggregation_probe_rows_threshold = 0;
    execution.skip_partial_aggregation_probe_ratio_threshold = 0.0;
    Arc::new(TaskContext::default().with_session_config(config).with_runtime(context.runtime_env()))
}

/// The stream that a successor will be given, as a table that can be read once.
struct Rest {
    schema: SchemaRef,
    stream: Mutex<Option<oneshot::Receiver<SendableRecordBatchStream>>>,
}

impl PartitionStream for Rest {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let given = stream::iter(lock(&self.stream).take()).filter_map(|rest| rest.map(Result::ok));
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), given.flatten()))
    }
}

impl fmt::Debug for Rest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Rest").finish_non_exhaustive()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
