//! Any aggregate function, on DataFusion's own accumulator for it.

use std::sync::Arc;

use datafusion::{
    arrow::{
        array::{Array, ArrayRef, RecordBatch, new_empty_array},
        compute::filter_record_batch,
    },
    common::cast::as_boolean_array,
    error::Result,
    functions_aggregate::first_last::{FirstValue, LastValue},
    logical_expr::{EmitTo, GroupsAccumulator},
    physical_expr::{GroupsAccumulatorAdapter, PhysicalExpr, expressions::Column},
    physical_plan::aggregates::AggregateOutputMode,
};

use super::call::Call;
use crate::key::evaluate;

/// The states of one aggregate in one partition.
pub(crate) struct Accumulator {
    call: Arc<Call>,
    states: Box<dyn GroupsAccumulator>,
}

impl Accumulator {
    pub(super) fn new(call: &Arc<Call>) -> Result<Self> {
        let function = call.function.clone();
        let states = match function.groups_accumulator_supported() {
            true => function.create_groups_accumulator()?,
            false => Box::new(GroupsAccumulatorAdapter::new(move || function.create_accumulator())),
        };
        Ok(Self { call: call.clone(), states })
    }

    /// Whether it picks one of the rows that have a group's least or greatest `times`.
    pub(crate) fn picks_an_end_by(&self, times: &Arc<dyn PhysicalExpr>) -> bool {
        let call @ Call { function, inputs, filter, .. } = &*self.call;
        (call.is::<FirstValue>() || call.is::<LastValue>())
            && !(call.merges() || filter.is_some() || function.ignore_nulls())
            // An expression might fail on a row that is passed over.
            && inputs.iter().all(|input| input.is::<Column>() || input.eq(times))
            && function.order_bys().first().is_none_or(|order| order.expr.eq(times))
    }

    /// Adds each row of `batch` to the group with its id, of which there are now `groups`.
    pub(crate) fn update(
        &mut self,
        batch: &RecordBatch,
        ids: &[usize],
        groups: usize,
    ) -> Result<()> {
        let Some(filter) = &self.call.filter else { return self.add(batch, ids, groups) };
        // Arguments may fail on the rows that the filter leaves out, so those go first.
        let kept = evaluate(filter, batch)?;
        let kept = as_boolean_array(&kept)?;
        let bits =
            kept.nulls().map_or(kept.values().clone(), |known| kept.values() & known.inner());
        let mut kept_ids = Vec::with_capacity(bits.count_set_bits());
        kept_ids.extend(bits.set_indices().map(|row| ids[row]));
        self.add(&filter_record_batch(batch, kept)?, &kept_ids, groups)
    }

    pub(crate) fn emit(&mut self, which: EmitTo) -> Result<Vec<ArrayRef>> {
        match self.call.mode.output_mode() {
            AggregateOutputMode::Partial => self.states.state(which),
            AggregateOutputMode::Final => Ok(vec![self.states.evaluate(which)?]),
        }
    }

    pub(crate) fn memory_usage(&self) -> usize {
        self.states.size()
    }

    fn add(&mut self, batch: &RecordBatch, ids: &[usize], groups: usize) -> Result<()> {
        let inputs = self.call.inputs.iter().map(|input| match ids {
            [] => Ok(new_empty_array(&input.data_type(batch.schema_ref())?)),
            _ => evaluate(input, batch),
        });
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        match self.call.merges() {
            true => self.states.merge_batch(&inputs, ids, groups),
            false => self.states.update_batch(&inputs, ids, None, groups),
        }
    }
}
