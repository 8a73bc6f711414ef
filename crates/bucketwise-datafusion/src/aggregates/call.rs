use std::sync::Arc;

use datafusion::{
    logical_expr::AggregateUDFImpl,
    physical_expr::{PhysicalExpr, aggregate::AggregateFunctionExpr},
    physical_plan::aggregates::{AggregateInputMode, AggregateMode},
};

/// One aggregate of a node.
#[derive(Debug)]
pub(super) struct Call {
    pub(super) function: Arc<AggregateFunctionExpr>,
    /// Its arguments and what it orders by, or else the columns of its state.
    pub(super) inputs: Vec<Arc<dyn PhysicalExpr>>,
    pub(super) filter: Option<Arc<dyn PhysicalExpr>>,
    pub(super) mode: AggregateMode,
}

impl Call {
    pub(super) fn new(
        function: Arc<AggregateFunctionExpr>,
        inputs: Vec<Arc<dyn PhysicalExpr>>,
        filter: Option<&Arc<dyn PhysicalExpr>>,
        mode: AggregateMode,
    ) -> Self {
        let filter = filter.filter(|_| mode.input_mode() == AggregateInputMode::Raw).cloned();
        Self { function, inputs, filter, mode }
    }

    /// Users can register a function under any name, so only the type tells.
    pub(super) fn is<F: AggregateUDFImpl>(&self) -> bool {
        self.function.fun().inner().is::<F>()
    }

    pub(super) fn merges(&self) -> bool {
        self.mode.input_mode() == AggregateInputMode::Partial
    }
}
