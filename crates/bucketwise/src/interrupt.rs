//! Stops long work when the caller asks.

use std::{cell::RefCell, mem::DropGuard, rc::Rc};

use crate::Error;

type Question = Rc<dyn Fn() -> bool>;

thread_local! {
    static SHOULD_STOP: RefCell<Option<Question>> = const { RefCell::new(None) };
}

/// Runs `work`, whose calls into this crate fail with [`Error::Interrupted`] once `should_stop`
/// says so.
///
/// It is asked on this thread only, between pieces of work: every few milliseconds, and often far
/// more frequently. So it must be cheap.
///
/// ```
/// # use std::sync::Arc;
/// use bucketwise::{Error, GroupBy, arrow_array::*, interruptible};
///
/// # let batch = RecordBatch::try_from_iter([("x", Arc::new(Int64Array::from(vec![1])) as ArrayRef)])?;
/// let request = GroupBy::keys(["x"]).agg("x:size".parse()?);
/// assert!(matches!(interruptible(|| true, || request.run(&[batch])), Err(Error::Interrupted)));
/// # Ok::<(), Error>(())
/// ```
pub fn interruptible<R>(should_stop: impl Fn() -> bool + 'static, work: impl FnOnce() -> R) -> R {
    let outer = SHOULD_STOP.replace(Some(Rc::new(should_stop)));
    let _restore = DropGuard::new(outer, |outer| SHOULD_STOP.set(outer));
    work()
}

pub(crate) fn check() -> Result<(), Error> {
    // The question may itself call into this crate, so the cell is not borrowed while it is asked.
    let should_stop = SHOULD_STOP.with_borrow(Clone::clone);
    if should_stop.is_some_and(|ask| ask()) { Err(Error::Interrupted) } else { Ok(()) }
}
