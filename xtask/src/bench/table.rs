//! A table that prints both for a terminal and as Markdown.

pub(super) struct Table {
    pub(super) title: &'static str,
    /// The header, then the body. The first column is text and the others are figures.
    pub(super) rows: Vec<Vec<String>>,
}

impl Table {
    pub(super) fn text(&self) -> String {
        let width =
            |column: usize| self.rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        let mut text = format!("{}\n", self.title);
        for row in &self.rows {
            text += &format!("{:1$}", row[0], width(0));
            for (column, cell) in row.iter().enumerate().skip(1) {
                text += &format!("  {cell:>0$}", width(column));
            }
            text += "\n";
        }
        text
    }

    pub(super) fn markdown(&self) -> String {
        let line = |row: &Vec<String>| format!("| {} |\n", row.join(" | "));
        let rule = format!("|---|{}\n", "--:|".repeat(self.rows[0].len() - 1));
        let body: String = self.rows[1..].iter().map(line).collect();
        format!("## {}\n\n{}{rule}{body}", self.title, line(&self.rows[0]))
    }
}

/// Three significant digits.
pub(super) fn figure(value: Option<f64>) -> String {
    let Some(value) = value else { return "-".to_owned() };
    format!("{value:.0$}", if value > 0.0 { (2.0 - value.log10().floor()) as usize } else { 0 })
}

pub(super) fn ratio(value: Option<f64>) -> String {
    value.map_or("-".to_owned(), |value| format!("{value:.2}x"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits() {
        let figures = [0.0, 0.000_123_4, 0.5, 12.34, 1234.6].map(|value| figure(Some(value)));
        assert_eq!(figures, ["0", "0.000123", "0.500", "12.3", "1235"]);
    }
}
