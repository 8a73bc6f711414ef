//! One expression of a GROUP BY.

use std::sync::Arc;

use agg_core::WordType;
use bucket_index::{Grid, Labeler};
use datafusion::{
    arrow::{
        array::{Array, ArrayRef, Int64Array, RecordBatch},
        compute::{CastOptions, cast_with_options},
        datatypes::{DataType, Schema},
    },
    error::Result,
    physical_expr::{PhysicalExpr, ScalarFunctionExpr},
};

use crate::{date_bin, time_bucket};

#[derive(Debug, Clone)]
pub(crate) struct Key {
    expr: Arc<dyn PhysicalExpr>,
    pub(crate) data_type: DataType,
    pub(crate) buckets: Option<Buckets>,
}

/// A key that is the label of each time's bucket.
///
/// Where the grid refuses some times, the expression itself is evaluated, so that an error is the
/// one that DataFusion would give.
#[derive(Debug, Clone)]
pub(crate) struct Buckets {
    pub(crate) times: Arc<dyn PhysicalExpr>,
    pub(crate) grid: Grid,
    labeler: Labeler,
}

impl Key {
    pub(crate) fn new(expr: &Arc<dyn PhysicalExpr>, schema: &Schema) -> Result<Self> {
        let call = expr.downcast_ref::<ScalarFunctionExpr>();
        let buckets = call.and_then(|call| Buckets::of(call, schema));
        Ok(Self { expr: expr.clone(), data_type: expr.data_type(schema)?, buckets })
    }

    /// Whether rows are equal exactly if their values' bytes are.
    pub(crate) fn is_plain(&self) -> bool {
        is_flat(&self.data_type) && !self.data_type.is_floating()
    }

    /// Whether `hash-grouper` groups it as DataFusion does, and faster.
    pub(crate) fn is_hashable(&self) -> bool {
        match &self.data_type {
            // DataFusion has its own rules for when narrow indices run out.
            DataType::Dictionary(index, values) => {
                index.primitive_width() >= Some(4) && (values.is_string() || values.is_integer())
            }
            other => is_flat(other),
        }
    }

    pub(crate) fn evaluate(&mut self, batch: &RecordBatch) -> Result<ArrayRef> {
        if let Some(Buckets { times, labeler, .. }) = &mut self.buckets {
            let times = evaluate(times, batch)?;
            if let Ok(labels) = labeler.label(&times)
                && labels.null_count() == times.null_count()
            {
                return Ok(labels_as(labels, &self.data_type));
            }
        }
        evaluate(&self.expr, batch)
    }

    /// The `values` that a grouper gives back, in the key's own encoding.
    pub(crate) fn output(&self, values: ArrayRef) -> Result<ArrayRef> {
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        Ok(match self.data_type {
            DataType::Dictionary(..) => cast_with_options(&values, &self.data_type, &strict)?,
            _ => values,
        })
    }
}

impl Buckets {
    fn of(call: &ScalarFunctionExpr, schema: &Schema) -> Option<Self> {
        let times = call.args().get(1)?.clone();
        let time_type = times.data_type(schema).ok()?;
        let spec = date_bin::spec(call, &time_type).or_else(|| time_bucket::spec(call))?;
        let grid = Grid::new(&spec, &time_type).ok()?;
        Some(Self { times, labeler: Labeler::new(grid.clone()).ok()?, grid })
    }
}

pub(crate) fn evaluate(expr: &Arc<dyn PhysicalExpr>, batch: &RecordBatch) -> Result<ArrayRef> {
    expr.evaluate(batch)?.into_array_of_size(batch.num_rows())
}

pub(crate) fn labels_as(labels: Int64Array, data_type: &DataType) -> ArrayRef {
    let (_, ticks, nulls) = labels.into_parts();
    WordType::write(ticks.into(), nulls, data_type)
}

pub(crate) fn is_flat(data_type: &DataType) -> bool {
    data_type.is_primitive()
        || data_type.is_string()
        || data_type.is_binary()
        || *data_type == DataType::Boolean
}
