//! The same SQL on a stock session and on ours.
#![allow(dead_code, unreachable_pub, reason = "each test target uses a part")]

use std::sync::Arc;

use bucketwise_datafusion::{BucketwiseExec, WithBucketwise, time_bucket};
use datafusion::{
    arrow::{
        array::{Array, ArrayRef, AsArray, RecordBatch},
        compute::cast,
        datatypes::{DataType, Float64Type, SchemaRef},
        util::display::{ArrayFormatter, FormatOptions},
    },
    datasource::MemTable,
    error::Result,
    execution::{SessionStateBuilder, memory_pool::MemoryPool, runtime_env::RuntimeEnvBuilder},
    logical_expr::SortExpr,
    physical_plan::{ExecutionPlan, ExecutionPlanProperties, collect, displayable},
    prelude::{SessionConfig, SessionContext},
};

pub struct Sessions {
    /// It has `time_bucket`, but DataFusion's own operators.
    pub stock: SessionContext,
    pub ours: SessionContext,
}

/// A query that has run.
pub struct Answer {
    pub plan: Arc<dyn ExecutionPlan>,
    pub schema: SchemaRef,
    /// Sorted, since the order of ties is free.
    pub rows: Vec<Vec<String>>,
    /// What the plan promises an order of, as the rows came.
    order: Vec<Vec<String>>,
}

impl Sessions {
    pub fn new(config: SessionConfig) -> Self {
        Self::with_pools(config, || None)
    }

    pub fn with_pools(
        config: SessionConfig,
        pool: impl Fn() -> Option<Arc<dyn MemoryPool>>,
    ) -> Self {
        let builder = || {
            let runtime = pool()
                .into_iter()
                .fold(RuntimeEnvBuilder::new(), RuntimeEnvBuilder::with_memory_pool);
            SessionStateBuilder::new()
                .with_config(config.clone())
                .with_runtime_env(runtime.build_arc().unwrap())
                .with_default_features()
        };
        let stock = SessionContext::from(builder().build());
        stock.register_udf(time_bucket().as_ref().clone());
        Self { stock, ours: builder().with_bucketwise().build().into() }
    }

    /// Gives both a table, each of whose `partitions` is in each of the `orders`.
    pub fn register(
        &self,
        name: &str,
        partitions: Vec<Vec<RecordBatch>>,
        orders: Vec<Vec<SortExpr>>,
    ) {
        for session in [&self.stock, &self.ours] {
            let table = MemTable::try_new(partitions[0][0].schema(), partitions.clone()).unwrap();
            session.register_table(name, Arc::new(table.with_sort_order(orders.clone()))).unwrap();
        }
    }

    /// Our answer, which must be the stock one.
    pub async fn agreed(&self, sql: &str) -> Answer {
        let (stock, ours) =
            (run(&self.stock, sql).await.unwrap(), run(&self.ours, sql).await.unwrap());
        assert_eq!(ours.difference(&stock), None, "{sql}\n{}", ours.explain());
        ours
    }
}

pub async fn run(session: &SessionContext, sql: &str) -> Result<Answer> {
    let frame = session.sql(sql).await?;
    let (context, plan) = (Arc::new(frame.task_ctx()), frame.create_physical_plan().await?);
    let promised =
        plan.output_ordering().filter(|_| plan.output_partitioning().partition_count() == 1);
    let (mut rows, mut order) = (Vec::new(), Vec::new());
    for batch in collect(plan.clone(), context).await? {
        rows.extend(rows_of(batch.columns(), batch.num_rows())?);
        let keys = promised
            .into_iter()
            .flatten()
            .map(|key| Ok(key.evaluate_to_sort_column(&batch)?.values));
        order.extend(rows_of(&keys.collect::<Result<Vec<_>>>()?, batch.num_rows())?);
    }
    rows.sort();
    Ok(Answer { schema: plan.schema(), plan, rows, order })
}

fn rows_of(columns: &[ArrayRef], rows: usize) -> Result<Vec<Vec<String>>> {
    let columns = columns.iter().map(|column| cells(column)).collect::<Result<Vec<_>>>()?;
    Ok((0..rows).map(|row| columns.iter().map(|cells| cells[row].clone()).collect()).collect())
}

/// Floats keep the signs of zeros and NaNs, and ten digits, since the order of additions is free.
fn cells(column: &dyn Array) -> Result<Vec<String>> {
    if column.data_type().is_floating() {
        let text = |value: f64| match value.is_nan() {
            true => format!("NaN {:x}", value.to_bits()),
            false => format!("{value:.9e}"),
        };
        let floats = cast(column, &DataType::Float64)?;
        let cells = floats.as_primitive::<Float64Type>().iter();
        return Ok(cells.map(|cell| cell.map_or("NULL".to_owned(), text)).collect());
    }
    let formatter = ArrayFormatter::try_new(column, &FormatOptions::new().with_null("NULL"))?;
    Ok((0..column.len()).map(|row| formatter.value(row).to_string()).collect())
}

impl Answer {
    pub fn difference(&self, stock: &Self) -> Option<String> {
        if self.schema != stock.schema {
            return Some(format!("{} in place of {}", self.schema, stock.schema));
        }
        let rows = 0..self.rows.len().max(stock.rows.len());
        let mut pairs = rows.map(|row| (self.rows.get(row), stock.rows.get(row)));
        match pairs.find(|(ours, theirs)| ours != theirs) {
            Some((ours, theirs)) => Some(format!("{ours:?} in place of {theirs:?}")),
            None => (self.order != stock.order).then(|| "another order".to_owned()),
        }
    }

    pub fn explain(&self) -> String {
        displayable(&*self.plan).indent(false).to_string()
    }

    /// Our nodes, from the last stage to the first.
    pub fn nodes(&self) -> Vec<Arc<dyn ExecutionPlan>> {
        let (mut nodes, mut next) = (vec![self.plan.clone()], 0);
        while let Some(node) = nodes.get(next).cloned() {
            nodes.extend(node.children().into_iter().cloned());
            next += 1;
        }
        nodes.retain(|node| node.is::<BucketwiseExec>());
        nodes
    }

    /// For each of our nodes, the partitions that DataFusion's operator finished.
    pub fn handed_over(&self) -> Vec<usize> {
        let count = |node: &Arc<dyn ExecutionPlan>| node.metrics()?.sum_by_name("handed_over");
        self.nodes().iter().map(|node| count(node).map_or(0, |count| count.as_usize())).collect()
    }

    /// Whether one of our operators ran a partition to its end.
    pub fn is_ours(&self) -> bool {
        let mut nodes = self.nodes().into_iter().zip(self.handed_over());
        nodes.any(|(node, handed_over)| handed_over < node.output_partitioning().partition_count())
    }
}

/// One thread, so that partitions meet in the same order every time.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work)
}
