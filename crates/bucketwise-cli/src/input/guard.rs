//! Turns the panics and the failures of the Parquet and IPC decoders into errors that name a cause.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use anyhow::{Error, Result, anyhow};

/// The decoders recurse once for each level of a stored schema. A list takes two in Parquet, so
/// this leaves room for the deepest key.
pub(super) const MAX_SCHEMA_LEVELS: usize = 140;

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn decoding<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_DECODING.get() {
                report(info);
            }
        }));
    });
    IS_DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(false);
    outcome.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let detail = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no detail");
        Err(anyhow!("the file is damaged: {detail}"))
    })
}

/// Says why a schema could not be read. Unless it is beyond the decoder, the file is `damaged`.
pub(super) fn unreadable(error: impl Into<Error>, damaged: &'static str) -> Error {
    // The decoders tell these apart by their words alone.
    let error = error.into();
    let cause = match format!("{error:#}") {
        text if text.contains("DepthLimitReached") => "a column is nested too deeply to be read",
        text if text.contains("bit width of 128") => {
            "a column has 128-bit integers, which are not standard Arrow; save it as a decimal"
        }
        _ => damaged,
    };
    error.context(cause)
}
