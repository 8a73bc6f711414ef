//! A node's aggregate functions: the *native* ones on our kernels, and the *foreign* ones on
//! DataFusion's accumulators. Both give DataFusion's columns, for states as for results.

mod call;
mod foreign;
mod native;

use std::sync::Arc;

use agg_core::Plan;
use datafusion::{
    arrow::array::{ArrayRef, RecordBatch},
    error::Result,
    physical_plan::aggregates::{AggregateExec, AggregateMode, aggregate_expressions},
};

pub(crate) use self::foreign::Accumulator;
use self::{
    call::Call,
    native::{Measures, Native},
};

#[derive(Debug)]
pub(crate) struct Aggregates {
    mode: AggregateMode,
    /// In the order of the output. The gaps are the foreign ones.
    natives: Vec<Option<Native>>,
    measures: Measures,
    foreign: Vec<Arc<Call>>,
}

impl Aggregates {
    pub(crate) fn of(node: &AggregateExec) -> Result<Self> {
        let (mode, schema) = (*node.mode(), node.input().schema());
        let inputs =
            aggregate_expressions(node.aggr_expr(), &mode, node.group_expr().expr().len())?;
        let (mut natives, mut measures, mut foreign) =
            (Vec::new(), Measures::default(), Vec::new());
        for ((function, filter), inputs) in
            node.aggr_expr().iter().zip(node.filter_expr()).zip(inputs)
        {
            let call = Call::new(function.clone(), inputs, filter.as_ref(), mode);
            let native = measures.add(&call, &schema)?;
            foreign.extend(native.is_none().then(|| Arc::new(call)));
            natives.push(native);
        }
        Ok(Self { mode, natives, measures, foreign })
    }

    pub(crate) fn has_foreign(&self) -> bool {
        !self.foreign.is_empty()
    }

    /// One for each of the [`columns`](Self::columns).
    pub(crate) fn plans(&self) -> impl ExactSizeIterator<Item = Plan> {
        self.measures.plans()
    }

    /// What the native functions read of `batch`.
    pub(crate) fn columns(&self, batch: &RecordBatch) -> Result<Vec<Option<ArrayRef>>> {
        self.measures.columns(batch)
    }

    /// A new one for each foreign function.
    pub(crate) fn accumulators(&self) -> Result<Vec<Accumulator>> {
        self.foreign.iter().map(Accumulator::new).collect()
    }

    /// The output columns, from all outputs of the plans and those of each accumulator.
    pub(crate) fn assemble(
        &self,
        outputs: &[ArrayRef],
        foreign: impl IntoIterator<Item = Vec<ArrayRef>>,
    ) -> Vec<ArrayRef> {
        let mut foreign = foreign.into_iter();
        let columns = self.natives.iter().filter_map(|native| match native {
            Some(native) => Some(self.measures.assemble(native, outputs, self.mode.output_mode())),
            None => foreign.next(),
        });
        columns.flatten().collect()
    }
}
