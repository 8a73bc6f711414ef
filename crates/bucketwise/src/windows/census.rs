//! Counts the rows of the result from the panes alone, and finds the windows that each key spans.

use std::ops::Range;

use crate::{Error, plan::Plan};

#[derive(Debug)]
pub(crate) struct Census {
    /// By key.
    tenures: Vec<Tenure>,
    is_filled: bool,
    /// Whether every key is filled from window 0.
    pub(crate) is_from_the_start: bool,
    /// The number after the last window, if every key is filled up to there.
    end: Option<u64>,
    pub(crate) is_closed: bool,
    /// Up to each key's last row, or once it is closed in all.
    rows: u128,
    max_rows: usize,
}

/// The rows of the input, beyond which the limit counts.
#[derive(Debug, Clone, Copy)]
pub(crate) enum InputRows {
    InAll(usize),
    SoFar(usize),
}

/// The windows of one key.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tenure {
    /// The number after the last that holds a row.
    pub(crate) end: u64,
    /// The first of the input's rows that is in one.
    pub(crate) first_row: i64,
}

impl Tenure {
    /// That of a key with no row in any window.
    const NONE: Self = Self { end: 0, first_row: i64::MAX };

    #[inline(always)]
    fn exists(&self) -> bool {
        self.first_row != Self::NONE.first_row
    }
}

impl Census {
    /// `end` gives the number after the last window of the range.
    pub(super) fn new(plan: &Plan, end: impl FnOnce() -> u64) -> Self {
        let (is_from_the_start, is_to_the_end) =
            plan.fill.as_ref().map_or((false, false), |fill| (fill.has_start, fill.has_end));
        // Without keys there is one series to fill, even if it has no rows.
        let has_series = is_from_the_start && plan.keys.is_empty();
        Self {
            tenures: vec![if has_series { Tenure { end: 0, first_row: 0 } } else { Tenure::NONE }],
            is_filled: plan.fill.is_some(),
            is_from_the_start,
            end: is_to_the_end.then(end),
            is_closed: false,
            rows: 0,
            max_rows: plan.timeline.as_ref().map_or(0, |timeline| timeline.max_rows),
        }
    }

    /// Adds panes in time order, by the `windows` that hold each. There are `key_count` keys in all.
    pub(super) fn add(
        &mut self,
        windows: &[Range<u64>],
        keys: &[u32],
        first_rows: &[i64],
        key_count: usize,
    ) {
        self.tenures.resize(key_count.max(1), Tenure::NONE);
        let (is_filled, is_from_the_start, mut rows) =
            (self.is_filled, self.is_from_the_start, self.rows);
        let mut count = |tenure: &mut Tenure, windows: &Range<u64>, first_row: i64| {
            if !windows.is_empty() {
                let has_no_gap = is_filled && (is_from_the_start || tenure.exists());
                rows += u128::from(
                    windows.end
                        - if has_no_gap { tenure.end } else { tenure.end.max(windows.start) },
                );
                *tenure = Tenure { end: windows.end, first_row: tenure.first_row.min(first_row) };
            }
        };
        let panes = windows.iter().zip(first_rows);
        if let [only] = &mut self.tenures[..] {
            let mut tenure = *only;
            panes.for_each(|(windows, &row)| count(&mut tenure, windows, row));
            *only = tenure;
        } else {
            panes.zip(keys).for_each(|((windows, &row), &key)| {
                count(&mut self.tenures[key as usize], windows, row)
            });
        }
        self.rows = rows;
    }

    pub(super) fn close(&mut self) {
        self.rows += self.rows_after_the_last(self.end.unwrap_or(0));
        self.is_closed = true;
    }

    /// Fails if the result is over the limit. The windows before `certain` will get no more rows.
    pub(super) fn check(&self, input: InputRows, certain: u64) -> Result<(), Error> {
        // Keys are filled past their last rows: to the end, or on an idle feed so far. That need not
        // be counted key by key while all keys together could not pass the limit.
        let (input_rows, reach) = match input {
            InputRows::InAll(rows) => (rows, u64::MAX),
            InputRows::SoFar(rows) => (rows, certain),
        };
        let limit = input_rows as u128 + self.max_rows as u128;
        let idle = self.end.filter(|_| !self.is_closed).map_or(0, |end| end.min(reach));
        let may_pass = self.rows + u128::from(idle) * self.tenures.len() as u128 > limit;
        match self.rows + if may_pass { self.rows_after_the_last(idle) } else { 0 } {
            rows if rows > limit => Err(Error::TooManyBuckets { rows, max_rows: self.max_rows }),
            _ => Ok(()),
        }
    }

    /// Gives each of the `old` keys its `new` id, and forgets the others.
    pub(super) fn rename(&mut self, old: &[u32], new: &[u32], key_count: usize) {
        let mut tenures = vec![Tenure::NONE; key_count];
        old.iter()
            .zip(new)
            .for_each(|(&old, &new)| tenures[new as usize] = self.tenures[old as usize]);
        self.tenures = tenures;
    }

    /// The keys that have windows.
    pub(crate) fn tenures(&self) -> impl Iterator<Item = (u32, &Tenure)> {
        (0..).zip(&self.tenures).filter(|(_, tenure)| tenure.exists())
    }

    pub(crate) fn key_count(&self) -> usize {
        self.tenures.len()
    }

    pub(crate) fn first_row(&self, key: u32) -> i64 {
        self.tenures[key as usize].first_row
    }

    /// The number after the last window that the key is filled in.
    #[inline]
    pub(crate) fn filled_until(&self, key: u32) -> u64 {
        self.end.unwrap_or(self.tenures[key as usize].end)
    }

    /// The rows that fill every key from its last row up to the window `end`.
    fn rows_after_the_last(&self, end: u64) -> u128 {
        self.tenures().map(|(_, tenure)| u128::from(end.saturating_sub(tenure.end))).sum()
    }
}
