//! What text looks like, where that decides between reading it and asking.

use jiff::fmt::strtime::BrokenDownTime;

/// Whether `cell` has digits, and letters only after them, as a unit.
pub(super) fn is_figures(cell: &[u8]) -> bool {
    let Some(last) = cell.iter().rposition(u8::is_ascii_digit) else { return false };
    !cell[..last].iter().any(u8::is_ascii_alphabetic)
}

/// Whether `cell` is like `CHF 9.50` or `R$ 9,50`.
pub(super) fn is_amount(cell: &[u8]) -> bool {
    let currency = cell.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    match (currency, &cell[currency..]) {
        (3, [b' ', rest @ ..]) | (1 | 2, [b'$', rest @ ..]) => is_figures(rest),
        _ => false,
    }
}

/// Whether `cell` has digits and the name of a month, as `9 Mar 24` has.
pub(super) fn names_a_month(cell: &[u8]) -> bool {
    let is_month = |word| ["%b", "%B"].iter().any(|name| BrokenDownTime::parse(name, word).is_ok());
    cell.iter().any(u8::is_ascii_digit)
        && cell.split(|byte| !byte.is_ascii_alphabetic()).any(is_month)
}

/// Whether `cell` has three runs of digits or more, as a date or a full clock has.
pub(super) fn has_three_numbers(cell: &[u8]) -> bool {
    cell.split(|byte| !byte.is_ascii_digit()).filter(|run| !run.is_empty()).nth(2).is_some()
}

/// Whether the cells so far end in spans such as `09:00-09:15`, which to ISO 8601 are clocks with
/// offsets. What tells them apart is that an offset does not move along with the clock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spans {
    Unseen,
    /// All may be spans. The first starts and ends at these minutes.
    Possible(u16, u16),
    Likely,
    RuledOut,
}

impl Spans {
    pub(super) fn with(self, cell: &[u8]) -> Self {
        if self == Self::RuledOut {
            return self;
        }
        match (self, span(cell)) {
            (_, None) => Self::RuledOut,
            (Self::Unseen, Some((start, end))) => Self::Possible(start, end),
            (Self::Possible(start, end), Some(own)) if own.0 != start && own.1 != end => {
                Self::Likely
            }
            _ => self,
        }
    }
}

fn span(cell: &[u8]) -> Option<(u16, u16)> {
    let minutes = |clock: &str| {
        let (hours, minutes) = clock.split_once(':').unwrap_or((clock, "0"));
        Some(60 * u16::from(hours.parse::<u8>().ok()?) + u16::from(minutes.parse::<u8>().ok()?))
    };
    let (start, end) = str::from_utf8(cell).ok()?.rsplit_once('-')?;
    let (start, end) = (minutes(start.trim_end().rsplit_once(' ')?.1)?, minutes(end.trim())?);
    (start < end || end == 0).then_some((start, end))
}

/// How much a column's name suggests that it has the times.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timely {
    Not,
    /// As `start date`.
    InPart,
    Wholly,
}

impl Timely {
    pub(super) fn of(name: &str) -> Self {
        const WORDS: [&str; 7] = ["t", "ts", "time", "timestamp", "date", "datetime", "epoch"];
        match name.to_lowercase() {
            name if WORDS.contains(&&*name) => Self::Wholly,
            name if name.split([' ', '_']).any(|word| WORDS.contains(&word)) => Self::InPart,
            _ => Self::Not,
        }
    }
}
