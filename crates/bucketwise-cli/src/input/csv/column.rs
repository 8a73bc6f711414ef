//! One CSV column, and what its cells have shown it to be.
//!
//! It starts with every spelling, and loses each at the first cell that it cannot read. With none
//! left it is text. If those left disagree on some cell, nothing is guessed.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use anyhow::Result;

use super::{
    Misfit,
    kind::Kind,
    looks::{Spans, has_three_numbers, is_amount, is_figures, names_a_month},
    numbers::{Decimal, changes_as_float, has_leading_zero, is_code},
    records::Cells,
    spelling::{Spelling, is_missing},
};

/// The leading cells that decide whether `NA` is a word among others.
const SAMPLE_CELLS: usize = 1000;

#[derive(Clone)]
pub(super) struct Column {
    pub(super) name: String,
    pub(super) role: Role,
    readings: Arc<Vec<Reading>>,
    /// The cell that the last readings failed at, or else the last that they disagreed on.
    culprit: Option<Culprit>,
    /// Whether it is a key with a cell that [changes as a float](changes_as_float).
    shuns_floats: bool,
    /// Whether some cell is a number or a time, or is written like one.
    has_figures: bool,
    /// Whether one of the [leading cells](SAMPLE_CELLS) has a letter, and is no time.
    has_letters: bool,
    /// The first cell that is not null, or its start.
    first: String,
    spans: Spans,
    /// The cells that are times, and those that are anything else but null.
    times: usize,
    others: usize,
    /// As last [decided](Self::decide). All the spellings must agree on each further cell.
    pub(super) kind: Kind,
    pub(super) spellings: Vec<Spelling>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Value,
    /// Its cells are told apart, so a [code](is_code) makes it text.
    Key,
    /// Its first or last cell is given out, so a leading zero makes it text.
    Picked,
    /// It is the time column, and is written as numbers.
    CountedTime,
    Stated(Kind),
}

impl Role {
    /// Whether `cell` must stay as it is written, although it could be a number.
    pub(super) fn takes_for_code(self, cell: &[u8]) -> bool {
        match self {
            Self::Key => is_code(cell),
            Self::Picked => has_leading_zero(cell),
            _ => false,
        }
    }
}

/// Those that a column starts with. Columns share them until their first cell, as a file may have very many.
#[derive(Clone)]
pub(super) struct Readings(Arc<Vec<Reading>>);

impl Readings {
    pub(super) fn new(spellings: &[Spelling]) -> Self {
        let reading =
            |&spelling| Reading { spelling, kind: Kind::Missing, values: DefaultHasher::new() };
        Self(Arc::new(spellings.iter().map(reading).collect()))
    }
}

/// The cells so far, in one spelling.
#[derive(Clone)]
struct Reading {
    spelling: Spelling,
    kind: Kind,
    values: DefaultHasher,
}

#[derive(Clone)]
struct Culprit {
    line: usize,
    value: String,
    /// What the column was until then.
    earlier: Kind,
}

impl Column {
    pub(super) fn new(name: String, role: Role, Readings(readings): Readings) -> Self {
        Self {
            name,
            role,
            readings,
            culprit: None,
            shuns_floats: false,
            has_figures: false,
            has_letters: false,
            first: String::new(),
            spans: Spans::Unseen,
            times: 0,
            others: 0,
            kind: Kind::Missing,
            spellings: Vec::new(),
        }
    }

