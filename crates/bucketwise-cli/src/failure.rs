//! Turns an error into a message and an exit code: 2 for a wrong call, 1 for bad data.

use std::{io, process::ExitCode, sync::Arc};

use bucketwise::{Error, agg_core, bucket_index};
use signal_hook::{consts::SIGABRT, flag::register_conditional_shutdown};

use crate::terminal;

/// A mistake in the arguments that only the command can notice.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct WrongCall(pub(crate) String);

/// Where memory is refused, as to a damaged page that claims gigabytes, the runtime says so and
/// aborts. This makes that, and any other abort, exit with 1 and without a core dump.
pub(crate) fn exit_when_out_of_memory() {
    // Without the handler, the run only ends less tidily.
    _ = register_conditional_shutdown(SIGABRT, 1, Arc::new(true.into()));
}

pub(crate) fn report(error: &anyhow::Error) -> ExitCode {
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    // Many errors already quote their source.
    let mut message = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    if let Some(Error::NoTimeColumn(_)) = error.downcast_ref() {
        message += " with --on";
    }
    terminal::say("error", &message);
    let is_call = error.is::<WrongCall>() || error.downcast_ref().is_some_and(is_wrong_call);
    ExitCode::from(if is_call { 2 } else { 1 })
}

fn is_wrong_call(error: &Error) -> bool {
    use bucket_index::Error::{NotATime, Setting};
    matches!(
        error,
        Error::DuplicateName(_)
            | Error::MissingColumn { .. }
            | Error::NoTimeColumn(_)
            | Error::MixedZones(_)
            | Error::NeedsTimes(_)
            | Error::Extension { .. }
            | Error::OrderedCategories(_)
            | Error::MissingOutput { .. }
            | Error::Fill { .. }
            | Error::LimitWithoutFill
            | Error::Time { cause: NotATime(_) | Setting { .. }, .. }
            | Error::Values {
                cause: agg_core::Error::UnsupportedType { .. } | agg_core::Error::Partner { .. },
                ..
            }
    )
}
