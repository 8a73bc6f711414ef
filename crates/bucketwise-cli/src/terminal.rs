//! Text for a terminal, where nothing from a file may act as a command.

use std::io::{Write, stderr};

/// `text` with control and direction-changing characters spelt out.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Writes one line to standard error.
pub(crate) fn say(kind: &str, message: &str) {
    // If that is closed too, there is nobody left to tell.
    let _ = writeln!(stderr(), "{kind}: {}", printable(message));
}
