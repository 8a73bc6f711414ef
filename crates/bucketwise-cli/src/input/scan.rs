//! One reading of a table, under a progress bar.

use std::iter;

use anyhow::Result;
use arrow_array::RecordBatch;

use super::pipeline::{self, Batches, Tasks};
use crate::progress::Progress;

pub(crate) struct Scan {
    pub(super) tasks: Tasks,
    pub(super) threads: usize,
    pub(super) progress: Progress,
}

impl Scan {
    /// The first batch, which is still to come. If that fails, so will the reading.
    pub(crate) fn peek(&mut self) -> Option<RecordBatch> {
        let mut task = self.tasks.next()?;
        let first = task.next();
        let batch = first.as_ref().and_then(|batch| batch.as_ref().ok()).cloned();
        let whole: Batches = Box::new(first.into_iter().chain(task));
        let rest = std::mem::replace(&mut self.tasks, Box::new(iter::empty()));
        self.tasks = Box::new(iter::once(whole).chain(rest));
        batch
    }

    /// Has the threads that decode give what `reduce` makes of each task's batches and its number.
    pub(crate) fn reduce(
        self,
        reduce: impl Fn(Batches, u32) -> Result<Vec<RecordBatch>> + Clone + Send + 'static,
    ) -> Self {
        let reduced = self.tasks.zip(0..).map(move |(batches, number)| -> Batches {
            let reduce = reduce.clone();
            Box::new(iter::once_with(move || reduce(batches, number)).flat_map(pipeline::each))
        });
        Self { tasks: Box::new(reduced), ..self }
    }

    /// Draws no bar, which would be drawn over rows that are printed meanwhile.
    pub(crate) fn quietly(self) -> Batches {
        pipeline::run(self.tasks, self.threads)
    }

    /// Has `work` take the batches, in order.
    pub(crate) fn run<T>(self, work: impl FnOnce(Batches) -> Result<T>) -> Result<T> {
        let (progress, shown) = (self.progress.clone(), self.progress.clone());
        let outcome = work(Box::new(self.quietly().inspect(move |_| shown.reveal())));
        progress.clear();
        outcome
    }
}
