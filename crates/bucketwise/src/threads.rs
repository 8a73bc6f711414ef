//! The only place that work is handed to other threads.

use std::{
    num::NonZeroUsize,
    sync::{Arc, Mutex, OnceLock},
};

use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

use crate::Error;

/// The caller's rayon pool, or a stated number of threads.
#[derive(Debug, Clone, Default)]
pub(crate) struct Threads {
    stated: Option<NonZeroUsize>,
    /// Started on first need, and shared by the clones of a request.
    pool: Arc<OnceLock<ThreadPool>>,
}

/// More threads than this only cost memory. A thread's number fits a byte.
pub(crate) const MAX_THREADS: usize = 256;

impl Threads {
    pub(crate) fn stated(count: NonZeroUsize) -> Self {
        Self { stated: Some(count), ..Self::default() }
    }

    /// Whether there is sure to be only the caller's thread.
    pub(crate) fn is_single(&self) -> bool {
        self.stated == Some(NonZeroUsize::MIN)
    }

    /// Asking starts rayon's global pool, so small inputs should not.
    pub(crate) fn count(&self) -> usize {
        self.stated.map_or_else(rayon::current_num_threads, NonZeroUsize::get).min(MAX_THREADS)
    }

    /// What `work` makes of each of `jobs`, in order, or the first failure in that order.
    pub(crate) fn map<T: Send, U: Send>(
        &self,
        jobs: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> Result<U, Error> + Sync,
    ) -> Result<Vec<U>, Error> {
        let mut jobs: Vec<_> = jobs.into_iter().map(|job| (Some(job), None)).collect();
        self.for_each(&mut jobs, |(job, outcome)| *outcome = job.take().map(&work))?;
        jobs.into_iter().filter_map(|(_, outcome)| outcome).collect()
    }

    /// The calling thread takes part, so it loses nothing while the others wake up.
    fn for_each<T: Send>(&self, jobs: &mut [T], work: impl Fn(&mut T) + Sync) -> Result<(), Error> {
        let helpers = if jobs.len() > 1 { self.count().min(jobs.len()) - 1 } else { 0 };
        let queue = Mutex::new(jobs.iter_mut());
        let next = || queue.lock().ok()?.next();
        let drain = || std::iter::from_fn(next).for_each(&work);
        match (helpers, self.stated) {
            (0, _) => drain(),
            (_, None) => rayon::in_place_scope(|scope| share(scope, helpers, &drain)),
            (_, Some(_)) => self.pool()?.in_place_scope(|scope| share(scope, helpers, &drain)),
        }
        Ok(())
    }

    fn pool(&self) -> Result<&ThreadPool, Error> {
        if let Some(pool) = self.pool.get() {
            return Ok(pool);
        }
        let pool = ThreadPoolBuilder::new().num_threads(self.count() - 1).build()?;
        Ok(self.pool.get_or_init(|| pool))
    }
}

fn share<'s>(scope: &Scope<'s>, helpers: usize, drain: &'s (impl Fn() + Sync)) {
    (0..helpers).for_each(|_| scope.spawn(|_| drain()));
    drain();
}
