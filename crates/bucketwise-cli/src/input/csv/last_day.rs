//! A quick way through times that share their day.

/// The last day that was read in full. Most rows share theirs with the row before, and then only
/// the clock need be read.
#[derive(Default)]
pub(super) struct LastDay<'a> {
    /// The text before the clock, which is empty if no day is known, and after it.
    around: (&'a [u8], &'a [u8]),
    midnight: i64,
}

impl<'a> LastDay<'a> {
    /// The ticks of `cell`, of `TICK` nanoseconds each. `read` gives those of any cell.
    #[inline]
    pub(super) fn ticks<const TICK: i64>(
        &mut self,
        cell: &'a [u8],
        read: impl FnOnce() -> Option<i64>,
    ) -> Option<i64> {
        let (before, after) = self.around;
        if !before.is_empty()
            && let Some((nanos, rest)) = cell.strip_prefix(before).and_then(clock)
            && rest.len() == after.len()
            && (rest.is_empty() || rest == after)
            && nanos % TICK == 0
        {
            return self.midnight.checked_add(nanos / TICK);
        }
        let ticks = read()?;
        *self = Self::of::<TICK>(cell, ticks).unwrap_or_default();
        Some(ticks)
    }

    fn of<const TICK: i64>(cell: &'a [u8], ticks: i64) -> Option<Self> {
        let (before, rest) = cell.split_at(memchr::memchr(b':', cell)?.checked_sub(2)?);
        let (nanos, after) = clock(rest)?;
        let is_plain = before.ends_with(b" ") || before.ends_with(b"T");
        let midnight = ticks.checked_sub(nanos / TICK)?;
        (is_plain && !after.iter().any(|byte| b"Mm,".contains(byte)))
            .then_some(Self { around: (before, after), midnight })
    }
}

/// The nanoseconds of a leading `09:30`, `09:30:15` or `09:30:15.25`, and the text after it.
#[inline]
fn clock(text: &[u8]) -> Option<(i64, &[u8])> {
    let pair = |tens: u8, ones: u8, limit: i64| {
        let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
        Some(i64::from(tens) * 10 + i64::from(ones)).filter(|&number| ones < 10 && number < limit)
    };
    let &[a, b, b':', c, d, ref rest @ ..] = text else { return None };
    let minutes = pair(a, b, 24)? * 60 + pair(c, d, 60)?;
    let &[b':', e, f, ref rest @ ..] = rest else { return Some((minutes * 60_000_000_000, rest)) };
    let mut nanos = (minutes * 60 + pair(e, f, 60)?) * 1_000_000_000;
    let [b'.', digits @ ..] = rest else { return Some((nanos, rest)) };
    const WEIGHTS: [i64; 9] =
        [100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];
    let mut len = 0;
    for (digit, weight) in digits.iter().take_while(|digit| digit.is_ascii_digit()).zip(WEIGHTS) {
        (nanos, len) = (nanos + i64::from(digit - b'0') * weight, len + 1);
    }
    (len > 0).then(|| (nanos, &digits[len..]))
}

#[cfg(test)]
mod tests {
    use arrow_schema::TimeUnit;

    use super::{
        super::{kind::Kind, times::Time},
        *,
    };

    #[test]
    fn the_last_day_changes_no_reading() {
        let clocks = [
            "09:30",
            "9:30",
            "09:30:15",
            "23:59:60",
            "24:00",
            "09:60",
            "0a:30",
            "09:30:15.",
            "09:30:15,5",
            "09:30:15.25",
            "09:30:15.0000001",
            "09:30:15.1234567891",
            "12:30:00 AM",
            "01:30:00 AM",
            "13:30:00 AM",
            "09:30Z",
            "10:30:00+05:30",
            "10:31:00+05:30",
            "10:31:00-05:30",
            "09+05:30",
            "09+06:30",
        ];
        let cells = ["2024-03-10T", "2024-03-10 ", "1969-12-31 "]
            .map(|day| clocks.map(|clock| format!("{day}{clock}")));
        for has_offset in [false, true] {
            let kind = Kind::Time { unit: TimeUnit::Microsecond, has_offset };
            let read = |cell: &str| Time::iso(cell.as_bytes())?.ticks(kind);
            for earlier in cells.as_flattened() {
                for later in cells.as_flattened() {
                    let mut day = LastDay::default();
                    let found = [earlier, later]
                        .map(|cell| day.ticks::<1000>(cell.as_bytes(), || read(cell)));
                    assert_eq!(found, [read(earlier), read(later)], "{earlier} {later}");
                }
            }
        }
    }
}
