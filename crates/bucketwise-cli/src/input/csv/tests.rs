//! Random times in every spelling, whole and damaged.

use arrow_schema::TimeUnit;
use jiff::{SignedDuration, civil::datetime};
use proptest::prelude::*;
use rand::{RngExt, rngs::SmallRng};
use testkit::pick;

use super::{
    kind::Kind,
    last_day::LastDay,
    numbers::Decimal,
    spelling::Spelling,
    times::{DATES, Epoch, RARE_DATES},
};

/// Each with the seconds that it counts in.
const CLOCKS: [(&str, i64); 6] = [
    (" %H:%M:%S", 1),
    ("T%H:%M:%S.000", 1),
    (" %H:%M", 60),
    (" %-H:%M", 60),
    (", %-I:%M:%S %p", 1),
    (" %-I %P", 3600),
];
/// Each with the seconds that it is ahead.
const OFFSETS: [(&str, Option<i64>); 5] = [
    ("", None),
    ("", None),
    (" UTC", Some(0)),
    ("+05:30", Some(19_800)),
    (" -0500 EST", Some(-18_000)),
];
const NOISE: [&[u8]; 12] =
    [b"", b"0", b"9", b"24", b"-", b"+", b":", b".", b",", b" ", b"99999999999999999999", b"\xff"];

/// Writes the times of one day alike.
struct Writer {
    spelling: Spelling,
    format: String,
    kind: Kind,
    /// In seconds since 1970, on the clock.
    midnight: i64,
    step: i64,
    ahead: i64,
}

impl Writer {
    fn new(rng: &mut SmallRng) -> Self {
        let dates = DATES.iter().chain(RARE_DATES).filter(|(date, _)| date.contains("%d"));
        let dates = Vec::from_iter(dates.map(|&(date, _)| (Spelling::Date(date), date)));
        let other = pick(rng, &dates);
        let (spelling, date) = pick(rng, &[(Spelling::Iso, "%Y-%m-%d"), other]);
        let ((clock, step), (offset, ahead)) = (pick(rng, &CLOCKS), pick(rng, &OFFSETS));
        Self {
            spelling,
            format: [date, clock, offset].concat(),
            kind: Kind::Time { unit: TimeUnit::Microsecond, has_offset: ahead.is_some() },
            // The years that two digits can name.
            midnight: 86_400 * rng.random_range(-365..36_000),
            step,
            ahead: ahead.unwrap_or(0),
        }
    }

    /// A cell, and its microseconds.
    fn cell(&self, rng: &mut SmallRng) -> (Vec<u8>, i64) {
        let seconds = self.midnight + self.step * rng.random_range(0..86_400 / self.step);
        let time = datetime(1970, 1, 1, 0, 0, 0, 0) + SignedDuration::from_secs(seconds);
        (time.strftime(&self.format).to_string().into(), (seconds - self.ahead) * 1_000_000)
    }

    fn read(&self, cell: &[u8]) -> Option<i64> {
        self.spelling.read(cell)?.as_ticks(self.kind)
    }
}

fn damage(rng: &mut SmallRng, cell: &mut Vec<u8>) {
    let at = rng.random_range(0..=cell.len());
    let end = cell.len().min(at + pick(rng, &[0, 1, 2, 30]));
    cell.splice(at..end, pick(rng, &NOISE).iter().copied());
}

#[test]
fn no_part_of_a_clock_passes_for_a_missing_year() {
    for cell in ["02.04. 09:12:03", "02.04. 09:12", "02/04/ 09:12:03", "Apr 2 09:12:03"] {
        for (format, _) in DATES.iter().chain(RARE_DATES) {
            assert_eq!(Spelling::Date(format).read(cell.as_bytes()), None, "{cell} as {format}");
        }
    }
}

proptest! {
    #![proptest_config(testkit::config(3000))]

    #[test]
    fn any_time_is_read_as_it_was_written(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let writer = Writer::new(rng);
        let (cell, micros) = writer.cell(rng);
        prop_assert_eq!(writer.read(&cell), Some(micros), "{}", cell.escape_ascii());
    }

    #[test]
    fn any_damaged_time_is_read_alike_after_another_of_its_day(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let writer = Writer::new(rng);
        let mut cells = [(); 6].map(|()| writer.cell(rng).0);
        // The same damage to neighbours is likelier to pass for one day.
        let shared = rng.random();
        for cell in &mut cells {
            match rng.random_range(0..3) {
                0 => damage(rng, cell),
                1 => damage(&mut testkit::rng(shared), cell),
                _ => {}
            }
        }
        let mut day = LastDay::default();
        for cell in &cells {
            let found = day.ticks::<1000>(cell, || writer.read(cell));
            prop_assert_eq!(found, writer.read(cell), "{}", cell.escape_ascii());
        }
    }

    #[test]
    fn any_damaged_number_that_is_read_has_a_digit(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let mut cell = pick(rng, &["1700000000", "45360.25", "202403100930", "-1,234.5"]).into();
        (0..rng.random_range(1..4)).for_each(|_| damage(rng, &mut cell));
        let numbers = [Decimal::Point, Decimal::Comma].map(Spelling::Number);
        let epochs = [Epoch::S, Epoch::Ns, Epoch::Excel].map(Spelling::Epoch);
        for spelling in [&numbers[..], &epochs, &[Spelling::PlainNumber, Spelling::Compact]].concat() {
            let is_sound = spelling.read(&cell).is_none() || cell.iter().any(u8::is_ascii_digit);
            prop_assert!(is_sound, "{spelling:?} reads {}", cell.escape_ascii());
        }
    }
}
