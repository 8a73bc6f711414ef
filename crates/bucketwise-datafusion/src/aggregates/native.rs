//! The built-in `count`, `sum`, `avg`, `min` and `max`, on our kernels.
//!
//! Each column of their states is one of our functions of one column, whether that holds rows or
//! the states of an earlier stage:
//!
//! | | State | Of rows | Of states |
//! |---|---|---|---|
//! | `count` | count | count | sum |
//! | `sum`, `min`, `max` | the result | itself | itself |
//! | `avg` | count, sum | count, sum | sum, sum |

use std::sync::Arc;

use agg_core::{Function, Options, Overflow, Plan, WordType};
use datafusion::{
    arrow::{
        array::{Array, ArrayRef, AsArray, Float64Array, RecordBatch, UInt64Array},
        buffer::ScalarBuffer,
        datatypes::{DataType, Float64Type, Schema},
    },
    error::Result,
    functions_aggregate::{
        average::Avg,
        count::Count,
        min_max::{Max, Min},
        sum::Sum,
    },
    physical_expr::{PhysicalExpr, expressions::Literal},
    physical_expr_common::physical_expr::is_volatile,
    physical_plan::aggregates::AggregateOutputMode,
};

use super::call::Call;
use crate::{
    error::external,
    key::{evaluate, is_flat},
};

/// The columns that the kernels read, each once for all its functions.
#[derive(Debug, Default)]
pub(super) struct Measures(Vec<Measure>);

#[derive(Debug)]
struct Measure {
    /// Absent if only the rows are counted.
    column: Option<Arc<dyn PhysicalExpr>>,
    functions: Vec<Function>,
    plan: Plan,
}

/// Where the kernels' outputs have an aggregate.
#[derive(Debug)]
pub(super) enum Native {
    Whole(Place),
    Mean { count: Place, sum: Place },
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    measure: usize,
    function: usize,
}

impl Measures {
    /// Takes `call` on, if the kernels give exactly what DataFusion does.
    pub(super) fn add(&mut self, call: &Call, schema: &Schema) -> Result<Option<Native>> {
        use DataType::{Duration, Float16, Float64, Int64, UInt64};
        let (function, inputs) = (&call.function, &call.inputs);
        if function.is_distinct()
            || call.filter.is_some()
            || inputs.iter().any(is_volatile)
            || function.expressions().len() != 1
            || !function.order_bys().is_empty()
        {
            return Ok(None);
        }
        let values = &inputs[inputs.len() - 1];
        let value_type = values.data_type(schema)?;
        let keeps_type = *function.field().data_type() == value_type;
        let is_word = keeps_type && WordType::of(&value_type).is_some() && value_type != Float16;
        let is_summable =
            keeps_type && matches!(value_type, Int64 | UInt64 | Float64 | Duration(_));
        let count = if call.merges() { Function::Sum } else { Function::Count };
        let mut place = |column, function| self.place(column, function, schema);
        Ok(Some(if call.is::<Count>() && is_never_null(values) {
            Native::Whole(place(None, Function::Size)?)
        } else if call.is::<Count>() && is_flat(&value_type) {
            Native::Whole(place(Some(values), count)?)
        } else if call.is::<Sum>() && is_summable {
            Native::Whole(place(Some(values), Function::Sum)?)
        } else if call.is::<Min>() && is_word {
            Native::Whole(place(Some(values), Function::Min)?)
        } else if call.is::<Max>() && is_word {
            Native::Whole(place(Some(values), Function::Max)?)
        } else if call.is::<Avg>() && keeps_type && value_type == Float64 {
            let sum = place(Some(values), Function::Sum)?;
            Native::Mean { count: place(Some(&inputs[0]), count)?, sum }
        } else {
            return Ok(None);
        }))
    }

    pub(super) fn plans(&self) -> impl ExactSizeIterator<Item = Plan> {
        self.0.iter().map(|measure| measure.plan.clone())
    }

    pub(super) fn columns(&self, batch: &RecordBatch) -> Result<Vec<Option<ArrayRef>>> {
        let columns = self.0.iter().map(|measure| measure.column.as_ref());
        columns.map(|column| column.map(|column| evaluate(column, batch)).transpose()).collect()
    }

    /// The state or the result of `native`, from the `outputs` of all plans.
    pub(super) fn assemble(
        &self,
        native: &Native,
        outputs: &[ArrayRef],
        mode: AggregateOutputMode,
    ) -> Vec<ArrayRef> {
        let output = |Place { measure, function }| {
            let earlier = self.0[..measure].iter().map(|measure| measure.functions.len());
            &outputs[earlier.sum::<usize>() + function]
        };
        match *native {
            Native::Whole(place) => vec![output(place).clone()],
            Native::Mean { count, sum } => mean(output(count), output(sum), mode),
        }
    }

    fn place(
        &mut self,
        column: Option<&Arc<dyn PhysicalExpr>>,
        function: Function,
        schema: &Schema,
    ) -> Result<Place> {
        let value_type = column.map_or(Ok(DataType::Null), |column| column.data_type(schema))?;
        let is_shared = |own: &Measure| own.column.as_ref() == column;
        let measure = self.0.iter().position(is_shared).unwrap_or(self.0.len());
        let mut functions = self.0.get(measure).map_or(Vec::new(), |own| own.functions.clone());
        functions.push(function);
        let place = Place { measure, function: functions.len() - 1 };

        let options = Options { overflow: Overflow::Wrap, ..Options::default() };
        let plan = Plan::new(&value_type, &functions, options).map_err(external)?.with_raw_floats();
        let replaced = measure..self.0.len().min(measure + 1);
        self.0.splice(replaced, [Measure { column: column.cloned(), functions, plan }]);
        Ok(place)
    }
}

/// `counts` are signed if they count rows, and unsigned if they add up states.
fn mean(counts: &ArrayRef, sums: &ArrayRef, mode: AggregateOutputMode) -> Vec<ArrayRef> {
    let data = counts.to_data();
    let counts = ScalarBuffer::<u64>::new(data.buffers()[0].clone(), data.offset(), data.len());
    // DataFusion takes a count that is not null, even 0, for a sign that the group has values.
    let nulls = sums.nulls().cloned();
    match mode {
        AggregateOutputMode::Partial => {
            vec![Arc::new(UInt64Array::new(counts, nulls)), sums.clone()]
        }
        AggregateOutputMode::Final => {
            let pairs = sums.as_primitive::<Float64Type>().values().iter().zip(&counts);
            let means = pairs.map(|(sum, &count)| sum / count as f64);
            vec![Arc::new(Float64Array::new(means.collect(), nulls))]
        }
    }
}

fn is_never_null(values: &Arc<dyn PhysicalExpr>) -> bool {
    values.downcast_ref::<Literal>().is_some_and(|literal| !literal.value().is_null())
}
