//! Runs the facade without the GIL, and turns its errors and Ctrl-C into exceptions.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::{Duration, Instant},
};

use bucketwise::{Error, agg_core, bucket_index, grouped_agg, hash_grouper, interruptible};
use pyo3::{
    exceptions::{PyKeyboardInterrupt, PyMemoryError},
    import_exception,
    prelude::*,
};

import_exception!(bucketwise._errors, BucketwiseError);
import_exception!(bucketwise._errors, ColumnError);
import_exception!(bucketwise._errors, ColumnTypeError);
import_exception!(bucketwise._errors, SumOverflowError);

/// Looking for signals takes the GIL, which another thread may keep for 5 ms.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(100);

/// Runs `work` without the GIL, until it ends or a signal's handler raises.
pub(crate) fn detached<T: Send>(
    py: Python,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    py.detach(|| {
        let (raised, looked) = (Rc::new(RefCell::new(None)), Cell::new(Instant::now()));
        let found = raised.clone();
        let should_stop = move || {
            if found.borrow().is_none() && looked.get().elapsed() > SIGNAL_INTERVAL {
                found.replace(Python::try_attach(|py| py.check_signals().err()).flatten());
                looked.set(Instant::now());
            }
            found.borrow().is_some()
        };
        let outcome = interruptible(should_stop, work);
        raised.take().map_or_else(|| outcome.map_err(exception), Err)
    })
}

pub(crate) fn exception(error: impl Into<Error>) -> PyErr {
    use agg_core::Error::{NoCommonType, Partner, UnsupportedType};
    let error = error.into();
    let message = error.to_string();
    match error {
        Error::MissingColumn { .. } | Error::MissingOutput { .. } => ColumnError::new_err(message),
        Error::Values {
            cause: NoCommonType(..) | Partner { .. } | UnsupportedType { .. }, ..
        }
        | Error::Time { cause: bucket_index::Error::NotATime(_), .. }
        | Error::Keys(hash_grouper::Error::ColumnType { .. })
        | Error::ChangedType { .. }
        | Error::Extension { .. }
        | Error::MixedExtensions { .. }
        | Error::LossyKey { .. }
        | Error::OrderedCategories(_) => ColumnTypeError::new_err(message),
        Error::Overflow { .. } => SumOverflowError::new_err(message),
        Error::Keys(hash_grouper::Error::OutOfMemory { .. })
        | Error::Groups(grouped_agg::Error::Memory(_)) => PyMemoryError::new_err(message),
        // Ctrl-C within a stream's own Python code reaches us only as the text of its error.
        Error::Arrow(_) if message.lines().any(is_interrupt) => PyKeyboardInterrupt::new_err(()),
        _ => BucketwiseError::new_err(message),
    }
}

/// Parses an argument as the facade does for every front end.
pub(crate) fn parse<T: std::str::FromStr<Err: Into<Error>>>(text: &str) -> PyResult<T> {
    text.parse().map_err(exception)
}

/// Whether it is the line of a traceback, or of pyarrow's summary of one, that names the exception.
fn is_interrupt(line: &str) -> bool {
    line.rsplit("Python exception: ").next().is_some_and(|name| name.trim() == "KeyboardInterrupt")
}