    pub(super) fn observe(&mut self, cells: Cells) {
        for (row, cell) in
            cells.iter().map(<[u8]>::trim_ascii).enumerate().filter(|(_, cell)| !is_missing(cell))
        {
            let is_key = self.role == Role::Key && !self.readings.is_empty();
            self.shuns_floats = self.shuns_floats || (is_key && changes_as_float(cell));
            let (earlier, agreed) = (self.readings.first().map(|first| first.kind), self.agrees());
            let was_compact = self.kind_as(Spelling::Compact).is_some_and(Kind::is_time);
            let is_code = self.role.takes_for_code(cell);
            let (readings, mut first) = (Arc::make_mut(&mut self.readings), None);
            readings.retain_mut(|reading| {
                let Some(value) = reading.spelling.read(cell) else { return false };
                first.get_or_insert(value);
                value.hash(&mut reading.values);
                reading.kind = reading.kind.join(value.kind());
                let is_lost =
                    is_code || (is_key && self.shuns_floats && reading.kind == Kind::Float);
                reading.kind != Kind::Text && !is_lost
            });
            // One bad date must not turn the digits of the others into seconds.
            if was_compact && readings.iter().all(|reading| reading.spelling != Spelling::Compact) {
                readings.clear();
            }
            readings.shrink_to_fit();
            let value = first.or_else(|| Spelling::Iso.read(cell));
            let is_time = value.is_some_and(|value| value.kind().is_time());
            self.note_looks(cell, is_time);
            if let Some(earlier) = earlier
                && (self.readings.is_empty()
                    || (agreed && !self.agrees())
                    || self.spans == Spans::Likely)
            {
                self.culprit =
                    Some(Culprit { line: cells.line(row), value: Misfit::quote(cell), earlier });
            }
        }
    }

    pub(super) fn may_be(&self, spelling: Spelling) -> bool {
        self.kind_as(spelling).is_some()
    }

    /// Whether its cells can be read in two ways, and it has none to go by.
    pub(super) fn is_in_doubt(&self) -> bool {
        self.spellings.is_empty() && !self.readings.is_empty()
    }

    /// The decimal mark that its cells leave no doubt of.
    pub(super) fn proven_decimal(&self) -> Option<Decimal> {
        let mut marks = self.readings.iter().filter_map(|reading| match reading.spelling {
            Spelling::Number(decimal) => Some(decimal),
            _ => None,
        });
        marks.next().filter(|_| marks.next().is_none())
    }

    /// Settles its type and spellings by the cells so far. `likely` are the spellings to go by
    /// if the readings disagree.
    pub(super) fn decide(&mut self, likely: &[Spelling]) {
        let is_clear = self.agrees();
        let chosen: Vec<_> = match self.readings.first() {
            _ if self.spans == Spans::Likely => Vec::new(),
            // Any cell that needs another spelling is then a misfit, and has the file read again.
            Some(first) if is_clear && first.spelling == Spelling::PlainNumber => vec![first],
            _ if is_clear => self.readings.iter().collect(),
            _ => {
                self.readings.iter().filter(|own| likely.contains(&own.spelling)).take(1).collect()
            }
        };
        self.spellings = chosen.iter().map(|reading| reading.spelling).collect();
        self.kind = chosen.first().map_or(Kind::Text, |reading| reading.kind);
        if let Role::Stated(kind) = self.role {
            self.kind = kind;
        }
    }

    /// Widens a key, or picked codes, to hold the cells of the same column in an `other` file.
    pub(super) fn agree_with(&mut self, other: &Self) {
        let are_codes =
            self.role == Role::Picked && matches!(self.kind, Kind::Missing | Kind::Integer);
        if self.name == other.name
            && (self.role == Role::Key || (are_codes && other.kind == Kind::Text))
        {
            self.shuns_floats |= other.shuns_floats;
            self.has_letters |= other.has_letters;
            self.kind = match self.kind.join(other.kind) {
                Kind::Float if self.shuns_floats => Kind::Text,
                joined => joined,
            };
        }
    }

    /// Makes a key plain text, as it is in a file of another format.
    pub(super) fn agree_with_text(&mut self) {
        if self.role == Role::Key {
            (self.kind, self.has_letters) = (Kind::Text, true);
        }
    }

    /// Whether `NA` and its like are null even if it is text, as they are among codes.
    pub(super) fn spells_nulls(&self) -> bool {
        !self.has_letters && self.role != Role::Stated(Kind::Text)
    }

