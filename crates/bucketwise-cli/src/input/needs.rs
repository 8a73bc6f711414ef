//! What a request needs of its input, as far as that bears on how files are read.

use std::collections::{HashMap, HashSet};

use bucketwise::{Agg, Function};

#[derive(Debug, Clone, Default)]
pub(crate) struct Needs {
    pub(crate) aggs: Vec<Agg>,
    /// The columns that rows are grouped by.
    pub(crate) keys: Vec<String>,
    /// Whether there is a time column.
    pub(crate) is_timed: bool,
    /// Its name, if that is given.
    pub(crate) on: Option<String>,
    /// Whether the rule is in units of time, so that a column of plain numbers will not do.
    pub(crate) counts_time: bool,
    /// Further spellings to go by: those of other options, and of earlier files.
    pub(crate) known: Vec<String>,
}

impl Needs {
    /// Whether the time column is to be found by its type.
    pub(super) fn seeks_times(&self) -> bool {
        self.is_timed && self.on.is_none()
    }

    pub(super) fn reads(&self, column: &str) -> bool {
        self.columns().any(|name| name == column)
    }

    /// Whether nothing is asked of `column` but the number of its rows.
    pub(super) fn only_sizes(&self, column: &str) -> bool {
        let is_size = |agg: &&Agg| agg.column() == column && agg.function() == Function::Size;
        self.aggs.iter().filter(is_size).count()
            == self.columns().filter(|&name| name == column).count()
    }

    pub(super) fn are_among(&self, names: &[String]) -> bool {
        self.columns().all(|column| names.iter().any(|name| name == column))
    }

    /// Whether the cells of `column` are only told apart, so that `007` is not `7`.
    pub(super) fn tells_apart(&self, column: &str) -> bool {
        self.keys.iter().any(|key| key == column) || self.only_takes(column, &[Function::NUnique])
    }

    /// Whether cells of `column` are given out, and none is computed with.
    pub(super) fn picks_from(&self, column: &str) -> bool {
        self.on.as_deref() != Some(column)
            && self.only_takes(column, &[Function::NUnique, Function::First, Function::Last])
    }

    /// Whether one of `functions` is asked of `column`, and no other that goes by its values.
    fn only_takes(&self, column: &str, functions: &[Function]) -> bool {
        let asked = self.aggs.iter().filter(|agg| agg.column() == column).map(Agg::function);
        let mut asked =
            asked.filter(|own| !matches!(own, Function::Count | Function::Size)).peekable();
        self.aggs.iter().all(|agg| agg.weight() != Some(column))
            && asked.peek().is_some()
            && asked.all(|own| functions.contains(&own))
    }

    /// Respells each of a file's `names` that only case or padding keeps from being a wanted one,
    /// where that leaves no doubt.
    pub(super) fn adopt(&self, mut names: Vec<String>) -> Vec<String> {
        let wanted: Vec<_> = self.columns().chain(self.known.iter().map(String::as_str)).collect();
        let fold = |name: &str| name.trim().to_lowercase();
        let mut alike = HashMap::<_, Vec<usize>>::new();
        names
            .iter()
            .enumerate()
            .for_each(|(place, name)| alike.entry(fold(name)).or_default().push(place));
        let exact: HashSet<_> = wanted.iter().copied().collect();
        for name in &wanted {
            if let Some(&[place]) = alike.remove(&fold(name)).as_deref()
                && !exact.contains(&*names[place])
            {
                names[place] = (*name).to_owned();
            }
        }
        names
    }

    fn columns(&self) -> impl Iterator<Item = &str> {
        let values = self.aggs.iter().flat_map(|agg| [Some(agg.column()), agg.weight()]).flatten();
        self.on.iter().chain(&self.keys).map(String::as_str).chain(values)
    }
}
