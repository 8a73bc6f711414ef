//! The ways that people write numbers.

use super::spelling::Cell;

/// The mark before a fraction. The other one, a space or an apostrophe may then group thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Decimal {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

/// A number as programs write it.
#[inline]
pub(super) fn plain(cell: &[u8]) -> Option<Cell> {
    let integer = lexical_core::parse(cell)
        .ok()
        .filter(|&number: &i128| number.unsigned_abs() < 10_u128.pow(38));
    integer.map(Cell::Integer).or_else(|| lexical_core::parse(cell).ok().map(Cell::float))
}

impl Decimal {
    pub(super) fn read(self, cell: &[u8]) -> Option<Cell> {
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let text = str::from_utf8(cell).ok()?;
        let (sign, text) =
            text.strip_prefix(['-', '\u{2212}']).map_or(("", text), |rest| ("-", rest));
        let (whole, fraction) =
            text.split_once(mark).map_or((text, None), |(whole, rest)| (whole, Some(rest)));
        let mut rewritten = String::with_capacity(cell.len()) + sign;
        match whole
            .chars()
            .find(|own| [other, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'].contains(own))
        {
            Some(separator) if is_grouped(whole, separator) => {
                rewritten.extend(whole.split(separator))
            }
            Some(_) => return None,
            None => rewritten += whole,
        }
        rewritten.extend(fraction.into_iter().flat_map(|digits| [".", digits]));
        plain(rewritten.as_bytes())
    }
}

/// Whether the groups are threes, or twos before the last as in India, after a shorter first one.
fn is_grouped(whole: &str, separator: char) -> bool {
    let lens: Vec<_> = whole.trim_start_matches('+').split(separator).map(str::len).collect();
    let [first @ 1..=3, middle @ .., 3] = &lens[..] else { return false };
    let is_indian = separator == ',' && *first <= 2 && middle.iter().all(|&len| len == 2);
    !whole.starts_with('0')
        && !whole.contains(['e', 'E'])
        && (is_indian || middle.iter().all(|&len| len == 3))
}

/// Whether `cell` is digits that would lose a leading zero or plus as a number, as `007` would.
pub(super) fn is_code(cell: &[u8]) -> bool {
    let digits = match cell {
        [b'0' | b'+', rest @ ..] => rest,
        [b'-', b'0', ..] => &cell[1..],
        _ => return false,
    };
    !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
}

/// Whether `cell` is a [code](is_code) without a sign.
pub(super) fn has_leading_zero(cell: &[u8]) -> bool {
    cell.starts_with(b"0") && is_code(cell)
}

/// Whether `cell` is a number that would not be written the same way again as a float, as `3.10`,
/// `1E5` and long ids would not.
pub(super) fn changes_as_float(cell: &[u8]) -> bool {
    let is_exact = cell.len() <= f64::DIGITS as usize && cell.iter().all(u8::is_ascii_digit);
    let is_rewritten = |float: f64| {
        [format!("{float}"), format!("{float:?}")].iter().all(|text| text.as_bytes() != cell)
    };
    !is_exact && lexical_core::parse(cell).is_ok_and(is_rewritten)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mark_reads_only_its_own_numbers() {
        for (text, by_point, by_comma) in [
            ("1,5", None, Some(1.5)),
            ("1,234", Some(1234.0), Some(1.234)),
            ("0,234", None, Some(0.234)),
            ("1234.567", Some(1234.567), None),
            ("\u{2212}1.234.567,5", None, Some(-1_234_567.5)),
            ("12,34,567.5", Some(1_234_567.5), None),
            ("1\u{a0}234", Some(1234.0), Some(1234.0)),
            ("1'234.5", Some(1234.5), None),
            ("1,5E3", None, Some(1500.0)),
            ("1,234 567", None, None),
            ("10.03.2024", None, None),
            ("--1", None, None),
        ] {
            let read = |decimal: Decimal| decimal.read(text.as_bytes()).and_then(Cell::as_float);
            assert_eq!([Decimal::Point, Decimal::Comma].map(read), [by_point, by_comma], "{text}");
        }
    }
}
