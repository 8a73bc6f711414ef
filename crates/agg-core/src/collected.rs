//! The collect primitive: every value of every group.

/// The values of all groups, one group after another.
#[derive(Debug, Clone, Default)]
pub struct Collected {
    /// The values.
    pub values: Vec<f64>,
    /// How many of them each group has.
    pub lens: Vec<usize>,
}

impl Collected {
    /// Each group's values.
    pub fn groups(&self) -> impl Iterator<Item = &[f64]> {
        let mut rest = &self.values[..];
        self.lens.iter().map(move |&len| rest.split_off(..len).expect("the lengths add up"))
    }
}
