use std::fmt;

/// What to try instead of a name that does not exist: its near matches, or else the choices.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suggestion {
    names: Vec<String>,
    are_near: bool,
}

/// The most names that a message lists.
const SHOWN: usize = 20;

impl Suggestion {
    /// Looks for `name` among `choices`, allowing for case and a few slips.
    pub fn new<'a>(name: &str, choices: impl IntoIterator<Item = &'a str>) -> Self {
        let name = name.to_lowercase();
        let slips = name.chars().count().div_ceil(4);
        let is_near = |choice: &str| {
            let choice = choice.trim().to_lowercase();
            choice.len().abs_diff(name.len()) <= 4 * slips
                && strsim::damerau_levenshtein(&name, &choice) <= slips
        };
        let (near, far): (Vec<_>, Vec<_>) =
            choices.into_iter().map(str::to_owned).partition(|choice| is_near(choice));
        let are_near = !near.is_empty();
        Self { names: if are_near { near } else { far }, are_near }
    }
}

impl fmt::Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown: Vec<_> = self.names.iter().take(SHOWN).map(|name| format!("{name:?}")).collect();
        match (self.are_near, self.names.len()) {
            (true, _) => write!(f, "did you mean {}?", shown.join(" or ")),
            (false, 0) => write!(f, "there are none to choose from"),
            (false, ..=SHOWN) => write!(f, "choose from {}", shown.join(", ")),
            (false, all) => write!(f, "choose from {} and {} more", shown.join(", "), all - SHOWN),
        }
    }
}
