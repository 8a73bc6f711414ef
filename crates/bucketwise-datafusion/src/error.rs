use datafusion::error::DataFusionError;

/// A kernel's error, which callers can still downcast.
pub(crate) fn external(error: impl std::error::Error + Send + Sync + 'static) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}
