//! Counts the rows of the result from the panes alone, and finds the windows that each key spans.

use bucket_index::{Grid, Windows};

use crate::{Error, plan::Plan};

#[derive(Debug)]
pub(crate) struct Census {
    /// On the first window that holds the latest pane, and on the one after the last that does.
    first: Windows,
    past: Windows,
    /// By key. `None` until the key has a row in a window.
    spans: Vec<Option<Span>>,
    /// Whether every key is filled, and from window 0.
    is_filled: bool,
    pub(crate) is_from_the_start: bool,
    /// The number after the last window, if every key is filled up to there.
    pub(crate) end: Option<i128>,
    pub(crate) is_closed: bool,
    /// Up to each key's last row, or once it is closed in all.
    rows: i128,
    max_rows: usize,
}

/// The windows of one key, by their numbers.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Span {
    /// The one after the last that holds a row.
    pub(crate) end: i128,
    /// The time of its first pane, and the number of its first row in the input.
    pub(crate) time: i64,
    pub(crate) first_row: i64,
}

impl Census {
    pub(super) fn new(plan: &Plan, grid: &Grid, windows: &Windows) -> Self {
        let (is_from_the_start, is_to_the_end) =
            plan.fill.as_ref().map_or((false, false), |fill| (fill.has_start, fill.has_end));
        let end = is_to_the_end.then(|| {
            let mut past = windows.clone();
            past.seek_past(*grid.range().end());
            past.get().number
        });
        // Without keys there is one series to fill, even if it has no rows.
        let blank = Span { end: 0, time: i64::MIN, first_row: 0 };
        Self {
            first: windows.clone(),
            past: windows.clone(),
            spans: vec![(is_from_the_start && plan.keys.is_empty()).then_some(blank)],
            is_filled: plan.fill.is_some(),
            is_from_the_start,
            end,
            is_closed: false,
            rows: 0,
            max_rows: plan.timeline.as_ref().map_or(0, |timeline| timeline.max_rows),
        }
    }

    /// Adds panes in time order, of `key_count` keys in all.
    pub(super) fn add(
        &mut self,
        ticks: &[i64],
        keys: &[u32],
        first_rows: &[i64],
        key_count: usize,
    ) {
        self.spans.resize(key_count.max(1), None);
        for ((&time, &key), &first_row) in ticks.iter().zip(keys).zip(first_rows) {
            self.first.seek(time);
            self.past.seek_past(time);
            let (first, past) = (self.first.get().number, self.past.get().number);
            if first < past {
                let end = if self.is_from_the_start { 0 } else { first };
                let span = self.spans[key as usize].get_or_insert(Span { end, time, first_row });
                self.rows += past - if self.is_filled { span.end } else { span.end.max(first) };
                (span.end, span.first_row) = (past, span.first_row.min(first_row));
            }
        }
    }

    pub(super) fn close(&mut self) {
        self.is_closed = true;
        if let Some(end) = self.end {
            let rest = self.spans().map(|(_, span)| end - span.end);
            self.rows = rest.fold(self.rows, i128::saturating_add);
        }
    }

    /// Fails if the result is over the limit. The windows before `certain` will get no more rows.
    pub(super) fn check(&self, input_rows: usize, certain: i128) -> Result<(), Error> {
        // An idle feed is filled past its keys' last rows. That need not be counted key by key
        // while all keys together could not pass the limit.
        let limit = input_rows as i128 + self.max_rows as i128;
        let idle = self.end.filter(|_| !self.is_closed).map_or(0, |end| end.min(certain));
        let mut rows = self.rows;
        if idle.saturating_mul(self.spans.len() as i128) > limit - rows {
            rows = self
                .spans()
                .map(|(_, span)| (idle - span.end).max(0))
                .fold(rows, i128::saturating_add);
        }
        if rows > limit {
            Err(Error::TooManyBuckets { rows: rows as u128, max_rows: self.max_rows })
        } else {
            Ok(())
        }
    }

    /// Gives each of the `old` keys its `new` id, and forgets the others.
    pub(super) fn rename(&mut self, old: &[u32], new: &[u32], key_count: usize) {
        let mut spans = vec![None; key_count];
        old.iter().zip(new).for_each(|(&old, &new)| spans[new as usize] = self.spans[old as usize]);
        self.spans = spans;
    }

    /// The keys that have windows.
    pub(crate) fn spans(&self) -> impl Iterator<Item = (u32, &Span)> {
        (0..).zip(&self.spans).filter_map(|(key, span)| Some((key, span.as_ref()?)))
    }

    pub(crate) fn key_count(&self) -> usize {
        self.spans.len()
    }

    /// The span of a key that has windows.
    #[inline]
    pub(crate) fn span(&self, key: u32) -> &Span {
        self.spans[key as usize].as_ref().expect("the key was counted")
    }

    /// The number after the last window that the key is filled in.
    #[inline]
    pub(crate) fn filled_until(&self, key: u32) -> i128 {
        self.end.unwrap_or_else(|| self.span(key).end)
    }
}
