//! Chooses how an aggregate is run, or declines it.

mod hashed;
mod runs;
mod sorted;

use std::{cmp::Ordering, sync::Arc};

use datafusion::{
    arrow::{
        array::{ArrayRef, RecordBatch, make_comparator},
        compute::SortOptions,
        datatypes::SchemaRef,
    },
    error::Result,
    physical_plan::{
        ExecutionPlan,
        aggregates::{AggregateExec, AggregateMode, AggregateOutputMode, GroupClusteringMode},
    },
};

use self::{hashed::Hashed, sorted::Sorted};
use crate::{aggregates::Aggregates, key::Key};

/// Finished groups. Each batch is made when it is asked for.
pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// The groups of one partition.
pub(crate) trait Operator: Send {
    /// Adds a batch that has rows, and gives the groups that no later row can join.
    fn push(&mut self, batch: &RecordBatch) -> Result<Batches>;

    /// Gives all groups that are left.
    fn finish(self: Box<Self>) -> Result<Batches>;

    fn groups(&self) -> usize;

    fn memory_usage(&self) -> usize;
}

/// What all partitions of a node do.
#[derive(Debug)]
pub(crate) struct Job {
    mode: AggregateMode,
    keys: Vec<Key>,
    /// Which keys' equal rows are known to be consecutive.
    clustering: GroupClusteringMode,
    aggregates: Aggregates,
    schema: SchemaRef,
}

impl Job {
    /// The job of `node`, unless DataFusion does it better or has rules of its own for it.
    pub(crate) fn of(node: &AggregateExec) -> Result<Option<Self>> {
        let (group_by, input) = (node.group_expr(), node.input().schema());
        if group_by.is_empty()
            || group_by.has_grouping_set()
            || node.limit_options().is_some()
            || !node.dynamic_expressions_produced().is_empty()
        {
            return Ok(None);
        }
        let keys = group_by.expr().iter().map(|(expr, _)| Key::new(expr, &input));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let clustering = node.group_clustering_mode().clone();
        let are_clusters_plain = match &clustering {
            GroupClusteringMode::None => true,
            GroupClusteringMode::Partial(places) => places.iter().all(|&at| keys[at].is_plain()),
            GroupClusteringMode::Full => keys.iter().all(Key::is_plain),
        };
        if !are_clusters_plain || !keys.iter().all(Key::is_hashable) {
            return Ok(None);
        }
        let (mode, aggregates) = (*node.mode(), Aggregates::of(node)?);
        Ok(Some(Self { mode, keys, clustering, aggregates, schema: node.schema() }))
    }

    pub(crate) fn start(self: &Arc<Self>, batch_rows: usize) -> Result<Box<dyn Operator>> {
        Ok(match self.clustering {
            GroupClusteringMode::Full => Box::new(Sorted::new(self.clone(), batch_rows)?),
            _ => Box::new(Hashed::new(self.clone(), batch_rows)?),
        })
    }

    /// As `EXPLAIN` shows it.
    pub(crate) fn method(&self) -> &'static str {
        match (&self.clustering, &self.keys[..]) {
            (GroupClusteringMode::Full, [Key { buckets: Some(_), .. }]) => "buckets",
            (GroupClusteringMode::Full, _) => "runs",
            _ => "hash",
        }
    }

    /// Whether a later stage merges its output, which may then repeat a group.
    pub(crate) fn gives_states(&self) -> bool {
        self.mode.output_mode() == AggregateOutputMode::Partial
    }

    /// Whether its memory is that of one batch, however many rows a group has.
    pub(crate) fn holds_one_batch(&self) -> bool {
        self.clustering == GroupClusteringMode::Full && !self.aggregates.has_foreign()
    }

    /// Whether DataFusion's operator would stop grouping if the keys were nearly all distinct.
    pub(crate) fn may_skip(&self) -> bool {
        self.mode == AggregateMode::Partial && self.clustering == GroupClusteringMode::None
    }

    fn batch(&self, mut keys: Vec<ArrayRef>, aggregates: Vec<ArrayRef>) -> Result<RecordBatch> {
        keys.extend(aggregates);
        Ok(RecordBatch::try_new(self.schema.clone(), keys)?)
    }
}

/// What says whether a row of the `left` columns equals one of the `right`. Null equals null.
fn row_equality(
    left: &[ArrayRef],
    right: &[ArrayRef],
) -> Result<impl Fn(usize, usize) -> bool + use<>> {
    let pairs = left.iter().zip(right);
    let comparators =
        pairs.map(|(left, right)| make_comparator(left, right, SortOptions::default()));
    let comparators = comparators.collect::<Result<Vec<_>, _>>()?;
    Ok(move |left, right| comparators.iter().all(|compare| compare(left, right) == Ordering::Equal))
}

fn slices(columns: &[ArrayRef], rows: std::ops::Range<usize>) -> Vec<ArrayRef> {
    columns.iter().map(|column| column.slice(rows.start, rows.len())).collect()
}

fn memory_of(columns: &[ArrayRef]) -> usize {
    columns.iter().map(|column| column.get_array_memory_size()).sum()
}
