//! What text looks like, where that decides between reading it and asking.

use jiff::fmt::strtime::BrokenDownTime;

/// Whether `cell` is written like a number or a date: letters are only a unit after its digits, a
/// currency before them, or a month among them.
pub(super) fn is_figures(cell: &[u8]) -> bool {
    let Some(last) = cell.iter().rposition(u8::is_ascii_digit) else { return false };
    let currency = cell.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    let digits = match (currency, &cell[currency..=last]) {
        (3, [b' ', rest @ ..]) | (1 | 2, [b'$', rest @ ..]) => rest,
        _ => &cell[..=last],
    };
    let is_month = |word: &[u8]| {
        word.len() >= 3
            && ["%b", "%B"].iter().any(|month| BrokenDownTime::parse(month, word).is_ok())
    };
    !digits.iter().any(u8::is_ascii_alphabetic)
        || cell.split(|byte| !byte.is_ascii_alphabetic()).any(is_month)
}

/// Whether `cell` ends in a span of up to an hour, such as ` 09:00-09:15` or ` 09-10`. To ISO 8601
/// that is a clock with an offset.
pub(super) fn is_time_span(cell: &[u8]) -> bool {
    const DAY_MINUTES: i32 = 24 * 60;
    let minutes = |clock: &str| {
        let (hours, minutes) = clock.split_once(':').unwrap_or((clock, "0"));
        Some(60 * i32::from(hours.parse::<u8>().ok()?) + i32::from(minutes.parse::<u8>().ok()?))
    };
    let length = |text: &str| {
        let (start, end) = text.rsplit_once('-')?;
        Some(minutes(end.trim())? - minutes(start.trim_end().rsplit_once(' ')?.1)?)
    };
    let length = str::from_utf8(cell).ok().and_then(length);
    length.is_some_and(|length| (1..=60).contains(&length.rem_euclid(DAY_MINUTES)))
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
