//! The only place that work is handed to other threads.

use std::{
    mem,
    num::NonZeroUsize,
    process,
    sync::{
        Arc, Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use rayon::{Scope, ThreadPool, ThreadPoolBuilder};

use crate::{Error, interrupt};

/// The caller's rayon pool, or a stated number of threads.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Threads {
    stated: Option<NonZeroUsize>,
}

/// More threads than this only cost memory. A thread's number fits a byte.
pub(crate) const MAX_THREADS: usize = 256;

impl Threads {
    pub(crate) fn stated(count: NonZeroUsize) -> Self {
        Self { stated: Some(count) }
    }

    /// Whether there is sure to be only the caller's thread.
    pub(crate) fn is_single(&self) -> bool {
        self.stated == Some(NonZeroUsize::MIN)
    }

    /// Asking starts rayon's global pool, so small inputs should not.
    pub(crate) fn count(&self) -> usize {
        self.stated.map_or_else(rayon_threads, NonZeroUsize::get).min(MAX_THREADS)
    }

    /// What `work` makes of each of `jobs`, in order, or the first failure in that order.
    pub(crate) fn map<T: Send, U: Send>(
        &self,
        jobs: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> Result<U, Error> + Sync,
    ) -> Result<Vec<U>, Error> {
        let mut jobs: Vec<_> = jobs.into_iter().map(|job| (Some(job), None)).collect();
        self.for_each(&mut jobs, |(job, outcome)| {
            *outcome = job.take().map(|job| interrupt::check().and_then(|()| work(job)));
            !matches!(outcome, Some(Err(Error::Interrupted)))
        })?;
        jobs.into_iter().filter_map(|(_, outcome)| outcome).collect()
    }

    /// The calling thread takes part, so it loses nothing while the others wake up. If `work`
    /// gives it false, it was interrupted, and interrupts them.
    fn for_each<T: Send>(
        &self,
        jobs: &mut [T],
        work: impl Fn(&mut T) -> bool + Sync,
    ) -> Result<(), Error> {
        let helpers = if jobs.len() > 1 { self.count().min(jobs.len()) - 1 } else { 0 };
        let queue = Mutex::new(jobs.iter_mut());
        let next = || queue.lock().ok()?.next();
        let drain = || std::iter::from_fn(next).all(&work);
        match (helpers, self.stated) {
            (0, _) => _ = drain(),
            (_, None) if has_rayon_threads() => {
                rayon::in_place_scope(|scope| share(scope, helpers, &drain))
            }
            _ => pool(self.count() - 1)?.in_place_scope(|scope| share(scope, helpers, &drain)),
        }
        Ok(())
    }
}

fn share<'s>(scope: &Scope<'s>, helpers: usize, drain: &'s (impl Fn() -> bool + Sync)) {
    let is_stopped = Arc::new(AtomicBool::new(false));
    for is_stopped in std::iter::repeat_n(is_stopped.clone(), helpers) {
        scope.spawn(move |_| _ = interrupt::interruptible(move || is_stopped.load(Relaxed), drain));
    }
    is_stopped.store(!drain(), Relaxed);
}

/// The process that started rayon's global pool, as far as this crate knows.
static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();

/// Every use of the global pool asks this first.
fn rayon_threads() -> usize {
    FIRST_PROCESS.get_or_init(process::id);
    rayon::current_num_threads()
}

/// A forked process has its parent's pools, but none of their threads.
fn has_rayon_threads() -> bool {
    FIRST_PROCESS.get() == Some(&process::id()) || rayon::current_thread_index().is_some()
}

/// A pool of at least `threads`. One serves the process, since starting it costs as much as a
/// hundred thousand rows.
fn pool(threads: usize) -> Result<Arc<ThreadPool>, Error> {
    static LATEST: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
    // Dropping a parent's pool would signal threads that are not there.
    mem::forget(latest.take_if(|(owner, _)| *owner != process::id()));
    if let Some((_, pool)) =
        latest.as_ref().filter(|(_, pool)| pool.current_num_threads() >= threads)
    {
        return Ok(pool.clone());
    }
    let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
    Ok(latest.insert((process::id(), Arc::new(pool))).1.clone())
}