    /// Whether its first cell might be a time, in one of the `counted` spellings or an unknown one.
    pub(super) fn starts_like_times(&self, Readings(counted): &Readings) -> bool {
        let first = self.first.as_bytes();
        has_three_numbers(first) || counted.iter().any(|own| own.spelling.read(first).is_some())
    }

    /// Whether it is text, although half its cells or more are times.
    pub(super) fn is_spoilt_times(&self) -> bool {
        self.kind == Kind::Text && self.times >= self.others.max(1)
    }

    /// Whether it was made text by figures in the shape of a date.
    pub(super) fn resembles_dates(&self) -> bool {
        let is_date = |value: &str| {
            let parts = value.split(['/', '.', '-']).take(3);
            parts.filter(|part| part.starts_with(|c: char| c.is_ascii_digit())).count() == 3
        };
        self.fault().is_some_and(|culprit| is_date(&culprit.value))
    }

    pub(super) fn require_times(&self) -> Result<(), Misfit> {
        self.refuse_text(match self.role {
            Role::CountedTime => {
                "a time in a unit that its size gives away; use --epoch s, ms, us, ns or excel"
            }
            _ => "a date or a time like the others, such as 2024-03-10 or 2024-03-10 09:30:00",
        })
    }

    pub(super) fn require_numbers(&self) -> Result<(), Misfit> {
        self.refuse_text(match self.role {
            Role::Key => "a key that stays the same as a number; use --type COLUMN=float or int",
            _ => Kind::Float.describe(),
        })
    }

    /// Figures that are compared as text give a plausible wrong answer: "9 m" is above "10 m".
    pub(super) fn require_clear_order(&self) -> Result<(), Misfit> {
        const EXPECTED: &str =
            "a number or a time; to compare values as text, use --type COLUMN=text";
        let first = self.first.as_bytes();
        let has_figures = self.has_figures || is_amount(first) || names_a_month(first);
        if has_figures { self.refuse_text(EXPECTED) } else { Ok(()) }
    }

    pub(super) fn misfit(&self, line: usize, cell: &[u8], expected: &'static str) -> Misfit {
        Misfit {
            line,
            value: Misfit::quote(cell),
            column: self.name.clone(),
            expected,
            is_doubt: false,
        }
    }

    fn refuse_text(&self, expected: &'static str) -> Result<(), Misfit> {
        let Some(Culprit { line, value, earlier }) = self.fault() else { return Ok(()) };
        let expected = match (self.readings.first(), earlier) {
            _ if self.spans == Spans::Likely => {
                "one time, but seems to be a span; keep only its start or its end"
            }
            (Some(reading), _) => reading.spelling.doubt(),
            (None, Kind::Time { .. }) if self.role != Role::CountedTime => earlier.describe(),
            _ => expected,
        };
        Err(Misfit {
            is_doubt: self.is_in_doubt(),
            ..self.misfit(*line, value.as_bytes(), expected)
        })
    }

    /// The cell for which it has no spelling.
    fn fault(&self) -> Option<&Culprit> {
        self.culprit.as_ref().filter(|_| self.spellings.is_empty())
    }

    fn note_looks(&mut self, cell: &[u8], is_time: bool) {
        if self.first.is_empty() {
            self.first = Misfit::quote(cell);
        }
        if !self.has_letters && !is_time && self.times + self.others < SAMPLE_CELLS {
            self.has_letters = String::from_utf8_lossy(cell).contains(char::is_alphabetic);
        }
        *if is_time { &mut self.times } else { &mut self.others } += 1;
        self.has_figures = self.has_figures || is_time || is_figures(cell);
        self.spans = self.spans.with(cell);
    }

    fn kind_as(&self, spelling: Spelling) -> Option<Kind> {
        self.readings
            .iter()
            .find(|reading| reading.spelling == spelling)
            .map(|reading| reading.kind)
    }

    fn agrees(&self) -> bool {
        self.readings.windows(2).all(|pair| pair[0].values.finish() == pair[1].values.finish())
    }
}
