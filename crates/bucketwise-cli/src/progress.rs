//! A progress bar on standard error, if that is a terminal and the work takes a while.

use std::{io::Read, time::Duration};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(500);

/// Counts the bytes read. Clones share one bar.
#[derive(Debug, Clone)]
pub(crate) struct Progress(ProgressBar);

impl Progress {
    /// Hidden until [`reveal`](Self::reveal) shows it.
    pub(crate) fn new(bytes: Option<u64>) -> Self {
        let template =
            if bytes.is_some() { "{wide_bar} {percent}% {eta} left" } else { "{bytes} read" };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::with_draw_target(bytes, ProgressDrawTarget::hidden());
        Self(bar.with_style(style).with_finish(ProgressFinish::AndClear))
    }

    pub(crate) fn add(&self, bytes: usize) {
        self.0.inc(bytes as u64);
    }

    pub(crate) fn counting<R: Read>(&self, reader: R) -> impl Read + use<R> {
        self.0.wrap_read(reader)
    }

    /// Shows the bar, if the work has gone on for long enough.
    pub(crate) fn reveal(&self) {
        if self.0.is_hidden() && self.0.elapsed() > PATIENCE {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
    }

    pub(crate) fn clear(&self) {
        self.0.finish_and_clear();
    }
}
